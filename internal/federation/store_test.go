package federation

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/conf/conftest"
	"github.com/spindle-yarn/spindle/internal/rm/store/zktest"
	"github.com/spindle-yarn/spindle/internal/wire/fedstate"
	"github.com/spindle-yarn/spindle/internal/wire/rmstate"
	"github.com/spindle-yarn/spindle/internal/zookeeper"
	"github.com/spindle-yarn/spindle/yarn"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal(t *testing.T, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func fails(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func testConfig() Config {
	open := zookeeper.Config{ACL: zk.WorldACL(zk.PermAll)}
	return Config{InZooKeeper: true, ZooKeeper: open, Root: "/fed", CacheTTL: time.Minute, CacheSize: 2}
}

func home(number int32, cluster string) fedstate.Home {
	return fedstate.Home{App: yarn.AppID{Cluster: 7, Number: number}, Cluster: cluster}
}

func inEachStore(t *testing.T, test func(*testing.T, *Store)) {
	split := testConfig()
	split.SplitIndex = 2
	for name, store := range map[string]*Store{
		"memory":    must(Open(Config{}, slog.Default())),
		"ZooKeeper": NewStore(testConfig(), zktest.NewServer().Connect()),
		"split":     NewStore(split, zktest.NewServer().Connect()),
	} {
		t.Run(name, func(t *testing.T) { test(t, store) })
		store.Close()
	}
}

func TestTheFirstHomeWins(t *testing.T) {
	inEachStore(t, func(t *testing.T, s *Store) {
		var routers sync.WaitGroup
		answers := make([]string, 8)
		for i := range answers {
			routers.Go(func() { answers[i] = must(s.AddHome(home(1, fmt.Sprint("c", i)))).Cluster })
		}
		routers.Wait()
		app := home(1, "").App
		first := must(s.Home(app)).Cluster
		equal(t, strings.Join(answers, ""), strings.Repeat(first, len(answers)))

		must(s.AddHome(home(12345, "east")))
		equal(t, must(s.Apps()), "[application_7_0001 application_7_12345]")

		equal(t, errors.Is(s.DeleteHome(app, "east"), ErrNotFound), "true")
		equal(t, s.DeleteHome(app, first), "<nil>")
		equal(t, errors.Is(s.DeleteHome(app, ""), ErrNotFound), "true")
		equal(t, errors.Is(errorOf(s.Home(app)), ErrNotFound), "true")
		equal(t, len(must(s.Homes())), "1")
	})
}

func TestMembersPoliciesAndReservations(t *testing.T) {
	inEachStore(t, func(t *testing.T, s *Store) {
		equal(t, must(s.Members()), "[]")
		must(0, s.PutMember(fedstate.Member{ID: "west", State: fedstate.Running}))
		must(0, s.PutMember(fedstate.Member{ID: "east", State: fedstate.Running}))
		must(0, s.Records().Put("memberships/damaged", []byte{0xff}))
		lose := func(member *fedstate.Member) bool {
			member.State = fedstate.Lost
			return member.ID == "east"
		}
		must(0, errors.Join(s.UpdateMember("east", lose), s.UpdateMember("west", lose)))
		fails(t, s.UpdateMember("north", lose), "north is not found")
		members := must(s.Members())
		equal(t, []any{len(members), members[0].State, members[1].State}, "[2 SC_LOST SC_RUNNING]")
		fails(t, errorOf(s.Member("damaged")), "memberships/damaged: it cannot be read")

		must(0, s.PutPolicy(fedstate.Policy{Queue: "*", Type: "T", Params: []byte{1}}))
		equal(t, must(s.Policy("*")), "{* T [1]}")
		fails(t, s.PutPolicy(fedstate.Policy{Queue: "../memberships/east"}), "cannot be a name")
		fails(t, s.PutPolicy(fedstate.Policy{Queue: "q", Params: make([]byte, MaxRecord)}), "a record may have")
		must(0, s.DeletePolicy("*"))
		equal(t, must(s.Policies()), "[]")

		const id = "reservation_7_0001"
		must(s.AddReservationHome(id, "east"))
		equal(t, must(s.AddReservationHome(id, "west")), "east")
		equal(t, must(s.ReservationHome(id)), "east")
		must(0, s.DeleteReservationHome(id))
		fails(t, s.DeleteReservationHome(id), "not found")
	})
}

func TestTheLayoutIsHadoops(t *testing.T) {
	server := zktest.NewServer()
	config := testConfig()
	must(NewStore(config, server.Connect()).AddHome(home(1, "east")))
	config.SplitIndex = 2
	must(NewStore(config, server.Connect()).AddHome(home(1234, "east")))
	equal(t, server.Paths("/fed/applications"), "[HIERARCHIES HIERARCHIES/2 HIERARCHIES/2/application_7_12 "+
		"HIERARCHIES/2/application_7_12/34 application_7_0001]")

	server.Put("/fed/version", rmstate.Version{Major: 2}.Encode())
	fails(t, errorOf(NewStore(config, server.Connect()).Members()), "the store has version 2.0")
}

func TestAHomeThatHadoopIsWritingIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := zktest.NewServer()
		s := NewStore(testConfig(), server.Connect())
		server.Put("/fed/applications/application_7_0001", nil)
		time.AfterFunc(time.Second, func() {
			server.Put("/fed/applications/application_7_0001", home(1, "hadoop").Encode())
		})
		equal(t, must(s.AddHome(home(1, "east"))).Cluster, "hadoop")
		server.Put("/fed/applications/application_7_0002", nil)
		equal(t, must(s.AddHome(home(2, "east"))).Cluster, "east")
	})
}

func TestTheCacheSparesTheStoreAndOutlastsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn := zktest.NewServer().Connect()
		config := testConfig()
		config.DefaultPolicy.Type = "configured"
		s := NewStore(config, conn)
		c := NewCache(s, config)
		must(0, s.PutMember(fedstate.Member{ID: "east", Client: "a:1", State: fedstate.Running}))
		app := must(s.AddHome(home(1, "east"))).App
		readAll := func() string {
			return fmt.Sprint(must(c.Member("east")).Client, " ", must(c.Home(app)), " ", must(c.Policy("etl")).Type)
		}
		equal(t, readAll(), "a:1 east configured")
		before := s.Records().Load()
		equal(t, readAll(), "a:1 east configured")
		equal(t, s.Records().Load(), fmt.Sprint(before))

		must(0, s.PutPolicy(fedstate.Policy{Queue: "*", Type: "any"}))
		c.Flush()
		equal(t, readAll(), "a:1 east any")
		must(0, s.PutMember(fedstate.Member{ID: "east", Client: "b:1", State: fedstate.Lost}))
		time.Sleep(time.Second)
		equal(t, len(must(c.Running())), "1")
		equal(t, must(c.FreshMember("east")).Client, "b:1")
		equal(t, len(must(c.Running())), "0")

		must(0, s.PutPolicy(fedstate.Policy{Queue: "etl", Type: "own"}))
		conn.Disconnect()
		time.Sleep(time.Hour)
		equal(t, readAll(), "b:1 east any")
		equal(t, zookeeper.IsOutage(errorOf(c.Home(home(2, "").App))), "true")
		conn.Reconnect()
		time.Sleep(retryInterval)
		equal(t, readAll(), "b:1 east own")

		for number := range int32(100) {
			c.NoteHome(home(number, "").App, "west")
		}
		equal(t, len(c.homes)+len(c.olderHomes) <= 2*config.CacheSize, "true")
	})
}

func TestSettings(t *testing.T) {
	read := func(keys string) (Config, error) {
		c := conftest.Load(t, nil, strings.Fields(EnabledKey+"=true "+StoreClassKey+"="+keys)...)
		return conf.Read(c, func(r *conf.Reader) Config { return ReadConfig(r, zookeeper.NodeManager()) })
	}
	config := must(read(zooKeeperStore + " hadoop.zk.address=z:1/top"))
	equal(t, config.Where(), "/top/federationstore in ZooKeeper at z:1")
	fails(t, errorOf(read(zooKeeperStore)), "give its host:port")
	fails(t, errorOf(read(hadoopPackage+"store.impl."+sqlStore)), "Spindle has no SQLFederationStateStore")
	fails(t, errorOf(read(zooKeeperStore+" hadoop.zk.address=z:1 hadoop.zk.acl=world:anyone:r")),
		"the NodeManager would lack the rights wcd")

	lone := conftest.Load(t, nil, EnabledKey+"=true").Reader()
	ReadConfig(lone, zookeeper.NodeManager())
	equal(t, strings.Contains(fmt.Sprint(lone.Findings()), "then look for yarn.resourcemanager.ha.rm-ids"), "true")

	files := conftest.Files{"machines": "Host1, east, /R1\nhost2, west, /r1\n\nbroken\n"}
	r := conftest.Load(t, files, machineListKey+"=machines").Reader()
	machines := ReadMachines(r)
	equal(t, []any{machines.ClusterOfHost("HOST1"), machines.ClustersOfRack("/r1")}, "[east [east west]]")
	equal(t, strings.Contains(fmt.Sprint(r.Remarks()), "machines:4 is passed over"), "true")
}

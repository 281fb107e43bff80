package member

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/conf/conftest"
	"github.com/spindle-yarn/spindle/internal/federation"
	"github.com/spindle-yarn/spindle/internal/rm/store/zktest"
	"github.com/spindle-yarn/spindle/internal/wire/fedstate"
	"github.com/spindle-yarn/spindle/yarn"
)

// term is a ResourceManager that knows only the application and the reservation with the number 1.
type term struct {
	*Member
	conn              *zktest.Conn
	record            fedstate.Member
	hasNodes, deposed atomic.Bool
	end               context.CancelFunc
}

func (t *term) Describe() (fedstate.Member, bool) { return t.record, t.hasNodes.Load() }
func (t *term) Knows(app yarn.AppID) bool         { return app.Number == 1 }

func (t *term) KnowsReservation(id yarn.ReservationID) bool { return id.Number == 1 }

func (t *term) CheckActive() error {
	if t.deposed.Load() {
		return errors.New("standby")
	}
	return nil
}

func storeOn(conn *zktest.Conn) *federation.Store {
	config := federation.Config{Root: "/fed"}
	config.ZooKeeper.ACL = zk.WorldACL(zk.PermAll)
	return federation.NewStore(config, conn)
}

func begin(ctx context.Context, server *zktest.Server, addr string) *term {
	t := &term{conn: server.Connect(), record: fedstate.Member{Client: addr, Started: time.Now()}}
	config := Config{ID: "east", Interval: 5 * time.Minute, InitialDelay: 30 * time.Second}
	t.Member = New(config, t, &Counts{}, slog.New(slog.DiscardHandler))
	t.open = func(federation.Config, *slog.Logger) (*federation.Store, error) { return storeOn(t.conn), nil }
	ctx, t.end = context.WithCancel(ctx)
	go t.Run(ctx)
	return t
}

func after(t *testing.T, pause time.Duration, read func() string, want string) {
	t.Helper()
	time.Sleep(pause)
	synctest.Wait()
	if got := read(); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheRecordFollowsAFailoverAndAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := zktest.NewServer()
		store := storeOn(server.Connect())
		record := func() string {
			member, _ := store.Member("east")
			return fmt.Sprint(member.Client, " ", member.State, " ", time.Since(member.Heartbeat))
		}
		first := begin(t.Context(), server, "a:1")
		after(t, 2*time.Second, record, "a:1 SC_NEW 2s")
		first.hasNodes.Store(true)
		after(t, time.Second, record, "a:1 SC_RUNNING 0s")
		after(t, 327*time.Second, record, "a:1 SC_RUNNING 0s")

		first.conn.Disconnect()
		after(t, time.Hour, record, "a:1 SC_RUNNING 1h0m0s")
		server.RemoveAll("/fed")
		first.conn.Reconnect()
		after(t, time.Second, record, "a:1 SC_RUNNING 0s")

		first.deposed.Store(true)
		second := begin(t.Context(), server, "b:1")
		after(t, 310*time.Second, record, "b:1 SC_RUNNING 4m40s")
		first.end()
		after(t, 0, record, "b:1 SC_RUNNING 4m40s")
		second.end()
		after(t, 0, record, "b:1 SC_UNREGISTERED 4m40s")
	})
}

func TestOnlyOwnHomesOfUnknownApplicationsAreRemoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := zktest.NewServer()
		store := storeOn(server.Connect())
		app := func(number int32) yarn.AppID { return yarn.AppID{Cluster: 7, Number: number} }
		add := func(number int32, cluster string, age time.Duration) {
			home := fedstate.Home{App: app(number), Cluster: cluster, Created: time.Now().Add(-age)}
			if _, err := store.AddHome(home); err != nil {
				t.Fatal(err)
			}
		}
		homes := func() string {
			apps, _ := store.Apps()
			return strings.ReplaceAll(fmt.Sprint(apps), "application_7_000", "")
		}
		add(1, "east", time.Hour)
		add(2, "east", time.Hour)
		add(3, "west", time.Hour)
		add(4, "east", 0)
		add(5, "east", 0)
		east := begin(t.Context(), server, "a:1")
		after(t, 0, homes, "[1 3 4 5]")
		east.conn.Disconnect()
		east.Forget([]yarn.AppID{app(3), app(4), app(9)})
		after(t, time.Minute, homes, "[1 3 4 5]")
		east.conn.Reconnect()
		after(t, time.Second, homes, "[1 3 5]")
		after(t, time.Hour, homes, "[1 3]")
	})
}

func TestTheHomeOfAForgottenReservationIsRemoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := zktest.NewServer()
		store := storeOn(server.Connect())
		const prefix = "reservation_7_000"
		add := func(number, cluster string) {
			if _, err := store.AddReservationHome(prefix+number, cluster); err != nil {
				t.Fatal(err)
			}
		}
		homes := func() string {
			ids, _ := store.Reservations()
			return strings.ReplaceAll(fmt.Sprint(ids), prefix, "")
		}
		add("1", "east")
		add("2", "east")
		add("3", "west")
		begin(t.Context(), server, "a:1")
		after(t, time.Minute, homes, "[1 2 3]")
		add("4", "east")
		after(t, time.Hour, homes, "[1 3 4]")
		after(t, time.Hour, homes, "[1 3]")
	})
}

func TestAMemberNeedsAnID(t *testing.T) {
	_, err := conf.Read(conftest.Load(t, nil, "yarn.federation.enabled=true"), ReadConfig)
	if !strings.Contains(fmt.Sprint(err), "yarn.resourcemanager.cluster-id") {
		t.Errorf("got %v", err)
	}
}

package amrmproxy

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/auth"
	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/conf/conftest"
	"github.com/spindle-yarn/spindle/internal/federation"
	"github.com/spindle-yarn/spindle/internal/nm/journal"
	"github.com/spindle-yarn/spindle/internal/rm"
	"github.com/spindle-yarn/spindle/internal/rm/member"
	"github.com/spindle-yarn/spindle/internal/rm/report"
	"github.com/spindle-yarn/spindle/internal/wire/amrm"
	"github.com/spindle-yarn/spindle/internal/wire/binding"
	"github.com/spindle-yarn/spindle/internal/wire/clientrm"
	"github.com/spindle-yarn/spindle/internal/wire/fedstate"
	"github.com/spindle-yarn/spindle/internal/wire/hrpc"
	"github.com/spindle-yarn/spindle/internal/wire/record"
	"github.com/spindle-yarn/spindle/internal/wire/token"
	"github.com/spindle-yarn/spindle/internal/wire/tracker"
	"github.com/spindle-yarn/spindle/yarn"
)

var (
	quiet  = slog.New(slog.DiscardHandler)
	size   = yarn.Resources{MemoryMB: 1024, VCores: 1}
	nobody token.AMRMTokenID
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func listen() net.Listener { return must(net.Listen("tcp", "127.0.0.1:0")) }

// rig is the clusters east and west, each with one node that has room for three containers, and a proxy in east.
type rig struct {
	*testing.T
	keys  string
	store *federation.Store
	// identity returns that of a user.
	identity func(user string) hrpc.Identity
	stopRM   map[string]func()
	// hasAttempts lets a master register with east again, as if it were the next attempt's.
	hasAttempts bool

	proxy                 *Proxy
	journalDir, proxyAddr string
	stopProxy             func()
}

// newRig takes keys between blanks, in which ~ stands for yarn.resourcemanager. It starts nothing.
func newRig(t *testing.T, keys string) *rig {
	return &rig{
		T: t, store: federation.NewMemoryStore(), stopRM: map[string]func(){},
		journalDir: t.TempDir() + "/journal",
		identity:   func(user string) hrpc.Identity { return hrpc.Identity{User: user} },
		keys: `yarn.federation.enabled=true yarn.federation.cache-ttl.secs=0 ~recovery.enabled=false
			yarn.federation.state-store.heartbeat.initial-delay=0 spindle.history.enabled=false
			~nodemanagers.heartbeat-interval-ms=500000 yarn.nodemanager.amrmproxy.enabled=true
			yarn.nodemanager.amrmproxy.interceptor-class.pipeline=FederationInterceptor ` + keys,
	}
}

func startRig(t *testing.T, keys string) *rig {
	r := newRig(t, keys)
	r.startCluster("east", "~epoch=1")
	r.startCluster("west", "~epoch=2")
	r.startProxy("")
	return r
}

func (r *rig) conf(cluster, more string) *conf.Config {
	keys := strings.ReplaceAll(r.keys+" ~cluster-id="+cluster+" "+more, "~", "yarn.resourcemanager.")
	return conftest.Load(r.T, nil, strings.Fields(keys)...)
}

func (r *rig) guard(security auth.Config) *auth.Guard {
	return must(auth.NewGuard(r.Context(), security, "yarn", "test", io.Discard))
}

// run returns a function that stops the daemon, which the end of the test also does.
func (r *rig) run(daemon func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { daemon(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	r.Cleanup(stop)
	return stop
}

func (r *rig) startCluster(id, keys string) {
	config := must(conf.Read(r.conf(id, keys), rm.ReadConfig))
	config.Federation.Shared = r.store
	ports := rm.Listeners{Client: listen(), Scheduler: listen(), Tracker: listen()}
	public := fedstate.Member{Client: ports.Client.Addr().String(), Scheduler: ports.Scheduler.Addr().String()}
	options := rm.Options{
		Admin: listen(), Guard: r.guard(config.Security), Log: quiet,
		Listen: func() (rm.Listeners, error) { return ports, nil },
		Membership: rm.Membership{
			Ports:      public,
			Capability: func(report.Overview) string { return "" },
			Counts:     &member.Counts{},
		},
	}
	r.stopRM[id] = r.run(func(ctx context.Context) { must(0, rm.Serve(ctx, config, options)) })
	node := tracker.Dial(ports.Tracker.Addr().String(), r.identity("nm/localhost"), hrpc.Timing{})
	r.Cleanup(node.Close)
	must(node.RegisterNodeManager(r.Context(), acl.Caller{}, tracker.RegisterRequest{
		ID:       yarn.NodeID{Host: "localhost", Port: int32(id[0])},
		Queue:    record.NodeQueue{Capacity: 9},
		Capacity: yarn.Resources{MemoryMB: 3 * size.MemoryMB, VCores: 8}, Health: tracker.Health{Healthy: true},
	}))
	r.eventually(id+" to join", func() bool { return errorOf(r.store.Member(id)) == nil })
}

// startProxy goes on from the records of the last one.
func (r *rig) startProxy(keys string) {
	reader := r.conf("east", keys).Reader()
	config := ReadConfig(reader, "")
	config.Federation.Shared = r.store
	// No call may go to a port that this test has not opened.
	config.Scheduler = ""
	security := auth.ReadDaemonConfig(reader, auth.NMPrincipalKey, auth.NMKeytabKey, acl.MasterProtocol)
	must(0, reader.Err())
	records := must(journal.Open(journal.Config{Dir: r.journalDir}, quiet))
	listener := listen()
	r.proxyAddr = listener.Addr().String()
	options := Options{Listener: listener, MaxFrame: 1 << 20, Guard: r.guard(security), Log: quiet, Journal: records}
	proxy := New(config, options)
	for _, stored := range must(records.Recover(yarn.NodeID{})).Masters {
		proxy.Recover(stored, true)
	}
	r.proxy = proxy
	r.stopProxy = r.run(func(ctx context.Context) {
		proxy.Serve(ctx)
		records.Close()
	})
}

func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	for began := time.Now(); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Since(began) > 2*time.Minute {
			r.Fatal("waited in vain for " + what)
		}
	}
}

func (r *rig) equal(got any, want string) {
	r.Helper()
	if fmt.Sprint(got) != want {
		r.Errorf("got %v, want %s", got, want)
	}
}

func (r *rig) client(cluster, user string) clientrm.Stub {
	stub := clientrm.Dial(must(r.store.Member(cluster)).Client, r.identity(user), hrpc.Timing{})
	r.Cleanup(stub.Close)
	return stub
}

// app is an application in east whose master the test plays.
type app struct {
	*rig
	id   yarn.AppID
	user string
	// real is the token that east has issued, and local the one that the proxy has put in its place.
	real, local yarn.Token
	container   yarn.ContainerID
	stub        amrm.Stub
	responseID  int32
	has         map[yarn.ContainerID]bool
	ends        []yarn.ContainerStatus
}

// submit records the home, unless that is empty, as a router would. The application is unmanaged, so that no node need
// launch its master.
func (r *rig) submit(user, home string, spec yarn.Submission) *app {
	client := r.client("east", user)
	id := must(client.GetNewApplication(r.Context(), acl.Caller{}, binding.Empty{})).ID
	if home != "" {
		must(r.store.AddHome(fedstate.Home{App: id, Cluster: home, Created: time.Now(), Submission: &spec}))
	}
	a := &app{rig: r, id: id, user: user, has: map[yarn.ContainerID]bool{}}
	a.submitTo("east", user)
	a.real = *must(a.reportIn("east", user)).MasterToken
	a.container = yarn.ContainerID{Attempt: yarn.AttemptID{App: id, Number: 1}, Number: 1 << 40}
	credentials := token.Credentials{Tokens: map[string]yarn.Token{"": a.real}}
	grant := token.ContainerTokenID{ID: a.container, User: user, IsMaster: true}
	r.proxy.options.Journal.SaveApp(journal.App{ID: journal.AppID(id)})
	launched := r.proxy.Admit(grant, yarn.LaunchSpec{Credentials: credentials.Encode()})
	r.equal(launched.Env[SchedulerVariable], r.proxyAddr)
	a.connect(must(token.ParseCredentials(launched.Credentials)).Tokens[""])
	return a
}

func (a *app) submitTo(cluster, user string) {
	request := clientrm.SubmitRequest{ID: a.id, Spec: yarn.Submission{Unmanaged: true, Queue: "default"}}
	request.Spec.KeepContainers = a.hasAttempts
	must(a.client(cluster, user).SubmitApplication(a.Context(), acl.Caller{}, request))
}

func (a *app) reportIn(cluster, user string) (yarn.AppReport, error) {
	client := a.client(cluster, user)
	defer client.Close()
	response, err := client.GetApplicationReport(a.Context(), acl.Caller{}, clientrm.AppRequest{ID: a.id})
	return response.Report.AppReport, err
}

func (a *app) connect(local yarn.Token) {
	a.local = local
	a.stub = amrm.Dial(a.proxyAddr, local, 0, hrpc.Timing{})
	a.Cleanup(a.stub.Close)
}

func (a *app) register() amrm.RegisterResponse {
	a.responseID = 0
	return must(a.stub.RegisterApplicationMaster(a.Context(), nobody, amrm.RegisterRequest{Host: "master"}))
}

func (a *app) allocate(request amrm.AllocateRequest) (amrm.AllocateResponse, error) {
	request.ResponseID = a.responseID
	response, err := a.stub.Allocate(a.Context(), nobody, request)
	if err == nil {
		a.responseID = response.ResponseID
	}
	for _, container := range response.Allocated {
		a.has[container.ID] = true
	}
	for _, status := range response.Completed {
		delete(a.has, status.ID)
	}
	a.ends = append(a.ends, response.Completed...)
	return response, err
}

func (a *app) ask(count int32) {
	must(a.allocate(amrm.AllocateRequest{Asks: []yarn.Ask{{Place: yarn.AnyPlace, Size: size, Count: count}}}))
}

// in lists the containers that the master has in the cluster with the epoch.
func (a *app) in(epoch int64) (ids []yarn.ContainerID) {
	for id := range a.has {
		if id.Number>>40 == epoch {
			ids = append(ids, id)
		}
	}
	return ids
}

func (a *app) heartbeatUntil(what string, holds func() bool) {
	a.Helper()
	a.eventually(what, func() bool {
		must(a.allocate(amrm.AllocateRequest{}))
		return holds()
	})
}

func (a *app) await(east, west int) {
	a.Helper()
	hasThem := func() bool { return len(a.in(1)) == east && len(a.in(2)) == west }
	a.heartbeatUntil(fmt.Sprint(east, " and ", west), hasThem)
}

// awaitClosed waits until the proxy has given up west.
func (a *app) awaitClosed() {
	a.Helper()
	s := a.proxy.mastersOf(a.id)[0].spanning()
	a.heartbeatUntil("west to be closed", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		holdings := s.ledger.Holdings()
		return len(holdings) > 0 && holdings[0].Closed
	})
}

func (a *app) awaitEndInWest(want string) {
	a.Helper()
	a.eventually("the end in west", func() bool { return must(a.reportIn("west", a.user)).State.Ended() })
	report := must(a.reportIn("west", a.user))
	a.equal([]any{report.Name, report.User, report.FinalStatus}, want)
}

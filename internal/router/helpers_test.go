package router

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/auth"
	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/federation"
	"github.com/spindle-yarn/spindle/internal/rmclient"
	"github.com/spindle-yarn/spindle/internal/wire/admin"
	"github.com/spindle-yarn/spindle/internal/wire/binding"
	"github.com/spindle-yarn/spindle/internal/wire/clientrm"
	"github.com/spindle-yarn/spindle/internal/wire/fedstate"
	"github.com/spindle-yarn/spindle/internal/wire/hrpc"
	"github.com/spindle-yarn/spindle/internal/wire/krb"
	"github.com/spindle-yarn/spindle/internal/wire/record"
	"github.com/spindle-yarn/spindle/internal/wire/wiretest"
	"github.com/spindle-yarn/spindle/yarn"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func failsWith(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}

// isToBeRetried reports whether a client is told to try again.
func isToBeRetried(err error) bool {
	thrown, found := errors.AsType[*hrpc.Exception](err)
	return found && thrown.Class == hrpc.ClassStandby
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	return listener
}

// inBackground runs serve until stop is called, or the test ends.
func inBackground(t *testing.T, serve func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { serve(ctx) })
	stop = func() {
		cancel()
		serving.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// testFederation is routers and fake clusters around one store in memory.
type testFederation struct {
	t     *testing.T
	store *federation.Store
	keys  map[string]string
	// keytab is that of all daemons, under Kerberos.
	keytab krb.Keytab
	// confDir may be empty, and searchPatience zero for the router's own.
	confDir        string
	searchPatience time.Duration
}

func newFederation(t *testing.T, keys map[string]string) *testFederation {
	all := map[string]string{federation.EnabledKey: "true", surveyKey: "10ms", silenceKey: "1h"}
	maps.Copy(all, keys)
	return &testFederation{t: t, store: federation.NewMemoryStore(), keys: all}
}

// secure reads the configuration, and logs a daemon in.
func (f *testFederation) secure(more map[string]string) (Config, *auth.Guard) {
	keys := maps.Clone(f.keys)
	maps.Copy(keys, more)
	raw, err := conf.Load(f.confDir, keys)
	must(f.t, err)
	config, err := conf.Read(raw, ReadConfig)
	must(f.t, err)
	config.Security.Keytab = f.keytab
	guard, err := auth.NewGuard(f.t.Context(), config.Security, "router", "test", io.Discard)
	must(f.t, err)
	return config, guard
}

type testRouter struct {
	*Router
	t                     *testing.T
	clientAddr, adminAddr string
}

// startRouter returns once the router knows the clusters.
func (f *testFederation) startRouter() testRouter {
	config, guard := f.secure(nil)
	r := New(config, Options{Store: f.store, Guard: guard, Log: slog.New(slog.DiscardHandler)})
	r.searchPatience = cmp.Or(f.searchPatience, r.searchPatience)
	clients, admins := listen(f.t), listen(f.t)
	inBackground(f.t, func(ctx context.Context) { r.Serve(ctx, clients, admins) })
	r.AwaitReady(f.t.Context())
	return testRouter{r, f.t, clients.Addr().String(), admins.Addr().String()}
}

func (r testRouter) dial(identity hrpc.Identity) rmclient.Client {
	stub := clientrm.Dial(r.clientAddr, identity, hrpc.Timing{})
	r.t.Cleanup(stub.Close)
	return rmclient.Client{Stub: stub}
}

func (r testRouter) as(user string) rmclient.Client { return r.dial(hrpc.Identity{User: user}) }

func (r testRouter) adminAs(user string) admin.Stub {
	stub := admin.Dial(r.adminAddr, hrpc.Identity{User: user}, hrpc.Timing{})
	r.t.Cleanup(stub.Close)
	return stub
}

func (r testRouter) save(manager, weights string) error {
	policies := []admin.QueuePolicy{{Queue: "*", Manager: manager, RouterWeights: weights}}
	request := admin.SavePoliciesRequest{Policies: policies}
	_, err := r.adminAs("router").SavePolicies(r.t.Context(), acl.Caller{}, request)
	return err
}

func (r testRouter) awaitSilence(id string) {
	eventually(r.t, id+" to be silent", func() bool { return r.roster.Load().find(id).standing().Silence != "" })
}

// fakeCluster has the calls that these tests make.
type fakeCluster struct {
	clientrm.Protocol
	id    string
	maxMB int64
	stop  func()

	mu           sync.Mutex
	apps         map[yarn.AppID]yarn.AppReport
	reservations []yarn.ReservationID
	lastCaller   acl.Caller
	isHadoop     bool
	attributes   record.HostAttributes
	// While it is frozen, calls wait until their connection ends, and are counted as stuck.
	frozen bool
	stuck  int
}

func (f *testFederation) startCluster(id string, maxMB int64, keys map[string]string) *fakeCluster {
	c := &fakeCluster{id: id, maxMB: maxMB, apps: map[yarn.AppID]yarn.AppReport{}}
	_, guard := f.secure(keys)
	options := binding.Options{MaxFrame: 1 << 20, Log: slog.New(slog.DiscardHandler), Guard: guard}
	server := clientrm.NewServer(c, wiretest.Passwords, options)
	server.LimitCallsPerUser = false
	listener := listen(f.t)
	c.stop = inBackground(f.t, func(ctx context.Context) { server.Serve(ctx, listener) })
	addr := listener.Addr().String()
	record := fedstate.Member{ID: id, Client: addr, Admin: addr, State: fedstate.Running, Heartbeat: time.Now()}
	must(f.t, f.store.PutMember(record))
	return c
}

func (c *fakeCluster) locked(work func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	work()
}

func (c *fakeCluster) count() (apps int) {
	c.locked(func() { apps = len(c.apps) })
	return apps
}

func (c *fakeCluster) waitIfFrozen(ctx context.Context, caller acl.Caller) {
	var frozen bool
	c.locked(func() {
		frozen = c.frozen
		if frozen && caller.User != "router" {
			c.stuck++
		}
	})
	if frozen {
		<-ctx.Done()
	}
}

func (c *fakeCluster) GetClusterMetrics(
	ctx context.Context, caller acl.Caller, _ binding.Empty,
) (clientrm.ClusterMetrics, error) {
	c.waitIfFrozen(ctx, caller)
	return clientrm.NewClusterMetrics(map[yarn.NodeState]int32{yarn.NodeRunning: 2}), nil
}

func (c *fakeCluster) GetQueueInfo(context.Context, acl.Caller, clientrm.QueueQuery) (clientrm.QueueResponse, error) {
	root := clientrm.QueueReport{Name: "root", State: clientrm.QueueRunning}
	root.Metrics.Available.MemoryMB = 2 * c.maxMB
	return clientrm.QueueResponse{Queue: &root}, nil
}

func (*fakeCluster) GetClusterNodeLabels(context.Context, acl.Caller, binding.Empty) (clientrm.LabelsResponse, error) {
	return clientrm.LabelsResponse{}, nil
}

func (c *fakeCluster) GetNewApplication(
	ctx context.Context, caller acl.Caller, _ binding.Empty,
) (clientrm.NewApplicationResponse, error) {
	c.waitIfFrozen(ctx, caller)
	size := yarn.Resources{MemoryMB: c.maxMB, VCores: 4}
	return clientrm.NewApplicationResponse{ID: yarn.AppID{Cluster: c.maxMB, Number: 1}, MaxSize: size}, nil
}

func (c *fakeCluster) SubmitApplication(
	_ context.Context, caller acl.Caller, r clientrm.SubmitRequest,
) (binding.Empty, error) {
	if r.Spec.MasterSize.MemoryMB > c.maxMB {
		return binding.Empty{}, yarn.Errorf(yarn.ErrInvalidAsk, "too large for %s", c.id)
	}
	c.locked(func() {
		c.lastCaller = caller
		c.apps[r.ID] = yarn.AppReport{ID: r.ID, User: caller.User, Diagnostics: "waiting", State: yarn.AppAccepted}
	})
	return binding.Empty{}, nil
}

func (c *fakeCluster) GetApplicationReport(
	ctx context.Context, caller acl.Caller, r clientrm.AppRequest,
) (response clientrm.AppResponse, err error) {
	c.waitIfFrozen(ctx, caller)
	c.locked(func() { response.Report.AppReport = c.apps[r.ID] })
	if response.Report.ID != r.ID {
		err = yarn.Errorf(yarn.ErrAppNotFound, "not in %s", c.id)
	}
	return response, err
}

func (c *fakeCluster) GetApplications(
	context.Context, acl.Caller, clientrm.AppFilter,
) (response clientrm.AppsResponse, _ error) {
	c.locked(func() { response = clientrm.NewAppsResponse(slices.Collect(maps.Values(c.apps))) })
	return response, nil
}

func (c *fakeCluster) SubmitReservation(
	_ context.Context, _ acl.Caller, r clientrm.SubmitReservationRequest,
) (binding.Empty, error) {
	if r.Queue != c.id {
		return binding.Empty{}, yarn.Errorf(yarn.ErrRefused, "no room in the plan")
	}
	c.locked(func() { c.reservations = append(c.reservations, r.ID) })
	return binding.Empty{}, nil
}

func (c *fakeCluster) DeleteReservation(
	context.Context, acl.Caller, clientrm.DeleteReservationRequest,
) (binding.Empty, error) {
	c.locked(func() { c.reservations = nil })
	return binding.Empty{}, nil
}

func (*fakeCluster) Usage(context.Context, acl.Caller, clientrm.UsageRequest) (clientrm.UsageResponse, error) {
	return clientrm.UsageResponse{}, yarn.Errorf(yarn.ErrNotEnabled, "it is off")
}

func (c *fakeCluster) Why(context.Context, acl.Caller, clientrm.AppRequest) (_ clientrm.WhyResponse, err error) {
	err = yarn.Errorf(yarn.ErrAppNotFound, "not in %s", c.id)
	c.locked(func() {
		if c.isHadoop {
			err = yarn.Errorf(yarn.ErrNotEnabled, "no such protocol")
		}
	})
	return clientrm.WhyResponse{}, err
}

func (c *fakeCluster) GetClusterNodeAttributes(
	context.Context, acl.Caller, binding.Empty,
) (response clientrm.AttributesResponse, _ error) {
	c.locked(func() { response = clientrm.NewAttributesResponse(c.attributes) })
	return response, nil
}

func (c *fakeCluster) GetAttributesToNodes(
	_ context.Context, _ acl.Caller, r clientrm.AttributeKeysRequest,
) (response clientrm.HostAttributesResponse, _ error) {
	c.locked(func() { response = r.Answer(c.attributes) })
	return response, nil
}

func app(number int32) yarn.AppID { return yarn.AppID{Cluster: 1, Number: number} }

func sized(memoryMB int64) yarn.Submission {
	return yarn.Submission{MasterSize: yarn.Resources{MemoryMB: memoryMB, VCores: 1}}
}

func tagged(tag string) yarn.Submission {
	spec := sized(1)
	spec.Tags = []string{tag}
	return spec
}

// Package amrmproxy stands between a node's ApplicationMasters and the ResourceManagers, as Hadoop's AMRMProxyService
// does. A master gets a token that only this node accepts, and the node keeps the real one. Its calls are then either
// passed on, or split among the clusters of a federation by a ledger of package split.
//
//	proxy.go      what the node tells the proxy, and the port
//	master.go     one master's tokens, and the pass-through
//	span.go       the calls of a master that spans clusters
//	remote.go     its dealings with one of them
//	unmanaged.go  starting, finding and ending its master there
//	link.go       the connections
//	record.go     what outlives the node
//
// The node calls with its own lock held, so nothing that it calls waits for the network or the disk.
package amrmproxy

import (
	"context"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/spindle-yarn/spindle/internal/auth"
	"github.com/spindle-yarn/spindle/internal/nm/journal"
	"github.com/spindle-yarn/spindle/internal/nm/periodic"
	"github.com/spindle-yarn/spindle/internal/stopwatch"
	"github.com/spindle-yarn/spindle/internal/wire/amrm"
	"github.com/spindle-yarn/spindle/internal/wire/binding"
	"github.com/spindle-yarn/spindle/internal/wire/token"
	"github.com/spindle-yarn/spindle/yarn"
)

// SchedulerVariable tells a master of Spindle's own client where to register.
const SchedulerVariable = "SPINDLE_SCHEDULER_ADDRESS"

// Options are what a proxy needs besides its configuration.
type Options struct {
	Listener  net.Listener
	MaxFrame  int
	Guard     *auth.Guard
	Log       *slog.Logger
	Stopwatch stopwatch.Stopwatch
	// Journal is nil if recovery is off.
	Journal *journal.Journal
}

// Counts are since the node has started.
type Counts struct{ Masters, UnmanagedMasters, Borrowed, Surplus, Lost, FailedCalls atomic.Int64 }

// Proxy is a node's AMRMProxy. A nil one does nothing.
type Proxy struct {
	Counts Counts

	config    Config
	options   Options
	directory *directory
	// life ends with Serve, which then waits for the tasks.
	life  context.Context
	stop  context.CancelFunc
	tasks sync.WaitGroup
	// starting keeps a task from being added once life has ended.
	starting sync.Mutex

	mu sync.Mutex
	// masters stay until their applications leave the node, since theirs may run on in other clusters.
	masters map[yarn.AttemptID]*master
}

// New returns nil unless the proxy is enabled.
func New(config Config, options Options) *Proxy {
	if !config.Enabled {
		return nil
	}
	p := &Proxy{config: config, options: options, masters: map[yarn.AttemptID]*master{}}
	p.directory = &directory{config: config.Federation, log: options.Log}
	p.life, p.stop = context.WithCancel(context.Background())
	return p
}

// Serve answers masters until ctx ends.
func (p *Proxy) Serve(ctx context.Context) {
	if p == nil {
		return
	}
	p.options.Log.Info("AMRMProxy listening", "address", p.options.Listener.Addr(), "splits", p.config.Splits)
	p.spawn(func() { periodic.Run(p.life, storeIdleTime, p.directory.closeIfIdle) })
	o := p.options
	options := binding.Options{MaxFrame: o.MaxFrame, Guard: o.Guard, Log: o.Log, Stopwatch: o.Stopwatch}
	p.spawn(func() { amrm.NewServer(service{p}, p.password, options).Serve(p.life, o.Listener) })
	<-ctx.Done()
	p.starting.Lock()
	p.stop()
	p.starting.Unlock()
	p.directory.closeForGood()
	p.tasks.Wait()
}

// spawn runs a task that ends with the proxy's life, unless that has ended.
func (p *Proxy) spawn(task func()) {
	p.starting.Lock()
	defer p.starting.Unlock()
	if p.life.Err() == nil {
		p.tasks.Go(task)
	}
}

// Admit takes the AMRMToken out of a master's launch context, and puts a local one in its place. It returns any other
// container's context as it is. The master's record is saved, but not awaited.
func (p *Proxy) Admit(grant token.ContainerTokenID, spec yarn.LaunchSpec) yarn.LaunchSpec {
	if p == nil || !grant.IsMaster {
		return spec
	}
	// The node has refused credentials that cannot be read.
	credentials, _ := token.ParseCredentials(spec.Credentials)
	var m *master
	for _, alias := range slices.Sorted(maps.Keys(credentials.Tokens)) {
		held := credentials.Tokens[alias]
		id, err := token.ParseMaster(held.Identifier)
		if held.Kind != token.KindMaster || err != nil || id.Attempt != grant.ID.Attempt {
			continue
		}
		if m == nil {
			m = p.newMaster(grant.ID, grant.User, held)
		}
		local := m.localToken()
		local.Service = held.Service
		credentials.Tokens[alias] = local
	}
	if m == nil {
		return spec
	}
	p.add(m)
	p.Counts.Masters.Add(1)
	m.lockAndSave()
	spec.Credentials = credentials.Encode()
	env := map[string]string{}
	maps.Copy(env, spec.Env)
	env[SchedulerVariable] = p.localAddr()
	spec.Env = env
	return spec
}

// localAddr is where a container of this node reaches the proxy.
func (p *Proxy) localAddr() string {
	host, port, _ := net.SplitHostPort(p.options.Listener.Addr().String())
	if net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	return net.JoinHostPort(host, port)
}

// add replaces a master of the same attempt, whose launch the ResourceManager has given up.
func (p *Proxy) add(m *master) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if earlier := p.masters[m.container.Attempt]; earlier != nil {
		earlier.drop()
	}
	p.masters[m.container.Attempt] = m
}

func (p *Proxy) mastersOf(app yarn.AppID) (masters []*master) {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for attempt, m := range p.masters {
		if attempt.App == app {
			masters = append(masters, m)
		}
	}
	return masters
}

// ContainerEnded stops answering the master that it held, if any. What that has in other clusters is left for the next
// attempt.
func (p *Proxy) ContainerEnded(id yarn.ContainerID) {
	for _, m := range p.mastersOf(id.Attempt.App) {
		if m.container == id {
			m.stop()
		}
	}
}

// AppEnded ends the application in other clusters, where its master has not done so.
func (p *Proxy) AppEnded(app yarn.AppID) {
	for _, m := range p.mastersOf(app) {
		if s := m.spanning(); s != nil {
			s.finishElsewhere(nil)
		}
	}
}

// Forget drops the masters of an application that leaves the node, with their records.
func (p *Proxy) Forget(app yarn.AppID) {
	for _, m := range p.mastersOf(app) {
		p.mu.Lock()
		delete(p.masters, m.container.Attempt)
		p.mu.Unlock()
		m.drop()
	}
}

// SaveAll writes the records anew.
func (p *Proxy) SaveAll() {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, m := range p.masters {
		m.lockAndSave()
	}
}

// caller returns the master of an attempt, if its container runs.
func (p *Proxy) caller(attempt yarn.AttemptID) (*master, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	m := p.masters[attempt]
	if m == nil || m.hasStopped.Load() {
		return nil, yarn.Errorf(yarn.ErrInvalidToken,
			"Invalid AMRMToken: the master of %v does not run on the node of this AMRMProxy", attempt)
	}
	return m, nil
}

// password returns that of a local token. Each master has keys of its own.
func (p *Proxy) password(_ context.Context, identifier []byte) ([]byte, error) {
	id, err := token.ParseMaster(identifier)
	if err != nil {
		return nil, err
	}
	m, err := p.caller(id.Attempt)
	if err != nil {
		return nil, err
	}
	current, newest := m.ring.Keys()
	for _, key := range []token.MasterKey{current, newest} {
		if key.ID == id.KeyID {
			return token.Password(key, identifier), nil
		}
	}
	return nil, yarn.Errorf(yarn.ErrInvalidToken,
		"Invalid AMRMToken from %v: this AMRMProxy did not issue it, or its key is no longer in use", id.Attempt)
}

// service answers the port.
type service struct{ proxy *Proxy }

func (s service) RegisterApplicationMaster(
	ctx context.Context, id token.AMRMTokenID, request amrm.RegisterRequest,
) (amrm.RegisterResponse, error) {
	m, err := s.proxy.caller(id.Attempt)
	if err != nil {
		return amrm.RegisterResponse{}, err
	}
	return m.register(ctx, request)
}

func (s service) Allocate(
	ctx context.Context, id token.AMRMTokenID, request amrm.AllocateRequest,
) (amrm.AllocateResponse, error) {
	m, err := s.proxy.caller(id.Attempt)
	if err != nil {
		return amrm.AllocateResponse{}, err
	}
	response, err := m.allocate(ctx, request)
	response.AMRMToken = m.rolledToken(id.KeyID)
	return response, err
}

func (s service) FinishApplicationMaster(
	ctx context.Context, id token.AMRMTokenID, request amrm.FinishRequest,
) (amrm.FinishResponse, error) {
	m, err := s.proxy.caller(id.Attempt)
	if err != nil {
		return amrm.FinishResponse{}, err
	}
	return m.finish(ctx, request)
}

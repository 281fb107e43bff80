// Package router is the daemon that makes the clusters of a federation look like one ResourceManager. It stands for
// Hadoop's Router.
//
// All that must last is in the federation's store, so any number of routers can serve at once. Each surveys the
// clusters in the background, and no call waits for a cluster that it is not about. Every call is passed on in its
// caller's name, so the cluster decides what the caller may do.
//
// The methods that take a [federation.Ask] choose the clusters for a call, whether that came by RPC or over REST.
package router

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/auth"
	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/federation"
	"github.com/spindle-yarn/spindle/internal/stopwatch"
	"github.com/spindle-yarn/spindle/internal/wire/binding"
	"github.com/spindle-yarn/spindle/internal/wire/fedstate"
	"github.com/spindle-yarn/spindle/internal/wire/relay"
	"github.com/spindle-yarn/spindle/internal/zookeeper"
)

// Options are what a router is given besides its settings.
type Options struct {
	Store     *federation.Store
	Guard     *auth.Guard
	Log       *slog.Logger
	Stopwatch stopwatch.Stopwatch
}

// Router is one router.
type Router struct {
	// The issuer has the methods for delegation tokens.
	*issuer

	config Config
	store  *federation.Store
	guard  *auth.Guard
	log    *slog.Logger
	timer  stopwatch.Stopwatch

	pool    *pool
	homes   homeCache
	refused refusedHomes
	// roster is replaced whole, and is never nil.
	roster atomic.Pointer[roster]
	// lastSubmission is in Unix seconds.
	lastSubmission atomic.Int64
	searchPatience time.Duration

	// admins is yarn.admin.acl as it was last read.
	admins atomic.Pointer[acl.List]
	// refreshing lets one refresh run at a time, and guards sources, the files that have had settings.
	refreshing sync.Mutex
	sources    conf.Sources
}

// roster is the members as they were last read.
type roster struct {
	// members are in the order of their ids.
	members []*member
	isRead  bool
	err     error
}

// New returns a router that knows no cluster until it serves.
func New(config Config, options Options) *Router {
	r := &Router{
		issuer: &issuer{config: config.Tokens, guard: options.Guard, records: options.Store.Records()},
		config: config,
		store:  options.Store,
		guard:  options.Guard,
		log:    options.Log,
		timer:  options.Stopwatch,
		pool:   newPool(options.Guard, config.Calls),

		searchPatience: searchPatience,
		sources:        maps.Clone(config.Sources),
	}
	r.admins.Store(&config.Admins)
	r.roster.Store(&roster{})
	return r
}

// Serve answers calls until ctx ends. It closes the store, which ends the calls that wait for it.
func (r *Router) Serve(ctx context.Context, clients, admins net.Listener) {
	const upkeepInterval, tokenSweepInterval = 30 * time.Second, time.Hour
	options := binding.Options{MaxFrame: r.config.MaxFrame, Log: r.log, Guard: r.guard, Stopwatch: r.timer}
	var tasks sync.WaitGroup
	tasks.Go(func() { relay.NewClientServer(r.relay, r.issuer, options).Serve(ctx, clients) })
	tasks.Go(func() { relay.NewAdminServer(r.relay, adminService{r}, options).Serve(ctx, admins) })
	tasks.Go(func() { every(ctx, r.config.SurveyInterval, func() { r.readMembers(ctx, &tasks) }) })
	tasks.Go(func() { every(ctx, upkeepInterval, func() { r.upkeep(ctx, time.Now()) }) })
	tasks.Go(func() {
		every(ctx, tokenSweepInterval, func() {
			if err := r.removeExpired(ctx, time.Now()); err != nil && ctx.Err() == nil {
				r.log.Warn("cannot remove expired tokens", "error", err)
			}
		})
	})
	<-ctx.Done()
	r.store.Close()
	tasks.Wait()
	r.pool.closeIdle(time.Now().Add(time.Hour))
}

// every does work at once, and again after each pause, until ctx ends.
func every(ctx context.Context, pause time.Duration, work func()) {
	for ctx.Err() == nil {
		work()
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// readMembers starts a survey of each new member. While the store cannot be read, the members stay as they were.
func (r *Router) readMembers(ctx context.Context, tasks *sync.WaitGroup) {
	last := r.roster.Load()
	records, err := r.store.Members()
	if err != nil {
		if last.err == nil && ctx.Err() == nil {
			r.log.Warn("cannot read the federation's members", "error", err)
		}
		r.roster.Store(&roster{members: last.members, isRead: last.isRead, err: err})
		return
	}
	next := &roster{isRead: true}
	for _, record := range records {
		m := last.find(record.ID)
		if m == nil {
			r.log.Info("found a cluster", "cluster", record.ID, "address", record.Client, "state", record.State)
			m = newMember(ctx, record)
			tasks.Go(func() { r.surveyUntilGone(m) })
		}
		m.update(func(s *federation.Standing) { s.Member = record })
		next.members = append(next.members, m)
	}
	r.roster.Store(next)
	for _, m := range last.members {
		if !slices.Contains(next.members, m) {
			m.remove()
		}
	}
}

func (r *roster) find(id string) *member {
	for _, m := range r.members {
		if m.id == id {
			return m
		}
	}
	return nil
}

// active returns the members that get work. There is at least one.
func (r *Router) active() ([]*member, error) {
	known := r.roster.Load()
	isIdle := func(m *member) bool { return !m.standing().IsActive() }
	members := slices.DeleteFunc(slices.Clone(known.members), isIdle)
	switch {
	case !known.isRead:
		return nil, federation.Unavailable("The router has not been able to read the federation's members yet")
	case len(members) == 0:
		return nil, federation.Unavailable("The federation has no active cluster")
	}
	return members, nil
}

func (r *Router) upkeep(ctx context.Context, now time.Time) {
	r.pool.closeIdle(now)
	r.forgetRefused(ctx, now)
	for _, m := range r.roster.Load().members {
		standing := m.standing()
		if r.config.Deregister && standing.IsActive() && r.hasExpired(standing.Member, now) {
			// A failure is in the store's metrics, and the next round tries again.
			_, _ = r.markLost(m.id, func(record fedstate.Member) bool { return r.hasExpired(record, now) })
		}
	}
}

func (r *Router) hasExpired(record fedstate.Member, now time.Time) bool {
	return min(now.Sub(record.Heartbeat), now.Sub(record.Started)) > r.config.Expiry
}

// markLost takes an active member out of the federation until its next heartbeat, if its record passes the test.
func (r *Router) markLost(id string, test func(fedstate.Member) bool) (marked bool, err error) {
	err = r.store.UpdateMember(id, func(record *fedstate.Member) bool {
		marked = federation.Standing{Member: *record}.IsActive() && test(*record)
		record.State = fedstate.Lost
		return marked
	})
	if marked && err == nil {
		r.log.Warn("marked a cluster as lost", "cluster", id)
	}
	return marked && err == nil, err
}

// Status says what the router knows of the federation.
func (r *Router) Status() federation.RouterStatus {
	known := r.roster.Load()
	status := federation.RouterStatus{
		Ready: known.isRead, StoreError: known.err, Store: r.store.Records().Load(), Connections: r.pool.size(),
	}
	for _, m := range known.members {
		status.Clusters = append(status.Clusters, m.standing())
		status.Ready = status.Ready && (m.surveyed.Load() || !m.standing().IsActive())
	}
	return status
}

// AwaitReady returns once Status is Ready, or ctx has ended.
func (r *Router) AwaitReady(ctx context.Context) {
	const pollInterval = 5 * time.Millisecond
	for !r.Status().Ready && ctx.Err() == nil {
		time.Sleep(pollInterval)
	}
}

// Policies returns the stored policies, and the configured one if that applies to any queue.
func (r *Router) Policies() ([]fedstate.Policy, error) {
	policies, err := r.store.Policies()
	if !slices.ContainsFunc(policies, func(p fedstate.Policy) bool { return p.Queue == federation.AnyQueue }) {
		policies = append(policies, r.config.Federation.DefaultPolicy)
	}
	return policies, storeFailure(err)
}

// storeFailure has a caller try again while ZooKeeper is away.
func storeFailure(err error) error {
	if err != nil && !errors.Is(err, federation.ErrNotFound) && zookeeper.IsOutage(err) {
		return federation.Unavailable("%v", err)
	}
	return err
}

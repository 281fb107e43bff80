// Package member keeps an active ResourceManager's record in the store of its federation, and removes from there the
// homes of the applications and reservations that it has forgotten. It stands for Hadoop's
// FederationStateStoreService. The cluster itself never waits for that store.
package member

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/federation"
	"github.com/spindle-yarn/spindle/internal/pause"
	"github.com/spindle-yarn/spindle/internal/rpcconf"
	"github.com/spindle-yarn/spindle/internal/wire/fedstate"
	"github.com/spindle-yarn/spindle/internal/zookeeper"
	"github.com/spindle-yarn/spindle/yarn"
)

var (
	intervalKey     = conf.Declare("yarn.federation.state-store.heartbeat-interval-secs", "300")
	initialDelayKey = conf.Declare("yarn.federation.state-store.heartbeat.initial-delay", "30s")
)

const (
	// retryInterval follows a failure, and is how often a cluster that is NEW looks for its first node.
	retryInterval = time.Second
	// leavePatience is how long the end of a term waits for the store.
	leavePatience = 2 * time.Second
	// sweepInterval is how often all homes are looked at. It is also the age below which a home is left alone, since
	// a router writes it before it submits.
	sweepInterval = time.Hour
	// maxForgotten bounds the applications that wait through an outage. A sweep finds the rest.
	maxForgotten = 100_000
)

// Config is zero outside a federation.
type Config struct {
	federation.Config
	ID string
	// Interval is that of heartbeats. InitialDelay is how long a cluster with no node stays NEW.
	Interval, InitialDelay time.Duration
}

// ReadConfig reads a ResourceManager's keys of federation.
func ReadConfig(r *conf.Reader) Config {
	config := Config{Config: federation.ReadConfig(r, zookeeper.ResourceManager())}
	if !config.Enabled {
		return config
	}
	config.ID = federation.ReadClusterID(r)
	config.Interval = r.Duration(intervalKey, time.Second, 1)
	config.InitialDelay = r.Duration(initialDelayKey, time.Second, 0)
	return config
}

// Cluster is the ResourceManager, for one term as leader.
type Cluster interface {
	// CheckActive fails once another may have taken over.
	CheckActive() error
	// Describe gives the record's addresses, start and capability.
	Describe() (record fedstate.Member, hasNodes bool)
	Knows(yarn.AppID) bool
	KnowsReservation(yarn.ReservationID) bool
}

// Counts outlast the terms.
type Counts struct{ Heartbeats, Failures, HomesRemoved atomic.Int64 }

// Member is a cluster's membership for one term.
type Member struct {
	config  Config
	cluster Cluster
	counts  *Counts
	log     *slog.Logger
	open    func(federation.Config, *slog.Logger) (*federation.Store, error)

	// written is the last record that the store has taken. Only heartbeats use it.
	written fedstate.Member
	failing atomic.Bool
	// unknown has this cluster's homes of reservations that it did not know at the last sweep. Only sweeps use it.
	unknown map[string]bool

	mu        sync.Mutex
	forgotten []yarn.AppID
	// hasForgotten has a value once forgotten has grown.
	hasForgotten chan struct{}
}

// New returns a member that has not joined yet.
func New(config Config, cluster Cluster, counts *Counts, log *slog.Logger) *Member {
	return &Member{
		config: config, cluster: cluster, counts: counts, log: log,
		open: federation.Open, hasForgotten: make(chan struct{}, 1),
	}
}

// Run heartbeats until ctx ends, and then marks the cluster as UNREGISTERED.
func (m *Member) Run(ctx context.Context) {
	store, err := m.open(m.config.Config, m.log)
	for err != nil {
		m.note(err)
		if !pause.For(ctx, retryInterval) {
			return
		}
		store, err = m.open(m.config.Config, m.log)
	}
	var tasks sync.WaitGroup
	left := make(chan struct{})
	tasks.Go(func() {
		defer close(left)
		m.heartbeat(ctx, store)
		m.leave(store)
	})
	tasks.Go(func() { m.cleanUp(ctx, store) })
	<-ctx.Done()
	select {
	case <-left:
	case <-time.After(leavePatience):
	}
	store.Close()
	tasks.Wait()
}

// note counts a failure, and logs the first of a run.
func (m *Member) note(err error) {
	wasFailing := m.failing.Swap(err != nil)
	if err == nil {
		return
	}
	m.counts.Failures.Add(1)
	if !wasFailing {
		m.log.Warn("cannot use the federation's store; trying again", "error", err)
	}
}

// heartbeat has the cluster RUNNING as soon as it has a node. Hadoop always waits for the initial delay, so that after
// a failover a cluster gets no work for that long.
func (m *Member) heartbeat(ctx context.Context, store *federation.Store) {
	began := time.Now()
	for {
		record, hasNodes := m.cluster.Describe()
		record.ID = m.config.ID
		record.Heartbeat = time.Now()
		record.State = fedstate.Running
		interval := m.config.Interval
		delayLeft := m.config.InitialDelay - time.Since(began)
		if delayLeft > 0 {
			// By then the capability has all nodes.
			interval = min(interval, delayLeft)
		}
		if delayLeft > 0 && !hasNodes {
			record.State = fedstate.New
			interval = min(interval, retryInterval)
		}
		isNews := record.State != fedstate.New || m.written.State != fedstate.New
		if isNews && m.write(store, record) != nil {
			interval = retryInterval
		}
		if !pause.For(ctx, interval) {
			return
		}
	}
}

// write checks for the lead between reading the record and replacing it, so that a former leader never replaces what
// its successor has written.
func (m *Member) write(store *federation.Store, record fedstate.Member) error {
	var found fedstate.Member
	err := store.ReplaceMember(record, func(old fedstate.Member) error {
		found = old
		return m.cluster.CheckActive()
	})
	if m.cluster.CheckActive() == nil {
		m.note(err)
	}
	if err != nil {
		return err
	}
	if m.written.ID == "" {
		m.log.Info("joined the federation", "cluster", record.ID, "store", m.config.Where())
	} else if found.ID != "" && found.Client != record.Client {
		m.log.Warn("another cluster heartbeats under this one's id; give each its own",
			"key", rpcconf.ClusterIDKey, "other", found.Client)
	}
	m.written = record
	m.counts.Heartbeats.Add(1)
	return nil
}

// leave changes only a record that is still this term's.
func (m *Member) leave(store *federation.Store) {
	if m.written.ID == "" {
		return
	}
	// If this fails, the routers find out by themselves.
	_ = store.UpdateMember(m.config.ID, func(record *fedstate.Member) bool {
		record.State = fedstate.Unregistered
		return record.Client == m.written.Client && record.Started.UnixMilli() == m.written.Started.UnixMilli()
	})
}

// Forget has the applications' homes removed, if they are this cluster. It does not block.
func (m *Member) Forget(apps []yarn.AppID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.forgotten = append(m.forgotten, apps[:min(len(apps), maxForgotten-len(m.forgotten))]...)
	select {
	case m.hasForgotten <- struct{}{}:
	default:
	}
}

func (m *Member) cleanUp(ctx context.Context, store *federation.Store) {
	sweeps := time.Tick(sweepInterval)
	m.sweep(ctx, store)
	m.sweepReservations(ctx, store)
	for {
		select {
		case <-sweeps:
			m.sweep(ctx, store)
			m.sweepReservations(ctx, store)
		case <-m.hasForgotten:
			m.mu.Lock()
			apps := m.forgotten
			m.forgotten = nil
			m.mu.Unlock()
			for _, app := range apps {
				m.removeHome(ctx, store, app)
			}
		case <-ctx.Done():
			return
		}
	}
}

// removeHome outlasts an outage.
func (m *Member) removeHome(ctx context.Context, store *federation.Store, app yarn.AppID) {
	for ctx.Err() == nil {
		err := store.DeleteHome(app, m.config.ID)
		if err == nil {
			m.counts.HomesRemoved.Add(1)
		} else if !errors.Is(err, federation.ErrNotFound) {
			m.note(err)
		}
		if !zookeeper.IsOutage(err) {
			return
		}
		pause.For(ctx, retryInterval)
	}
}

// sweep finds the homes that an earlier term has left, and those of submissions that never arrived.
func (m *Member) sweep(ctx context.Context, store *federation.Store) {
	// What a failure hides is found the next time.
	apps, _ := store.Apps()
	for _, app := range apps {
		if ctx.Err() != nil {
			return
		}
		if m.cluster.Knows(app) {
			continue
		}
		home, err := store.Home(app)
		isLeftOver := err == nil && home.Cluster == m.config.ID && time.Since(home.Created) >= sweepInterval
		if isLeftOver && m.cluster.CheckActive() == nil {
			m.removeHome(ctx, store, app)
		}
	}
}

// sweepReservations removes a home once two sweeps in a row have found no reservation for it. A router writes it before
// it submits, and the record does not say when.
func (m *Member) sweepReservations(ctx context.Context, store *federation.Store) {
	unknownBefore := m.unknown
	m.unknown = map[string]bool{}
	names, _ := store.Reservations()
	for _, name := range names {
		if ctx.Err() != nil {
			return
		}
		id, err := yarn.ParseReservationID(name)
		if err != nil || m.cluster.KnowsReservation(id) {
			continue
		}
		if home, _ := store.ReservationHome(name); home != m.config.ID {
			continue
		}
		isLeftOver := unknownBefore[name] && m.cluster.CheckActive() == nil
		if isLeftOver && store.DeleteReservationHome(name) == nil {
			m.counts.HomesRemoved.Add(1)
		} else {
			m.unknown[name] = true
		}
	}
}

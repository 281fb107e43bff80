package amrmproxy

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/federation"
	"github.com/spindle-yarn/spindle/internal/nm/journal"
	"github.com/spindle-yarn/spindle/internal/pause"
	"github.com/spindle-yarn/spindle/internal/wire/amrm"
	"github.com/spindle-yarn/spindle/internal/wire/fedstate"
	"github.com/spindle-yarn/spindle/internal/wire/token"
	"github.com/spindle-yarn/spindle/yarn"
)

const (
	retryPause = 250 * time.Millisecond
	// homePatience is how long a registration waits for the federation's store.
	homePatience = 10 * time.Second
)

// master is one ApplicationMaster on the node. It stands for Hadoop's AMRMProxyApplicationContext with its pipeline.
type master struct {
	proxy     *Proxy
	container yarn.ContainerID
	// user is from the container's token, and so from the ResourceManager.
	user string
	log  *slog.Logger
	home *link
	// hasStopped is set once its container has ended.
	hasStopped atomic.Bool

	// ring signs its local tokens. rolling lets one call at a time advance it.
	ring    *token.Ring
	rolling sync.Mutex
	// deciding lets one registration at a time find out whether it spans clusters.
	deciding sync.Mutex

	// mu guards the rest, and all of span that does not say otherwise. Nothing waits while holding it.
	mu        sync.Mutex
	keys      token.StoredKeys
	staysHome bool
	span      *span
	// isDropped says that its record is gone for good.
	isDropped bool
}

func (p *Proxy) newMaster(container yarn.ContainerID, user string, real yarn.Token) *master {
	m := &master{proxy: p, container: container, user: user, log: p.options.Log.With("attempt", container.Attempt)}
	m.home = m.newLink(p.config.Cluster, real)
	m.ring = token.NewRing(time.Now(), p.config.KeyPeriod, p.config.MasterExpiry*3/2)
	m.keys.Current, m.keys.Newest = m.ring.Keys()
	return m
}

func (m *master) app() yarn.AppID { return m.container.Attempt.App }

func (m *master) localToken() yarn.Token {
	_, newest := m.ring.Keys()
	return token.ForMaster(newest, m.container.Attempt)
}

// rolledToken returns the token that replaces one with that key, or nil. A key is used only once it is stored.
func (m *master) rolledToken(keyID int32) *yarn.Token {
	m.rolling.Lock()
	defer m.rolling.Unlock()
	m.ring.Advance(time.Now(), func(keys token.StoredKeys) error {
		m.mu.Lock()
		m.keys = keys
		m.save()
		m.mu.Unlock()
		if !m.proxy.options.Journal.Await() {
			return errors.New("the key is not stored")
		}
		return nil
	})
	if current, newest := m.ring.Keys(); current.ID == newest.ID || keyID == newest.ID {
		return nil
	}
	return new(m.localToken())
}

// stop closes the connections of a master whose container has ended.
func (m *master) stop() {
	m.hasStopped.Store(true)
	m.home.hangUp()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.span != nil && !m.span.isFinishing {
		for _, r := range m.span.remotes {
			r.hangUp()
		}
	}
}

func (m *master) drop() {
	m.stop()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.isDropped = true
	m.proxy.options.Journal.RemoveMaster(journal.EncodeContainerID(m.container))
}

// spanning returns nil for a master whose calls are only passed on.
func (m *master) spanning() *span {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.span
}

func (m *master) register(ctx context.Context, request amrm.RegisterRequest) (amrm.RegisterResponse, error) {
	m.decide(ctx)
	if s := m.spanning(); s != nil {
		return s.register(ctx, request)
	}
	return callHome(ctx, m, amrm.Stub.RegisterApplicationMaster, request)
}

func (m *master) allocate(ctx context.Context, request amrm.AllocateRequest) (amrm.AllocateResponse, error) {
	if s := m.spanning(); s != nil {
		return s.allocate(ctx, request)
	}
	response, err := callHome(ctx, m, amrm.Stub.Allocate, request)
	m.home.takeToken(response.AMRMToken)
	return response, err
}

// finish goes to the home first, which decides how the application has ended.
func (m *master) finish(ctx context.Context, request amrm.FinishRequest) (amrm.FinishResponse, error) {
	response, err := callHome(ctx, m, amrm.Stub.FinishApplicationMaster, request)
	if s := m.spanning(); s != nil && err == nil {
		select {
		case <-s.finishElsewhere(&request):
		case <-time.After(m.proxy.config.MaxWait):
		case <-ctx.Done():
		}
	}
	return response, err
}

// callHome waits for the node's own ResourceManager for as long as a master would that called it directly.
func callHome[Request, Response any](
	ctx context.Context, m *master, method method[Request, Response], request Request,
) (Response, error) {
	began := time.Now()
	for {
		response, err := call(ctx, m.home, method, request)
		if err == nil || isVerdict(err) {
			return response, err
		}
		patience := m.proxy.config.RetryFor
		if patience >= 0 && time.Since(began) >= patience || m.hasStopped.Load() || !pause.For(ctx, retryPause) {
			return response, mayRetry(err)
		}
	}
}

// mayRetry has a failure reach the master as a RetriableException.
func mayRetry(err error) error {
	return &yarn.Error{Kind: acl.ErrUndecided, Message: fmt.Sprint("AMRMProxy has had no answer: ", err)}
}

// decide settles, at the first registration, whether the master spans clusters. It does if a router has sent the
// application here. One that was submitted directly could have an id that stands for another's application elsewhere.
func (m *master) decide(ctx context.Context) {
	m.deciding.Lock()
	defer m.deciding.Unlock()
	m.mu.Lock()
	isDecided := m.staysHome || m.span != nil
	m.mu.Unlock()
	if isDecided || !m.proxy.config.Splits {
		return
	}
	home, err := m.findHome(ctx)
	if ctx.Err() != nil {
		return
	}
	var submission yarn.Submission
	if home.Submission != nil {
		submission = *home.Submission
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.staysHome = true
	switch {
	case errors.Is(err, federation.ErrNotFound), home.Why == federation.WhyDirect,
		err == nil && home.Cluster != m.proxy.config.Cluster:
		m.log.Info("the application stays in this cluster, since no router has sent it here")
	case err != nil:
		m.log.Warn("the application stays in this cluster, since its home cannot be read", "error", err)
	case federation.TiesOf(submission).HoldAtHome():
		m.log.Info("the application stays in this cluster, since it has a gang, a placement tag or a reservation")
	default:
		m.staysHome = false
		m.span = m.newSpan(submission)
	}
	m.save()
}

func (m *master) findHome(ctx context.Context) (home fedstate.Home, err error) {
	began := time.Now()
	for {
		var store *federation.Store
		store, _, err = m.proxy.directory.open()
		if err == nil {
			home, err = store.Home(m.app())
		}
		isKnown := err == nil || errors.Is(err, federation.ErrNotFound)
		if isKnown || time.Since(began) >= homePatience || !pause.For(ctx, retryPause) {
			return home, err
		}
	}
}

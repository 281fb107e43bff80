package router

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/spindle-yarn/spindle/internal/federation"
	"github.com/spindle-yarn/spindle/internal/wire/fedstate"
	"github.com/spindle-yarn/spindle/internal/wire/relay"
	"github.com/spindle-yarn/spindle/yarn"
)

// homesPerGeneration bounds the cache of homes, which holds at most twice as many.
const homesPerGeneration = 20_000

// ToHome makes a call to an application's home.
func (r *Router) ToHome(ctx context.Context, app yarn.AppID, ask federation.Ask) ([]byte, federation.Residence, error) {
	if app == (yarn.AppID{}) {
		// Spindle's commands ask about this id to see who answers, which must not wait for a silent cluster.
		return nil, federation.Residence{}, notFound(app)
	}
	if home, isKnown := r.homes.get(app); isKnown {
		answer, err := r.ToCluster(ctx, home.Cluster, ask)
		if !errors.Is(err, yarn.ErrAppNotFound) && !isUnavailable(err) {
			return answer, home, err
		}
		// The record may have been deleted, by the cluster or by an administrator, so the next call reads it again.
		r.homes.forget(app)
		if isUnavailable(err) {
			return nil, home, err
		}
	}
	home, err := r.findHome(ctx, app)
	if err != nil {
		return nil, home, err
	}
	r.homes.put(app, home)
	answer, err := r.ToCluster(ctx, home.Cluster, ask)
	return answer, home, err
}

// findHome reads the store. An application that has no home there, as one that was submitted before there was a router
// or that only history remembers, is looked for in the clusters. So is any while the store cannot be read.
func (r *Router) findHome(ctx context.Context, app yarn.AppID) (federation.Residence, error) {
	var storeErr error
	if r.roster.Load().err == nil {
		var stored fedstate.Home
		stored, storeErr = r.store.Home(app)
		if storeErr == nil {
			return residenceOf(stored), nil
		}
	}
	found, err := r.searchApp(ctx, app)
	if errors.Is(err, yarn.ErrAppNotFound) && !errors.Is(storeErr, federation.ErrNotFound) {
		err = federation.Unavailable("No cluster that answers has %v, and the federation's store cannot be read", app)
	}
	return residenceOf(fedstate.Home{Cluster: found.Cluster}), err
}

// searchApp asks every cluster for an application. One that only lends it containers does not count.
func (r *Router) searchApp(ctx context.Context, app yarn.AppID) (relay.Answer, error) {
	askForReport := r.pool.asking(r.pool.self(), relay.ReportCall(app))
	return r.Search(ctx, func(ctx context.Context, to fedstate.Member) ([]byte, error) {
		report, err := askForReport(ctx, to)
		if errors.Is(err, yarn.ErrAppNotFound) || (err == nil && relay.IsSecondaryReport(report)) {
			return nil, notFound(app)
		}
		return report, err
	})
}

func notFound(app yarn.AppID) error {
	return yarn.Errorf(yarn.ErrAppNotFound, "Application with id '%v' doesn't exist in any cluster.", app)
}

func residenceOf(home fedstate.Home) federation.Residence {
	sentence := fmt.Sprintf("Its home is the cluster %s.", home.Cluster)
	if home.Why != "" {
		sentence = fmt.Sprintf("Its home is the cluster %s: %s.", home.Cluster, home.Why)
	}
	return federation.Residence{Cluster: home.Cluster, Sentence: sentence}
}

// homeCache keeps the homes that are in use. When recent is full it becomes older, and the rest go.
type homeCache struct {
	mu            sync.Mutex
	recent, older map[yarn.AppID]federation.Residence
}

func (c *homeCache) get(app yarn.AppID) (federation.Residence, bool) {
	c.mu.Lock()
	home, isRecent := c.recent[app]
	olderHome, isOlder := c.older[app]
	c.mu.Unlock()
	if !isRecent && isOlder {
		c.put(app, olderHome)
		return olderHome, true
	}
	return home, isRecent
}

func (c *homeCache) put(app yarn.AppID, home federation.Residence) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.recent == nil || len(c.recent) >= homesPerGeneration {
		c.older = c.recent
		c.recent = map[yarn.AppID]federation.Residence{}
	}
	c.recent[app] = home
}

func (c *homeCache) forget(app yarn.AppID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.recent, app)
	delete(c.older, app)
}

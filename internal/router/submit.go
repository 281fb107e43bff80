package router

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/federation"
	"github.com/spindle-yarn/spindle/internal/federation/policy"
	"github.com/spindle-yarn/spindle/internal/wire/fedstate"
	"github.com/spindle-yarn/spindle/internal/wire/relay"
	"github.com/spindle-yarn/spindle/yarn"
)

const (
	// A chosen cluster has this part of the time after which it would be silent, to show that it is there.
	probesPerSilence = 3
	// refusedHomeLife is how long the home of a refused submission is kept, in case a repeat of it is under way.
	refusedHomeLife = 10 * time.Minute
	maxRefusedHomes = 100_000
	// searchPatience is how long a new submission waits to hear that no cluster has its id already. It is short, since
	// every submission loses that much while a cluster is frozen and does not count as silent yet.
	searchPatience = 500 * time.Millisecond
)

// Submit sends a submission to its home, which it chooses unless the application has one.
//
// A home is never changed once it is stored, since a repeat of the submission may be on its way there through another
// router. So the cluster is probed first, and if it fails after that, the client tries again until it is back.
func (r *Router) Submit(
	ctx context.Context, caller acl.Caller, id yarn.AppID, spec yarn.Submission, ask federation.Ask,
) ([]byte, error) {
	r.lastSubmission.Store(time.Now().Unix())
	home, err := r.store.Home(id)
	if errors.Is(err, federation.ErrNotFound) {
		home, err = r.giveHome(ctx, caller, id, spec)
	}
	if err != nil {
		return nil, r.guard.Record(caller, "Submit New App", auditTarget, storeFailure(err), "APPID", id)
	}
	r.homes.put(id, residenceOf(home))
	answer, err := r.ToCluster(ctx, home.Cluster, ask)
	if err != nil && !isUnavailable(err) {
		r.refused.add(refusedHome{app: id, cluster: home.Cluster, at: time.Now()})
	}
	return answer, r.guard.Record(caller, "Submit New App", auditTarget, err, "APPID", id, "SUBCLUSTERID", home.Cluster)
}

// auditTarget is Hadoop's name for the router in its audit log.
const auditTarget = "RouterClientRMService"

func (r *Router) giveHome(
	ctx context.Context, caller acl.Caller, id yarn.AppID, spec yarn.Submission,
) (fedstate.Home, error) {
	if cluster, isTaken := r.findDirect(ctx, id); isTaken {
		// The record has no submission, since this one may be anyone's.
		return r.store.AddHome(fedstate.Home{App: id, Cluster: cluster, Created: time.Now(), Why: federation.WhyDirect})
	}
	ties := federation.TiesOf(spec)
	choice, err := r.homeOfReservation(ties.Reservation)
	if errors.Is(err, federation.ErrNotFound) {
		choice, err = r.choose(ctx, caller, r.describe(spec), ties, nil)
	}
	if err != nil {
		return fedstate.Home{}, err
	}
	proposed := fedstate.Home{App: id, Cluster: choice.Home, Created: time.Now(), Submission: &spec, Why: choice.Why}
	home, err := r.store.AddHome(proposed)
	if m := r.roster.Load().find(home.Cluster); m != nil && err == nil {
		m.update(func(s *federation.Standing) { s.Homes++ })
	}
	return home, err
}

// findDirect looks for an application that has not come through a router. A second home would hide it from routers.
func (r *Router) findDirect(ctx context.Context, id yarn.AppID) (cluster string, isFound bool) {
	ctx, cancel := context.WithTimeout(ctx, r.searchPatience)
	defer cancel()
	found, err := r.searchApp(ctx, id)
	return found.Cluster, err == nil
}

func (r *Router) homeOfReservation(id yarn.ReservationID) (policy.Choice, error) {
	if id.IsZero() {
		return policy.Choice{}, federation.ErrNotFound
	}
	cluster, err := r.store.ReservationHome(id.String())
	return policy.Choice{Home: cluster, Why: "it has " + id.String()}, err
}

// describe returns what a policy needs to know of a submission.
func (r *Router) describe(spec yarn.Submission) policy.Application {
	app := policy.Application{Queue: cmp.Or(spec.Queue, "default"), Labels: []string{spec.Label}}
	app.ContainerMB, app.AtOnce = federation.ContainersOf(spec)
	if spec.Unmanaged {
		return app
	}
	app.MasterSize = spec.MasterSize
	for _, ask := range spec.MasterAsks {
		app.MasterSize = ask.Size
		app.Labels = append(app.Labels, ask.Label)
		app.Near = cmp.Or(app.Near, r.config.Machines.ClusterOfHost(ask.Place))
	}
	return app
}

// choose applies the queue's policy to the active clusters, but for those that are excluded, until it has one that
// answers. Each is inspected once, so one that is chosen again is the best there is.
func (r *Router) choose(
	ctx context.Context, caller acl.Caller, app policy.Application, ties federation.Ties, excluded []string,
) (policy.Choice, error) {
	rule, name, err := r.policyOf(app.Queue)
	if err != nil {
		return policy.Choice{}, err
	}
	members, err := r.active()
	if err != nil {
		return policy.Choice{}, err
	}
	members = slices.DeleteFunc(members, func(m *member) bool { return slices.Contains(excluded, m.id) })
	clusters := make([]policy.Cluster, len(members))
	for i, m := range members {
		standing := m.standing()
		clusters[i] = policy.Cluster{ID: m.id, Silent: standing.Silence != "", Load: standing.Load}
	}
	inspected := make([]bool, len(members))
	for {
		choice, err := rule.ChooseHome(app, clusters, rand.Float64())
		if errors.Is(err, policy.ErrNotNow) {
			return choice, federation.Unavailable("Under %s, %v", name, err)
		}
		if err != nil {
			return choice, yarn.Errorf(yarn.ErrRefused, "There is no home under %s: %v", name, err)
		}
		i := slices.IndexFunc(members, func(m *member) bool { return m.id == choice.Home })
		before := clusters[i]
		if !inspected[i] {
			inspected[i] = true
			err = r.inspect(ctx, caller, members[i], ties, &clusters[i])
			clusters[i].Silent = isUnavailable(err)
		}
		if clusters[i] == before {
			choice.Why = "under " + name + ", " + choice.Why
			return choice, err
		}
	}
}

// policyOf reads the store each time, so that a change of weights counts at once on every router. Name says in words
// which policy it is.
func (r *Router) policyOf(queue string) (rule policy.Policy, name string, err error) {
	stored, err := r.store.Policy(queue)
	if errors.Is(err, federation.ErrNotFound) {
		stored, err = r.store.Policy(federation.AnyQueue)
	}
	source := "of the queue " + stored.Queue
	if errors.Is(err, federation.ErrNotFound) {
		stored, err = r.config.Federation.DefaultPolicy, nil
		source = "of " + federation.PolicyKey
	}
	if err != nil {
		return rule, "", err
	}
	rule, err = policy.Parse(stored.Type, stored.Params)
	if err != nil {
		return rule, "", yarn.Errorf(yarn.ErrRefused, "The policy %s cannot be used: %v", source, err)
	}
	return rule, fmt.Sprintf("the policy %s %s", rule.Manager, source), nil
}

// refusedHome is the home of a submission that was refused. A cluster removes the homes only of what it has taken.
type refusedHome struct {
	app     yarn.AppID
	cluster string
	at      time.Time
}

// refusedHomes are in the order of their times.
type refusedHomes struct {
	mu  sync.Mutex
	all []refusedHome
}

func (h *refusedHomes) add(home refusedHome) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.all) < maxRefusedHomes {
		h.all = append(h.all, home)
	}
}

func (h *refusedHomes) takeBefore(end time.Time) []refusedHome {
	h.mu.Lock()
	defer h.mu.Unlock()
	count := 0
	for count < len(h.all) && h.all[count].at.Before(end) {
		count++
	}
	due := h.all[:count:count]
	h.all = h.all[count:]
	return due
}

// forgetRefused removes the homes of submissions that were refused long ago, if their cluster still lacks them.
func (r *Router) forgetRefused(ctx context.Context, now time.Time) {
	for _, home := range r.refused.takeBefore(now.Add(-refusedHomeLife)) {
		_, err := r.ToCluster(ctx, home.cluster, r.pool.asking(r.pool.self(), relay.ReportCall(home.app)))
		if errors.Is(err, yarn.ErrAppNotFound) {
			// A record that stays does no harm, and its cluster removes it at its next start.
			_ = r.store.DeleteHome(home.app, home.cluster)
			r.homes.forget(home.app)
		}
	}
}

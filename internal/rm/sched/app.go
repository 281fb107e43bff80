package sched

import (
	"maps"
	"slices"
)

// App is an application's asks, and the total that it holds.
type App struct {
	// Owner is the caller's own record of the application.
	Owner any

	queue    *Queue
	priority int32
	used     Resources
	member   member[*App]

	byKind map[Kind]*ask
	// asks holds those of byKind that want a container and are not parked.
	asks      tree[*ask]
	blacklist map[*place]struct{}
	// entries counts the asks and the places that they name.
	entries int
}

// AddApp puts an application in a leaf queue. A higher priority is served first.
func (s *Scheduler) AddApp(owner any, queue *Queue, priority int32) *App {
	app := &App{Owner: owner, queue: queue, priority: priority, byKind: map[Kind]*ask{}, blacklist: map[*place]struct{}{}}
	app.member = member[*App]{owner: app, rank: rank{seq: s.nextSeq()}}
	return app
}

// Queue returns the application's leaf queue.
func (a *App) Queue() *Queue { return a.queue }

// Used is what the application holds.
func (a *App) Used() Resources { return a.used }

// Entries is how many asks, places and blacklisted names the application keeps here.
func (a *App) Entries() int { return a.entries + len(a.blacklist) }

func (s *Scheduler) appRank(app *App) rank {
	need := rank{first: -float64(app.priority), seq: app.member.rank.seq}
	if s.fairApps {
		need.second = float64(app.used[Memory])
	}
	return need
}

// sortedAsks gives the asks in the order in which they are served.
func (a *App) sortedAsks() []*ask {
	return slices.SortedFunc(maps.Values(a.byKind), func(x, y *ask) int {
		if x.member.rank.before(y.member.rank) {
			return -1
		}
		return 1
	})
}

// Reset drops an application's asks and its blacklist. After that, nothing here refers to it.
func (s *Scheduler) Reset(app *App) {
	for _, ask := range app.sortedAsks() {
		s.dropAsk(ask)
	}
	for p := range app.blacklist {
		s.dropPlace(p)
	}
	clear(app.blacklist)
	s.rerank(app)
}

// Blacklist keeps an application off some hosts and racks, and lets it back onto others.
func (s *Scheduler) Blacklist(app *App, add, remove []string) {
	for _, name := range add {
		if !app.shunned(s.places[name]) {
			app.blacklist[s.holdPlace(name)] = struct{}{}
		}
	}
	before := len(app.blacklist)
	for _, name := range remove {
		if p := s.places[name]; app.shunned(p) {
			delete(app.blacklist, p)
			s.dropPlace(p)
		}
	}
	if len(app.blacklist) < before {
		for _, ask := range app.byKind {
			s.activate(ask)
		}
		s.rerank(app)
	}
}

func (a *App) shunned(p *place) bool {
	_, listed := a.blacklist[p]
	return listed
}

func (a *App) accepts(node *Node) bool {
	return len(a.blacklist) == 0 || !a.shunned(node.host) && !a.shunned(node.rack)
}

// Headroom is what the application could still be given.
func (s *Scheduler) Headroom(app *App) Resources {
	room := s.total
	for queue := app.queue; queue != nil; queue = queue.parent {
		room = room.Min(s.limit(queue).Minus(queue.used))
	}
	return room.Max(Resources{})
}

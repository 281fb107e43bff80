package sched

import (
	"cmp"
	"slices"
)

// gang makes an application's next containers come all together or not at all.
//
// One gang in each partition is holding: its asks compete like any others until its first
// grant, and from then on come before all others. Its grants are charged at once, but held
// back until the last is made. The other gangs' asks wait outside the trees, so no two
// gangs can each hold a part of what both need.
type gang struct {
	// size is 0 for an application that has no gang, or whose gang is complete.
	size           int
	holding, begun bool
	held           []*Grant
	// behind is the older gang that this application's master had to make way for.
	behind *App
}

// SetGang makes the application's next size containers, its master aside, a gang.
func (s *Scheduler) SetGang(app *App, size int) {
	if size < 2 {
		app.gang.behind = nil
		return
	}
	app.gang.size = size
	i, _ := slices.BinarySearchFunc(s.gangs, app, func(a, b *App) int { return cmp.Compare(a.seq, b.seq) })
	s.gangs = slices.Insert(s.gangs, i, app)
	s.syncAll(app)
}

// letGo gives back what a gang holds, because its asks or the nodes are about to change. If it is still holding
// afterwards, it has the room again before anyone else can.
func (s *Scheduler) letGo(app *App) {
	if app.gang.size == 0 {
		return
	}
	held := app.gang.held
	app.gang.held, s.gangsChanged = nil, true
	for _, g := range held {
		s.Release(g)
		s.AskAgain(g)
	}
}

func (s *Scheduler) stopHolding(app *App) {
	s.letGo(app)
	app.gang.holding, app.gang.begun = false, false
	for _, p := range s.partitions {
		if p.gang == app {
			p.gang = nil
		}
	}
}

// disband ends a gang, complete or not.
func (s *Scheduler) disband(app *App) {
	if app.gang.size == 0 {
		return
	}
	s.stopHolding(app)
	app.gang.size, s.gangs = 0, remove(s.gangs, app)
	for _, other := range s.gangs {
		if other.gang.behind == app {
			other.gang.behind = nil
			s.syncAll(other)
		}
	}
}

func (s *Scheduler) hold(g *Grant) {
	app := g.App
	g.held, app.gang.begun, app.gang.held = true, true, append(app.gang.held, g)
	if len(app.gang.held) < app.gang.size {
		return
	}
	for _, member := range app.gang.held {
		member.held = false
	}
	s.ready, app.gang.held = append(s.ready, app.gang.held...), nil
	s.disband(app)
	for _, a := range app.sortedAsks() {
		if a.count == 0 {
			s.dropAsk(a)
		}
	}
	s.syncAll(app)
}

// gangAsk gives the first ask of a gang that has begun, if its limits allow one of the shapes.
func (s *Scheduler) gangAsk(lane *appLane, shapes bitset) *ask {
	if lane == nil || !lane.asks.wanted().meets(shapes) || s.pastUserLimit(lane) {
		return nil
	}
	allowed := slices.Clone(shapes)
	for q := lane.queue; q != nil; q = q.parent {
		if q.capped {
			s.withinLimit(q, &allowed)
		}
	}
	if first := lane.asks.first(allowed); first != nil {
		return first.owner
	}
	return nil
}

// gangPart is some containers of one ask.
type gangPart struct {
	*ask
	containers int
}

// members gives the containers that make up a gang, and how many that is. It is fewer than the gang's size until enough are asked for.
func (a *App) members() (parts []gangPart, total int) {
	held := map[Kind]int{}
	for _, g := range a.gang.held {
		held[g.Kind]++
	}
	for _, ask := range a.sortedAsks() {
		if n := min(ask.count+held[ask.Kind], a.gang.size-total); n > 0 && !ask.Master {
			parts, total = append(parts, gangPart{ask, n}), total+n
		}
	}
	return parts, total
}

// chooseGangs lets the oldest gang that could be completed hold in each partition where none has begun.
func (s *Scheduler) chooseGangs() {
	for _, p := range s.partitions {
		if p.gang != nil && !p.gang.gang.begun {
			p.gang = nil
		}
	}
	for _, begun := range []bool{true, false} {
		for _, app := range s.gangs {
			if app.gang.begun != begun {
				continue
			}
			parts, total := app.members()
			mayHold := app.admitted && total == app.gang.size &&
				!slices.ContainsFunc(parts, func(part gangPart) bool { return part.partition.gang != nil && part.partition.gang != app }) &&
				s.gangFits(app, parts, nil)
			if mayHold {
				for _, part := range parts {
					part.partition.gang = app
				}
			}
			if mayHold != app.gang.holding {
				if app.gang.holding = mayHold; !mayHold {
					s.stopHolding(app)
				}
				s.syncAll(app)
			}
		}
	}
	s.gangsChanged = false
}

// gangFits reports whether the gang would fit if every container ended but the masters, other than those ignored.
func (s *Scheduler) gangFits(app *App, parts []gangPart, ignored []*App) bool {
	_, blocked := s.gangBlock(app, parts, ignored)
	return !blocked
}

func (s *Scheduler) gangBlock(app *App, parts []gangPart, ignored []*App) (Block, bool) {
	rooms, totals := map[*Node]Resources{}, map[*appLane]Resources{}
	for _, part := range parts {
		total := totals[part.lane]
		total.add(&part.Size, int64(part.containers))
		totals[part.lane] = total
		if block, blocked := s.gangLimit(app, part, total, ignored); blocked {
			return block, true
		}
		left := part.containers
		for _, node := range part.partition.nodes.items {
			if left == 0 {
				break
			}
			if !s.couldEverUse(part.ask, node) && !slices.ContainsFunc(app.gang.held, func(g *Grant) bool { return g.Node == node && g.Want == part.Want }) {
				continue
			}
			room, seen := rooms[node]
			if !seen {
				room = node.besideMasters(ignored)
			}
			for ; left > 0 && s.counted.fits(&part.Size, &room); left-- {
				room.add(&part.Size, -1)
			}
			rooms[node] = room
		}
		if left > 0 {
			return Block{Cause: GangTooLarge, Queue: app.queue, Count: part.containers - left, MaxCount: part.containers}, true
		}
	}
	return Block{}, false
}

// gangLimit tests the limits of queues and users against the total that a gang needs in one lane.
func (s *Scheduler) gangLimit(app *App, part gangPart, total Resources, ignored []*App) (Block, bool) {
	without := func(masters Resources, counts func(*App) bool) Resources {
		for _, other := range ignored {
			if lane := other.lane(part.partition); lane != nil && counts(other) {
				masters = masters.Minus(lane.masters)
			}
		}
		return masters
	}
	for q := part.lane.queue; q != nil; q = q.parent {
		masters := without(q.masters, func(other *App) bool { return q.queue.Holds(other.queue) })
		if q.capped && !s.Fits(total, q.limit.Minus(masters)) {
			return Block{Cause: QueueMax, Queue: q.queue, Used: q.used, Limit: q.limit, Lasting: !s.Fits(total.Plus(part.lane.masters), q.limit)}, true
		}
	}
	if q, user := part.lane.queue, part.lane.user; s.limitsUsers(q) {
		masters := without(user.masters, func(other *App) bool { return other.queue == app.queue && other.user == app.user })
		// The last container may pass the limit.
		before := userLane{weight: user.weight, books: books{used: total.Minus(part.Size).Plus(masters)}}
		if ceiling := s.userCeiling(q); s.over(q, &before, &ceiling) {
			return Block{Cause: UserFactor, Queue: q.queue, Used: user.used, Limit: s.weighted(ceiling, user), Lasting: masters == part.lane.masters}, true
		}
	}
	return Block{}, false
}

// breakGangDeadlock deals with gangs that each wait for room that the other's master holds.
// It returns the masters of the younger ones, which start again once the oldest is complete.
func (s *Scheduler) breakGangDeadlock() (evicted []*Grant) {
	if s.gangsChanged {
		s.chooseGangs()
	}
	stuck := slices.DeleteFunc(slices.Clone(s.gangs), func(app *App) bool {
		parts, total := app.members()
		return !app.admitted || total < app.gang.size || parts[0].partition.gang != nil
	})
	for i, oldest := range stuck {
		parts, _ := oldest.members()
		if i == len(stuck)-1 || !s.gangFits(oldest, parts, stuck[i+1:]) {
			continue
		}
		from := len(stuck) - 1
		for !s.gangFits(oldest, parts, stuck[from:]) {
			from--
		}
		for _, node := range parts[0].partition.nodes.items {
			for j := 0; node != nil && j < len(node.grants); j++ {
				if g := node.grants[j]; g.Master && slices.Contains(stuck[from:], g.App) {
					g.App.gang.behind, evicted = oldest, append(evicted, g)
				}
			}
		}
		break
	}
	return evicted
}

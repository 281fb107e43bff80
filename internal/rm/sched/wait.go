package sched

import (
	"slices"
	"time"
)

// Cause is something that keeps an ask waiting.
type Cause int

// The causes.
const (
	NoNodes Cause = iota
	TooLargeForNodes
	QueueRunningApps
	UserRunningApps
	QueueMax
	MasterLimit
	UserMasterLimit
	// UserFactor is the most that a user may have, and UserShare the part that is left to one user when others want theirs.
	UserFactor
	UserShare
	NoRoom
	Claimed
	NamedPlaces
	LocalityDelay
	Blacklisted
	AvoidsNodes
	GangNotAsked
	GangTooLarge
	GangBehind
	GangGathering
	// ItsTurn means that nothing is in the way, and Place has yet to get to it.
	ItsTurn
)

// Block is one cause, with its figures.
type Block struct {
	Cause Cause
	// Queue is the one whose limit it is.
	Queue       *Queue
	Used, Limit Resources
	// Count and MaxCount are applications, users, containers or nodes, as the cause has it.
	Count, MaxCount int
	Until           time.Time
	// Lasting says that only other nodes, another configuration or another ask can help.
	Lasting bool
}

// Wait says why an ask has not been served.
type Wait struct {
	Want
	Count     int
	Partition *Partition
	// Places are some of the hosts and racks that it names.
	Places []string
	// Claims counts the nodes that are kept for it, and Victims the containers there that are being preempted.
	Claims, Victims int
	// Blocks holds every cause that is true now.
	Blocks []Block
}

// placesShown is how many of an ask's places a Wait lists.
const placesShown = 5

// Waits explains up to most of the application's asks, in the order in which they are served, and counts the rest.
func (s *Scheduler) Waits(now time.Time, app *App, most int) (waits []Wait, more int) {
	s.now = now
	s.catchUp()
	for _, a := range app.sortedAsks() {
		switch {
		case a.count == 0:
		case len(waits) == most:
			more++
		default:
			waits = append(waits, s.explain(a))
		}
	}
	return waits, more
}

func (s *Scheduler) explain(a *ask) Wait {
	w := Wait{Want: *a.Want, Count: a.count, Partition: a.partition, Claims: len(a.claims)}
	for _, p := range a.named[:min(len(a.named), placesShown)] {
		w.Places = append(w.Places, p.name)
	}
	for i, c := range a.claims {
		if !slices.ContainsFunc(a.claims[:i], func(earlier *claim) bool { return earlier.node == c.node }) {
			w.Victims += len(c.node.victims)
		}
	}
	note := func(block Block, blocked bool) {
		if blocked {
			w.Blocks = append(w.Blocks, block)
		}
	}
	if note(s.nodeBlock(a)); len(w.Blocks) > 0 {
		return w
	}
	if !a.app.admitted {
		note(s.runningBlock(a.app))
	}
	note(s.gangWait(a))
	if q := s.fullQueue(a.lane.queue, a.Size); q != nil {
		note(Block{Cause: QueueMax, Queue: q.queue, Used: q.used, Limit: q.limit, Lasting: !s.Fits(a.Size.Plus(a.lane.masters), q.limit)}, true)
	}
	if a.Master {
		block, blocked := s.masterBlock(a)
		// A Fair queue's share is never more than its limit, and its first master gets no exception.
		block.Lasting = s.config.Style == Fair && !s.Fits(a.Size, a.lane.queue.limit.scaledUp(a.lane.queue.quotas.MasterShare))
		note(block, blocked)
	}
	note(s.userBlock(a.lane))
	note(s.roomBlock(a))
	note(Block{Cause: ItsTurn}, len(w.Blocks) == 0)
	return w
}

// nodeBlock finds that no node is there, or none large enough.
func (s *Scheduler) nodeBlock(a *ask) (Block, bool) {
	block := Block{Cause: NoNodes, Lasting: true}
	for _, p := range s.partitions {
		if !a.mayUse(p) {
			continue
		}
		for capacity := range p.capacities {
			if s.Fits(a.Size, capacity) {
				return Block{}, false
			}
			block.Cause, block.Limit = TooLargeForNodes, block.Limit.Max(capacity)
		}
	}
	return block, true
}

func (s *Scheduler) userBlock(lane *appLane) (Block, bool) {
	if !s.pastUserLimit(lane) {
		return Block{}, false
	}
	q, ceiling := lane.queue, s.userCeiling(lane.queue)
	if s.over(q, lane.user, &ceiling) && q.queue.Spec.UserFactor >= 0 {
		// A master that is past the limit by itself can never be given anything.
		alone := userLane{weight: lane.user.weight, books: books{used: lane.masters}}
		return Block{Cause: UserFactor, Queue: q.queue, Used: lane.user.used, Limit: s.weighted(ceiling, lane.user), Lasting: s.over(q, &alone, &ceiling)}, true
	}
	return Block{Cause: UserShare, Queue: q.queue, Used: lane.user.used, Limit: s.weighted(s.userLimit(q), lane.user), Count: q.users.active}, true
}

func (s *Scheduler) gangWait(a *ask) (Block, bool) {
	app := a.app
	if a.Master || app.gang.size == 0 {
		return Block{Cause: GangBehind}, a.Master && app.gang.behind != nil
	}
	parts, total := app.members()
	switch {
	case total < app.gang.size:
		return Block{Cause: GangNotAsked, Count: total, MaxCount: app.gang.size}, true
	case app.gang.holding:
		return Block{Cause: GangGathering, Count: len(app.gang.held), MaxCount: app.gang.size}, true
	}
	block, blocked := s.gangBlock(app, parts, nil)
	if block.Cause == GangTooLarge {
		others := slices.DeleteFunc(s.apps(), func(other *App) bool { return other == app })
		block.Lasting = !s.gangFits(app, parts, others)
	}
	if blocked {
		return block, true
	}
	return Block{Cause: GangBehind}, app.admitted
}

func (s *Scheduler) apps() (all []*App) {
	for _, q := range s.queues {
		all = slices.AppendSeq(all, q.apps.all())
	}
	return all
}

// roomBlock finds that no node has room, or none that the ask takes.
func (s *Scheduler) roomBlock(a *ask) (Block, bool) {
	if s.findNode(a) != nil {
		return Block{}, false
	}
	p := a.partition
	block := Block{Cause: NoRoom, Used: s.root.lanes[p.slot].used, Limit: p.total}
	reach, further := s.reachOf(a)
	roomElsewhere := slices.ContainsFunc(s.partitions, func(p *Partition) bool { return a.mayUse(p) && p.index.anywhere().has(a.shape.id) })
	switch {
	case a.strict:
		block.Cause = NamedPlaces
		block.Lasting = !slices.ContainsFunc(a.named, func(p namedPlace) bool {
			return slices.ContainsFunc(p.nodes, func(node *Node) bool { return s.couldEverUse(a, node) })
		})
	case roomElsewhere && reach != anywhere && s.search(a, nil) != nil:
		block.Cause, block.Until = LocalityDelay, further
	case roomElsewhere && a.Master && len(a.app.avoided) > 0:
		block.Cause, block.Count = AvoidsNodes, len(a.app.avoided)
	case roomElsewhere:
		block.Cause, block.Count = Blacklisted, len(a.app.blacklist)
		block.Lasting = !slices.ContainsFunc(p.nodes.items, func(node *Node) bool { return s.couldEverUse(a, node) })
	case slices.ContainsFunc(s.claimed, func(node *Node) bool {
		return len(node.claims) > 0 && s.couldEverUse(a, node) && s.Fits(a.Size, node.free)
	}):
		block.Cause = Claimed
	}
	return block, true
}

package sched

import (
	"iter"
	"math"
	"slices"
	"time"
)

// This file preempts for promises. It does so ahead of time, when there may be no ask yet: victims are warned as soon
// as a promise says what must be ready, and are killed when that is due. An ask that still finds no room is served
// like any other that is owed some, by reserving a node.

const (
	clearingInterval = time.Second
	// maxClearingTimes is for how many of the next times at which room must be ready one round chooses victims.
	maxClearingTimes = 8
	// maxClearingRounds bounds the rounds of one Tick.
	maxClearingRounds = 3
)

// leniency says which grants a clearing may take. It tries each in turn.
type leniency int

const (
	// beyondDue takes from the queues that have more than their guarantee, or their steady fair share.
	beyondDue leniency = iota
	// beyondMinimum also takes from the Fair queues that have more than their minimum, and from the applications that
	// run without a reservation in the same reservable queue.
	beyondMinimum
	// evenMasters takes their ApplicationMasters too.
	evenMasters
)

// clearing is one round of choosing victims for promises.
type clearing struct {
	*preemptionRound
	promises *promises
	// at is the time for which room is being made.
	at time.Time
	// since is from when the grace period of a new victim counts: from when that room was first announced. A container
	// that was granted after that must not make a promise late.
	since time.Time
	// lacks has what the promises in and below each queue will lack then.
	lacks map[*queueLedger]Resources
	// warned has the time from which each victim of the last round may be killed, and warnedOn has their nodes.
	// They are chosen first, so that their warnings hold.
	warned   map[*Grant]time.Time
	warnedOn []*Node
	// freed is the room that the victims will leave on each node, less what has been counted on for containers.
	freed map[*Node]Resources
	// helped are the promises for whose present amounts victims have been chosen.
	helped map[*promise]bool
}

// clearForPromises chooses the victims anew if that is due, and returns those whose time is up.
func (s *Scheduler) clearForPromises(now time.Time) (due []*Grant) {
	ps := &s.promises
	if len(ps.all) == 0 && len(ps.victims) == 0 {
		return nil
	}
	ps.settle()
	ps.forgetReleased()
	s.reservations.reopenNodesForPromises(ps)
	isDue := func(g *Grant) bool { return !now.Before(g.preemption.killAt) }
	if now.Before(ps.nextClearing) && !slices.ContainsFunc(ps.victims, isDue) {
		return nil
	}
	ps.nextClearing = now.Add(clearingInterval)
	s.reservations.spareWhatIsPromised()
	for round, again := 0, true; again && round < maxClearingRounds; round++ {
		ps.chooseVictims(s.preemptor.newRound(now, s.nodes.defaultPartition()))
		due, again = nil, false
		for _, g := range ps.victims {
			if !isDue(g) {
				continue
			}
			due = append(due, g)
			// Its room must not go to an ask that has reserved the node. That ask's victims are then spared, and the
			// round may have counted on them.
			victims := len(g.Node.victims)
			s.reservations.cancelUnpromised(g.Node)
			again = again || len(g.Node.victims) < victims
		}
	}
	return due
}

// chooseVictims runs one round.
func (ps *promises) chooseVictims(round *preemptionRound) {
	c := &clearing{
		preemptionRound: round,
		promises:        ps,
		warned:          map[*Grant]time.Time{},
		freed:           map[*Node]Resources{},
		helped:          map[*promise]bool{},
	}
	c.maxTaken = math.Inf(1)
	c.overlookStarvedAsks()
	c.hastenVictims()
	c.spareAll()
	if c.policy.Preemption.Enabled {
		c.run()
	}
}

// spareAll takes the marks of the last round away, and remembers them.
func (c *clearing) spareAll() {
	seen := map[*Node]bool{}
	for _, g := range c.promises.victims {
		c.warned[g] = g.preemption.graceEnds
		g.preemption = nil
		if !seen[g.Node] {
			seen[g.Node] = true
			c.warnedOn = append(c.warnedOn, g.Node)
		}
	}
	spared := map[*App]bool{}
	for _, g := range c.promises.victims {
		if !spared[g.App] {
			spared[g.App] = true
			g.App.victims = slices.DeleteFunc(g.App.victims, func(g *Grant) bool { return g.preemption == nil })
		}
	}
	c.promises.victims = nil
}

func (c *clearing) run() {
	var times []time.Time
	for _, p := range c.promises.all {
		if p.Ready != (Resources{}) {
			times = append(times, c.now, later(p.ReadyAt, c.now))
		}
	}
	slices.SortFunc(times, time.Time.Compare)
	times = slices.CompactFunc(times, time.Time.Equal)
	for _, at := range times[:min(len(times), maxClearingTimes)] {
		c.clearFor(at)
	}
	c.at = c.now
	c.lacks = nil
	for _, p := range c.promises.wanting {
		// Where room is being made for its present amount, more victims would die in vain.
		if !c.helped[p] {
			c.preemptForAsks(p)
		}
	}
}

func sooner(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// clearFor makes the room that must be ready at a time.
func (c *clearing) clearFor(at time.Time) {
	c.at, c.since = at, c.now
	c.lacks = map[*queueLedger]Resources{}
	var lacking []*promise
	for _, p := range c.promises.all {
		if p.Ready == (Resources{}) {
			continue
		}
		due, since := p.dueAt(c.now, at)
		lack := due.Minus(c.queueAfter(p.ledger)).Max(Resources{})
		if lack == (Resources{}) {
			continue
		}
		for q := p.ledger; q != nil; q = q.parent {
			c.lacks[q] = c.lacks[q].Plus(lack)
		}
		if lack[Memory] > 0 {
			lacking = append(lacking, p)
			c.since = sooner(c.since, since)
		}
	}
	for _, p := range lacking {
		for q := p.ledger.parent; q.parent != nil; q = q.parent {
			if q.capped {
				c.clearUnder(q, q.limit, p)
			}
		}
		// Nothing keeps a node's room whole, so gathering it again and again would kill without end.
		isAhead := p.ReadyAt.Equal(at) && at.After(c.now)
		isLate := len(c.warned) > 0 && c.now.Sub(p.roseAt) < c.policy.Preemption.Grace+clearingInterval
		if isAhead || isLate && at.Equal(c.now) {
			c.gatherContainers(p)
		}
		c.clearUnder(c.partition.root, c.partition.total.Min(c.partition.root.limit), p)
	}
}

// nodes yields the nodes of the last round's victims, and then the others, for as long as the budget lasts.
func (c *clearing) nodes() iter.Seq[*Node] {
	p := c.partition
	return func(yield func(*Node) bool) {
		for _, node := range c.warnedOn {
			if node.partition == p && !node.paused && !yield(node) {
				return
			}
		}
		for unvisited := len(p.nodes.items); unvisited > 0 && c.lasts(); unvisited-- {
			c.policy.spend(Change / 10)
			p.victimCursor %= len(p.nodes.items)
			if node := p.nodes.items[p.victimCursor]; node != nil && !node.paused && !yield(node) {
				return
			}
			p.victimCursor++
		}
	}
}

// candidates yields a node's grants that may be taken for a promise: those that have been warned, and then the
// youngest. Whether one may depends on those that the caller has planned to take before it.
func (c *clearing) candidates(node *Node, p *promise, level leniency) iter.Seq[*Grant] {
	return func(yield func(*Grant) bool) {
		for _, wantWarned := range []bool{true, false} {
			for _, g := range slices.Backward(node.grants) {
				if _, warned := c.warned[g]; warned != wantWarned {
					continue
				}
				if !wantWarned {
					c.policy.spend(Change / 10)
				}
				if g.preemption == nil && !g.held && !g.borrowed && c.mayTake(g, p, level) && !yield(g) {
					return
				}
			}
		}
	}
}

// levels returns the leniencies that the configuration allows, in the order in which they are tried.
func (c *clearing) levels() []leniency {
	if c.policy.Preemption.SpareMasters {
		return []leniency{beyondDue, beyondMinimum}
	}
	return []leniency{beyondDue, beyondMinimum, evenMasters}
}

func (c *clearing) mayTake(g *Grant, p *promise, level leniency) bool {
	from := g.ledger.queue
	has := c.queueAfter(from)
	plan := p.ledger.parent
	switch {
	case from == p.ledger || g.Size[Memory] == 0 || g.Master && level < evenMasters:
		return false
	case from.promise != nil:
		return !c.policy.fits(has, from.promise.amountAt(c.at))
	case from.parent == plan:
		return level > beyondDue || !c.policy.fits(c.queueAfter(plan).Plus(c.lacks[plan]), c.dueOf(plan))
	case !from.spec().Preemptable:
		return false
	case level == beyondDue:
		return c.share(has) > c.share(c.dueOf(from))
	}
	from.catchUp()
	return c.share(has) > c.share(from.guarantee)
}

// dueOf returns a Capacity queue's guarantee, or a Fair queue's steady fair share.
func (c *clearing) dueOf(q *queueLedger) Resources {
	q.catchUp()
	if c.policy.Style == Capacity {
		return q.guarantee
	}
	due := q.steadyFairShare()
	for kind, amount := range due {
		if amount == 0 && kind != Memory {
			// Its parent shares out only memory.
			due[kind] = q.limit[kind]
		}
	}
	return due
}

// clearUnder takes victims in and below a queue, until what the promises lack there fits in a limit.
func (c *clearing) clearUnder(q *queueLedger, limit Resources, p *promise) {
	shortKind := func() int {
		room := limit.Minus(c.queueAfter(q))
		for _, kind := range c.policy.counted {
			if c.lacks[q][kind] > max(room[kind], 0) {
				return kind
			}
		}
		return -1
	}
	if shortKind() < 0 {
		// Victims that were chosen for another promise may be what makes the room.
		c.helped[p] = c.helped[p] || c.at.Equal(c.now) && len(c.promises.victims) > 0
		return
	}
	for _, level := range c.levels() {
		for node := range c.nodes() {
			for g := range c.candidates(node, p, level) {
				if g.Size[shortKind()] == 0 || !q.queue.Holds(g.App.queue) {
					continue
				}
				c.plan(g.ledger, g.Size, -1)
				c.mark(g, p)
				if shortKind() < 0 {
					return
				}
			}
		}
	}
}

// gatherContainers sees to it that the room is not in crumbs: that nodes can take the largest containers, within
// the placement constraint that is known for them.
func (c *clearing) gatherContainers(p *promise) {
	wanted := 0
	for lack := c.lacks[p.ledger]; wanted < p.Count && c.policy.fits(p.Size, lack); lack.add(&p.Size, -1) {
		wanted++
	}
	rule := p.rule()
	planned := tagView{planned: plannedTags{}}
	wantsMoreOn := func(node *Node) bool { return wanted > 0 && rule.allows(node, planned) }
	claimAll := func(node *Node) {
		for ; c.policy.fits(p.Size, node.free.Plus(c.freed[node])) && wantsMoreOn(node); wanted-- {
			c.freed[node] = c.freed[node].Minus(p.Size)
			if rule != nil {
				planned.planned.add(rule.app, &ContainerSpec{Size: p.Size}, node, 1)
			}
		}
	}
	for _, node := range c.partition.nodes.items {
		if wanted > 0 && node != nil && !node.paused {
			claimAll(node)
		}
	}
	for _, level := range c.levels() {
		for node := range c.nodes() {
			for wantsMoreOn(node) && c.makeRoomOn(node, p, level) {
				claimAll(node)
			}
			if wanted == 0 {
				return
			}
		}
	}
}

// makeRoomOn marks the victims that leave a node room for one more of the promise's largest containers. If there are
// not enough, it changes nothing and reports false.
func (c *clearing) makeRoomOn(node *Node, p *promise, level leniency) bool {
	room := node.free.Plus(c.freed[node])
	var victims []*Grant
	for g := range c.candidates(node, p, level) {
		c.plan(g.ledger, g.Size, -1)
		victims = append(victims, g)
		room = room.Plus(g.Size)
		if c.policy.fits(p.Size, room) {
			for _, victim := range victims {
				c.mark(victim, p)
			}
			return true
		}
	}
	for _, g := range victims {
		c.plan(g.ledger, g.Size, 1)
	}
	return false
}

// mark makes a victim of a grant whose end has been planned.
func (c *clearing) mark(g *Grant, p *promise) {
	graceEnds := c.since.Add(c.policy.Preemption.Grace)
	if earlier, wasWarned := c.warned[g]; wasWarned {
		graceEnds = sooner(graceEnds, earlier)
	} else {
		c.policy.spend(Change)
	}
	g.preemption = &preemptionMark{
		killAt: later(c.at, graceEnds), reason: ForPromise, ahead: true, graceEnds: graceEnds,
	}
	g.App.victims = append(g.App.victims, g)
	c.promises.victims = append(c.promises.victims, g)
	c.freed[g.Node] = c.freed[g.Node].Plus(g.Size)
	c.helped[p] = c.helped[p] || c.at.Equal(c.now)
}

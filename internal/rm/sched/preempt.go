package sched

import (
	"slices"
	"time"
)

// Reason says why a container is preempted.
type Reason int

// The reasons.
const (
	// ForGuarantee is for a Capacity queue that has less than its ideal share.
	ForGuarantee Reason = iota
	// ForMinShare is for a Fair queue that has less than its minResources.
	ForMinShare
	// ForFairShare is for an application in a Fair queue that has too little of its fair share.
	ForFairShare
	// WithinQueue is for another user or application in the same Capacity queue.
	WithinQueue
	// ForOlderGang is for a gang that needs the room that this ApplicationMaster holds.
	ForOlderGang
	// ForPromise is for a reservation that a user has made ahead of time.
	ForPromise
)

const (
	// roundBudget bounds one round's search for victims. The next round goes on where it stopped.
	roundBudget = 8000 * Change
	// appsPerRound and asksPerRound are how many of a queue's neediest applications, and of an application's first
	// asks, one round looks at.
	appsPerRound = 1000
	asksPerRound = 100
)

// preemptionMark is on a grant that has been chosen as a victim.
type preemptionMark struct {
	killAt time.Time
	reason Reason
	// ahead says that it makes room for a promise and no node is reserved. graceEnds is then the earliest killAt.
	ahead     bool
	graceEnds time.Time
}

// PreemptedFor says why a grant that Tick has returned is preempted.
func (g *Grant) PreemptedFor() Reason {
	if g.preemption == nil {
		// Breaking a deadlock between gangs is the only preemption that has no grace period, and so no mark.
		return ForOlderGang
	}
	return g.preemption.reason
}

func (g *Grant) markVictim(killAt time.Time, reason Reason) {
	g.preemption = &preemptionMark{killAt: killAt, reason: reason}
	g.Node.victims = append(g.Node.victims, g)
	g.App.victims = append(g.App.victims, g)
}

func (g *Grant) unmarkVictim() {
	g.preemption = nil
	g.Node.victims = remove(g.Node.victims, g)
	g.App.victims = remove(g.App.victims, g)
}

// preemptor chooses victims at intervals. It only ever takes containers that together make room for a particular ask
// on one node, and it reserves that node for the ask, so that no container is killed in vain.
type preemptor struct {
	policy       *policy
	queues       *queueManager
	reservations *reservations
	nextRoundAt  time.Time
	// partitionsLeft is how many partitions have yet to have their round.
	partitionsLeft int
}

// preemptionRound is the state of one round in one partition.
type preemptionRound struct {
	*preemptor
	now       time.Time
	partition *Partition
	// planned is the change that the reservations and victims will make to what each ledger uses. Its keys are
	// *queueLedger, *userLedger and *appLedger.
	planned map[any]Resources
	// borrowed is the part of their use that will be lent room. See loanpreemption.go.
	borrowed loanSums
	// taken is the dominant share of the victims that this round has marked, and maxTaken the bound on that.
	taken, maxTaken float64
	// lasts reports whether the round has effort left.
	lasts func() bool
}

// entitlement is one application's right to room, by the rules of one kind of preemption.
type entitlement struct {
	app    *appLedger
	reason Reason
	// isOwed reports whether the application is owed more than has been planned for it so far.
	isOwed func() bool
	// mayTake reports whether a grant may be preempted to make room for one container of that size.
	mayTake func(victim *Grant, size Resources) bool
}

// planIfDue runs a round in every partition, if preemption is on and its interval has passed. If that takes long, the
// next Tick goes on with the partitions that are left.
func (pr *preemptor) planIfDue(now time.Time, partitions []*Partition) {
	if !pr.policy.Preemption.Enabled {
		return
	}
	if pr.partitionsLeft == 0 && !now.Before(pr.nextRoundAt) {
		pr.nextRoundAt = now.Add(pr.policy.Preemption.Interval)
		pr.partitionsLeft = len(partitions)
	}
	pr.partitionsLeft = min(pr.partitionsLeft, len(partitions))
	lasts := pr.policy.budget(choreBudget)
	for pr.partitionsLeft > 0 && lasts() {
		p := partitions[len(partitions)-pr.partitionsLeft]
		pr.partitionsLeft--
		if pr.policy.Style == Capacity && p.root.pending[Memory] == 0 {
			continue
		}
		pr.policy.spend(Effort(len(pr.queues.all) + len(pr.reservations.reserved)))
		round := pr.newRound(now, p)
		if pr.policy.Style == Fair {
			round.planFair()
		} else {
			round.planCapacity()
		}
	}
}

// newRound begins a round whose plan holds the reservations and victims that are left from earlier ones.
func (pr *preemptor) newRound(now time.Time, p *Partition) *preemptionRound {
	r := &preemptionRound{
		preemptor: pr,
		now:       now,
		partition: p,
		planned:   map[any]Resources{},
		borrowed:  p.borrowedByLedger(),
		lasts:     pr.policy.budget(roundBudget),
		maxTaken:  pr.policy.Preemption.MaxPerRound * float64(p.total[Memory]),
	}
	for _, node := range pr.reservations.reserved {
		if node.partition != p {
			continue
		}
		for _, reserved := range node.reservations {
			r.plan(reserved.ask.ledger, reserved.ask.Size, 1)
		}
		for _, victim := range node.victims {
			r.planEnd(victim, 1)
		}
	}
	return r
}

// plan notes that an application, with its user and its queues, will gain a container, or with -1 lose one.
func (r *preemptionRound) plan(app *appLedger, size Resources, times int64) {
	note := func(ledger any) {
		change := r.planned[ledger]
		change.add(&size, times)
		r.planned[ledger] = change
	}
	note(app)
	note(app.user)
	for q := app.queue; q != nil; q = q.parent {
		note(q)
	}
}

// These return the real room that a queue and a user will use once the plan has been carried out.

func (r *preemptionRound) queueAfter(q *queueLedger) Resources { return r.after(q, q.used) }
func (r *preemptionRound) userAfter(u *userLedger) Resources   { return r.after(u, u.used) }

func (r *preemptionRound) after(ledger any, used Resources) Resources {
	return used.Plus(r.planned[ledger]).Minus(r.borrowed[ledger])
}

// appsWithDemand returns the neediest of a leaf queue's applications that preemption could help, in order.
func (q *queueLedger) appsWithDemand() (apps []*appLedger) {
	// The order of the map does not matter, since no two ranks tie.
	for _, user := range q.users.byName {
		for _, ledger := range user.apps {
			if ledger.pendingContainers > 0 && !ledger.app.waitsOnlyForAMLimit() {
				apps = append(apps, ledger)
			}
		}
	}
	byRank := func(a, b *appLedger) int { return a.member.rank.compare(&b.member.rank) }
	return lowest(slices.Values(apps), appsPerRound, byRank)
}

// preemptFor makes room for an application's asks while it is owed any. It takes ApplicationMasters only if nothing
// else will do.
func (r *preemptionRound) preemptFor(e entitlement) {
	if !r.hasBudget() || !e.isOwed() {
		return
	}
	r.policy.spend(Effort(len(e.app.app.askList)))
	asks, _ := e.app.app.firstAsks(asksPerRound, func(ask *pendingAsk) bool {
		return ask.ledger == e.app && ask.parked != atAMLimit && len(ask.reservations) < ask.booked
	})
	for _, ask := range asks {
		r.sweepNodes(e, ask, false)
		if !r.policy.Preemption.SpareMasters {
			r.sweepNodes(e, ask, true)
		}
	}
}

// sweepNodes goes round the partition's nodes at most once, and reserves as many containers on each as it can.
func (r *preemptionRound) sweepNodes(e entitlement, ask *pendingAsk, takeAMs bool) {
	p := r.partition
	unvisited := len(p.nodes.items)
	reservedTags := r.reservations.reservedTags(ask)
	for unvisited > 0 && r.hasBudget() && len(ask.reservations) < ask.booked && e.isOwed() {
		p.victimCursor %= len(p.nodes.items)
		node := p.nodes.items[p.victimCursor]
		if ask.couldEverUse(node) && !node.paused && ask.mayReserve(node, reservedTags) {
			reserved := r.reserveOn(node, e, ask, takeAMs)
			if reserved && reservedTags != nil {
				reservedTags.add(ask.app, ask.ContainerSpec, node, 1)
			}
			if reserved {
				continue
			}
		}
		p.victimCursor++
		unvisited--
		r.policy.spend(Change / 10)
	}
}

func (r *preemptionRound) hasBudget() bool {
	return r.lasts() && r.taken < r.maxTaken
}

// reserveOn reserves one container on a node, and marks the youngest grants that it may take to make the room. If
// they are not enough, it changes nothing and reports false.
func (r *preemptionRound) reserveOn(node *Node, e entitlement, ask *pendingAsk, takeAMs bool) bool {
	if r.isUserLimitedByLoans(ask) {
		return false
	}
	helps, limited := r.helpfulVictims(ask)
	var victims []*Grant
	if full := r.queueFilledByLoans(ask); full != nil && !limited {
		victims = r.recallLoans(node, e, ask, full)
		if victims == nil {
			helps = func(g *Grant) bool { return full.queue.Holds(g.App.queue) }
			limited = true
		}
	}
	var room Resources
	if !limited {
		room = node.free.Plus(node.preemptionSurplus())
	}
	for _, g := range slices.Backward(node.grants) {
		if ask.fitsIn(&room) {
			break
		}
		r.policy.spend(Change / 10)
		available := g.preemption == nil && !g.held && !g.borrowed && g.App != ask.app && (takeAMs || !g.Master)
		if available && !r.isWithinPromise(g) && helps(g) && e.mayTake(g, ask.Size) {
			room = room.Plus(g.Size)
			victims = append(victims, g)
			// The plan changes at once, because whether the next grant may be taken depends on it.
			r.planEnd(g, 1)
		}
	}
	if !ask.fitsIn(&room) {
		for _, g := range victims {
			r.planEnd(g, -1)
		}
		return false
	}
	killAt := r.now.Add(r.policy.Preemption.Grace)
	for _, g := range victims {
		r.policy.spend(Change)
		g.markVictim(killAt, e.reason)
		r.taken += r.partition.dominantCalculator.share(&g.Size)
	}
	r.policy.spend(Change)
	r.plan(ask.ledger, ask.Size, 1)
	r.reservations.add(&reservation{ask: ask, node: node, expires: killAt, needsVictims: limited})
	return true
}

// helpfulVictims returns a test for the grants whose end would let the ask be served. If the limit of a user or a
// queue is in the way, then limited is true and only the grants under that limit would help.
func (r *preemptionRound) helpfulVictims(ask *pendingAsk) (helps func(*Grant) bool, limited bool) {
	leaf, user := ask.ledger.queue, ask.ledger.user
	userWillHold := r.userAfter(user)
	if leaf.limitsUsers() && ask.ledger.exceeds(&userWillHold, leaf.userLimit()) {
		return func(g *Grant) bool { return g.ledger.user == user }, true
	}
	for q := leaf; q != nil; q = q.parent {
		if q.capped && !r.policy.fits(ask.Size, q.limit.Minus(r.queueAfter(q)).Minus(q.keptFrom(leaf, ask.Size))) {
			return func(g *Grant) bool { return q.queue.Holds(g.App.queue) }, true
		}
	}
	return func(*Grant) bool { return true }, false
}

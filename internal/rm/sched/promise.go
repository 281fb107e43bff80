package sched

import (
	"slices"
	"time"
)

// This file gives effect to the reservations that users make ahead of time, which package reserve plans. Here such a
// one is called a promise, since a reservation is a node that is kept for an ask.
//
// A promise is a leaf queue below a reservable one. Within its amount, its asks are served before all others. The room
// that it keeps and does not use counts against the limits of the queues above it, up to the root, so that nobody else
// can take that. clearing.go preempts for it.

// Promise is what a plan gives one reservation at present. It holds in the default partition.
type Promise struct {
	// Open lets its applications start.
	Open bool
	// Amount is what they are guaranteed.
	Amount Resources
	// Keep is lent to nobody, even while they use less.
	Keep Resources
	// Ready is what must be there for them at ReadyAt, whether or not they have asked.
	Ready   Resources
	ReadyAt time.Time
	// Size and Count are those of the largest containers that they will ask for.
	Size  Resources
	Count int
}

// promise is a Promise with its state.
type promise struct {
	Promise
	// amountAt tells what Amount will be.
	amountAt func(time.Time) Resources
	ledger   *queueLedger
	book     *promises
	// kept is what it has added to the ledgers above it.
	kept Resources
	// isStale and isWanting say that it is in the lists of those names.
	isStale, isWanting bool
	// announced is when it was given its ReadyAt. roseAt is when Amount last rose, and roseAnnounced when that had been
	// announced.
	announced, roseAt, roseAnnounced time.Time
}

// promises owns the scheduler's promises.
type promises struct {
	all []*promise
	// stale have changed, or their usage has, since they were last settled.
	stale []*promise
	// wanting have asks, and use less than their amounts.
	wanting []*promise
	// allowed is scratch space.
	allowed bitset

	// victims are the grants that are marked in order to have room ready.
	victims      []*Grant
	nextClearing time.Time
	// roseAt is when the amount of any last rose.
	roseAt time.Time
}

// keptRoom is the unused room that the promises in and below a queue keep.
type keptRoom struct {
	amount Resources
	// withUsed is scratch space.
	withUsed Resources
}

// SetPromise gives a child of a reservable queue a promise, and makes the child if there is none of that name.
func (s *Scheduler) SetPromise(
	now time.Time, plan *Queue, name string, terms Promise, amountAt func(time.Time) Resources,
) *Queue {
	q := plan.Child(name)
	if q == nil {
		q = s.AddDynamicQueue(now, plan, name, promisedSpec(plan.Spec, name, &terms))
	}
	p := q.promise
	isNew := p == nil
	if isNew {
		p = &promise{ledger: q.ledgerIn(s.nodes.defaultPartition()), book: &s.promises}
		q.promise, p.ledger.promise = p, p
		s.promises.all = append(s.promises.all, p)
	}
	old := p.Promise
	p.Promise, p.amountAt = terms, amountAt
	if !isNew && old == terms {
		return q
	}
	p.noteAnnouncement(now, &old)
	p.markStale()
	s.promises.nextClearing = time.Time{}
	if isNew || old.Amount != terms.Amount || old.Open != terms.Open {
		q.Spec = promisedSpec(plan.Spec, name, &terms)
		s.refreshes.atTick = true
	}
	if terms.Open && !old.Open && q.appCount > 0 {
		s.runningApps.openAllGates()
		s.AdmitWaiting()
	}
	return q
}

// EndPromise takes a queue's promise away. The queue is stopped, and goes once it is empty.
func (s *Scheduler) EndPromise(q *Queue) {
	p := q.promise
	if p == nil {
		return
	}
	p.Promise = Promise{Open: true}
	p.markStale()
	s.promises.settle()
	s.promises.all = remove(s.promises.all, p)
	s.promises.nextClearing = time.Time{}
	q.promise, p.ledger.promise = nil, nil
	q.Spec = promisedSpec(q.Parent.Spec, q.Spec.Name, &p.Promise)
	q.Spec.Stopped = true
	s.refreshes.atTick = true
}

// Promise returns the queue's promise, or nil if it has none. The caller must not change it.
func (q *Queue) Promise() *Promise {
	if q.promise == nil {
		return nil
	}
	return &q.promise.Promise
}

// promisedSpec returns the spec of a promise's queue. It has no limits on users or ApplicationMasters, which would
// keep from an application what has been reserved for it.
func promisedSpec(plan *QueueSpec, name string, terms *Promise) *QueueSpec {
	spec := plan.Children[0]
	spec.Name = name
	spec.ByLabel = nil
	spec.Quotas = Quotas{MasterShare: -1}
	for kind, amount := range terms.Amount {
		spec.Quotas.Min[kind] = Amount{Absolute, float64(amount)}
	}
	spec.UserShare, spec.UserFactor = 1, -1
	spec.MaxRunning = 0
	if terms.Open {
		spec.MaxRunning = NoLimit
	}
	return &spec
}

// noteAnnouncement follows a change of the terms.
func (p *promise) noteAnnouncement(now time.Time, old *Promise) {
	if p.Amount.Min(old.Amount) != p.Amount {
		p.roseAt, p.roseAnnounced = now, now
		p.book.roseAt = now
		wasAnnounced := !old.ReadyAt.After(now) && p.Amount.Min(old.Ready) == p.Amount
		if wasAnnounced {
			// The announcement also covers the next rise, which may follow within the grace period.
			p.roseAnnounced = p.announced
			return
		}
	}
	if !p.ReadyAt.Equal(old.ReadyAt) {
		p.announced = now
	}
}

// dueAt returns what must be there at a time, whether or not it has been asked for, and since when that is known.
func (p *promise) dueAt(now, at time.Time) (due Resources, since time.Time) {
	due = p.Keep.Min(p.Amount)
	if !p.ReadyAt.After(at) {
		due = due.Max(p.Ready)
	}
	switch {
	case p.ReadyAt.Equal(at) && at.After(now):
		since = p.announced
	case p.roseAt.Equal(now):
		since = p.roseAnnounced
	default:
		since = now
	}
	return due.Min(p.amountAt(at)), since
}

func (p *promise) markStale() {
	if !p.isStale {
		p.isStale = true
		p.book.stale = append(p.book.stale, p)
	}
}

// rule returns the placement constraint of all the containers that the promise is for, or nil. That is known only if
// its queue has one application. A rule that wants company cannot be tried before there is any.
func (p *promise) rule() *matcher {
	queue := p.ledger.queue
	if queue.appCount != 1 {
		return nil
	}
	for app := range queue.EachApp() {
		if app.constraints != nil && !app.constraints.base.wantsCompany() {
			return app.constraints.base
		}
	}
	return nil
}

// left returns what the queue has yet to be given of its amount.
func (p *promise) left() Resources { return p.Amount.Minus(p.ledger.used).Max(Resources{}) }

// settle brings the kept room and the list of the wanting up to date.
func (ps *promises) settle() {
	for _, p := range ps.stale {
		p.isStale = false
		wants := p.ledger.pending[Memory] > 0 && p.left()[Memory] > 0
		if wants && !p.isWanting {
			ps.wanting = append(ps.wanting, p)
		} else if !wants && p.isWanting {
			ps.wanting = remove(ps.wanting, p)
		}
		p.isWanting = wants
		kept := p.Keep.Minus(p.ledger.used).Max(Resources{})
		if kept != p.kept {
			p.ledger.keepMore(kept.Minus(p.kept))
			p.kept = kept
		}
	}
	ps.stale = ps.stale[:0]
}

// keepMore changes the room that is kept in the queue and in those above it.
func (q *queueLedger) keepMore(change Resources) {
	q.policy.spend(Change)
	q.policy.booksChanged = true
	for above := q; above != nil; above = above.parent {
		if above.kept == nil {
			above.kept = &keptRoom{}
		}
		above.kept.amount.add(&change, 1)
		if above.kept.amount == (Resources{}) {
			above.kept = nil
		}
	}
	q.partition.root.capRoot()
	q.rerankPath()
}

// capRoot makes the partition's size a limit of the root queue for as long as room is kept.
func (q *queueLedger) capRoot() {
	q.capped = q.kept != nil || !q.policy.fits(q.partition.limitBase, q.limit)
}

// isCappedOnlyByKeptRoom reports whether this is a root whose limit is no more than the partition's size.
func (q *queueLedger) isCappedOnlyByKeptRoom() bool {
	return q.parent == nil && q.policy.fits(q.partition.limitBase, q.limit)
}

// charged returns what the queue uses and keeps together. The result is valid until the next call.
func (q *queueLedger) charged() *Resources {
	if q.kept == nil {
		return &q.used
	}
	q.kept.withUsed = q.used.Plus(q.kept.amount)
	return &q.kept.withUsed
}

// isPromised reports whether a container of that size is within what a leaf queue is promised.
func (q *queueLedger) isPromised(size Resources) bool {
	return q.promise != nil && q.policy.fits(size, q.promise.left())
}

// keptFrom returns the room in the queue that a container of a leaf below it may not have.
func (q *queueLedger) keptFrom(leaf *queueLedger, size Resources) Resources {
	if q.kept == nil || leaf.isPromised(size) {
		return Resources{}
	}
	return q.kept.amount
}

// nextAsk returns an ask that is within its queue's promise, and that is for one of the shapes. It returns nil if
// there is none.
func (ps *promises) nextAsk(shapes bitset) *pendingAsk {
	for _, p := range ps.wanting {
		if ask := ps.askOf(p, shapes); ask != nil {
			return ask
		}
	}
	return nil
}

// askOf is nextAsk for one promise.
func (ps *promises) askOf(p *promise, shapes bitset) *pendingAsk {
	leaf := p.ledger
	leaf.policy.spend(Change / 10)
	room := p.left()
	for q := leaf; q != nil; q = q.parent {
		if q.capped && !q.isCappedOnlyByKeptRoom() {
			room = room.Min(q.limit.Minus(q.used))
		}
	}
	ps.allowed.set(leaf.shapes.narrowed(leaf.wanted(), &room))
	if !ps.allowed.meets(shapes) {
		return nil
	}
	ps.allowed.keep(shapes)
	return leaf.firstApp(ps.allowed).asks.firstFor(ps.allowed)
}

// keptBlock says that only the room which promises keep is in the way of an ask, at a queue that it would overfill.
func (q *queueLedger) keptBlock(ask *pendingAsk) (Block, bool) {
	if q.kept == nil || !q.policy.fits(ask.Size, q.limit.Minus(q.used)) {
		return Block{}, false
	}
	return Block{Cause: RoomKept, Queue: q.queue, Used: q.kept.amount, Limit: q.limit}, true
}

// forgetReleased drops the victims that have ended since they were marked.
func (ps *promises) forgetReleased() {
	ps.victims = slices.DeleteFunc(ps.victims, func(g *Grant) bool {
		return g.preemption == nil || !g.preemption.ahead
	})
}

// servePromise makes one grant or parks one ask within a promise. It reports false if there is nothing to do.
func (s *Scheduler) servePromise() bool {
	s.promises.settle()
	ask := s.promises.nextAsk(s.nodes.defaultPartition().index.anywhere())
	if ask != nil {
		s.grantOrPark(ask)
	}
	return ask != nil
}

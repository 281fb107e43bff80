package sched

import "time"

// usage is what an application or a user holds and wants in one partition. It stands for Hadoop's ResourceUsage.
type usage struct {
	pendingContainers int64
	used, pending     Resources
	// amUsed is the part of used that ApplicationMasters hold.
	amUsed Resources
}

// add leaves alone the totals that do not change. Most changes touch only one, and this runs for every container at
// every level.
func (u *usage) add(change *usage, times int64) {
	if !change.used.isZero() {
		u.used.add(&change.used, times)
	}
	if change.pendingContainers != 0 {
		u.pendingContainers += change.pendingContainers * times
		u.pending.add(&change.pending, times)
	}
	if change.amUsed[Memory] != 0 {
		u.amUsed.add(&change.amUsed, times)
	}
}

// queueLedger is a queue's usage, limits and order of service in one partition.
type queueLedger struct {
	// member is the queue's place in its parent's tree. Its wants leave out the shapes that would take the queue past
	// its limit. The root is in no tree, but keeps its wants here too.
	member member[*queueLedger]
	// A parent has its children here, and a leaf its applications, for as long as they want something. The
	// applications of a user who has very many are in that user's tree instead.
	children rankTree[*queueLedger]
	apps     rankTree[*appLedger]

	queue     *Queue
	partition *Partition
	parent    *queueLedger
	policy    *policy
	shapes    *shapeTable
	// version is the partition's when the limits below were worked out.
	version uint64
	// promise is the queue's, in the default partition. kept is nil unless promises keep room in or below the queue.
	promise *promise
	kept    *keptRoom

	// usage is the sum over all applications in and below the queue.
	usage
	// guarantee and limit are the effective minimum and maximum, which are worked out from quotas.
	guarantee, limit Resources
	// capped says that limit can be reached before the parent's is. Otherwise it need not be tested.
	capped bool
	users  usersManager
	quotas Quotas
	// capacity and maxCapacity are the guarantee and the limit of a Capacity queue as fractions of its parent's. The
	// absolute ones are fractions of the partition. Percentages and weights give them even when there are no nodes.
	capacity, absoluteCapacity       float64
	maxCapacity, absoluteMaxCapacity float64
	// division is how a parent shares its resources among its children. It is nil in a leaf.
	division *division

	// amGroups hold the asks that wait at the queue's or their user's limit on ApplicationMasters.
	amGroups []*amGroup
	// listedAtAMLimit says that the queue is in its partition's atAMLimit.
	listedAtAMLimit bool
	// belowMinShareSince is when preemption first saw the queue below its minimum. It is zero if it is not.
	belowMinShareSince time.Time
}

// appLedger is an application's usage and order of service in one partition.
type appLedger struct {
	// member is the application's place in its queue's tree.
	member member[*appLedger]
	// asks holds the asks that want a container and are not parked.
	asks askTrees

	app   *App
	queue *queueLedger
	user  *userLedger
	// index is its place in the user's list.
	index int
	usage
	// belowFairShareSince is when preemption first saw the application starved. It is zero if it is not.
	belowFairShareSince time.Time
}

// existingLedgerIn returns the queue's ledger in a partition, or nil if it has needed none yet.
func (q *Queue) existingLedgerIn(p *Partition) *queueLedger {
	if p.slot >= len(q.ledgers) {
		return nil
	}
	return q.ledgers[p.slot]
}

// ledgerIn returns the queue's ledger in a partition, with its limits up to date. It makes the ledger when it is first
// needed, since most queues never use most labels.
func (q *Queue) ledgerIn(p *Partition) *queueLedger {
	ledger := q.existingLedgerIn(p)
	if ledger == nil {
		ledger = &queueLedger{queue: q, partition: p, policy: p.policy, shapes: p.shapes}
		ledger.member.owner = ledger
		ledger.member.rank.seq = q.seq
		if q.Parent != nil {
			ledger.parent = q.Parent.ledgerIn(p)
		}
		for len(q.ledgers) <= p.slot {
			q.ledgers = append(q.ledgers, nil)
		}
		q.ledgers[p.slot] = ledger
	}
	ledger.catchUp()
	return ledger
}

func (q *queueLedger) spec() *QueueSpec { return q.queue.Spec }

// ledgerIn returns the application's ledger in a partition, or nil if it has none.
func (a *App) ledgerIn(p *Partition) *appLedger {
	for _, ledger := range a.ledgers {
		if ledger.queue.partition == p {
			return ledger
		}
	}
	return nil
}

// openLedger returns the application's ledger in a partition, and makes it when it is first needed.
func (a *App) openLedger(p *Partition) *appLedger {
	if ledger := a.ledgerIn(p); ledger != nil {
		return ledger
	}
	ledger := &appLedger{app: a}
	ledger.member.owner = ledger
	ledger.member.rank.seq = a.seq
	a.ledgers = append(a.ledgers, ledger)
	ledger.attach(a.queue.ledgerIn(p))
	return ledger
}

// attach charges the application's usage to a leaf queue, and to its user there. The caller re-ranks the ledger.
func (a *appLedger) attach(queue *queueLedger) {
	a.queue = queue
	queue.partition.appLedgers++
	a.user = queue.users.addApp(a)
	a.bookAbove(&a.usage, 1)
}

// detach undoes attach, and re-ranks the queue that the application has left.
func (a *appLedger) detach() {
	a.queue.partition.appLedgers--
	a.bookAbove(&a.usage, -1)
	a.tree().update(&a.member, a.member.rank, nil)
	a.queue.users.removeApp(a)
	if a.amUsed[Memory] > 0 {
		a.queue.reviewAMsOf(a.user)
	}
	a.queue.unblockUsers()
	a.queue.rerankPath()
}

// book adds a multiple of change to the usage of the application, its user and its queues. The caller re-ranks the
// ledger.
func (a *appLedger) book(change *usage, times int64) {
	a.add(change, times)
	a.bookAbove(change, times)
	if a.pendingContainers == 0 {
		a.belowFairShareSince = time.Time{}
	}
}

// bookAbove is book for the user and the queues alone.
func (a *appLedger) bookAbove(change *usage, times int64) {
	a.queue.policy.booksChanged = true
	a.queue.users.book(a.user, change, times)
	if a.user.blocked {
		a.queue.rankBlocked(a.user)
	}
	if a.queue.promise != nil {
		a.queue.promise.markStale()
	}
	for q := a.queue; q != nil; q = q.parent {
		q.add(change, times)
	}
}

// roomUnderLimit returns what the queue's own limit leaves. It is negative where the queue is past that limit.
func (q *queueLedger) roomUnderLimit() Resources {
	room := q.limit
	room.add(q.charged(), -1)
	return room
}

// headroom returns what the queue could still be given: the partition's unused room, within the queue's own limit
// and those above it.
func (q *queueLedger) headroom() Resources {
	room := q.partition.unused()
	var promised Resources
	if q.promise != nil {
		promised = q.promise.left()
	}
	for ; q != nil; q = q.parent {
		if q.capped {
			room = room.Min(q.roomUnderLimit())
		}
	}
	return room.Max(promised)
}

// firstFull returns the lowest queue, from this one up, that size would take past its limit. It returns nil if there
// is none.
func (q *queueLedger) firstFull(size Resources) *queueLedger {
	for leaf := q; q != nil; q = q.parent {
		if q.capped && !q.policy.fits(size, q.limit.Minus(q.used).Minus(q.keptFrom(leaf, size))) {
			return q
		}
	}
	return nil
}

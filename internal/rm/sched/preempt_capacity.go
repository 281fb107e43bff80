package sched

import "slices"

const (
	// shareTolerance, in MiB, is how near to its ideal share a queue must be to count as having it.
	shareTolerance = 1
	// weightWithoutGuarantee is so small that a queue with no guarantee gets only what no other wants.
	weightWithoutGuarantee = 1e-3
)

// planCapacity serves the queues that have less than their ideal share from those that have more. Then it preempts
// within the queues that allow it. It stands for Hadoop's ProportionalCapacityPreemptionPolicy.
func (r *preemptionRound) planCapacity() {
	busy := r.busyQueues()
	ideal := r.idealShares(busy)
	var leaves []*queueLedger
	for _, leaf := range busy {
		if leaf.queue.IsLeaf() && leaf.queue.running > 0 && leaf.pending[Memory] > 0 {
			leaves = append(leaves, leaf)
		}
	}
	for _, leaf := range leaves {
		if r.share(r.queueInAll(leaf)) < ideal[leaf] {
			r.planBetweenQueues(leaf, busy, ideal)
		}
	}
	for _, leaf := range leaves {
		busyEnough := r.share(leaf.used) >= r.policy.Preemption.WithinMinUse*r.share(leaf.guarantee)
		if leaf.spec().PreemptWithin && busyEnough {
			r.planWithinQueue(leaf)
		}
	}
}

// busyQueues returns the ledgers of the queues that hold or want anything in the partition, parents before their
// children. The ideal share of any other is nothing.
func (r *preemptionRound) busyQueues() (busy []*queueLedger) {
	for _, q := range r.queues.all {
		if q.appCount == 0 && r.partition.root.kept == nil {
			continue
		}
		ledger := q.existingLedgerIn(r.partition)
		if ledger != nil && (*ledger.charged() != Resources{} || ledger.pending != Resources{}) {
			busy = append(busy, ledger)
		}
	}
	return busy
}

// share measures an amount with the Capacity style's resource calculator.
func (r *preemptionRound) share(amount Resources) float64 {
	return r.partition.calculator().share(&amount)
}

// planBetweenQueues preempts from other queues for a leaf queue that is below its ideal share.
func (r *preemptionRound) planBetweenQueues(leaf *queueLedger, busy []*queueLedger, ideal map[*queueLedger]float64) {
	hasSurplus := func(q *queueLedger, has Resources) bool {
		deadZoneEnd := r.share(q.guarantee) * (1 + r.policy.Preemption.DeadZone)
		isOver := r.share(has) > max(ideal[q]+shareTolerance, deadZoneEnd)
		return isOver && q.queue.IsLeaf() && q.spec().Preemptable
	}
	// A full cluster is often within the dead zones for hours. Each round would look at every container in vain.
	givers := busy
	anyGiver := func() bool {
		for len(givers) > 0 && !hasSurplus(givers[0], r.queueInAll(givers[0])) {
			r.policy.spend(1)
			givers = givers[1:]
		}
		return len(givers) > 0
	}
	isOwed := func() bool { return r.share(r.queueInAll(leaf)) < ideal[leaf]-shareTolerance && anyGiver() }
	mayTake := func(victim *Grant, size Resources) bool {
		from := victim.ledger.queue
		has := r.heldAgainst(victim, from, from.used)
		if !hasSurplus(from, has) {
			return false
		}
		// If both queues crossed their ideal shares, each would go on taking the container back from the other.
		giverKeepsIdeal := r.share(has.Minus(victim.Size)) >= ideal[from]-shareTolerance
		return giverKeepsIdeal || r.share(r.queueInAll(leaf).Plus(size)) <= ideal[leaf]+shareTolerance
	}
	if !anyGiver() {
		return
	}
	for _, app := range leaf.appsWithDemand() {
		r.preemptFor(entitlement{app: app, reason: ForGuarantee, isOwed: isOwed, mayTake: mayTake})
	}
}

// idealShares divides the partition, from the root down, among the queues that could use it and in proportion to
// their guarantees. Hadoop calls the result the ideal assignment.
func (r *preemptionRound) idealShares(busy []*queueLedger) map[*queueLedger]float64 {
	bounds := r.idealShareBounds(busy)
	ideal := map[*queueLedger]float64{r.partition.root: r.share(r.partition.total)}
	childrenOf := map[*queueLedger][]*queueLedger{}
	for _, ledger := range busy {
		childrenOf[ledger.parent] = append(childrenOf[ledger.parent], ledger)
	}
	for _, parent := range busy {
		children := childrenOf[parent]
		portions := make([]portion, len(children))
		for i, child := range children {
			portions[i] = bounds[child]
		}
		divide(ideal[parent], portions)
		for i, child := range children {
			ideal[child] = portions[i].got
		}
	}
	return ideal
}

// idealShareBounds returns each queue's weight, and the least and the most that it can end up with. A parent's
// bounds are the sums of its children's, within its own limit.
func (r *preemptionRound) idealShareBounds(busy []*queueLedger) map[*queueLedger]portion {
	bounds := map[*queueLedger]portion{}
	for _, ledger := range slices.Backward(busy) {
		own := bounds[ledger]
		if ledger.queue.IsLeaf() {
			own = r.leafBounds(ledger)
		}
		own.weight = max(r.share(ledger.guarantee), weightWithoutGuarantee)
		if ledger.capped {
			own.most = max(min(own.most, r.share(ledger.limit)), own.least)
		}
		bounds[ledger] = own
		if ledger.parent != nil {
			above := bounds[ledger.parent]
			above.least += own.least
			above.most += own.most
			bounds[ledger.parent] = above
		}
	}
	return bounds
}

// leafBounds returns the least and the most that a leaf queue can end up with. The most is what it uses and what its
// users could still be given. Unless Balance is set, no queue is owed more than its guarantee.
func (r *preemptionRound) leafBounds(leaf *queueLedger) (bounds portion) {
	bounds.most = r.share(leaf.used.Plus(leaf.pendingWithinUserLimits()))
	owned := r.share(leaf.used.Minus(r.borrowed[leaf]))
	if !r.policy.Preemption.Balance {
		bounds.most = min(bounds.most, max(owned, r.share(leaf.guarantee)))
	}
	if !leaf.spec().Preemptable {
		bounds.least = owned
	}
	if p := leaf.promise; p != nil {
		bounds.least = max(bounds.least, r.share(leaf.used.Min(p.Amount).Max(p.Keep)))
		bounds.most = max(bounds.most, bounds.least)
	}
	return bounds
}

// pendingWithinUserLimits returns the part of a leaf queue's demand that its users' limits would allow.
func (q *queueLedger) pendingWithinUserLimits() (sum Resources) {
	if !q.limitsUsers() || q.pending == (Resources{}) {
		return q.pending
	}
	limit := q.maxUserLimit()
	for _, user := range q.users.byName {
		if user.pending != (Resources{}) {
			sum = sum.Plus(user.pending.Min(user.roomUnder(limit)).Max(Resources{}))
		}
	}
	return sum
}

// planWithinQueue preempts in a leaf queue for users who are below the user limit, and for applications of higher
// priority. It stands for Hadoop's IntraQueueCandidatesSelector.
func (r *preemptionRound) planWithinQueue(leaf *queueLedger) {
	takenBefore := r.taken
	budget := r.policy.Preemption.WithinMaxPerRound * r.share(leaf.guarantee)
	userLimit := r.share(leaf.userLimit())
	for _, app := range leaf.appsWithDemand() {
		r.preemptFor(entitlement{
			app:    app,
			reason: WithinQueue,
			isOwed: func() bool { return r.taken-takenBefore < budget },
			mayTake: func(victim *Grant, size Resources) bool {
				return r.mayTakeWithinQueue(app, size, victim, userLimit)
			},
		})
	}
}

// mayTakeWithinQueue reports whether an application may have a container of that size at a victim's cost. Where
// fairness decides, the giver keeps at least as much as the taker gets, so that the container does not come back.
func (r *preemptionRound) mayTakeWithinQueue(taker *appLedger, size Resources, victim *Grant, userLimit float64) bool {
	giver := victim.ledger
	if giver.queue != taker.queue || victim.Master {
		return false
	}
	sameUser := giver.user == taker.user
	samePriority := giver.app.priority == taker.app.priority
	if !samePriority && (sameUser || r.policy.Preemption.PriorityFirst) {
		return giver.app.priority < taker.app.priority
	}
	if sameUser {
		giverKeeps := r.share(r.heldAgainst(victim, giver, giver.used).Minus(victim.Size))
		takerGets := r.share(r.appInAll(taker).Plus(size))
		return taker.queue.spec().Order != FIFO && giverKeeps >= takerGets
	}
	giverHas := r.heldAgainst(victim, giver.user, giver.user.used)
	takerHas := r.userInAll(taker.user)
	giverIsOver := r.share(giverHas) > userLimit*giver.user.weight
	takerIsUnder := r.share(takerHas) < userLimit*taker.user.weight
	giverKeeps := r.share(giverHas.Minus(victim.Size)) / giver.user.weight
	takerGets := r.share(takerHas.Plus(size)) / taker.user.weight
	return giverIsOver && takerIsUnder && giverKeeps >= takerGets
}

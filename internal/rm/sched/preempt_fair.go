package sched

import "time"

// planFair serves the queues that have been below their minimum share, and the applications that have been below
// their part of a fair share, for longer than their time-outs. It takes nothing that would leave an application
// below its own fair share. It stands for Hadoop's FSPreemptionThread.
func (r *preemptionRound) planFair() {
	p := r.partition
	fullEnough := p.dominantCalculator.share(&p.root.used) > r.policy.Preemption.MinUse*float64(p.total[Memory])
	for _, q := range r.queues.all {
		ledger := q.existingLedgerIn(p)
		if ledger == nil {
			continue
		}
		if q.IsLeaf() && ledger.pending[Memory] != 0 {
			r.planFairLeaf(ledger, fullEnough)
		} else {
			ledger.belowMinShareSince = time.Time{}
		}
	}
}

// planFairLeaf keeps the starvation clocks of a leaf queue and its applications. It preempts for them only if the
// partition is full enough.
func (r *preemptionRound) planFairLeaf(leaf *queueLedger, fullEnough bool) {
	calc := leaf.ownCalculator()
	spec := leaf.spec()
	minShare := calc.shareOf(leaf.guarantee.Min(leaf.used.Plus(leaf.pending)))
	queueStarved := r.trackStarvation(&leaf.belowMinShareSince, calc.share(&leaf.used) < minShare, spec.MinShareTimeout)
	for _, app := range leaf.appsWithDemand() {
		owed := min(spec.FairShareThreshold*app.fairShare(), calc.shareOf(app.used.Plus(app.pending)))
		appStarved := r.trackStarvation(&app.belowFairShareSince, calc.share(&app.used) < owed, spec.FairShareTimeout)
		if appStarved && fullEnough {
			r.preemptFor(entitlement{
				app:     app,
				reason:  ForFairShare,
				isOwed:  func() bool { return calc.shareOf(r.appInAll(app)) < owed },
				mayTake: func(victim *Grant, _ Resources) bool { return r.isBeyondFairShare(victim) },
			})
		}
		if queueStarved && fullEnough {
			r.preemptFor(entitlement{
				app:    app,
				reason: ForMinShare,
				isOwed: func() bool { return calc.shareOf(r.queueInAll(leaf)) < minShare },
				mayTake: func(victim *Grant, _ Resources) bool {
					return victim.ledger.queue != leaf && r.isBeyondFairShare(victim)
				},
			})
		}
	}
}

// isBeyondFairShare reports whether a grant's queue allows preemption, and its application would still have its fair
// share without it.
func (r *preemptionRound) isBeyondFairShare(victim *Grant) bool {
	app := victim.ledger
	if !app.queue.spec().Preemptable {
		return false
	}
	keeps := app.queue.ownCalculator().shareOf(r.heldAgainst(victim, app, app.used).Minus(victim.Size))
	return keeps >= app.fairShare()-roundingError
}

// trackStarvation keeps in since when a shortage began, and reports whether it has lasted for the time-out.
func (r *preemptionRound) trackStarvation(since *time.Time, short bool, timeout time.Duration) bool {
	if !short {
		*since = time.Time{}
		return false
	}
	if since.IsZero() {
		*since = r.now
	}
	return r.now.Sub(*since) >= timeout
}

// ownCalculator returns the calculator by which a leaf queue compares its applications.
func (q *queueLedger) ownCalculator() *calculator { return q.partition.calculatorFor(q.spec().Order) }

// fairShare returns an application's part of its queue's fair share: an equal part or, under FIFO, all of it for the
// oldest application.
func (a *appLedger) fairShare() float64 {
	q := a.app.queue
	share := a.queue.ownCalculator().shareOf(a.queue.fairShare())
	switch {
	case q.Spec.Order != FIFO:
		return share / float64(max(q.running, 1))
	case q.apps.Front() == a.app.inQueue:
		return share
	}
	return 0
}

package sched

import "time"

// planFair serves the queues that have been below their minimum share, and the applications that have been
// below their part of a fair share, for longer than their time-outs. It takes nothing that would leave an
// application below its own fair share.
func (r *round) planFair() {
	p := r.partition
	r.updateShares(p)
	fullEnough := p.dominant.of(&r.root.lanes[p.slot].used) > r.config.Preemption.MinUse*float64(p.total[Memory])
	aboveShare := func(victim *Grant, _ Resources) bool {
		by := r.leafScale(victim.lane.queue)
		return victim.App.queue.Spec.Preemptable && by.of(new(r.appAfter(victim.lane).Minus(victim.Size))) >= r.appShare(victim.lane)-slack
	}
	for _, q := range r.queues {
		leaf := q.lanes[p.slot]
		if !q.IsLeaf() || leaf.pending[Memory] == 0 {
			leaf.belowMinSince = time.Time{}
			continue
		}
		by, spec := r.leafScale(leaf), q.Spec
		minimum := by.of(new(leaf.guarantee.Min(leaf.used.Plus(leaf.pending))))
		belowMin := r.lasted(&leaf.belowMinSince, by.of(&leaf.used) < minimum, spec.MinShareTimeout)
		for _, lane := range r.wanting(leaf) {
			part := min(spec.FairShareThreshold*r.appShare(lane), by.of(new(lane.used.Plus(lane.pending))))
			if r.lasted(&lane.belowShareSince, by.of(&lane.used) < part, spec.FairShareTimeout) && fullEnough {
				r.collect(debt{lane, ForFairShare, func(Resources) bool { return by.of(new(r.appAfter(lane))) < part }, aboveShare})
			}
			if belowMin && fullEnough {
				r.collect(debt{
					lane, ForMinShare, func(Resources) bool { return by.of(new(r.queueAfter(leaf))) < minimum },
					func(victim *Grant, size Resources) bool { return victim.lane.queue != leaf && aboveShare(victim, size) },
				})
			}
		}
	}
}

func (r *round) leafScale(leaf *queueLane) *scale {
	return r.scaleFor(r.partition, leaf.queue.Spec.Order)
}

// appShare divides a queue's fair share equally among its running applications, or gives it all to the first under FIFO.
func (r *round) appShare(lane *appLane) float64 {
	q := lane.app.queue
	share := r.leafScale(lane.queue).of(&lane.queue.share)
	if q.Spec.Order != FIFO {
		return share / float64(max(q.running, 1))
	}
	if q.apps.Front() == lane.app.listed {
		return share
	}
	return 0
}

// lasted keeps in since when a condition began to hold, and reports whether it has held for the time-out.
func (r *round) lasted(since *time.Time, holds bool, timeout time.Duration) bool {
	if !holds {
		*since = time.Time{}
	} else if since.IsZero() {
		*since = r.now
	}
	return holds && r.now.Sub(*since) >= timeout
}

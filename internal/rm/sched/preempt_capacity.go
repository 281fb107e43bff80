package sched

// planCapacity serves the queues that have less than their ideal share from those that have more,
// and then, within queues that allow it, users below their limit and applications of higher priority.
func (r *round) planCapacity() {
	p := r.partition
	by, ideal := r.scaleFor(p, FIFO), r.idealShares()
	of := func(amount Resources) float64 { return by.of(&amount) }
	leaves := r.leaves()
	for _, leaf := range leaves {
		if leaf.pending[Memory] == 0 || of(r.queueAfter(leaf)) >= ideal[leaf] {
			continue
		}
		d := debt{reason: ForGuarantee, owed: func(Resources) bool { return of(r.queueAfter(leaf)) < ideal[leaf]-1 }}
		d.mayTake = func(victim *Grant, size Resources) bool {
			from := victim.lane.queue
			has := r.queueAfter(from)
			if !from.queue.Spec.Preemptable || of(has) <= max(ideal[from]+1, of(from.guarantee)*(1+r.config.Preemption.DeadZone)) {
				return false
			}
			// If both went past their ideal, each would go on taking the container back from the other.
			return of(has.Minus(victim.Size)) >= ideal[from]-1 || of(r.queueAfter(leaf).Plus(size)) <= ideal[leaf]+1
		}
		for _, d.lane = range r.wanting(leaf) {
			r.collect(d)
		}
	}
	for _, leaf := range leaves {
		if leaf.queue.Spec.PreemptWithin && leaf.pending[Memory] > 0 && of(leaf.used) >= r.config.Preemption.WithinMinUse*of(leaf.guarantee) {
			r.planWithin(leaf, of)
		}
	}
}

// idealShares divides the partition by guarantees among the queues that could use it. Unless Balance
// is set, no queue is owed more than its guarantee.
func (r *round) idealShares() map[*queueLane]float64 {
	p := r.partition
	by := r.scaleFor(p, FIFO)
	wishes := map[*queueLane]portion{}
	for i := len(r.queues) - 1; i >= 0; i-- {
		lane := r.queues[i].lanes[p.slot]
		wish := wishes[lane]
		if lane.queue.IsLeaf() {
			wish = r.wish(lane, by)
		}
		// A queue with no guarantee gets only what no other wants.
		wish.weight = max(by.of(&lane.guarantee), 1e-3)
		if lane.capped {
			wish.most = max(min(wish.most, by.of(&lane.limit)), wish.least)
		}
		if wishes[lane] = wish; lane.parent != nil {
			above := wishes[lane.parent]
			above.least, above.most = above.least+wish.least, above.most+wish.most
			wishes[lane.parent] = above
		}
	}
	ideal := map[*queueLane]float64{r.root.lanes[p.slot]: by.of(&p.total)}
	for _, q := range r.queues {
		children := q.lanes[p.slot].childLanes()
		portions := make([]portion, len(children))
		for i, lane := range children {
			portions[i] = wishes[lane]
		}
		divide(ideal[q.lanes[p.slot]], portions)
		for i, lane := range children {
			ideal[lane] = portions[i].got
		}
	}
	return ideal
}

// wish is the least and the most that a leaf queue can end up with.
func (r *round) wish(leaf *queueLane, by *scale) (wish portion) {
	usable := leaf.used
	for _, user := range leaf.users.byName {
		more := user.pending
		if r.limitsUsers(leaf) {
			more = more.Min(r.weighted(r.userCeiling(leaf), user).Minus(user.used)).Max(Resources{})
		}
		usable.add(&more, 1)
	}
	if wish.most = by.of(&usable); !r.config.Preemption.Balance {
		wish.most = min(wish.most, max(by.of(&leaf.used), by.of(&leaf.guarantee)))
	}
	if !leaf.queue.Spec.Preemptable {
		wish.least = by.of(&leaf.used)
	}
	return wish
}

func (r *round) planWithin(leaf *queueLane, of func(Resources) float64) {
	rules, takenBefore := r.config.Preemption, r.taken
	limit := of(r.userLimit(leaf))
	for _, lane := range r.wanting(leaf) {
		app, user := lane.app, lane.user
		r.collect(debt{
			lane: lane, reason: WithinQueue,
			owed: func(Resources) bool { return r.taken-takenBefore < rules.WithinMaxPerRound*of(leaf.guarantee) },
			mayTake: func(victim *Grant, size Resources) bool {
				if victim.lane.queue != leaf || victim.Master {
					return false
				}
				other := victim.lane.user
				switch {
				case other == user && victim.App.priority == app.priority:
					return leaf.queue.Spec.Order != FIFO && of(r.appAfter(victim.lane).Minus(victim.Size)) >= of(r.appAfter(lane).Plus(size))
				case other == user || rules.PriorityFirst && victim.App.priority != app.priority:
					return victim.App.priority < app.priority
				}
				// The other user keeps at least as much as this one gets, so the container does not come back.
				left := of(r.userAfter(other).Minus(victim.Size)) / other.weight
				return of(r.userAfter(other)) > limit*other.weight && of(r.userAfter(user)) < limit*user.weight &&
					left >= of(r.userAfter(user).Plus(size))/user.weight
			},
		})
	}
}

package sched

import (
	"math"
	"slices"
)

// This file holds the order in which queues and applications are served, and keeps the ledgers' trees in that order.

// The classes of a queue's rank, from the first to be served. They are far apart, so that a queue's 32-bit priority
// can be subtracted from its class.
const (
	belowMinimum = iota << 32
	entitled
	// notEntitled is for a queue that has no guarantee or no weight.
	notEntitled
)

// neediestAsk returns the first ask, in the order of service, that wants one of the allowed shapes and whose queues
// have room for it. It returns nil if there is none. It overwrites allowed.
func (p *Partition) neediestAsk(allowed bitset) *pendingAsk {
	if p.gathering != nil && p.gathering.gang.begun {
		if ask := p.gathering.nextGangAsk(p, allowed); ask != nil {
			return ask
		}
	}
	queue := p.root
	if !queue.member.wants.meets(allowed) {
		return nil
	}
	// From here on no step can fail, since whatever a queue wants, one of its members wants.
	allowed.keep(queue.member.wants)
	for !queue.queue.IsLeaf() {
		queue = queue.children.first(allowed).owner
		allowed.keep(queue.member.wants)
	}
	app := queue.firstApp(allowed)
	return app.asks.firstFor(allowed)
}

// firstApp returns the first application of a leaf queue that wants one of the shapes. There must be one.
func (q *queueLedger) firstApp(shapes bitset) *appLedger {
	first := q.apps.first(shapes)
	for _, user := range q.users.withTrees {
		if user.blocked || !user.tree.wanted().meets(shapes) {
			continue
		}
		if own := user.tree.first(shapes); first == nil || own.rank.before(&first.rank) {
			first = own
		}
	}
	return first.owner
}

// wanted returns the shapes that the queue's children or applications want. The set is valid until the next change.
func (q *queueLedger) wanted() bitset {
	if !q.queue.IsLeaf() {
		return q.children.wanted()
	}
	users := &q.users
	if len(users.withTrees) == 0 {
		return q.apps.wanted()
	}
	q.policy.spend(Effort(len(users.withTrees)))
	users.wanted.set(q.apps.wanted())
	for _, user := range users.withTrees {
		if !user.blocked {
			users.wanted.addAll(user.tree.wanted())
		}
	}
	return users.wanted
}

// tree returns the tree in which the application has its place.
func (a *appLedger) tree() *rankTree[*appLedger] {
	if a.user.tree != nil {
		return a.user.tree
	}
	return &a.queue.apps
}

// rerankPath must follow any change to an application's usage or asks. It updates the application's place in its
// queue, and the place of every queue above it.
func (a *appLedger) rerankPath() {
	a.queue.policy.spend(Change)
	a.rerank()
	a.queue.unblockUsers()
	a.queue.rerankPath()
}

// rerank updates only the application's place in its queue's tree.
func (a *appLedger) rerank() {
	wants := a.asks.wanted()
	if a.user.blocked && a.user.tree == nil {
		wants = nil
	}
	a.tree().update(&a.member, a.rank(), wants)
}

// rerankPath re-ranks the queue and all queues above it.
func (q *queueLedger) rerankPath() {
	for ; q != nil; q = q.parent {
		q.rerank()
	}
}

// rerankForLimits is rerankPath for a queue whose usage has not changed. The queues above then keep their ranks, so it
// goes up only while the shapes that are wanted change.
func (q *queueLedger) rerankForLimits() {
	for ; q != nil; q = q.parent {
		var words [blockWords]uint64
		before := append(words[:0], q.member.wants...)
		q.rerank()
		if slices.Equal(before, q.member.wants) {
			return
		}
	}
}

// rerank updates only the queue's place in its parent's tree, and the shapes that it wants there.
func (q *queueLedger) rerank() {
	wants := q.wanted()
	if q.capped {
		room := q.roomUnderLimit()
		wants = q.shapes.narrowed(wants, &room)
	}
	switch {
	case q.parent == nil:
		q.member.wants.set(wants)
	case q.policy.Style == Capacity:
		q.parent.children.update(&q.member, q.capacityRank(), wants)
	default:
		q.parent.children.update(&q.member, q.fairRank(), wants)
	}
}

// rank orders applications by priority, then by what they use unless the order is FIFO, and then by age.
func (a *appLedger) rank() rank {
	r := rank{class: -int64(a.app.priority), seq: a.app.seq}
	spec := a.queue.spec()
	if spec.Order == FIFO {
		return r
	}
	if a.queue.policy.Style == Capacity {
		// Hadoop's FairOrderingPolicy looks at memory, whatever the resource calculator is.
		r.first = float64(a.used[Memory])
	} else {
		r.first, r.second = a.queue.partition.calculatorFor(spec.Order).topShares(&a.used)
	}
	if spec.SizeBasedWeight {
		demand := float64(a.used[Memory] + a.pending[Memory])
		r.first /= max(math.Log2(1+demand), 1)
	}
	return r
}

// capacityRank puts first the queue that uses the least of its guarantee, and of two that are level the larger. It
// stands for Hadoop's PriorityUtilizationQueueOrderingPolicy.
func (q *queueLedger) capacityRank() rank {
	order := q.parent.spec().Order
	calc := q.partition.calculatorFor(order)
	used := calc.share(q.charged())
	guarantee := calc.share(&q.guarantee)
	r := rank{class: notEntitled, first: used, seq: q.member.rank.seq}
	if guarantee != 0 {
		r.class = entitled
		r.first = used / guarantee
		r.second = -guarantee
	}
	if order == ByPriority {
		if used < guarantee {
			r.class = belowMinimum
		}
		r.class -= int64(q.spec().Priority)
	}
	return r
}

// fairRank puts first the queues that are below their minimum, and then those that use the least for their weight.
// It stands for the comparators of Hadoop's FairSharePolicy and DominantResourceFairnessPolicy.
func (q *queueLedger) fairRank() rank {
	calc := q.partition.calculatorFor(q.parent.spec().Order)
	seq := q.member.rank.seq
	if ratio := q.minShareRatio(calc); ratio < 1 {
		return rank{class: belowMinimum, first: ratio, seq: seq}
	}
	dominant, next := calc.topShares(q.charged())
	if weight := q.spec().Weight; weight > 0 {
		return rank{class: entitled, first: dominant / weight, second: next / weight, seq: seq}
	}
	return rank{class: notEntitled, first: dominant, seq: seq}
}

// minShareRatio returns how much a Fair queue has of its minimum, or of its demand if that is less. It looks at the
// queue's dominant resource.
func (q *queueLedger) minShareRatio(calc *calculator) float64 {
	dominant := Memory
	for _, kind := range q.policy.counted {
		if float64(q.used[kind])*calc[kind] > float64(q.used[dominant])*calc[dominant] {
			dominant = kind
		}
	}
	owed := min(q.guarantee[dominant], q.used[dominant]+q.pending[dominant])
	if owed <= 0 {
		return 1
	}
	return float64(q.used[dominant]) / float64(owed)
}

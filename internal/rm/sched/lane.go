package sched

import (
	"math"
	"time"
)

// queueLane is a queue's books, limits and place in one partition.
type queueLane struct {
	// member.wants leaves out the shapes that would take the queue past its limit.
	member   member[*queueLane]
	children tree[*queueLane]
	apps     tree[*appLane]

	queue     *Queue
	partition *Partition
	parent    *queueLane
	quotas    Quotas

	used, pending, masters Resources
	guarantee, limit       Resources
	// capped says that limit can bind before the parent's does.
	capped bool
	// capacity is the guarantee as a fraction of the parent's, and absolute of the partition. Both are known without nodes, where they can be.
	capacity, absolute       float64
	maxCapacity, absoluteMax float64
	// share and steady are the fair shares among the active queues, and among all.
	share, steady Resources

	users users
	// heldMasters are the masters' asks that wait at the queue's or their user's limit for masters.
	heldMasters   askSet
	belowMinSince time.Time
}

// appLane is an application's books and place in one partition.
type appLane struct {
	member member[*appLane]
	// asks holds those that want a container and are not parked.
	asks tree[*ask]

	app   *App
	queue *queueLane
	user  *userLane
	books
	belowShareSince time.Time
}

// books are what is held and wanted. wanted counts containers.
type books struct {
	used, pending, masters Resources
	wanted                 int64
}

func (b *books) add(other *books, times int64) {
	b.used.add(&other.used, times)
	b.pending.add(&other.pending, times)
	b.masters.add(&other.masters, times)
	b.wanted += other.wanted * times
}

func (s *Scheduler) addLane(q *Queue, p *Partition) {
	lane := &queueLane{queue: q, partition: p}
	lane.member = member[*queueLane]{owner: lane, rank: rank{seq: s.nextSeq()}}
	if q.Parent != nil {
		lane.parent = q.Parent.lanes[p.slot]
	}
	q.lanes = append(q.lanes, lane)
}

// laneOf makes an application's lane when it is first needed.
func (s *Scheduler) laneOf(app *App, p *Partition) *appLane {
	if lane := app.lane(p); lane != nil {
		return lane
	}
	lane := &appLane{app: app}
	lane.member = member[*appLane]{owner: lane, rank: rank{seq: app.seq}}
	app.lanes = append(app.lanes, lane)
	s.attach(lane, app.queue.lanes[p.slot])
	return lane
}

func (s *Scheduler) attach(lane *appLane, queue *queueLane) {
	lane.queue, lane.user = queue, queue.users.hold(lane, queue.queue.Spec)
	s.bookAbove(lane, &lane.books, 1)
}

func (s *Scheduler) detach(lane *appLane) {
	s.bookAbove(lane, &lane.books, -1)
	lane.queue.apps.update(&lane.member, lane.member.rank, nil)
	lane.queue.users.drop(lane)
	s.reviewUsers(lane.queue)
	s.rerankPath(lane.queue)
}

// bookAbove enters a change in the books of an application's user and queues.
func (s *Scheduler) bookAbove(lane *appLane, change *books, times int64) {
	lane.queue.users.book(lane.user, change, times)
	used, pending, masters := change.used != Resources{}, change.wanted != 0, change.masters[Memory] != 0
	for q := lane.queue; q != nil; q = q.parent {
		if used {
			q.used.add(&change.used, times)
		}
		if pending {
			q.pending.add(&change.pending, times)
		}
		if masters {
			q.masters.add(&change.masters, times)
		}
	}
}

// book enters a change, and leaves re-ranking to the caller.
func (s *Scheduler) book(lane *appLane, change *books, times int64) {
	lane.add(change, times)
	s.bookAbove(lane, change, times)
	if lane.wanted == 0 {
		lane.belowShareSince = time.Time{}
	}
}

// charge books a grant, or with -1 its end, and re-ranks the path above it.
func (s *Scheduler) charge(g *Grant, times int64) {
	change := books{used: g.Size}
	if g.Master {
		change.masters, s.gangsChanged = g.Size, true
	}
	s.book(g.lane, &change, times)
	s.rerank(g.lane)
}

func (s *Scheduler) rerank(lane *appLane) {
	s.rerankApp(lane)
	s.reviewUsers(lane.queue)
	s.rerankPath(lane.queue)
}

func (s *Scheduler) rerankApp(lane *appLane) {
	wants := lane.asks.wanted()
	if lane.user.blocked {
		wants = nil
	}
	lane.queue.apps.update(&lane.member, s.appRank(lane), wants)
}

func (s *Scheduler) rerankPath(lane *queueLane) {
	for ; lane != nil; lane = lane.parent {
		s.rerankQueue(lane)
	}
}

func (s *Scheduler) rerankQueue(lane *queueLane) {
	wants := lane.children.wanted()
	if lane.queue.IsLeaf() {
		wants = lane.apps.wanted()
	}
	if lane.capped {
		s.scratch.set(wants)
		s.withinLimit(lane, &s.scratch)
		wants = s.scratch
	}
	if lane.parent == nil {
		lane.member.wants.set(wants)
	} else {
		lane.parent.children.update(&lane.member, s.queueRank(lane), wants)
	}
}

// withinLimit narrows set to the shapes that the queue has headroom for.
func (s *Scheduler) withinLimit(lane *queueLane, set *bitset) {
	headroom := lane.limit.Minus(lane.used)
	s.shapes.fitting(&headroom, set)
}

func (s *Scheduler) appRank(lane *appLane) rank {
	need, spec := rank{class: -int64(lane.app.priority), seq: lane.app.seq}, lane.queue.queue.Spec
	if spec.Order != FIFO {
		need.first, need.second = s.scaleFor(lane.queue.partition, spec.Order).top(&lane.used)
		if s.config.Style == Capacity {
			// The Capacity Scheduler's fair ordering looks at memory, whatever its calculator.
			need.first, need.second = float64(lane.used[Memory]), 0
		}
		if spec.SizeBasedWeight {
			need.first /= max(math.Log2(1+float64(lane.used[Memory]+lane.pending[Memory])), 1)
		}
	}
	return need
}

// Classes of queue, from the first to be served.
const (
	belowMinimum = iota << 32
	entitled
	notEntitled
)

func (s *Scheduler) queueRank(lane *queueLane) rank {
	need, order := rank{seq: lane.member.rank.seq}, lane.parent.queue.Spec.Order
	by := s.scaleFor(lane.partition, order)
	used, nextUsed := by.top(&lane.used)
	if s.config.Style == Capacity {
		guarantee := by.of(&lane.guarantee)
		need.class, need.first, need.second = entitled, used/guarantee, -guarantee
		if guarantee == 0 {
			need.class, need.first = notEntitled, used
		}
		if order == ByPriority {
			if used < guarantee {
				need.class = belowMinimum
			}
			need.class -= int64(lane.queue.Spec.Priority)
		}
		return need
	}
	weight := lane.queue.Spec.Weight
	if ratio := s.ofMinimum(lane, by); ratio < 1 {
		need.class, need.first = belowMinimum, ratio
	} else if weight > 0 {
		need.class, need.first, need.second = entitled, used/weight, nextUsed/weight
	} else {
		need.class, need.first = notEntitled, used
	}
	return need
}

// ofMinimum gives how much a Fair queue has of its minimum, or of its demand if that is less, in its dominant resource.
func (s *Scheduler) ofMinimum(lane *queueLane, by *scale) float64 {
	dominant := Memory
	for _, kind := range s.counted {
		if float64(lane.used[kind])*by[kind] > float64(lane.used[dominant])*by[dominant] {
			dominant = kind
		}
	}
	owed := min(lane.guarantee[dominant], lane.used[dominant]+lane.pending[dominant])
	if owed <= 0 {
		return 1
	}
	return float64(lane.used[dominant]) / float64(owed)
}

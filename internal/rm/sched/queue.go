package sched

import "math"

// QueueSpec configures a queue.
type QueueSpec struct {
	Name string
	// Weight is the queue's claim against its siblings'.
	Weight float64
	// Max is the most that the queue may use, as a fraction of its parent's most.
	Max      float64
	Stopped  bool
	Children []QueueSpec
}

// Queue is a parent of other queues, or a leaf that holds applications.
type Queue struct {
	Spec     QueueSpec
	Path     string
	Children []*Queue

	parent      *Queue
	childWeight float64
	// absoluteMax is Spec.Max as a fraction of the cluster.
	absoluteMax float64
	used        Resources

	// member.wants leaves out the shapes that would take the queue past its maximum.
	member  member[*Queue]
	wanting tree[*Queue]
	apps    tree[*App]
}

// AddQueue adds a queue and those below it. The parent must hold no applications.
func (s *Scheduler) AddQueue(parent *Queue, spec QueueSpec) *Queue {
	q := &Queue{Spec: spec, Path: spec.Name, parent: parent, absoluteMax: 1}
	q.member = member[*Queue]{owner: q, rank: rank{seq: s.nextSeq()}}
	if parent != nil {
		q.Path, q.absoluteMax = parent.Path+"."+spec.Name, parent.absoluteMax*spec.Max
		parent.Children = append(parent.Children, q)
		parent.childWeight += spec.Weight
	}
	s.queues = append(s.queues, q)
	for _, child := range spec.Children {
		s.AddQueue(q, child)
	}
	return q
}

// Root returns the queue above all others.
func (s *Scheduler) Root() *Queue { return s.root }

// Queues returns every queue, parents first.
func (s *Scheduler) Queues() []*Queue { return s.queues }

// Parent is nil for the root.
func (q *Queue) Parent() *Queue { return q.parent }

// IsLeaf reports whether the queue can hold applications.
func (q *Queue) IsLeaf() bool { return q.parent != nil && len(q.Children) == 0 }

// Used is what the applications in and below the queue hold.
func (q *Queue) Used() Resources { return q.used }

// Capacity is the queue's guarantee as a fraction of its parent's.
func (q *Queue) Capacity() float64 {
	switch {
	case q.parent == nil:
		return 1
	case q.parent.childWeight == 0:
		return 0
	}
	return q.Spec.Weight / q.parent.childWeight
}

// OfGuarantee gives an amount as a fraction of what the queue is guaranteed, or 0 if that is nothing.
func (s *Scheduler) OfGuarantee(amount Resources, q *Queue) float64 {
	guarantee := 1.0
	for ; q != nil; q = q.parent {
		guarantee *= q.Capacity()
	}
	if guarantee == 0 {
		return 0
	}
	return s.calc.share(amount, s.total) / guarantee
}

func (s *Scheduler) limit(q *Queue) Resources { return s.total.scaled(q.absoluteMax) }

// capped reports whether the queue's own maximum can bind before its parent's does.
func (q *Queue) capped() bool { return q.parent != nil && q.Spec.Max < 1 }

func (s *Scheduler) rerankQueue(q *Queue) {
	wants := q.wanting.wanted()
	if q.IsLeaf() {
		wants = q.apps.wanted()
	}
	if q.parent == nil {
		q.member.wants = append(q.member.wants[:0], wants...)
		return
	}
	if q.capped() {
		wants = s.within(wants, s.limit(q).Minus(q.used))
	}
	need := rank{first: math.Inf(1), second: s.calc.share(q.used, s.total), seq: q.member.rank.seq}
	if q.Spec.Weight > 0 {
		need.first = need.second / q.Spec.Weight
	}
	q.parent.wanting.update(&q.member, need, wants)
}

// within returns those of the shapes that fit in room. The result lasts until scratch is next used.
func (s *Scheduler) within(shapes bitset, room Resources) bitset {
	s.scratch = append(s.scratch[:0], shapes...)
	for id := shapes.next(0); id >= 0; id = shapes.next(id + 1) {
		if !s.calc.fits(s.shapes.items[id].size, room) {
			s.scratch.remove(id)
		}
	}
	return s.scratch
}

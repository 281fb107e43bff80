// Package sched decides which ask gets room on which node. It is pure: no
// goroutines, locks, I/O or clock, and nothing depends on map order.
//
// Each distinct size that is asked for is a shape, and sets of shapes are
// bitsets. Every node knows the shapes that fit it. Queues, applications and
// asks each sit in their parent's tree, ordered by need, where every tree node
// knows the shapes wanted below it. So the neediest ask that fits somewhere is
// one descent per level, and a full cluster is recognised by one AND.
//
// The books and the trees are kept apart for each partition, in lanes.
package sched

import (
	"math"
	"time"
)

// Scheduler holds the queues, the asks and the room on each node.
type Scheduler struct {
	config   Config
	counted  counted
	newGrant func() *Grant
	// now is the time that Place or Tick was last told.
	now     time.Time
	lastSeq uint64

	root *Queue
	// queues has parents before their children.
	queues []*Queue
	// runningByUser counts admitted applications, and unadmitted holds the others in the order of admission.
	runningByUser map[string]int
	unadmitted    []*App

	// partitions begins with the default one.
	partitions []*Partition
	nodeCount  int
	places     map[string]*place
	// roomVersion rises whenever a node gains room.
	roomVersion uint64
	// stale says that limits and ranks are not up to date with the nodes, and veryStale that this cannot wait for Tick.
	stale, veryStale bool

	shapes         shapes
	parkedAtPlaces int
	// alarms wake the asks that wait out a locality delay, soonest first.
	alarms alarms
	// claimed are the nodes that have claims, and ripe those of them that may be able to serve one.
	claimed, ripe []*Node
	// gangs are the applications whose gangs are not complete, oldest first.
	gangs        []*App
	gangsChanged bool
	// ready are grants that Place has yet to return.
	ready          []*Grant
	nextPreemption time.Time

	scratch, allowed bitset
}

// New returns a scheduler with no nodes. It gets its grants from newGrant, so that the caller can embed them.
func New(config Config, newGrant func() *Grant) *Scheduler {
	s := &Scheduler{
		config: config, newGrant: newGrant, counted: counted{Memory}, roomVersion: 1,
		runningByUser: map[string]int{}, places: map[string]*place{},
	}
	if config.CountCores {
		s.counted = append(s.counted, VCores)
	}
	for i := range config.CustomKinds {
		s.counted = append(s.counted, VCores+1+i)
	}
	s.shapes = shapes{counted: s.counted, bySize: map[Resources]*shape{}}
	s.AddPartition("", true)
	s.root = s.addQueue(nil, &config.Root)
	s.refresh()
	return s
}

func (s *Scheduler) nextSeq() uint64 {
	s.lastSeq++
	return s.lastSeq
}

// Fits reports whether size fits in room, in the kinds of resource that count.
func (s *Scheduler) Fits(size, room Resources) bool { return s.counted.fits(&size, &room) }

// Tick does what need not happen at once: it catches up with small changes in the cluster's size, lets
// starved asks claim nodes, and preempts. It returns the grants that the caller must now end and release.
func (s *Scheduler) Tick(now time.Time) (preempted []*Grant) {
	s.now = now
	if s.stale {
		s.refresh()
	}
	for _, p := range s.partitions {
		s.wakeMasters(p)
		s.claimForStarved(p)
	}
	if s.config.Preemption.Enabled && !now.Before(s.nextPreemption) {
		s.nextPreemption = now.Add(s.config.Preemption.Interval)
		for _, p := range s.partitions {
			s.planPreemption(p)
		}
	}
	s.expireQueues()
	return append(s.dueVictims(), s.breakGangDeadlock()...)
}

// resized notes a change in a partition's size. Re-ranking everything for each of 50,000 nodes would be quadratic.
func (s *Scheduler) resized(p *Partition) {
	const tolerance = 0.01
	s.stale, s.gangsChanged = true, true
	for _, kind := range s.counted {
		if math.Abs(float64(p.total[kind]-p.sized[kind])) > tolerance*float64(p.sized[kind]) {
			s.veryStale = true
		}
	}
}

func (s *Scheduler) catchUp() {
	if s.veryStale {
		s.refresh()
	}
}

// refresh works out every limit and rank anew, and wakes every parked ask.
func (s *Scheduler) refresh() {
	s.stale, s.veryStale, s.gangsChanged = false, false, true
	for _, p := range s.partitions {
		s.resize(p)
		for _, q := range s.queues {
			s.divideQuotas(q.lanes[p.slot])
		}
	}
	for _, q := range s.queues {
		for app := range q.apps.all() {
			s.syncAll(app)
		}
	}
	for i := len(s.queues) - 1; i >= 0; i-- {
		for _, lane := range s.queues[i].lanes {
			s.reviewUsers(lane)
			s.rerankQueue(lane)
		}
	}
}

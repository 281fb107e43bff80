package sched

import "time"

// Scheduler holds the queues, the asks and the room on each node. It stands for Hadoop's ResourceScheduler.
// It is not safe for concurrent use.
type Scheduler struct {
	// Constraints takes the calls about placement constraints.
	Constraints Constraints
	// Loans takes those about lent room. It is nil unless that is on.
	Loans *Loans

	policy   *policy
	newGrant func() *Grant
	// now is the time that the caller last gave.
	now time.Time
	seq sequence

	shapes       *shapeTable
	nodes        *nodeTracker
	queues       *queueManager
	runningApps  *runningApps
	parking      *parking
	reservations *reservations
	preemptor    *preemptor
	gangs        gangQueue
	promises     promises
	masterHold   masterHold
	tags         tagCounts

	refreshes refresher
	chores    chores

	// apps holds every application, in no particular order.
	apps []*App
	// unranked is the ledger whose asks were set last, until it is re-ranked. That is done once for many asks.
	unranked *appLedger

	// ready holds the grants that have been made, and that Place has yet to return.
	ready []*Grant
}

// policy is what all parts of a scheduler share: the configuration, which Configure changes in place, and the count of
// their effort.
type policy struct {
	Config
	counted countedKinds
	// manyApps is the number of applications in one queue past which a user has a tree of their own. Tests lower it.
	manyApps int
	meter
	// ticks counts the calls of Tick.
	ticks uint64
	// booksChanged says that something has changed since the last Tick that may have moved a limit on
	// ApplicationMasters.
	booksChanged bool
}

// sequence numbers queues, applications and asks in the order of their creation, which breaks ties between ranks.
type sequence uint64

func (s *sequence) next() uint64 {
	*s++
	return uint64(*s)
}

// New returns a scheduler with no nodes. It gets its grants from newGrant, so that the caller can embed them in its
// own records of containers and save an allocation.
func New(config Config, newGrant func() *Grant) *Scheduler {
	s := &Scheduler{
		policy:   &policy{Config: config, counted: kindsCountedBy(&config), manyApps: manyApps, meter: newMeter()},
		newGrant: newGrant,
	}
	s.shapes = newShapeTable(s.policy.counted)
	s.nodes = newNodeTracker(s.policy, s.shapes)
	s.queues = newQueueManager(&config.Root, &s.seq)
	s.runningApps = newRunningApps(s.policy)
	s.parking = &parking{nodes: s.nodes, shapes: s.shapes}
	s.reservations = &reservations{policy: s.policy, shapes: s.shapes, nodes: s.nodes, parking: s.parking}
	s.preemptor = &preemptor{policy: s.policy, queues: s.queues, reservations: s.reservations}
	s.gangs.policy = s.policy
	s.Constraints = Constraints{s}
	s.tags = tagCounts{policy: s.policy, reservations: s.reservations, gangs: &s.gangs}
	s.AddPartition("", true)
	s.refresh()
	return s
}

// Fits reports whether size fits in room, in the kinds of resource that limit placement.
func (s *Scheduler) Fits(size, room Resources) bool { return s.policy.fits(size, room) }

func (p *policy) fits(size, room Resources) bool { return p.counted.fits(&size, &room) }

// Tick does the work that need not happen at once: it catches up with small changes in the cluster's size, does
// chores, reserves nodes for starved asks, preempts, and removes idle dynamic queues. It returns the grants whose
// containers the caller must now end and release.
func (s *Scheduler) Tick(now time.Time) (preempted []*Grant) {
	s.now = now
	s.policy.ticks++
	s.rerankLater(nil)
	if s.refreshes.atTick || s.refreshes.atOnce {
		s.refresh()
	} else {
		s.sweepQueues()
	}
	s.sweepApps()
	s.doChores()
	if s.refreshes.urgent {
		return nil
	}
	booksChanged := s.policy.booksChanged
	s.policy.booksChanged = false
	for _, p := range s.nodes.partitions {
		if booksChanged {
			s.parking.reviewAMLimits(p)
		}
		s.reservations.reserveForStarved(now, p)
	}
	preempted = s.clearForPromises(now)
	if len(preempted) == 0 && !s.promises.roseAt.Equal(now) {
		// A round would not know that these are about to end, nor that free room is about to be taken.
		s.preemptor.planIfDue(now, s.nodes.partitions)
	}
	if s.queues.removeExpired(now) {
		s.refreshes.atTick = true
	}
	preempted = append(preempted, s.reservations.review(now)...)
	if s.gangs.changed {
		s.chooseGangs()
	}
	s.gangs.reviewGathering(now, s)
	for _, released := range s.masterHold.review(now, s.gangs.forming, s.apps, s.seq) {
		s.syncApp(released)
	}
	return append(preempted, s.gangs.reviewStuck()...)
}

// rerankLater notes that a ledger must be re-ranked before anything is next chosen, and re-ranks the one that was
// noted before. With nil it does only the second.
func (s *Scheduler) rerankLater(ledger *appLedger) {
	if s.unranked != nil && s.unranked != ledger {
		s.unranked.rerankPath()
	}
	s.unranked = ledger
}

package sched

import "slices"

// parking says where an ask waits outside its tree. It waits where what it needs will appear, so nothing spins or scans.
type parking int8

const (
	notParked parking = iota
	// atShape is for an ask that would go anywhere, but refused every node that had room.
	atShape
	atNamedPlaces
	atMasterLimit
)

// askSet is a set of parked asks. Its order does not matter, since waking only puts asks back in their trees.
type askSet map[*ask]struct{}

func (set *askSet) add(a *ask) {
	if *set == nil {
		*set = askSet{}
	}
	(*set)[a] = struct{}{}
}

func (s *Scheduler) parkForRoom(a *ask) {
	if len(a.named) > 0 && a.holdingOutSince.IsZero() {
		a.holdingOutSince = s.now
	}
	reach, further := s.reachOf(a)
	if reach == anywhere {
		a.shape.parked.add(a)
		s.shapes.withParked.add(a.shape.id)
		s.park(a, atShape)
		return
	}
	for _, p := range a.named {
		// While it holds out for its hosts, room elsewhere in their racks is no news.
		if reach != ownHosts || p.name[0] != '/' || !a.namesAHost() {
			p.parked.add(a)
		}
	}
	if !further.IsZero() {
		s.setAlarm(a, further)
	}
	s.parkedAtPlaces++
	s.park(a, atNamedPlaces)
}

func (s *Scheduler) parkMaster(a *ask) {
	lane := a.lane.queue
	if p := lane.partition; !slices.Contains(p.heldMasters, lane) {
		p.heldMasters = append(p.heldMasters, lane)
	}
	lane.heldMasters.add(a)
	s.park(a, atMasterLimit)
}

func (s *Scheduler) park(a *ask, where parking) {
	a.parked = where
	s.enlist(a, false)
	s.rerank(a.lane)
}

// unpark leaves putting the ask back in its tree to the caller.
func (s *Scheduler) unpark(a *ask) {
	switch a.parked {
	case atShape:
		delete(a.shape.parked, a)
	case atNamedPlaces:
		s.parkedAtPlaces--
		for _, p := range a.named {
			delete(p.parked, a)
		}
	case atMasterLimit:
		delete(a.lane.queue.heldMasters, a)
	}
	a.parked = notParked
}

func (s *Scheduler) rouse(a *ask) {
	s.unpark(a)
	a.missedAt = 0
	s.enlist(a, a.booked > 0)
	s.rerank(a.lane)
}

// wake puts back those of the asks that could go on node.
func (s *Scheduler) wake(parked askSet, node *Node) {
	if len(parked) == 0 {
		return
	}
	for a := range parked {
		if s.hasRoomFor(a, node) {
			s.rouse(a)
		}
	}
}

// wakeMasters looks again at limits on masters, which move with what other queues use.
func (s *Scheduler) wakeMasters(p *Partition) {
	p.heldMasters = slices.DeleteFunc(p.heldMasters, func(lane *queueLane) bool {
		s.wakeMastersIn(lane)
		return len(lane.heldMasters) == 0
	})
}

func (s *Scheduler) wakeMastersIn(lane *queueLane) {
	for a := range lane.heldMasters {
		if _, blocked := s.masterBlock(a); !blocked {
			s.rouse(a)
		}
	}
}

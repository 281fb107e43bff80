package sched

import (
	"slices"
	"time"
)

// Grant is room on a node, charged to an application until it is released.
type Grant struct {
	// Owner is the caller's own record of the grant.
	Owner any
	*Want
	App  *App
	Node *Node

	lane *appLane
	// What AskAgain needs of its ask.
	tookHost, tookRack, strict bool
	askedOf                    *Partition
	// held is set while its gang is not complete.
	held bool
	// doom is set if it is to be preempted.
	doom *doom
}

// Label is that of the partition that the grant is charged to.
func (g *Grant) Label() string { return g.lane.queue.partition.Label }

// Place grants room to the neediest ask that can have some. It returns nil if there is none.
func (s *Scheduler) Place(now time.Time) *Grant {
	s.now = now
	s.catchUp()
	s.ringAlarms()
	for len(s.ready) == 0 {
		if !s.step() {
			return nil
		}
	}
	g := s.ready[0]
	if s.ready[0] = nil; len(s.ready) == 1 {
		s.ready = s.ready[:0]
	} else {
		s.ready = s.ready[1:]
	}
	return g
}

// Owes reports whether Place has grants that it must return before anything else is changed: those of a gang.
func (s *Scheduler) Owes() bool { return len(s.ready) > 0 }

// step makes one grant or parks one ask. It reports false if there is nothing to do.
func (s *Scheduler) step() bool {
	if s.gangsChanged {
		s.chooseGangs()
	}
	if s.serveClaim() {
		return true
	}
	// The default partition comes last, so that its asks borrow only what the others' do not want.
	for _, p := range slices.Backward(s.partitions) {
		if a := s.neediest(p, s.offered(p)); a != nil {
			s.try(a)
			return true
		}
	}
	return false
}

// offered gives the shapes that some node has room for, for the asks of a partition.
func (s *Scheduler) offered(p *Partition) bitset {
	s.allowed.set(p.index.anywhere())
	if p.slot == 0 {
		for _, lender := range s.partitions[1:] {
			if lender.lends() {
				s.allowed.addAll(lender.index.anywhere())
			}
		}
	}
	return s.allowed
}

// neediest descends from the root, dropping at each queue the shapes that it may not have. It uses up allowed.
func (s *Scheduler) neediest(p *Partition, allowed bitset) *ask {
	if p.gang != nil && p.gang.gang.begun {
		if a := s.gangAsk(p.gang.lane(p), allowed); a != nil {
			return a
		}
	}
	lane := s.root.lanes[p.slot]
	if !lane.member.wants.meets(allowed) {
		return nil
	}
	for {
		if allowed.keep(lane.member.wants); lane.queue.IsLeaf() {
			return lane.apps.first(allowed).owner.asks.first(allowed).owner
		}
		lane = lane.children.first(allowed).owner
	}
}

// try tests what the bitsets cannot, and then grants.
func (s *Scheduler) try(a *ask) {
	if s.refusedByLimit(a) {
		return
	}
	if node := s.findNode(a); node != nil {
		s.grant(a, node)
	} else {
		s.parkForRoom(a)
	}
}

// refusedByLimit parks an ask that a limit on users or on masters holds back.
func (s *Scheduler) refusedByLimit(a *ask) bool {
	if s.pastUserLimit(a.lane) {
		s.block(a.lane.queue, a.lane.user)
		return true
	}
	if a.Master {
		if _, blocked := s.masterBlock(a); blocked {
			s.parkMaster(a)
			return true
		}
	}
	return false
}

func (s *Scheduler) grant(a *ask, node *Node) {
	p := node.partition
	g := s.newGrant()
	*g = Grant{
		Owner: g.Owner, Want: a.Want, App: a.app, Node: node, lane: s.laneOf(a.app, p),
		strict: a.strict, askedOf: a.partition,
	}
	p.cursor, p.grants = node.slot+1, p.grants+1
	node.grants = append(node.grants, g)
	node.free.add(&g.Size, -1)
	s.reindex(node)
	if s.satisfy(a, g); a.lane != g.lane {
		s.rerank(a.lane)
	}
	s.charge(g, 1)
	if a.app.gang.size > 0 && !a.Master {
		s.hold(g)
	} else {
		s.ready = append(s.ready, g)
	}
}

// Release returns a grant's room. Its node may have been removed.
func (s *Scheduler) Release(g *Grant) {
	node := g.Node
	node.grants = remove(node.grants, g)
	node.free.add(&g.Size, 1)
	if g.doom != nil {
		pardon(g)
	}
	s.charge(g, -1)
	if g.Master {
		s.wakeMastersIn(g.lane.queue)
	}
	if node.partition != nil {
		s.roomAppeared(node)
	}
}

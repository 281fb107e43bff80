package sched

import (
	"slices"
	"time"
)

// Grant is the room for one container on a node. It is charged to its application until it is released. It stands
// for the scheduler's side of Hadoop's RMContainer.
type Grant struct {
	// Owner is the caller's own record of the container.
	Owner any
	*ContainerSpec
	App  *App
	Node *Node

	// ledger is the application's in the node's partition, which for borrowed room is not the one that was asked for.
	ledger *appLedger
	origin grantOrigin
	// held is set while the grant's gang is not complete, and the caller has not been told of it.
	held bool
	// borrowed is set while it is in room that its node has lent. See loans.go.
	borrowed bool
	// preemption is set while the grant is a victim.
	preemption *preemptionMark
}

// grantOrigin is what AskAgain needs in order to restore the ResourceRequests that a grant answered.
type grantOrigin struct {
	partition *Partition
	strict    bool
	// namedHost and namedRack say that the grant was counted against a request for its host, and for its rack.
	namedHost, namedRack bool
}

// Locality is 0 for a grant on a host that its ask named, 1 for one in a rack that it named, and 2 for any other.
func (g *Grant) Locality() int {
	switch {
	case g.origin.namedHost:
		return int(nodeLocal)
	case g.origin.namedRack:
		return int(rackLocal)
	}
	return int(offSwitch)
}

// Label returns the label of the partition that the grant is charged to.
func (g *Grant) Label() string { return g.ledger.queue.partition.Label }

// Place grants room to the neediest ask that can have some. It returns nil if there is none, or if it has used
// up its allowance: see Allow.
func (s *Scheduler) Place(now time.Time) *Grant {
	s.now = now
	s.refreshIfUrgent()
	s.rerankLater(nil)
	for len(s.ready) == 0 {
		if s.Exhausted() {
			return nil
		}
		progressed := s.prepare() || s.step()
		if !progressed {
			return nil
		}
	}
	g := s.ready[0]
	s.ready[0] = nil
	if len(s.ready) == 1 {
		// Keeping the slice's memory saves an allocation for each container.
		s.ready = s.ready[:0]
	} else {
		s.ready = s.ready[1:]
	}
	return g
}

// HasReadyGrants reports whether Place has made grants that it has yet to return, as it does when a gang is
// completed. The caller must collect them before it changes anything else.
func (s *Scheduler) HasReadyGrants() bool { return len(s.ready) > 0 }

// prepare does one piece of what must come before the next choice. It reports false if there is none.
func (s *Scheduler) prepare() bool {
	switch {
	case s.refreshes.urgent:
		s.sweepQueues()
	case len(s.runningApps.open) > 0:
		s.AdmitWaiting()
	case len(s.nodes.unindexed) > 0:
		s.nodes.indexBlock(s.nodes.unindexed[0])
	case s.parking.timers.anyDue(s.now):
		s.parking.wakeAfterDelay()
	case len(s.tags.flips) > 0:
		s.tags.actOnFlip()
	case s.gangs.changed:
		s.chooseGangs()
	default:
		return slices.ContainsFunc(s.nodes.partitions, s.parking.wakeNextAM)
	}
	return true
}

// step makes one grant or parks one ask. It reports false if there is nothing to do.
func (s *Scheduler) step() bool {
	s.policy.spend(Effort(len(s.nodes.partitions)))
	if len(s.promises.all) > 0 && s.servePromise() {
		return true
	}
	if r := s.reservations.takeFulfillable(); r != nil {
		// The room is taken before the node is opened again, so that no victim is spared on the strength of it.
		s.grant(r.ask, r.node)
		s.reservations.reopen(r.node)
		return true
	}
	if s.Loans != nil && s.Loans.promoteNext() {
		return true
	}
	// The default partition comes last, so that its asks borrow only what the other partitions' own do not want.
	for _, p := range slices.Backward(s.nodes.partitions) {
		if ask := p.neediestAsk(s.nodes.shapesOfferedTo(p)); ask != nil {
			s.grantOrPark(ask)
			return true
		}
	}
	return s.Loans != nil && s.Loans.lendNext()
}

// grantOrPark tests what the bitsets cannot express: limits on users and ApplicationMasters, locality and blacklists.
func (s *Scheduler) grantOrPark(ask *pendingAsk) {
	if !ask.isEligible() {
		// Its application has so many asks that Tick has yet to sync this one.
		s.syncAsk(ask)
		ask.ledger.rerankPath()
		return
	}
	if s.masterHold.applies(ask) {
		s.masterHold.add(ask.app)
		s.syncApp(ask.app)
		return
	}
	parked := s.parking.parkIfLimited(ask)
	if parked {
		return
	}
	if node := s.nodes.findNode(s.now, ask); node != nil {
		s.grant(ask, node)
	} else {
		s.parking.parkForRoom(s.now, ask)
	}
}

// grant gives an ask one container on a node.
func (s *Scheduler) grant(ask *pendingAsk, node *Node) {
	node.partition.placementCursor = node.slot + 1
	node.partition.grantCount++
	g := s.occupy(ask.ledgerIn(node.partition), node, ask.ContainerSpec)
	g.origin = grantOrigin{partition: ask.partition, strict: ask.strict}
	s.decrementAsk(ask, g)
	if ask.ledger != g.ledger {
		// The room is borrowed, so charging it will not re-rank the ledger that has lost the demand.
		ask.ledger.rerankPath()
	}
	s.charge(g, 1)
	if ask.app.gang.isForming() && !ask.Master {
		s.holdForGang(g)
	} else {
		s.ready = append(s.ready, g)
	}
}

// occupy makes a grant, and takes its room on the node. The caller charges it to the ledger, which is the
// application's in the node's partition.
func (s *Scheduler) occupy(ledger *appLedger, node *Node, want *ContainerSpec) *Grant {
	app := ledger.app
	g := s.newGrant()
	*g = Grant{Owner: g.Owner, ContainerSpec: want, App: app, Node: node, ledger: ledger}
	node.grants = append(node.grants, g)
	if g.Master {
		app.masters = append(app.masters, g)
	}
	node.free.add(&g.Size, -1)
	if node.loans != nil {
		// The node has made its offer without knowing of this container.
		node.loans.offer.add(&g.Size, -1)
	}
	if app.constraints != nil {
		s.tags.count(g, 1)
	}
	s.nodes.reindex(node)
	return g
}

// charge books a grant, or with -1 its end, and re-ranks its application and queues.
func (s *Scheduler) charge(g *Grant, times int64) {
	change := usage{used: g.Size}
	if g.Master {
		change.amUsed = g.Size
		// Whether a gang can ever fit depends on where the ApplicationMasters are.
		g.Node.chargeAM(&g.Size, times)
		s.gangs.noteChange()
	}
	if g.borrowed {
		g.ledger.queue.partition.bookLoan(g, times)
	} else if g.Node.capacity[Memory] == 0 {
		g.ledger.queue.partition.usedOutside.add(&g.Size, times)
	}
	g.ledger.book(&change, times)
	if g.held {
		// A gang gives back all that it holds at once.
		s.rerankLater(g.ledger)
	} else {
		g.ledger.rerankPath()
	}
}

// Adopt charges a container that was not placed here, such as one that a NodeManager reports after a restart. It
// heeds neither the node's room nor any limit.
func (s *Scheduler) Adopt(app *App, node *Node, want ContainerSpec) *Grant {
	g := s.occupy(app.openLedger(node.partition), node, &want)
	g.origin.partition = node.partition
	s.charge(g, 1)
	return g
}

// Release returns a grant's room. Its node may have been removed.
func (s *Scheduler) Release(g *Grant) {
	g.Node.grants = remove(g.Node.grants, g)
	g.occupyNode(-1)
	if g.App.constraints != nil {
		s.tags.count(g, -1)
	}
	if g.Master {
		g.App.masters = remove(g.App.masters, g)
	}
	if g.preemption != nil {
		g.unmarkVictim()
	}
	s.charge(g, -1)
	s.offerFreedRoom(g)
}

// occupyNode takes a grant's room on its node, real or lent, or with -1 gives it back.
func (g *Grant) occupyNode(times int64) {
	if g.borrowed {
		g.Node.loans.add(g, times)
	} else {
		g.Node.free.add(&g.Size, -times)
	}
}

// offerFreedRoom tells those who may be waiting for it that a grant has ended or changed its size.
func (s *Scheduler) offerFreedRoom(g *Grant) {
	if g.Master {
		g.ledger.queue.reviewAMsOf(g.ledger.user)
	}
	if g.Node.partition != nil {
		s.reservations.offerRoom(g.Node)
	}
}

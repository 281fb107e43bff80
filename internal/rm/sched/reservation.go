package sched

import (
	"slices"
	"time"
)

const (
	// starvedAfter is how long the neediest ask is overtaken by smaller ones before it reserves a node.
	starvedAfter = time.Second
	// reservationLife is how long a starved ask waits for a reserved node before it tries another.
	reservationLife = 2 * time.Minute
	// maxReservedFraction is the fraction of a partition's nodes that one starved ask may reserve.
	maxReservedFraction = 0.05
	// starvedAsksPerTick is how many asks of a partition one Tick looks at.
	starvedAsksPerTick = 8
)

// reservation keeps a node's room, as it appears, for one container of an ask. It stands for a RESERVED container in
// Hadoop, but it is charged to no queue, and a node may have several.
type reservation struct {
	ask  *pendingAsk
	node *Node
	// expires is when the reservation is given up, unless victims on the node are still to end.
	expires time.Time
	// needsVictims says that a limit is in the way, so that free room would not do without the victims' end.
	needsVictims bool
}

// starvation is how an ask that is first in line has fared since its last grant.
type starvation struct {
	// since is when the ask was first seen at the head of the line, and grantCount the partition's count then.
	since      time.Time
	grantCount uint64
	// failedOn is the node of its last reservation that expired.
	failedOn *Node
}

// reservations keeps the reserved nodes. All room that appears on any node passes through it, since reservations
// come before every other ask.
type reservations struct {
	policy  *policy
	shapes  *shapeTable
	nodes   *nodeTracker
	parking *parking

	// reserved holds every node that has a reservation, and those that have had one since the last Tick.
	reserved []*Node
	// toCheck holds the reserved nodes that have gained room or a reservation since they were last looked at.
	toCheck []*Node
}

// offerRoom offers a node's free room to its reservations or, if it has none, to all asks.
func (rs *reservations) offerRoom(node *Node) {
	if node.isReserved() {
		rs.toCheck = append(rs.toCheck, node)
		return
	}
	rs.nodes.roomVersion++
	if node.loans != nil {
		rs.nodes.notePromotable(node)
	}
	fitting := rs.nodes.reindex(node)
	rs.parking.wakeForRoom(node, fitting)
}

// add makes a reservation, which closes its node to other asks.
func (rs *reservations) add(r *reservation) {
	node := r.node
	if !node.listedAsReserved {
		node.listedAsReserved = true
		rs.reserved = append(rs.reserved, node)
	}
	node.reservations = append(node.reservations, r)
	r.ask.reservations = append(r.ask.reservations, r)
	rs.toCheck = append(rs.toCheck, node)
	rs.nodes.reindex(node)
}

func (r *reservation) unlink() {
	r.node.reservations = remove(r.node.reservations, r)
	r.ask.reservations = remove(r.ask.reservations, r)
}

// reopen must follow the end of a reservation. It spares the victims that are no longer needed, and offers the
// node's room again.
func (rs *reservations) reopen(node *Node) {
	rs.spareNeedlessVictims(node)
	rs.offerRoom(node)
}

func (rs *reservations) cancel(r *reservation) {
	r.unlink()
	rs.reopen(r.node)
}

func (rs *reservations) cancelOn(node *Node) {
	for node.isReserved() {
		rs.cancel(node.reservations[0])
	}
}

func (rs *reservations) cancelAll() {
	for _, node := range rs.reserved {
		rs.cancelOn(node)
	}
}

// cancelSurplus cancels an ask's newest reservations until it has no more than it wants containers.
func (rs *reservations) cancelSurplus(ask *pendingAsk) {
	for len(ask.reservations) > ask.booked {
		rs.cancel(ask.reservations[len(ask.reservations)-1])
	}
}

// takeFulfillable removes and returns a reservation whose container can be granted now, or returns nil. The caller
// makes the grant, and then calls reopen. Reservations that have become useless are cancelled on the way.
func (rs *reservations) takeFulfillable() *reservation {
	for len(rs.toCheck) > 0 {
		last := len(rs.toCheck) - 1
		node := rs.toCheck[last]
		rs.toCheck = rs.toCheck[:last]
		for _, r := range slices.Clone(node.reservations) {
			switch {
			case !r.ask.couldEverUse(node) || !r.ask.isEligible() || !r.ask.meetsConstraint(node):
				rs.cancel(r)
			case !r.ask.fitsIn(&node.free):
				// It goes on waiting for room.
			case r.ask.isWithinLimits():
				r.unlink()
				return r
			case len(node.victims) == 0:
				// The room is there but a limit is in the way, and no preemption here will change that.
				rs.cancel(r)
			}
		}
	}
	return nil
}

// isWithinLimits tests every limit on one more container. A reserved container needs this because it does not come
// through the queues' trees.
func (a *pendingAsk) isWithinLimits() bool {
	return !a.isAtAMLimit() && a.ledger.queue.firstFull(a.Size) == nil && !a.ledger.isPastUserLimit()
}

// reserveForStarved reserves nodes for the asks that are first in line but fit nowhere, while smaller ones take the
// room that appears.
func (rs *reservations) reserveForStarved(now time.Time, p *Partition) {
	rs.recallConstrained(now, p)
	if p.root.member.wants.empty() {
		return
	}
	candidates := rs.shapesFittingEmptyNodes(p)
	var allowed bitset
	for range starvedAsksPerTick {
		allowed.set(candidates)
		ask := p.neediestAsk(allowed)
		if ask == nil {
			return
		}
		parked := rs.parking.parkIfLimited(ask)
		if parked {
			continue
		}
		if ask.starvation.since.IsZero() {
			ask.starvation.since = now
			ask.starvation.grantCount = p.grantCount
		}
		rs.nodes.indexBlock(blockOf(ask.shape.id))
		if !rs.isStarved(now, ask) {
			return
		}
		rs.reserveOneMore(now, ask)
		if ask.matcher != nil && len(ask.reservations) == 0 {
			// Its constraint may allow no node at all. It must not hide the asks of its size that are behind it.
			rs.parking.parkForRoom(now, ask)
			continue
		}
		candidates.remove(ask.shape.id)
	}
}

func (rs *reservations) shapesFittingEmptyNodes(p *Partition) (all bitset) {
	var fitting bitset
	for capacity := range p.capacities {
		rs.shapes.allFitting(&capacity, &fitting)
		all.addAll(fitting)
	}
	return all
}

// isStarved reports whether the ask has been first in line for long, fits nowhere, and has seen others served.
func (rs *reservations) isStarved(now time.Time, ask *pendingAsk) bool {
	overtaken := ask.starvation.grantCount != ask.partition.grantCount
	if !overtaken || now.Sub(ask.starvation.since) < starvedAfter {
		return false
	}
	sizeFits := ask.partition.index.anywhere().has(ask.shape.id)
	return !sizeFits || ask.matcher != nil && rs.nodes.search(ask, nil) == nil
}

func (rs *reservations) reserveOneMore(now time.Time, ask *pendingAsk) {
	maxNodes := max(int(maxReservedFraction*float64(ask.partition.nodeCount)), 1)
	if len(ask.reservations) >= min(ask.booked, maxNodes) {
		return
	}
	if node := rs.nearestToFitting(ask); node != nil {
		rs.add(&reservation{ask: ask, node: node, expires: now.Add(reservationLife)})
	}
}

// nearestToFitting returns the open node that lacks the least of what the ask needs, or nil. It passes over nodes
// whose ApplicationMasters leave too little, and takes the node that failed the ask last time only as a last resort.
func (rs *reservations) nearestToFitting(ask *pendingAsk) (best *Node) {
	var leastLacking float64
	reserved := rs.reservedTags(ask)
	rs.policy.spend(Effort(len(ask.partition.nodes.items)))
	for _, node := range ask.partition.nodes.items {
		if !ask.couldEverUse(node) || !node.isOpen() || !ask.mayReserve(node, reserved) {
			continue
		}
		lacking := ask.partition.dominantCalculator.shareOf(ask.Size.Minus(node.free))
		if node == ask.starvation.failedOn {
			lacking += Unlimited
		}
		isBetter := best == nil || lacking < leastLacking
		if isBetter && rs.policy.fits(ask.Size, node.capacityBesideAMs()) {
			best, leastLacking = node, lacking
		}
	}
	return best
}

// review cancels the reservations that have expired, spares the victims that are no longer needed, and returns the
// victims whose grace period has ended.
func (rs *reservations) review(now time.Time) (due []*Grant) {
	for _, node := range rs.reserved {
		for _, r := range slices.Clone(node.reservations) {
			if len(node.victims) == 0 && now.After(r.expires) {
				r.ask.starvation.failedOn = node
				rs.cancel(r)
			} else if !r.ask.meetsConstraint(node) {
				rs.cancel(r)
			}
		}
		node.listedAsReserved = node.isReserved()
		rs.spareNeedlessVictims(node)
		for _, victim := range node.victims {
			if !now.Before(victim.preemption.killAt) {
				due = append(due, victim)
			}
		}
	}
	rs.reserved = slices.DeleteFunc(rs.reserved, func(node *Node) bool { return !node.isReserved() })
	return due
}

// spareNeedlessVictims unmarks the victims that the node's reservations can do without, the last chosen first.
func (rs *reservations) spareNeedlessVictims(node *Node) {
	freeRoomHelps := !slices.ContainsFunc(node.reservations, func(r *reservation) bool { return r.needsVictims })
	for i := len(node.victims) - 1; i >= 0; i-- {
		victim := node.victims[i]
		surplus := node.preemptionSurplus()
		if freeRoomHelps {
			surplus.add(&node.free, 1)
		}
		if !node.isReserved() || !victim.borrowed && rs.policy.fits(victim.Size, surplus) {
			victim.unmarkVictim()
		}
	}
}

// preemptionSurplus returns what the node's victims will free, less what its reservations will take.
func (n *Node) preemptionSurplus() (room Resources) {
	for _, victim := range n.victims {
		if !victim.borrowed {
			room.add(&victim.Size, 1)
		}
	}
	for _, r := range n.reservations {
		room.add(&r.ask.Size, -1)
	}
	return room
}

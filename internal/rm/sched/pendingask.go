package sched

import "time"

// maxBooked bounds the containers that one ask adds to the totals of pending resources, so that they cannot overflow.
const maxBooked = 1 << 20

// pendingAsk holds all the ResourceRequests of one application that share a SchedulerRequestKey. It stands for
// Hadoop's AppPlacementAllocator.
type pendingAsk struct {
	// member is the ask's place in its ledger's tree. It is in the tree while booked is above 0, unless it is parked.
	member member[*pendingAsk]
	*ContainerSpec
	app *App
	// index is its place in the application's list.
	index int
	// partition is the one that is asked for, and ledger the application's there.
	partition *Partition
	ledger    *appLedger
	shape     *shape

	// count is the number of containers that are wanted in all: the count of the ResourceRequest for any host.
	count int
	// booked is how many of them the ledgers show as pending. It is 0 while the application is held back.
	booked int
	// reservations never outnumber booked.
	reservations []*reservation
	starvation   starvation
	// matcher is nil unless a placement constraint applies to it.
	matcher *matcher
	parked  parkedAt
	// strict says that the containers must go to the named locations: relaxLocality is false for any host.
	strict bool
	// locations are the hosts and racks that the ask names, and locationIndex has the position of each in that list.
	locations     []askedLocation
	locationIndex map[*location]int
	// namedHosts counts the locations that are not racks.
	namedHosts int

	searched localSearch
	// delayedSince is when the ask first refused room for being too far away. A node-local grant resets it.
	delayedSince time.Time
	timer        localityTimer
	// resting says that it has refused all lent room, and is in Loans.resting.
	resting bool
	// listedAtShape and amPlace are where it stands while it is parked at its shape, and at a limit.
	listedAtShape int
	amPlace       *amPlace

	// inMatcher is its index among its matcher's asks.
	inMatcher int
}

// askedLocation is the ResourceRequest for one host or rack.
type askedLocation struct {
	*location
	count int
	// strict, on a rack, allows only those of its hosts that are named too.
	strict bool
	// listedAt is the ask's index in the location's waitList, or notListed.
	listedAt int
}

// askRank orders an application's asks by priority, then by allocation request id, then by age.
func askRank(want *ContainerSpec, seq uint64) rank {
	// The id is split in two because a float64 cannot hold 64 bits.
	return rank{
		class:  int64(want.Priority),
		first:  float64(want.RequestID >> 32),
		second: float64(uint32(want.RequestID)),
		seq:    seq,
	}
}

// isEligible is false while the application is held back as a whole: by a limit on running applications, by the
// caller, or because it is another gang's turn.
func (a *pendingAsk) isEligible() bool {
	gang := &a.app.gang
	if a.Master {
		return a.app.admitted && gang.yieldedTo == nil
	}
	if gang.isForming() {
		return a.app.admitted && gang.gathering
	}
	return a.app.admitted && !a.app.suspended
}

// ledgerIn returns the application's ledger in a partition, which is nearly always the ask's own.
func (a *pendingAsk) ledgerIn(p *Partition) *appLedger {
	if p == a.partition {
		return a.ledger
	}
	return a.app.openLedger(p)
}

// bookDemand brings the pending resources in the ledgers up to date with the ask's count.
func (a *pendingAsk) bookDemand() {
	demand := 0
	if a.isEligible() {
		demand = min(a.count, maxBooked)
	}
	if demand != a.booked {
		a.ledger.book(&usage{pending: a.Size, pendingContainers: 1}, int64(demand-a.booked))
		a.booked = demand
	}
}

// updateTree puts the ask in its ledger's tree if it wants a container, and takes it out if not. The caller re-ranks
// the ledger.
func (a *pendingAsk) updateTree() {
	if a.booked == 0 {
		a.leaveTree()
		return
	}
	a.ledger.asks.put(a)
}

func (a *pendingAsk) leaveTree() { a.ledger.asks.remove(a) }

// setLocation replaces the count at a host or a rack. The ask must not be parked.
func (a *pendingAsk) setLocation(nodes *nodeTracker, name string, count int, strict bool) {
	i, known := a.locationIndex[nodes.locations[name]]
	switch {
	case known && count == 0:
		a.dropLocation(nodes, i)
	case known:
		a.locations[i].count = count
		a.locations[i].strict = strict
	case count > 0:
		if a.locationIndex == nil {
			a.locationIndex = map[*location]int{}
		}
		added := nodes.holdLocation(name)
		a.locationIndex[added] = len(a.locations)
		a.locations = append(a.locations, askedLocation{added, count, strict, notListed})
		if !added.hasRackName() {
			a.namedHosts++
		}
		a.app.entries++
	}
}

// dropLocation removes the location at i from an ask that has not been dropped itself.
func (a *pendingAsk) dropLocation(nodes *nodeTracker, i int) {
	a.freeLocation(nodes, i)
	a.app.entries--
}

// freeLocation removes the location at i, and moves the last one into the gap.
func (a *pendingAsk) freeLocation(nodes *nodeTracker, i int) {
	dropped := a.locations[i].location
	if a.locations[i].listedAt != notListed {
		dropped.parked.remove(a)
	}
	if !dropped.hasRackName() {
		a.namedHosts--
	}
	a.searched.hosts = min(a.searched.hosts, i)
	a.searched.racks = min(a.searched.racks, i)
	last := len(a.locations) - 1
	a.locations[i] = a.locations[last]
	a.locationIndex[a.locations[i].location] = i
	a.locations = a.locations[:last]
	delete(a.locationIndex, dropped)
	nodes.releaseLocation(dropped)
}

// decrementLocation counts a grant against a host or a rack, and reports whether the ask had named it.
func (a *pendingAsk) decrementLocation(nodes *nodeTracker, at *location) bool {
	i, named := a.locationIndex[at]
	if !named {
		return false
	}
	a.locations[i].count--
	if a.locations[i].count == 0 {
		a.dropLocation(nodes, i)
	}
	return true
}

// incrementLocation undoes decrementLocation. It goes by name, since the location may have been dropped and made
// again meanwhile. strict counts only if the ask no longer names the location.
func (a *pendingAsk) incrementLocation(nodes *nodeTracker, name string, strict bool) {
	if i, named := a.locationIndex[nodes.locations[name]]; named {
		a.locations[i].count++
		return
	}
	a.setLocation(nodes, name, 1, strict)
}

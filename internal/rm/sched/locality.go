package sched

import (
	"slices"
	"time"
)

// locality is how far from the hosts that it names an ask will go. It stands for Hadoop's NodeType.
type locality int

const (
	nodeLocal locality = iota
	rackLocal
	offSwitch
)

// largeRack is the size above which searching the nodes that have room is quicker than searching the rack.
const largeRack = 128

// fewLocations is the longest list that is searched, at each placement, for a place that is worth waiting for.
const fewLocations = 16

// duration converts a locality delay to time, for the present number of nodes.
func (t *nodeTracker) duration(d Delay) time.Duration {
	nodes := max(t.count, 1)
	intervals := d.Rounds + float64(min(d.Offers, nodes))/float64(nodes)
	return d.Time + time.Duration(intervals*float64(t.policy.Heartbeat))
}

// allowedLocality applies delay scheduling. It returns how far an ask may go now, and when that next widens, which
// is the zero time if it never will.
func (t *nodeTracker) allowedLocality(now time.Time, ask *pendingAsk) (allowed locality, widensAt time.Time) {
	widest := offSwitch
	if ask.strict {
		widest = rackLocal
	}
	if len(ask.locations) == 0 || ask.namesNone(askedLocation.hasNodes) {
		return widest, time.Time{}
	}
	since := ask.delayedSince
	if since.IsZero() {
		since = now
	}
	rackLocalAt := since.Add(t.duration(t.policy.HostDelay))
	offSwitchAt := rackLocalAt.Add(t.duration(t.policy.RackDelay))
	switch {
	case now.Before(rackLocalAt):
		return nodeLocal, rackLocalAt
	case now.Before(offSwitchAt) && !ask.strict:
		return rackLocal, offSwitchAt
	}
	return widest, time.Time{}
}

// findNode returns a node that has room for the ask, or nil. It tries the hosts that the ask names, then its racks,
// and then all other nodes, as far as the locality delay allows.
func (t *nodeTracker) findNode(now time.Time, ask *pendingAsk) *Node {
	allowed, _ := t.allowedLocality(now, ask)
	if len(ask.locations) > 0 {
		if node := t.findLocalNode(ask, allowed); node != nil {
			return node
		}
	}
	if allowed != offSwitch {
		return nil
	}
	if ask.Master && len(ask.app.amFailedOn) > 0 {
		// Even when the ApplicationMaster has failed on too many hosts to be kept off them, others are better.
		if node := t.search(ask, func(node *Node) bool { return !ask.app.amHasFailedOn(node) }); node != nil {
			return node
		}
	}
	// Asks that share a matcher do not share their pins, and so not the result of a search.
	if ask.matcher != nil && ask.app.gang.pins == nil {
		return t.searchConstrained(ask)
	}
	return t.search(ask, nil)
}

// search goes through the nodes that have room, and returns the first that the ask accepts and that passes the
// filter. A nil filter passes every node.
func (t *nodeTracker) search(ask *pendingAsk, filter func(*Node) bool) *Node {
	for _, p := range t.partitions {
		if !ask.mayUse(p) {
			continue
		}
		for slot := range p.index.around(ask.shape.id, p.placementCursor) {
			t.policy.spend(2)
			node := p.nodes.items[slot]
			if ask.accepts(node) && ask.meetsConstraint(node) && (filter == nil || filter(node)) {
				return node
			}
		}
	}
	return nil
}

// localSearch is how far an ask's locations are known to have no room. It holds until a node gains some.
type localSearch struct {
	// version is the nodeTracker's roomVersion at the time.
	version uint64
	// hosts and racks are the positions in the list of locations from which the two searches go on.
	hosts, racks int
}

// findLocalNode looks for room on the hosts that the ask names, and then in its racks.
func (t *nodeTracker) findLocalNode(ask *pendingAsk, allowed locality) *Node {
	searched := &ask.searched
	if searched.version != t.roomVersion {
		*searched = localSearch{version: t.roomVersion}
	}
	for ; searched.hosts < len(ask.locations); searched.hosts++ {
		t.policy.spend(2)
		at := ask.locations[searched.hosts]
		if !at.isRegisteredHost() {
			continue
		}
		if node := ask.firstWithRoom(at.nodes); node != nil {
			return node
		}
	}
	if ask.holdsOutForHosts(allowed) {
		return nil
	}
	for ; searched.racks < len(ask.locations); searched.racks++ {
		at := ask.locations[searched.racks]
		if at.isRegisteredHost() || at.strict {
			continue
		}
		if node := t.findInRack(ask, at.location); node != nil {
			return node
		}
	}
	return nil
}

func (t *nodeTracker) findInRack(ask *pendingAsk, rack *location) *Node {
	if len(rack.nodes) > largeRack {
		return t.search(ask, func(node *Node) bool { return node.rack == rack })
	}
	t.policy.spend(Effort(1 + len(rack.nodes)))
	return ask.firstWithRoom(rack.nodes)
}

// holdsOutForHosts reports whether the ask refuses the rest of its racks for now. An ask that names only racks has
// no hosts to wait for.
func (a *pendingAsk) holdsOutForHosts(allowed locality) bool {
	return allowed == nodeLocal && a.namedHosts > 0 && !a.namesNone(askedLocation.isRegisteredHost)
}

// namesNone reports whether the ask is known to name no place of some kind. Waiting for a place that has no node gains
// nothing, and is common: a file system without hosts, such as an object store, says that all data is on "localhost".
func (a *pendingAsk) namesNone(isOfKind func(askedLocation) bool) bool {
	return len(a.locations) <= fewLocations && !slices.ContainsFunc(a.locations, isOfKind)
}

func (l *location) hasNodes() bool { return len(l.nodes) > 0 }

func (a *pendingAsk) firstWithRoom(nodes []*Node) *Node {
	for _, node := range nodes {
		if a.fitsNow(node) {
			return node
		}
	}
	return nil
}

// fitsNow reports whether the node has room for the ask, and the ask accepts it. It ignores locality.
func (a *pendingAsk) fitsNow(node *Node) bool {
	return a.fitsIn(&node.free) && node.isOpen() && a.accepts(node) && a.meetsConstraint(node)
}

func (a *pendingAsk) fitsIn(room *Resources) bool {
	return a.partition.policy.counted.fits(&a.Size, room)
}

// mayUse reports whether the ask may be placed in a partition. An ask with no label may borrow from a non-exclusive
// partition, but not for an ApplicationMaster or a gang, since the partition's own asks may take the room back.
func (a *pendingAsk) mayUse(p *Partition) bool {
	if p == a.partition {
		return true
	}
	return a.partition.isDefault() && !p.Exclusive && !a.Master && !a.app.gang.isForming()
}

// accepts is false for a node of a partition that the ask may not use, for a blacklisted node, for one that an
// ApplicationMaster must avoid, and for one to which its gang is not pinned.
// An increase accepts only the node of its container.
func (a *pendingAsk) accepts(node *Node) bool {
	if a.Increases != nil {
		return node == a.Increases.Node
	}
	if a.app.hasBlacklisted(node) || a.isPinnedElsewhere(node) {
		return false
	}
	if a.Master && a.app.amHasFailedOn(node) {
		threshold := a.partition.policy.AvoidBelow * float64(a.partition.nodeCount)
		if float64(len(a.app.amFailedOn)) < threshold {
			return false
		}
	}
	return a.mayUse(node.partition)
}

// couldEverUse reports whether the ask would take a node of its own partition if the node were empty and the
// locality delay had passed. It is false for nil, which is what a free slot holds.
func (a *pendingAsk) couldEverUse(node *Node) bool {
	if node == nil || node.partition != a.partition || !a.fitsIn(&node.capacity) || !a.accepts(node) {
		return false
	}
	return a.isAtNamedPlace(node) && a.matcher.allows(node, tagView{tags: anyTags})
}

// isAtNamedPlace is true of every node if the ask relaxes locality.
func (a *pendingAsk) isAtNamedPlace(node *Node) bool {
	if !a.strict {
		return true
	}
	_, namesHost := a.locationIndex[node.host]
	rack, namesRack := a.locationIndex[node.rack]
	return namesHost || namesRack && !a.locations[rack].strict
}

package sched

import "slices"

// fewNodes is the size of a partition whose limits follow any change to one of its nodes at once.
const fewNodes = 100

// Node is the scheduler's view of a NodeManager: its room, and what has been granted there. It stands for Hadoop's
// SchedulerNode.
type Node struct {
	// What each grant and release reads comes first, so that it takes few reads of memory.

	// Owner is the caller's own record of the node.
	Owner any
	// partition is nil once the node has been removed.
	partition *Partition
	// slot is the node's place in its partition's list and index.
	slot int
	// grants are in the order in which they were made.
	grants []*Grant
	// loans is nil until the node lends.
	loans *nodeLoans
	// reservations keep the node's room for their asks.
	reservations []*reservation
	paused       bool
	host, rack   *location
	// free is negative where the node holds more than its capacity, as it may after shrinking.
	free, capacity Resources

	// hostIndex and rackIndex are its places in the lists of its host and its rack.
	hostIndex, rackIndex int

	// victims are the grants that will be preempted to make that room. Only a reserved node has any.
	victims []*Grant
	// listedAsReserved says that it is in reservations.reserved.
	listedAsReserved bool
	// offers are those of its room that parking has yet to finish.
	offers []*roomOffer
	// amUsed is what ApplicationMasters hold here.
	amUsed Resources
	// attributes are what placement constraints can ask of the node.
	attributes map[string]string
}

// Used returns what has been granted on the node, apart from what it has lent.
func (n *Node) Used() Resources { return n.capacity.Minus(n.free) }

// isOpen reports whether any ask may have the node's free room.
func (n *Node) isOpen() bool { return n.partition != nil && !n.isReserved() && !n.paused }

func (n *Node) isReserved() bool { return len(n.reservations) > 0 }

// capacityBesideAMs returns the room that the node would have if every container ended but the ApplicationMasters.
// Those do not end until their applications do, which may be waiting for this very room.
func (n *Node) capacityBesideAMs() Resources { return n.capacity.Minus(n.amUsed) }

// chargeAM counts an ApplicationMaster's container on the node, or with -1 its end.
func (n *Node) chargeAM(size *Resources, times int64) {
	if n.partition != nil {
		addCount(n.partition.besideAMs, n.capacityBesideAMs(), -1)
	}
	n.amUsed.add(size, times)
	if n.partition != nil {
		addCount(n.partition.besideAMs, n.capacityBesideAMs(), 1)
	}
}

// AddNode adds an empty node.
func (s *Scheduler) AddNode(owner any, host, rack string, capacity Resources, p *Partition) *Node {
	node := &Node{Owner: owner, capacity: capacity, free: capacity}
	s.nodes.add(node, host, rack)
	s.joinPartition(node, p)
	return node
}

// ChangeNode gives a node another capacity or partition. Its grants stay, and are charged to the new partition.
func (s *Scheduler) ChangeNode(node *Node, capacity Resources, p *Partition) {
	if capacity == node.capacity && p == node.partition {
		return
	}
	s.leavePartition(node)
	for _, g := range node.grants {
		s.charge(g, -1)
	}
	node.free = capacity.Minus(node.Used())
	node.capacity = capacity
	for _, g := range node.grants {
		g.ledger = g.App.openLedger(p)
		s.charge(g, 1)
	}
	s.joinPartition(node, p)
	for _, ask := range node.strayIncreases() {
		s.setIncreaseAsk(ask.Increases, ask.Size, 1)
	}
	s.refreshes.atOnce = s.refreshes.atOnce || p.nodeCount <= fewNodes
}

// Pause stops or resumes placing containers on a node. A paused node's capacity still counts in its partition.
func (s *Scheduler) Pause(node *Node, paused bool) {
	if node.paused == paused {
		return
	}
	node.partition.countIfPaused(node, -1)
	node.paused = paused
	node.partition.countIfPaused(node, 1)
	s.reservations.cancelOn(node)
	s.reservations.offerRoom(node)
}

// RemoveNode takes a node out of the cluster. The caller must still release its grants.
func (s *Scheduler) RemoveNode(node *Node) {
	s.leavePartition(node)
	s.nodes.remove(node)
}

// NodeCount returns the number of nodes in all partitions.
func (s *Scheduler) NodeCount() int { return s.nodes.count }

func (s *Scheduler) joinPartition(node *Node, p *Partition) {
	p.addNode(node)
	s.partitionResized(p)
	s.reservations.offerRoom(node)
}

func (s *Scheduler) leavePartition(node *Node) {
	p := node.partition
	if p.gathering != nil {
		s.returnHeldGrants(p.gathering)
	}
	// A gang may also hold grants outside the partitions in which it has the turn, for asks beyond its size.
	for _, g := range slices.Clone(node.grants) {
		if g.held {
			s.returnHeldGrants(g.App)
		}
	}
	s.policy.spend(Change)
	s.reservations.cancelOn(node)
	p.removeNode(node)
	s.partitionResized(p)
}

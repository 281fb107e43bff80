package sched

import "slices"

// Node is a machine's room.
type Node struct {
	// Owner is the caller's own record of the node.
	Owner any

	slot           int
	host, rack     *place
	capacity, used Resources
	removed        bool
}

// Used is what has been granted on the node.
func (n *Node) Used() Resources { return n.used }

func (n *Node) free() Resources { return n.capacity.Minus(n.used) }

// place is a host or a rack. It exists while a node is there, or an ask or a blacklist names it.
type place struct {
	name  string
	nodes []*Node
	refs  int
	// parked are the asks that can go nowhere but to the places that they name, and found no room.
	parked askSet
}

func (s *Scheduler) holdPlace(name string) *place {
	p := s.places[name]
	if p == nil {
		p = &place{name: name}
		s.places[name] = p
	}
	p.refs++
	return p
}

func (s *Scheduler) dropPlace(p *place) {
	if p.refs--; p.refs == 0 {
		delete(s.places, p.name)
	}
}

// shape is a size that is being asked for.
type shape struct {
	id   int
	size Resources
	refs int
	// fits holds the slots of the nodes that have room for it, of which there are fitCount.
	fits     bitset
	fitCount int
	// parked are the asks that may go anywhere, but whose blacklists hold every node in fits.
	parked askSet
}

func (s *Scheduler) holdShape(size Resources) *shape {
	sh := s.shapeOf[size]
	if sh == nil {
		sh = &shape{size: size}
		sh.id, s.shapeOf[size] = s.shapes.put(sh), sh
		for _, node := range s.nodes.items {
			if node != nil {
				s.retest(sh, node)
			}
		}
	}
	sh.refs++
	return sh
}

func (s *Scheduler) dropShape(sh *shape) {
	if sh.refs--; sh.refs == 0 {
		s.placeable.remove(sh.id)
		s.shapes.free(sh.id)
		delete(s.shapeOf, sh.size)
	}
}

// retest brings one bit up to date, and reports whether it has just been set.
func (s *Scheduler) retest(sh *shape, node *Node) bool {
	fits := !node.removed && s.calc.fits(sh.size, node.free())
	switch {
	case fits == sh.fits.has(node.slot):
		return false
	case fits:
		sh.fits.add(node.slot)
		sh.fitCount++
		s.placeable.add(sh.id)
	default:
		sh.fits.remove(node.slot)
		if sh.fitCount--; sh.fitCount == 0 {
			s.placeable.remove(sh.id)
		}
	}
	return fits
}

// roomChanged retests a node against every shape.
func (s *Scheduler) roomChanged(node *Node) {
	for _, sh := range s.shapes.items {
		if sh != nil && s.retest(sh, node) {
			s.wake(&sh.parked, node)
		}
	}
}

func (s *Scheduler) roomAppeared(node *Node) {
	s.roomVersion++
	s.roomChanged(node)
	s.wake(&node.host.parked, node)
	s.wake(&node.rack.parked, node)
}

func (s *Scheduler) take(node *Node, size Resources) {
	node.used = node.used.Plus(size)
	s.roomChanged(node)
}

func (s *Scheduler) giveBack(node *Node, size Resources) {
	if node.used = node.used.Minus(size); !node.removed {
		s.roomAppeared(node)
	}
}

// AddNode adds an empty node.
func (s *Scheduler) AddNode(owner any, host, rack string, capacity Resources) *Node {
	node := &Node{Owner: owner, host: s.holdPlace(host), rack: s.holdPlace(rack)}
	node.slot = s.nodes.put(node)
	node.host.nodes, node.rack.nodes = append(node.host.nodes, node), append(node.rack.nodes, node)
	s.nodeCount++
	s.capacities[node.capacity]++
	s.Resize(node, capacity)
	return node
}

// Resize changes a node's capacity. What was granted there stays.
func (s *Scheduler) Resize(node *Node, capacity Resources) {
	s.uncount(node)
	node.capacity, s.total = capacity, s.total.Plus(capacity)
	s.capacities[capacity]++
	s.roomAppeared(node)
}

func (s *Scheduler) uncount(node *Node) {
	s.total, s.resized = s.total.Minus(node.capacity), true
	if s.capacities[node.capacity]--; s.capacities[node.capacity] == 0 {
		delete(s.capacities, node.capacity)
	}
}

// RemoveNode stops placing on a node. Its grants must still be released.
func (s *Scheduler) RemoveNode(node *Node) {
	node.removed = true
	s.roomChanged(node)
	s.uncount(node)
	s.nodeCount--
	s.nodes.free(node.slot)
	for _, p := range []*place{node.host, node.rack} {
		p.nodes = slices.DeleteFunc(p.nodes, func(n *Node) bool { return n == node })
		s.dropPlace(p)
	}
}

// NodeCount is the number of nodes that can be placed on.
func (s *Scheduler) NodeCount() int { return s.nodeCount }

// Total is the capacity of all nodes.
func (s *Scheduler) Total() Resources { return s.total }

// LargestNode gives, for each kind of resource, the most that any node has.
func (s *Scheduler) LargestNode() Resources {
	var largest Resources
	for capacity := range s.capacities {
		largest = largest.Max(capacity)
	}
	return largest
}

package sched

import (
	"slices"
	"time"
)

const (
	// starvedAfter is how long the neediest ask is overtaken by smaller ones before it claims a node.
	starvedAfter = time.Second
	// claimLife is how long a claim waits before it tries another node.
	claimLife = 2 * time.Minute
	// claimedFraction is how much of a partition one ask may claim, and starvedAsks how many may claim in one Tick.
	claimedFraction = 0.05
	starvedAsks     = 8
)

// claim keeps a node's room, as it appears, for one container of an ask.
type claim struct {
	ask     *ask
	node    *Node
	expires time.Time
	// needsVictims says that a limit is in the way, so that free room alone would not do.
	needsVictims bool
}

type doom struct {
	at     time.Time
	reason Reason
}

// starvation is how an ask that is first in line has fared since its last grant.
type starvation struct {
	since time.Time
	// grants is the partition's count at that time.
	grants uint64
	// failed is the node of its last claim that came to nothing.
	failed *Node
}

func (s *Scheduler) addClaim(c *claim) {
	node := c.node
	if len(node.claims) == 0 && !slices.Contains(s.claimed, node) {
		s.claimed = append(s.claimed, node)
	}
	node.claims, c.ask.claims, s.ripe = append(node.claims, c), append(c.ask.claims, c), append(s.ripe, node)
	s.reindex(node)
}

func (s *Scheduler) dropClaim(c *claim) {
	c.node.claims, c.ask.claims = remove(c.node.claims, c), remove(c.ask.claims, c)
	spareVictims(c.node, s.counted)
	s.roomAppeared(c.node)
}

// expected is the room that a node will have to spare once its victims are gone and its claims served.
func (n *Node) expected(countFree bool) (room Resources) {
	if countFree {
		room = n.free
	}
	for _, victim := range n.victims {
		room.add(&victim.Size, 1)
	}
	for _, c := range n.claims {
		room.add(&c.ask.Size, -1)
	}
	return room
}

// spareVictims pardons those that the node's claims can do without, the last chosen first.
func spareVictims(node *Node, kinds counted) {
	countFree := !slices.ContainsFunc(node.claims, func(c *claim) bool { return c.needsVictims })
	for i := len(node.victims) - 1; i >= 0; i-- {
		if victim := node.victims[i]; len(node.claims) == 0 || kinds.fits(&victim.Size, new(node.expected(countFree))) {
			pardon(victim)
		}
	}
}

func pardon(g *Grant) {
	g.doom, g.Node.victims, g.App.victims = nil, remove(g.Node.victims, g), remove(g.App.victims, g)
}

// serveClaim makes one grant on a claimed node, if any can be made.
func (s *Scheduler) serveClaim() bool {
	for len(s.ripe) > 0 {
		node := s.ripe[len(s.ripe)-1]
		s.ripe = s.ripe[:len(s.ripe)-1]
		for _, c := range slices.Clone(node.claims) {
			a := c.ask
			switch {
			case !s.couldEverUse(a, node):
				s.dropClaim(c)
			case !s.counted.fits(&a.Size, &node.free):
			case s.withinLimits(a):
				// The room is taken before the node is opened again, so that no other victim is spared on the strength of it.
				node.claims, a.claims = remove(node.claims, c), remove(a.claims, c)
				s.grant(a, node)
				spareVictims(node, s.counted)
				s.roomAppeared(node)
				return true
			case len(node.victims) == 0:
				s.dropClaim(c)
			}
		}
	}
	return false
}

func (s *Scheduler) withinLimits(a *ask) bool {
	if a.Master {
		if _, blocked := s.masterBlock(a); blocked {
			return false
		}
	}
	return s.fullQueue(a.lane.queue, a.Size) == nil && !s.pastUserLimit(a.lane)
}

// claimForStarved finds the asks that are first in line but fit nowhere, while smaller ones take the room that appears.
func (s *Scheduler) claimForStarved(p *Partition) {
	var possible, fitsOne, allowed bitset
	for capacity := range p.capacities {
		s.shapes.allFitting(&capacity, &fitsOne)
		possible.addAll(fitsOne)
	}
	for range starvedAsks {
		allowed.set(possible)
		a := s.neediest(p, allowed)
		if a == nil {
			return
		}
		if s.refusedByLimit(a) {
			continue
		}
		if a.starvation.since.IsZero() {
			a.starvation.since, a.starvation.grants = s.now, p.grants
		}
		if s.now.Sub(a.starvation.since) < starvedAfter || a.starvation.grants == p.grants || p.index.anywhere().has(a.shape.id) {
			return
		}
		if most := min(a.booked, max(int(claimedFraction*float64(p.nodeCount)), 1)); len(a.claims) < most {
			if node := s.nearestToFitting(a); node != nil {
				s.addClaim(&claim{ask: a, node: node, expires: s.now.Add(claimLife)})
			}
		}
		possible.remove(a.shape.id)
	}
}

// nearestToFitting picks the open node that has most of what the ask needs, apart from what masters hold there.
func (s *Scheduler) nearestToFitting(a *ask) (best *Node) {
	least := 0.0
	for _, node := range a.partition.nodes.items {
		if !s.couldEverUse(a, node) || !node.open() {
			continue
		}
		lacking := a.partition.dominant.of(new(a.Size.Minus(node.free)))
		if node == a.starvation.failed {
			lacking += Unlimited
		}
		if (best == nil || lacking < least) && s.Fits(a.Size, node.besideMasters(nil)) {
			best, least = node, lacking
		}
	}
	return best
}

// besideMasters is the node's capacity less what masters hold, other than those ignored.
// A master does not end until its application does, which may be waiting for this very room.
func (n *Node) besideMasters(ignored []*App) Resources {
	room := n.capacity
	for _, g := range n.grants {
		if g.Master && !slices.Contains(ignored, g.App) {
			room.add(&g.Size, -1)
		}
	}
	return room
}

// dueVictims returns those whose grace has ended, and drops the claims that have come to nothing.
func (s *Scheduler) dueVictims() (due []*Grant) {
	s.claimed = slices.DeleteFunc(s.claimed, func(node *Node) bool {
		for _, c := range slices.Clone(node.claims) {
			if len(node.victims) == 0 && s.now.After(c.expires) {
				c.ask.starvation.failed = node
				s.dropClaim(c)
			}
		}
		spareVictims(node, s.counted)
		for _, victim := range node.victims {
			if !s.now.Before(victim.doom.at) {
				due = append(due, victim)
			}
		}
		return len(node.claims) == 0
	})
	return due
}

// PreemptedFor says why a grant that Tick returned is preempted.
func (g *Grant) PreemptedFor() Reason {
	if g.doom == nil {
		return ForOlderGang
	}
	return g.doom.reason
}

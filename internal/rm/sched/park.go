package sched

// askSet is a set of parked asks. Its order does not matter, since waking only puts asks back in their trees.
type askSet map[*ask]struct{}

func (set *askSet) add(a *ask) {
	if *set == nil {
		*set = askSet{}
	}
	(*set)[a] = struct{}{}
}

// park takes an ask out of its tree because it refused every node that its shape fits.
// It waits where room that it could take will appear, so nothing spins or scans.
func (s *Scheduler) park(a *ask) {
	a.parked = true
	if a.strict {
		for _, p := range a.named {
			p.parked.add(a)
		}
	} else {
		a.shape.parked.add(a)
	}
	a.app.asks.update(&a.member, a.member.rank, nil)
	s.rerank(a.app)
}

func (s *Scheduler) unpark(a *ask) {
	if !a.parked {
		return
	}
	a.parked = false
	delete(a.shape.parked, a)
	for _, p := range a.named {
		delete(p.parked, a)
	}
}

// wake puts back those of the asks that could go on node.
func (s *Scheduler) wake(parked *askSet, node *Node) {
	if len(*parked) == 0 {
		return
	}
	for a := range *parked {
		if a.fits(node) {
			s.activate(a)
			s.rerank(a.app)
		}
	}
}

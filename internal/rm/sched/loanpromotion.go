package sched

// This file makes owners of borrowers.

// notePromotable has a node looked at before its free room goes to an ask that could borrow instead.
func (t *nodeTracker) notePromotable(node *Node) {
	if node.loans.count > 0 && !node.loans.listed {
		node.loans.listed = true
		t.mayPromote = append(t.mayPromote, node)
	}
}

// promoteNext gives a node's free room to its oldest borrower that fits. It reports false if no node is to be looked
// at.
func (l *Loans) promoteNext() bool {
	s := l.s
	waiting := &s.nodes.mayPromote
	if len(*waiting) == 0 {
		return false
	}
	node := (*waiting)[len(*waiting)-1]
	g := l.oldestFitting(node)
	if g == nil {
		node.loans.listed = false
		popLast(waiting)
		return true
	}
	s.shapes.allFitting(&node.free, &l.shapes)
	if ask := node.partition.neediestAsk(l.shapes); ask != nil && ask.goesBefore(g) {
		s.grantOrPark(ask)
		return true
	}
	s.charge(g, -1)
	g.occupyNode(-1)
	g.borrowed = false
	g.occupyNode(1)
	s.charge(g, 1)
	node.partition.grantCount++
	s.nodes.reindex(node)
	l.promoted = append(l.promoted, g)
	return true
}

// goesBefore reports whether the neediest ask that fits a node gets its free room instead of a borrower there. One that
// cannot borrow does, or it might never see real room. So does one whose queue is short of its due while the borrower's
// is not, or it would have to preempt for that room.
func (a *pendingAsk) goesBefore(borrower *Grant) bool {
	return !a.shape.borrows || a.ledger.queue.isShortOfDue() && !borrower.ledger.queue.isShortOfDue()
}

// isShortOfDue compares a leaf queue's use with its guarantee, or under Fair with its fair share.
func (q *queueLedger) isShortOfDue() bool {
	due := q.guarantee
	if q.policy.Style == Fair {
		due = q.fairShare()
	}
	return q.used[Memory] < due[Memory]
}

func (l *Loans) oldestFitting(node *Node) *Grant {
	policy := l.s.policy
	policy.spend(Effort(1 + len(node.grants)))
	if !node.isOpen() {
		return nil
	}
	room := node.free
	if root := node.partition.root; root.capped {
		// Promises may be keeping this room.
		room = room.Min(root.roomUnderLimit())
	}
	for _, g := range node.grants {
		if g.borrowed && policy.fits(g.Size, room) {
			return g
		}
	}
	return nil
}

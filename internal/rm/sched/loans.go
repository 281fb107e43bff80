package sched

import "time"

// restAfterRefusal is how long an ask that has refused all lent room stays out of the competition for it. Nodes renew
// their offers about as often.
const restAfterRefusal = time.Second

// Loans places containers in the room that nodes lend, and promotes them when real room appears. Hadoop has nothing
// like it. It is nil unless EnableLoans has been called.
//
// A borrowed grant takes none of its node's free room. It is charged to its application, its user and its queues, so
// their limits and their order hold for it. It is not charged to the root, whose use stays that of real room.
//
// An ask that may borrow has another shape than one of the same size that may not, and each partition has a second node
// index for lent room. So the usual descent finds the neediest ask that can borrow, however many others wait.
type Loans struct {
	s *Scheduler
	// resting holds the asks that have refused all lent room, until wakeAt.
	resting []*pendingAsk
	wakeAt  time.Time
	// promoted waits for TakePromoted.
	promoted []*Grant
	shapes   bitset
}

// nodeLoans is the part of a node that only one which lends, or has borrowers, needs.
type nodeLoans struct {
	// offer is what the node last said it can lend, less what has been granted there since.
	offer Resources
	// lent is the sum of its borrowers, and count their number.
	lent  Resources
	count int
	// spare is the part of offer that the ratio allows. It is in the partition's spareIndex while the node is open.
	spare Resources
	// listed says that the node is in nodeTracker.mayPromote.
	listed bool
}

// partitionLoans sums up the loans in a partition.
type partitionLoans struct {
	// spareIndex has the shapes that fit in each node's spare room.
	spareIndex blockIndex
	cursor     int
	// byApp has what each application that borrows here has borrowed.
	byApp map[*appLedger]Resources
	LoanTotals
}

// LoanTotals is the lending of a node or a partition.
type LoanTotals struct {
	// Lent is what Borrowers have been granted, and Spare what more could be lent.
	Lent, Spare Resources
	Borrowers   int
}

// EnableLoans turns lending on, until a node has been granted maxRatio times its capacity. It must come before the
// first node and the first ask.
func (s *Scheduler) EnableLoans(maxRatio float64) {
	s.Loans = &Loans{s: s}
	s.nodes.maxLoans = maxRatio - 1
	s.nodes.lends = true
	s.shapes.borrowingBySize = map[Resources]*shape{}
}

// Borrowed reports whether the grant is in lent room.
func (g *Grant) Borrowed() bool { return g.borrowed }

// Loans returns the lending of the partition.
func (p *Partition) Loans() LoanTotals { return p.loans.LoanTotals }

// Loans returns the lending of the node, which may be nil.
func (n *Node) Loans() LoanTotals {
	if n == nil || n.loans == nil {
		return LoanTotals{}
	}
	return LoanTotals{Lent: n.loans.lent, Spare: n.loans.spare, Borrowers: n.loans.count}
}

// SetOffer says how much more a node can lend, beyond all that has been granted there so far.
func (l *Loans) SetOffer(node *Node, offer Resources) {
	if node.loans == nil {
		if offer[Memory] <= 0 {
			return
		}
		node.loans = &nodeLoans{}
	}
	node.loans.offer = offer
	l.s.nodes.reindexSpare(node)
}

// Permit says whether an application may borrow from now on. None may until this is called.
func (l *Loans) Permit(app *App, mayBorrow bool) {
	if app.mayBorrow != mayBorrow {
		app.mayBorrow = mayBorrow
		l.s.syncApp(app)
	}
}

// Adopt is Scheduler.Adopt for a borrower.
func (l *Loans) Adopt(app *App, node *Node, want ContainerSpec) *Grant {
	if node.loans == nil {
		node.loans = &nodeLoans{}
	}
	g := l.occupy(app, node, &want)
	g.origin.partition = node.partition
	l.s.charge(g, 1)
	l.s.nodes.notePromotable(node)
	return g
}

// TakePromoted returns the borrowers that Place has made owners since the last call.
func (l *Loans) TakePromoted() []*Grant {
	promoted := l.promoted
	l.promoted = nil
	return promoted
}

// mayBorrow is false for whatever an eviction would cost too much: an ApplicationMaster, a gang, or a container that
// was promised. Custom resources, such as GPUs, are not measured and cannot be shared.
func (a *pendingAsk) mayBorrow() bool {
	if !a.app.mayBorrow || a.resting || a.Master || a.Increases != nil || a.app.gang.isForming() {
		return false
	}
	onlyMeasured := Resources{Memory: a.Size[Memory], VCores: a.Size[VCores]}
	return a.Size == onlyMeasured && a.ledger.queue.promise == nil
}

// reshape gives an ask that is not parked the shape that says whether it may borrow. The caller updates its tree.
func (l *Loans) reshape(ask *pendingAsk) {
	mayBorrow := ask.mayBorrow()
	if mayBorrow == ask.shape.borrows || ask.count == 0 {
		return
	}
	ask.leaveTree()
	former := ask.shape
	ask.shape = l.s.nodes.holdShape(ask.Size, ask.app.user, mayBorrow)
	l.s.shapes.release(former, ask.app.user)
}

// lendNext makes one loan or sets one ask aside. It reports false if there is nothing to do.
func (l *Loans) lendNext() bool {
	s := l.s
	if len(l.resting) > 0 && !s.now.Before(l.wakeAt) {
		l.wakeLast()
		return true
	}
	for _, p := range s.nodes.partitions {
		l.shapes.set(p.loans.spareIndex.anywhere())
		l.shapes.keep(s.shapes.borrowing)
		if ask := p.neediestAsk(l.shapes); ask != nil {
			l.lendOrRest(ask)
			return true
		}
	}
	return false
}

func (l *Loans) lendOrRest(ask *pendingAsk) {
	s := l.s
	if !ask.isEligible() || !ask.mayBorrow() {
		l.sync(ask)
		return
	}
	parked := s.parking.parkIfLimited(ask)
	if parked {
		return
	}
	node := l.findNode(ask)
	if node == nil {
		l.rest(ask)
		return
	}
	ask.partition.loans.cursor = node.slot + 1
	g := l.occupy(ask.app, node, ask.ContainerSpec)
	g.origin = grantOrigin{partition: ask.partition, strict: ask.strict}
	s.decrementAsk(ask, g)
	s.charge(g, 1)
	s.ready = append(s.ready, g)
}

func (l *Loans) sync(ask *pendingAsk) {
	l.s.syncAsk(ask)
	ask.ledger.rerankPath()
}

// rest keeps an ask from hiding those behind it. It goes on waiting for real room.
func (l *Loans) rest(ask *pendingAsk) {
	now := l.s.now
	if len(ask.locations) > 0 && ask.delayedSince.IsZero() {
		ask.delayedSince = now
	}
	if len(l.resting) == 0 {
		l.wakeAt = now.Add(restAfterRefusal)
	}
	ask.resting = true
	l.resting = append(l.resting, ask)
	l.sync(ask)
}

func (l *Loans) wakeLast() {
	ask := l.resting[len(l.resting)-1]
	popLast(&l.resting)
	ask.resting = false
	if ask.app.asks[ask.RequestKey] == ask {
		l.sync(ask)
	}
}

// findNode is nodeTracker.findNode for lent room. An ask borrows only in its own partition.
func (l *Loans) findNode(ask *pendingAsk) *Node {
	t := l.s.nodes
	allowed, _ := t.allowedLocality(l.s.now, ask)
	for _, wantsHosts := range []bool{true, false} {
		if !wantsHosts && ask.holdsOutForHosts(allowed) {
			return nil
		}
		for _, at := range ask.locations {
			t.policy.spend(2)
			if at.isRegisteredHost() != wantsHosts || !wantsHosts && at.strict {
				continue
			}
			for _, node := range at.nodes {
				if ask.mayBorrowOn(node) {
					return node
				}
			}
			t.policy.spend(Effort(len(at.nodes)))
		}
	}
	if allowed != offSwitch {
		return nil
	}
	p := ask.partition
	for slot := range p.loans.spareIndex.around(ask.shape.id, p.loans.cursor) {
		t.policy.spend(2)
		if node := p.nodes.items[slot]; ask.mayBorrowOn(node) {
			return node
		}
	}
	return nil
}

func (a *pendingAsk) mayBorrowOn(node *Node) bool {
	lends := node.loans != nil && node.partition == a.partition && node.isOpen()
	return lends && a.fitsIn(&node.loans.spare) && a.accepts(node) && a.meetsConstraint(node)
}

// occupy makes a borrowed grant. The caller charges it.
func (l *Loans) occupy(app *App, node *Node, want *ContainerSpec) *Grant {
	g := l.s.occupy(app.openLedger(node.partition), node, want)
	g.occupyNode(-1)
	g.borrowed = true
	g.occupyNode(1)
	l.s.nodes.reindex(node)
	return g
}

func (n *nodeLoans) add(g *Grant, times int64) {
	n.lent.add(&g.Size, times)
	n.count += int(times)
}

// bookLoan goes with the booking of a borrowed grant, or with -1 of its end.
func (p *Partition) bookLoan(g *Grant, times int64) {
	p.root.used.add(&g.Size, -times)
	loans := &p.loans
	loans.Lent.add(&g.Size, times)
	loans.Borrowers += int(times)
	borrowed := loans.byApp[g.ledger]
	borrowed.add(&g.Size, times)
	if borrowed == (Resources{}) {
		delete(loans.byApp, g.ledger)
		return
	}
	if loans.byApp == nil {
		loans.byApp = map[*appLedger]Resources{}
	}
	loans.byApp[g.ledger] = borrowed
}

// reindexSpare works out a lending node's spare room, and enters the shapes that fit it in its partition's index.
func (t *nodeTracker) reindexSpare(node *Node) {
	var spare Resources
	t.fittingSpare = t.fittingSpare[:0]
	if node.isOpen() {
		allowed := node.capacity.scaled(t.maxLoans).Minus(node.loans.lent)
		spare = node.loans.offer.Min(allowed).Max(Resources{})
		t.shapes.allFitting(&spare, &t.fittingSpare)
	}
	node.setSpare(spare, t.fittingSpare)
}

func (n *Node) setSpare(spare Resources, fitting bitset) {
	loans := &n.partition.loans
	loans.Spare = loans.Spare.Minus(n.loans.spare).Plus(spare)
	n.loans.spare = spare
	loans.spareIndex.set(n.slot, fitting)
}

// indexSpareBlock is indexBlock for a partition's lent room.
func (t *nodeTracker) indexSpareBlock(p *Partition, block int) {
	p.loans.spareIndex.fill(block, len(p.nodes.items), t.shapes.wordsIn(block), func(slot int, row bitset) {
		node := p.nodes.items[slot]
		if node != nil && node.loans != nil && node.isOpen() {
			t.shapes.fittingInBlock(block, &node.loans.spare, row)
		} else {
			clear(row)
		}
	})
}

package sched

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// lendingRun is a scheduler with loans on, under random calls.
type lendingRun struct {
	*testing.T
	*Scheduler
	random   *rand.Rand
	time     time.Time
	allNodes []*Node
	grants   []*Grant
	loans    int
	promoted int
}

func newLendingRun(t *testing.T, seed uint64) *lendingRun {
	root := Unbounded("root")
	root.IsParent = true
	root.Children = []QueueSpec{Unbounded("a"), Unbounded("b")}
	for i := range root.Children {
		root.Children[i].Quotas.Min = Evenly(Fraction, 0.5)
		root.Children[i].MinShareTimeout = 0
	}
	root.Children[1].Quotas.Max = Evenly(Fraction, 0.75)
	config := Config{
		Style: Style(seed % 2), Root: root, CustomKinds: 1, DefaultUserMaxRunning: NoLimit,
		HostDelay:  Delay{Time: time.Second},
		Preemption: Preemption{Enabled: true, Interval: time.Second, MaxPerRound: 1},
	}
	r := &lendingRun{T: t, Scheduler: New(config, func() *Grant { return &Grant{} }), time: time.Unix(1, 0)}
	r.random = rand.New(rand.NewPCG(seed, 0))
	r.EnableLoans(1.5)
	r.AddPartition("other", false)
	for i := range 4 {
		size := Resources{Memory: 8, FirstCustom: 2}
		r.allNodes = append(r.allNodes, r.AddNode(nil, fmt.Sprint("n", i), "/rack", size, r.Partition("")))
		r.Loans.Permit(r.AddApp(nil, fmt.Sprint("u", i), r.Root().Children[i%2], 0), i > 0)
	}
	return r
}

func (r *lendingRun) change() {
	n := r.random.IntN
	node, app := r.allNodes[n(4)], r.apps[n(4)]
	switch n(16) {
	case 0, 1, 2, 3:
		size := Resources{Memory: int64(1 + n(3)), FirstCustom: int64(n(6) / 5)}
		ask := Ask{ContainerSpec: ContainerSpec{RequestKey: RequestKey{Asked: size}, Size: size}, Count: n(8)}
		ask.Place = []string{AnyPlace, AnyPlace, "n1"}[n(3)]
		r.SetAsk(app, ask)
	case 4, 5, 6:
		r.Loans.SetOffer(node, Resources{Memory: int64(n(8))})
	case 7, 8, 9:
		if len(r.grants) > 0 {
			r.end(r.grants[n(len(r.grants))])
		}
	case 10:
		r.Loans.Permit(app, n(4) > 0)
	case 11:
		r.Move(app, r.Root().Children[n(2)])
	case 12:
		r.Pause(node, n(4) == 0)
	case 13:
		r.ChangeNode(node, node.capacity, r.Partitions()[n(6)/5])
	case 14:
		r.Blacklist(app, []string{fmt.Sprint("n", n(4))}, []string{fmt.Sprint("n", n(4)), fmt.Sprint("n", n(4))})
	case 15:
		r.time = r.time.Add(time.Second)
		for _, victim := range r.Tick(r.time) {
			r.end(victim)
		}
	}
}

func (r *lendingRun) end(g *Grant) {
	r.grants = remove(r.grants, g)
	r.Release(g)
}

func (r *lendingRun) placeAll() {
	r.Allow(1000 * Change)
	for g := r.Place(r.time); g != nil; g = r.Place(r.time) {
		r.grants = append(r.grants, g)
		if !g.borrowed {
			continue
		}
		r.loans++
		isAllowed := g.App.mayBorrow && g.Size[FirstCustom] == 0 && !g.App.hasBlacklisted(g.Node) && !g.Node.paused
		withinLimit := !g.ledger.queue.capped || g.ledger.queue.used[Memory] <= g.ledger.queue.limit[Memory]
		if !isAllowed || !withinLimit || g.Node.loans.offer[Memory] < 0 || g.Node.loans.lent[Memory] > 4 {
			r.Fatalf("a loan of %v that should not be, on a node with %+v", g.Size, g.Node.loans)
		}
	}
	if r.Exhausted() {
		r.Fatal("placing does not end")
	}
	r.promoted += len(r.Loans.TakePromoted())
}

func (r *lendingRun) checkBooks() {
	for _, p := range r.Partitions() {
		var want LoanTotals
		var owned, byApps Resources
		for _, node := range r.allNodes {
			if node.partition != p {
				continue
			}
			r.checkNode(node)
			owned = owned.Plus(node.Used())
			want.Lent = want.Lent.Plus(node.Loans().Lent)
			want.Spare = want.Spare.Plus(node.Loans().Spare)
			want.Borrowers += node.Loans().Borrowers
		}
		for _, borrowed := range p.loans.byApp {
			byApps = byApps.Plus(borrowed)
		}
		queues := r.Root().Children[0].ledgerIn(p).used.Plus(r.Root().Children[1].ledgerIn(p).used)
		if p.Loans() != want || p.root.used != owned || queues != owned.Plus(want.Lent) || byApps != want.Lent {
			r.Fatalf("%+v and %v are booked, for %+v and %v", p.Loans(), p.root.used, want, owned)
		}
	}
}

func (r *lendingRun) checkNode(node *Node) {
	var owned, lent Resources
	for _, g := range node.grants {
		if !g.borrowed {
			owned = owned.Plus(g.Size)
			continue
		}
		lent = lent.Plus(g.Size)
		if node.isOpen() && r.Fits(g.Size, node.free) {
			r.Fatal("a borrower has room, and is not promoted")
		}
	}
	if owned != node.Used() || lent != node.Loans().Lent || node.free[Memory] < 0 {
		r.Fatalf("a node has %v and %v booked, for %v and %v", node.Used(), node.Loans(), owned, lent)
	}
	for _, app := range r.apps {
		couldBorrow := func(ask *pendingAsk) bool {
			competes := ask.count > 0 && ask.parked == notParked && len(ask.locations) == 0
			return competes && ask.mayBorrow() && ask.mayBorrowOn(node) && ask.isWithinLimits()
		}
		if slices.ContainsFunc(app.askList, couldBorrow) {
			r.Fatal("an ask waits that could borrow")
		}
	}
}

func TestLoansKeepTheBooks(t *testing.T) {
	var loans, promoted int
	for seed := range uint64(60) {
		r := newLendingRun(t, seed)
		for range 400 {
			r.change()
			r.placeAll()
			r.checkBooks()
		}
		loans += r.loans
		promoted += r.promoted
	}
	if loans < 500 || promoted < 100 {
		t.Errorf("only %d loans and %d promotions were tried", loans, promoted)
	}
}

package sched

import "slices"

// This file holds what preemption must know of loans. Whoever asks for room is judged by all that it has, as in the
// order of service. If it were not, it would take by preemption the room that placement then gives back. An owner is
// judged by real room alone, so that none is preempted for what its queue has borrowed.

// loanSums has what each application, user and queue has borrowed, with the keys of preemptionRound.planned. The root
// is not charged for loans.
type loanSums map[any]Resources

func (sums loanSums) add(app *appLedger, size Resources, times int64) {
	note := func(ledger any) {
		sum := sums[ledger]
		sum.add(&size, times)
		sums[ledger] = sum
	}
	note(app)
	note(app.user)
	for q := app.queue; q.parent != nil; q = q.parent {
		note(q)
	}
}

// borrowedByLedger is nil if nothing is lent in the partition.
func (p *Partition) borrowedByLedger() loanSums {
	if len(p.loans.byApp) == 0 {
		return nil
	}
	p.policy.spend(Effort(len(p.loans.byApp)) * Change / 10)
	sums := loanSums{}
	// The order of the map does not matter to a sum.
	for app, borrowed := range p.loans.byApp {
		sums.add(app, borrowed, 1)
	}
	return sums
}

// These return what a queue, a user and an application will use once the plan has been carried out, loans included.

func (r *preemptionRound) queueInAll(q *queueLedger) Resources { return q.used.Plus(r.planned[q]) }
func (r *preemptionRound) userInAll(u *userLedger) Resources   { return u.used.Plus(r.planned[u]) }
func (r *preemptionRound) appInAll(a *appLedger) Resources     { return a.used.Plus(r.planned[a]) }

// heldAgainst returns the use by which a victim's queue, user or application is judged. It has loans only if the victim
// is a borrower.
func (r *preemptionRound) heldAgainst(victim *Grant, ledger any, used Resources) Resources {
	if victim.borrowed {
		return used.Plus(r.planned[ledger])
	}
	return r.after(ledger, used)
}

// planEnd notes that a grant will end, or with -1 that it will not after all.
func (r *preemptionRound) planEnd(g *Grant, times int64) {
	r.plan(g.ledger, g.Size, -times)
	if g.borrowed {
		r.borrowed.add(g.ledger, g.Size, -times)
		// The root has not been charged for it.
		root := r.partition.root
		change := r.planned[root]
		change.add(&g.Size, times)
		r.planned[root] = change
	}
}

// isUserLimitedByLoans reports whether only what the ask's user has borrowed takes it past the user limit. No one is
// preempted for it then.
func (r *preemptionRound) isUserLimitedByLoans(ask *pendingAsk) bool {
	leaf, user := ask.ledger.queue, ask.ledger.user
	if _, borrows := r.borrowed[user]; !borrows || !leaf.limitsUsers() {
		return false
	}
	return ask.ledger.exceeds(new(r.userInAll(user)), leaf.userLimit())
}

// queueFilledByLoans returns the lowest queue that has borrowers, and whose limit leaves the ask no room, or nil.
func (r *preemptionRound) queueFilledByLoans(ask *pendingAsk) *queueLedger {
	if r.borrowed == nil {
		return nil
	}
	leaf := ask.ledger.queue
	for q := leaf; q.parent != nil; q = q.parent {
		if q.capped && !r.policy.fits(ask.Size, q.limit.Minus(r.queueInAll(q)).Minus(q.keptFrom(leaf, ask.Size))) {
			return q
		}
	}
	return nil
}

// recallLoans plans the end of a node's youngest borrowers in and below a full queue, so that its limit has room for
// the ask. That frees no real room. If they are not enough, it changes nothing and returns nil.
func (r *preemptionRound) recallLoans(node *Node, e entitlement, ask *pendingAsk, full *queueLedger) []*Grant {
	if node.Loans().Borrowers == 0 {
		return nil
	}
	r.policy.spend(Effort(len(node.grants)) * Change / 10)
	var victims []*Grant
	for _, g := range slices.Backward(node.grants) {
		available := g.borrowed && g.preemption == nil && g.App != ask.app && full.queue.Holds(g.App.queue)
		if !available || !e.mayTake(g, ask.Size) {
			continue
		}
		r.planEnd(g, 1)
		victims = append(victims, g)
		if r.queueFilledByLoans(ask) == nil {
			return victims
		}
	}
	for _, g := range victims {
		r.planEnd(g, -1)
	}
	return nil
}

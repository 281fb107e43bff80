package sched

import "slices"

// refusalBudget is what choosing the gangs may spend on those that do not fit. The ones that pass it are set aside.
const refusalBudget = 20 * Change

// gang makes an application's next containers come all together or not at all. Hadoop has nothing like it.
//
// In each partition one gang at a time is gathering. Its asks compete like any others until its first grant, and from
// then on come before all others. Its grants are charged at once, but are held back from the caller until the last
// one is made. The other gangs' asks stay out of the trees, so no two gangs can each hold a part of what both need.
type gang struct {
	// size is the number of containers. It is 0 if the application has no gang, or its gang is complete.
	size int
	// gathering says that it is this gang's turn, and begun that it has had a grant in this turn.
	gathering, begun bool
	held             []*Grant
	// yieldedTo is the older gang for which this application's ApplicationMaster was preempted, or is held
	// back. The next ApplicationMaster waits until that gang, or the hold, has ended.
	yieldedTo *App
	// yielders are the applications that may have yielded to this gang.
	yielders []*App
	// masterHolds counts the times that new ApplicationMasters have had to wait for the application's gangs.
	masterHolds int

	// pins is nil unless the gang has been in its own way. pinnings counts those times since its asks or the nodes
	// changed. See gangpins.go.
	pins     pins
	pinnings int

	// listed says that the gang is in the gangQueue.
	listed bool
	// demand is nil when it must be worked out again, because the application's asks have changed.
	demand *gangDemand
}

// isForming reports whether there is a gang that is not yet complete.
func (g *gang) isForming() bool { return g.size > 0 }

// SetGang makes the application's next size containers, apart from its ApplicationMaster, a gang. A size below 2
// means no gang.
func (s *Scheduler) SetGang(app *App, size int) {
	if size < 2 {
		app.gang.yieldedTo = nil
		return
	}
	app.gang.size = size
	app.gang.demand = nil
	if slices.ContainsFunc(app.askList, func(ask *pendingAsk) bool { return !ask.Master }) {
		s.gangs.add(app)
	}
	s.syncApp(app)
}

// chooseGangs decides which gang gathers in each partition. A gang that has begun keeps its turn while it can still
// be completed. Elsewhere the turn goes to the oldest gang that can be.
//
// If that takes long, it leaves the rest to the next call. That gets further, since the costly gangs are set aside.
func (s *Scheduler) chooseGangs() {
	for _, p := range s.nodes.partitions {
		if p.gathering != nil && !p.gathering.gang.begun {
			p.gathering = nil
		}
	}
	for _, app := range s.gangs.forming {
		if app.gang.begun {
			s.reviewGang(app)
		}
	}
	isCheap := s.policy.budget(refusalBudget)
	lasts := s.policy.budget(choreBudget)
	for _, app := range s.gangs.forming {
		if app.gang.begun {
			continue
		}
		tooLarge := s.reviewGang(app)
		if tooLarge && !isCheap() {
			app.gangDemand().setAside = true
			if !lasts() {
				return
			}
		}
	}
	s.gangs.changed = false
}

// reviewGang gives a gang the turn in its partitions if it can have it, and takes the turn away if not. It reports
// whether it tried the gang, and found that it does not fit.
func (s *Scheduler) reviewGang(app *App) (tooLarge bool) {
	demand := app.gangDemand()
	isNext := !demand.setAside && demand.isReady() && !demand.waitsForAnotherGang()
	mayGather := isNext && demand.fits(asItIs())
	tooLarge = isNext && !mayGather
	if mayGather {
		for _, part := range demand.parts {
			part.ask.partition.gathering = app
		}
	}
	if mayGather == app.gang.gathering {
		return tooLarge
	}
	app.gang.gathering = mayGather
	if !mayGather {
		s.stopGathering(app)
	}
	s.syncApp(app)
	return tooLarge
}

// nextGangAsk returns the first ask, of a gang that has begun, that wants one of the shapes and is within its limits.
// It returns nil if there is none.
func (a *App) nextGangAsk(p *Partition, shapes bitset) *pendingAsk {
	ledger := a.ledgerIn(p)
	if ledger == nil || !ledger.asks.wanted().meets(shapes) || ledger.isPastUserLimit() {
		return nil
	}
	allowed := slices.Clone(shapes)
	for q := ledger.queue; q != nil; q = q.parent {
		if q.capped {
			room := q.roomUnderLimit()
			q.shapes.keepFitting(&room, &allowed)
		}
	}
	return ledger.asks.firstFor(allowed)
}

// holdForGang keeps a new grant back or, if it completes its gang, makes all the gang's grants ready.
func (s *Scheduler) holdForGang(g *Grant) {
	app := g.App
	g.held = true
	app.gang.begun = true
	app.gang.held = append(app.gang.held, g)
	if app.gang.pins != nil {
		app.gang.pins[heldGrant{g.Node, g.ContainerSpec}]--
	}
	if len(app.gang.held) < app.gang.size {
		return
	}
	app.gang.pins = nil
	for _, member := range app.gang.held {
		member.held = false
	}
	s.ready = append(s.ready, app.gang.held...)
	app.gang.held = nil
	s.endGang(app)
	for _, ask := range slices.Clone(app.askList) {
		if ask.count == 0 {
			s.dropAsk(ask)
		}
	}
	s.syncApp(app)
}

// returnHeldGrants turns what a gang holds back into asks, because its asks or the nodes are about to change. If the
// gang keeps its turn, it gets the room again before anyone else can.
func (s *Scheduler) returnHeldGrants(app *App) {
	if !app.gang.isForming() {
		return
	}
	held := app.gang.held
	app.gang.held = nil
	app.gang.demand = nil
	wasPinned := app.gang.pins != nil
	app.gang.pins = nil
	app.gang.pinnings = 0
	s.gangs.noteChange()
	for _, g := range held {
		s.Release(g)
		s.AskAgain(g)
	}
	if wasPinned {
		s.syncApp(app)
	}
}

// stopGathering ends a gang's turn.
func (s *Scheduler) stopGathering(app *App) {
	s.returnHeldGrants(app)
	app.gang.gathering = false
	app.gang.begun = false
	for _, p := range s.nodes.partitions {
		if p.gathering == app {
			p.gathering = nil
		}
	}
}

// endGang ends a gang, complete or not, and lets the ApplicationMasters that yielded to it start again.
func (s *Scheduler) endGang(app *App) {
	if !app.gang.isForming() {
		return
	}
	s.stopGathering(app)
	app.gang.size = 0
	s.gangs.remove(app)
	released := releaseYielders(app, app.gang.yielders)
	app.gang.yielders = nil
	if s.masterHold.app == app {
		released = append(released, s.masterHold.end(s.now, s.seq)...)
	}
	for _, other := range released {
		s.syncApp(other)
	}
}

// releaseYielders lets the ApplicationMasters of some applications start, if it is for this one's gang that they wait.
// It returns those applications.
func releaseYielders(app *App, yielders []*App) (released []*App) {
	for _, other := range yielders {
		if other.gang.yieldedTo == app {
			other.gang.yieldedTo = nil
			released = append(released, other)
		}
	}
	return released
}

package sched

// This file holds the work that follows the size of one application. A call does it at once for a small application,
// and leaves that for a large one to Tick.

const (
	// fewAsks is the most asks that are synced at once.
	fewAsks = 256
	// fewEntries is the most asks, locations or blacklisted names that are forgotten at once.
	fewEntries = 1000
)

// chores is the work that has been left to Tick.
type chores struct {
	// unsynced holds the applications that have asks to sync.
	unsynced []*App
	// dropped holds the asks that still have their shapes and locations.
	dropped []*pendingAsk
	// blacklists holds former blacklists that still have their locations.
	blacklists []map[*location]struct{}
}

// HasChores reports whether work has been left to Tick, which should then be called again without delay.
func (s *Scheduler) HasChores() bool {
	return len(s.chores.unsynced)+len(s.chores.dropped)+len(s.chores.blacklists)+len(s.parking.offers) > 0
}

func (s *Scheduler) doChores() {
	lasts := s.policy.budget(choreBudget)
	for s.HasChores() && lasts() {
		if len(s.chores.unsynced) > 0 {
			s.syncNextAsk()
		}
		if len(s.chores.dropped) > 0 {
			s.freeNextDropped()
		}
		if len(s.chores.blacklists) > 0 {
			s.freeNextBlacklisted()
		}
		if len(s.parking.offers) > 0 {
			s.parking.advanceOffers()
		}
	}
}

// syncLater has Tick sync all of an application's asks. Until then some may be parked that could be served, and Place
// may meet some that are not eligible.
func (s *Scheduler) syncLater(app *App) {
	if app.unsynced.left == 0 {
		s.chores.unsynced = append(s.chores.unsynced, app)
	}
	app.unsynced.left = len(app.askList)
}

// syncNextAsk takes the applications in turn, so that none has to wait for a larger one.
func (s *Scheduler) syncNextAsk() {
	app := s.chores.unsynced[0]
	s.chores.unsynced = s.chores.unsynced[1:]
	if len(app.askList) == 0 {
		app.unsynced = sweep{}
		return
	}
	ask := app.askList[app.unsynced.advance(len(app.askList))]
	s.syncAsk(ask)
	ask.ledger.rerankPath()
	if app.unsynced.left > 0 {
		s.chores.unsynced = append(s.chores.unsynced, app)
	}
}

// freeNextDropped lets go of one location of a dropped ask, or of its shape if it has none left.
func (s *Scheduler) freeNextDropped() {
	s.policy.spend(Change / 4)
	ask := s.chores.dropped[len(s.chores.dropped)-1]
	if len(ask.locations) > 0 {
		ask.freeLocation(s.nodes, len(ask.locations)-1)
		return
	}
	s.shapes.release(ask.shape, ask.app.user)
	popLast(&s.chores.dropped)
}

func (s *Scheduler) freeNextBlacklisted() {
	blacklist := s.chores.blacklists[0]
	freed := 0
	for l := range blacklist {
		s.policy.spend(Change / 4)
		delete(blacklist, l)
		s.nodes.releaseLocation(l)
		freed++
		if freed == fewEntries {
			return
		}
	}
	s.chores.blacklists[0] = nil
	s.chores.blacklists = s.chores.blacklists[1:]
}

// dropAllAsks forgets an application's asks. The caller re-ranks its ledgers.
func (s *Scheduler) dropAllAsks(app *App) {
	if app.entries <= fewEntries {
		for len(app.askList) > 0 {
			s.dropAsk(app.askList[len(app.askList)-1])
		}
		return
	}
	// The trees and the totals are emptied as wholes, which is far quicker than ask by ask.
	var reserving []*pendingAsk
	for _, ask := range app.askList {
		if len(ask.reservations) > 0 {
			reserving = append(reserving, ask)
		}
		s.parking.unpark(ask)
		ask.passTurn()
		s.tags.removeAsk(ask)
		ask.count = 0
		ask.booked = 0
	}
	for _, ask := range reserving {
		s.reservations.cancelSurplus(ask)
	}
	for _, ledger := range app.ledgers {
		ledger.asks = askTrees{}
		ledger.book(&usage{pending: ledger.pending, pendingContainers: ledger.pendingContainers}, -1)
	}
	s.policy.spend(Effort(len(app.askList)))
	s.chores.dropped = append(s.chores.dropped, app.askList...)
	app.asks = map[RequestKey]*pendingAsk{}
	app.askList = nil
	app.entries = 0
}

func (s *Scheduler) clearBlacklist(app *App) {
	if len(app.blacklist) > fewEntries {
		s.chores.blacklists = append(s.chores.blacklists, app.blacklist)
		app.blacklist = nil
		return
	}
	for l := range app.blacklist {
		s.nodes.releaseLocation(l)
	}
	clear(app.blacklist)
}

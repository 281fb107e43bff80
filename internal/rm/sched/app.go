package sched

import (
	"container/list"
)

// App is the scheduler's view of an application: its asks, and the total that it holds. It stands for Hadoop's
// SchedulerApplication, SchedulerApplicationAttempt and AppSchedulingInfo, and lasts through all attempts.
type App struct {
	// What each grant and release reads comes first, so that it takes few reads of memory.

	// Owner is the caller's own record of the application.
	Owner    any
	seq      uint64
	priority int32
	// admitted is false while a limit on running applications holds it back.
	admitted bool
	// suspended is set while the caller wants no more grants for it.
	suspended bool
	// mayBorrow says that its containers may be placed in lent room.
	mayBorrow bool
	// constraints is nil unless it uses allocation tags or placement constraints.
	constraints *appConstraints
	// blacklist is nil until it names something.
	blacklist map[*location]struct{}
	// ledgers has one for each partition in which the application has ever held or wanted anything.
	ledgers []*appLedger
	gang    gang

	user  string
	queue *Queue
	// inQueue is the application's element in its queue's list.
	inQueue *list.Element
	// index is its place in the scheduler's list.
	index int
	// waiting is its place in line while it is not admitted.
	waiting ranked[*App]

	asks map[RequestKey]*pendingAsk
	// askList has the same asks, in no particular order, and unsynced goes through it.
	askList  []*pendingAsk
	unsynced sweep
	// amFailedOn holds the hosts on which its ApplicationMaster has failed.
	amFailedOn map[string]struct{}
	// entries counts the asks and the locations that they name.
	entries int
	// masters are the grants of its ApplicationMasters, of which there is seldom more than one.
	masters []*Grant
	// victims are its grants that are marked for preemption.
	victims []*Grant
}

// EndedIn returns a stand-in for an application that has been removed. It remembers only the queue.
func EndedIn(queue *Queue) *App { return &App{queue: queue} }

// Queue returns the application's leaf queue.
func (a *App) Queue() *Queue { return a.queue }

// Admitted is false while a limit on running applications holds the application back. Hadoop says "runnable".
func (a *App) Admitted() bool { return a.admitted }

// firstAsks returns, in the order in which they are served, up to most of the asks that pass a test. It also counts
// all that do.
func (a *App) firstAsks(most int, passes func(*pendingAsk) bool) (asks []*pendingAsk, all int) {
	passed := func(yield func(*pendingAsk) bool) {
		for _, ask := range a.askList {
			if !passes(ask) {
				continue
			}
			all++
			if !yield(ask) {
				return
			}
		}
	}
	asks = lowest(passed, most, func(x, y *pendingAsk) int { return x.member.rank.compare(&y.member.rank) })
	return asks, all
}

// waitsOnlyForAMLimit reports whether the application's one ask is parked at a limit on ApplicationMasters.
func (a *App) waitsOnlyForAMLimit() bool {
	return len(a.askList) == 1 && a.askList[0].parked == atAMLimit
}

func (a *App) blacklists(l *location) bool {
	_, listed := a.blacklist[l]
	return listed
}

func (a *App) hasBlacklisted(node *Node) bool {
	return len(a.blacklist) > 0 && (a.blacklists(node.host) || a.blacklists(node.rack))
}

func (a *App) amHasFailedOn(node *Node) bool {
	_, failed := a.amFailedOn[node.host.name]
	return failed
}

// AddApp puts a new application in a leaf queue. A higher priority is served first.
func (s *Scheduler) AddApp(owner any, user string, queue *Queue, priority int32) *App {
	app := s.newApp(owner, user, queue, priority)
	if len(s.runningApps.open) == 0 && s.runningApps.mayRun(app) {
		s.admit(app)
	} else {
		s.runningApps.holdBack(app)
		s.AdmitWaiting()
	}
	return app
}

// RestoreApp is AddApp for recovery. It admits an application that was running, whatever the limits now are. Any
// other waits until AdmitWaiting is called, so that it cannot take the place of one that is restored later.
func (s *Scheduler) RestoreApp(owner any, user string, queue *Queue, priority int32, running bool) *App {
	app := s.newApp(owner, user, queue, priority)
	if running {
		s.admit(app)
	} else {
		s.runningApps.holdBack(app)
	}
	return app
}

func (s *Scheduler) newApp(owner any, user string, queue *Queue, priority int32) *App {
	app := &App{
		Owner:      owner,
		seq:        s.seq.next(),
		index:      len(s.apps),
		user:       user,
		priority:   priority,
		asks:       map[RequestKey]*pendingAsk{},
		amFailedOn: map[string]struct{}{},
	}
	s.apps = append(s.apps, app)
	queue.addApp(s.now, app)
	return app
}

func (s *Scheduler) admit(app *App) {
	s.runningApps.admit(app)
	if app.gang.listed {
		s.gangs.noteChange()
	}
	s.syncApp(app)
}

// AdmitWaiting admits, in their order, the waiting applications that the limits now allow. If they are very many,
// Place goes on with them.
func (s *Scheduler) AdmitWaiting() {
	lasts := s.policy.budget(choreBudget)
	for len(s.runningApps.open) > 0 && lasts() {
		if app := s.runningApps.nextToAdmit(); app != nil {
			s.admit(app)
		}
	}
}

// RemoveApp takes out an application whose grants have all been released.
func (s *Scheduler) RemoveApp(app *App) {
	s.Reset(app)
	s.tags.removeApp(app)
	for _, ledger := range app.ledgers {
		ledger.detach()
	}
	app.ledgers = nil
	s.leaveQueue(app)
	removeAt(&s.apps, app.index, func(moved *App, index int) { moved.index = index })
	s.AdmitWaiting()
}

func (s *Scheduler) leaveQueue(app *App) {
	if app.admitted {
		s.runningApps.count(app, -1)
	} else {
		s.runningApps.forget(app)
	}
	app.queue.removeApp(s.now, app)
}

// Move takes an application, with its containers and their charge, to another leaf queue.
func (s *Scheduler) Move(app *App, to *Queue) {
	s.returnHeldGrants(app)
	for _, ask := range app.askList {
		if ask.Master {
			// The lines of ApplicationMasters belong to the queue.
			s.parking.unpark(ask)
			ask.passTurn()
		}
	}
	s.leaveQueue(app)
	to.addApp(s.now, app)
	if app.admitted {
		s.runningApps.count(app, 1)
	} else {
		s.runningApps.holdBack(app)
	}
	for _, ledger := range app.ledgers {
		ledger.detach()
		ledger.attach(to.ledgerIn(ledger.queue.partition))
	}
	s.gangs.noteChange()
	s.syncApp(app)
	s.AdmitWaiting()
}

// Suspend stops or resumes serving an application's asks. It reports whether that is a change. Reset resumes too.
func (s *Scheduler) Suspend(app *App, suspended bool) (changed bool) {
	if app.suspended == suspended {
		return false
	}
	app.suspended = suspended
	s.syncApp(app)
	return true
}

// SetPriority changes an application's priority, and with it its place in its queue.
func (s *Scheduler) SetPriority(app *App, priority int32) {
	app.priority = priority
	if !app.admitted {
		s.runningApps.holdBack(app)
	}
	s.syncApp(app)
}

// Reset drops what belongs to one attempt: the application's asks, its gang and its blacklist.
func (s *Scheduler) Reset(app *App) {
	s.endGang(app)
	app.suspended = false
	s.dropAllAsks(app)
	s.clearBlacklist(app)
	s.rerankLater(nil)
	s.syncApp(app)
}

// Blacklist keeps an application off some hosts and racks, and lets it back onto others. It applies YARN's
// ResourceBlacklistRequest.
func (s *Scheduler) Blacklist(app *App, additions, removals []string) {
	if len(additions)+len(removals) == 0 {
		return
	}
	s.returnHeldGrants(app)
	s.policy.spend(Effort(len(additions)+len(removals)) * Change / 4)
	if app.blacklist == nil {
		app.blacklist = map[*location]struct{}{}
	}
	for _, name := range additions {
		if !app.blacklists(s.nodes.locations[name]) {
			added := s.nodes.holdLocation(name)
			app.blacklist[added] = struct{}{}
		}
	}
	for _, name := range removals {
		if l := s.nodes.locations[name]; app.blacklists(l) {
			delete(app.blacklist, l)
			s.nodes.releaseLocation(l)
		}
	}
	s.syncApp(app)
}

// BlacklistForAM keeps the application's later ApplicationMasters away from a host on which one has failed.
func (s *Scheduler) BlacklistForAM(app *App, host string) { app.amFailedOn[host] = struct{}{} }

// Headroom returns what the application could still be given in the partitions that it uses. If it uses none yet,
// the answer is for the usual one.
func (s *Scheduler) Headroom(app *App, usual *Partition) (room Resources) {
	s.refreshIfUrgent()
	if len(app.ledgers) == 0 {
		app.openLedger(usual)
	}
	for _, ledger := range app.ledgers {
		ledger.queue.catchUp()
		here := ledger.queue.headroom()
		if ledger.queue.limitsUsers() {
			here = here.Min(ledger.user.roomUnder(ledger.queue.userLimit())).Max(Resources{})
		}
		room.add(&here, 1)
	}
	return room
}

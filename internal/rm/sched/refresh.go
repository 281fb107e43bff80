package sched

// This file keeps limits and ranks up to date as the cluster's size and the configuration change. A refresh only
// raises each partition's version. A queue's ledger catches up when it is next used, or when a sweep reaches it.

const (
	// fewQueues is the most queues whose limits follow a new dynamic queue at once. Among more, one queue makes little
	// difference, and they follow at the next Tick.
	fewQueues = 100
	// fewApps is the most applications that a refresh reviews at once. More are left to Tick.
	fewApps = 256
)

// sweep goes round a list in several calls. It is not disturbed by a restart, which only lengthens its way.
type sweep struct{ next, left int }

// advance returns the next index into a list of that length, which must not be 0. It goes downwards, so that an item
// that is moved from the end into a gap is not missed.
func (w *sweep) advance(length int) int {
	w.left--
	w.next = min(w.next, length)
	if w.next == 0 {
		w.next = length
	}
	w.next--
	return w.next
}

// refresher is the state of the refreshes that are due or under way.
type refresher struct {
	// atTick says that limits and ranks are slightly out of date, and that the next Tick must refresh them.
	atTick bool
	// atOnce says that they are so far out of date that they must be refreshed before they are next used.
	atOnce bool
	// urgent says that nothing may be placed until the sweep of the queues is done.
	urgent       bool
	queues, apps sweep
}

// partitionResized notes that a partition has gained or lost a node. A small change waits for the next Tick,
// because refreshing for each of 50,000 registering nodes would take quadratic time.
func (s *Scheduler) partitionResized(p *Partition) {
	s.refreshes.atTick = true
	s.gangs.noteChange()
	if p.hasDrifted() {
		s.refreshes.atOnce = true
	}
}

func (s *Scheduler) refreshIfUrgent() {
	if s.refreshes.atOnce {
		s.refresh()
	}
}

// refresh begins to work out every limit and rank anew. In all but the largest clusters it also finishes that.
func (s *Scheduler) refresh() {
	r := &s.refreshes
	r.urgent = r.urgent || r.atOnce
	r.atTick = false
	r.atOnce = false
	s.gangs.noteChange()
	for _, p := range s.nodes.partitions {
		p.rescale()
	}
	r.queues.left = len(s.queues.all)
	r.apps.left = len(s.apps)
	s.sweepQueues()
	if len(s.apps) <= fewApps {
		s.sweepApps()
	}
}

// sweepQueues brings the next queues' ledgers up to date.
func (s *Scheduler) sweepQueues() {
	r := &s.refreshes
	lasts := s.policy.budget(choreBudget)
	for r.queues.left > 0 && lasts() {
		s.policy.spend(1)
		for _, ledger := range s.queues.all[r.queues.advance(len(s.queues.all))].ledgers {
			if ledger != nil {
				ledger.catchUp()
			}
		}
	}
	if r.queues.left == 0 {
		r.urgent = false
	}
}

// sweepApps reviews the next applications.
func (s *Scheduler) sweepApps() {
	apps := &s.refreshes.apps
	apps.left = min(apps.left, len(s.apps))
	lasts := s.policy.budget(choreBudget)
	for apps.left > 0 && lasts() {
		s.policy.spend(Change / 10)
		s.reviewApp(s.apps[apps.advance(len(s.apps))])
	}
}

// reviewApp re-ranks an application, and wakes its asks: their locality delays, and the hosts that they avoid, depend
// on the number of nodes. An ApplicationMaster that waits in a line stays there.
func (s *Scheduler) reviewApp(app *App) {
	switch {
	case !app.admitted:
		// It is synced when it is admitted.
	case app.waitsOnlyForAMLimit():
		app.askList[0].joinAMLine()
	default:
		s.syncApp(app)
	}
}

// catchUp works out the ledger's limits and rank, unless that has been done since the last refresh.
func (q *queueLedger) catchUp() {
	if q.version == q.partition.version {
		return
	}
	if q.parent != nil {
		q.parent.catchUp()
	}
	q.update()
}

// update works out the ledger's limits and rank from those of its parent.
func (q *queueLedger) update() {
	q.policy.spend(Change / 2)
	q.policy.booksChanged = true
	q.version = q.partition.version
	q.setQuotas()
	q.rerankBlockedUsers()
	q.unblockUsers()
	if !q.wanted().empty() {
		q.rerankForLimits()
	}
}

// followNewChild makes a parent's ledgers share its guarantee with a queue that has just been added below it.
func (s *Scheduler) followNewChild(parent, child *Queue) {
	subtree, isSmall := parent.subtree(fewQueues)
	for _, above := range parent.ledgers {
		if above == nil {
			continue
		}
		above.countChild(child)
		if !isSmall {
			continue
		}
		above.catchUp()
		for _, q := range subtree[1:] {
			if ledger := q.existingLedgerIn(above.partition); ledger != nil {
				ledger.update()
			}
		}
	}
	s.refreshes.atTick = true
}

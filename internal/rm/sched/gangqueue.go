package sched

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

// gangQueue holds the gangs that are not complete, and finds deadlocks among them.
type gangQueue struct {
	policy *policy
	// forming holds their applications, oldest first, from the first ask for a container of the gang.
	forming []*App
	// changed says that something has happened that may give the turn to another gang.
	changed bool
	// unreviewed says that something has happened since the last review of the stuck gangs began.
	unreviewed bool
	// reviewFrom is the seq of the gang with which an unfinished review goes on, or 0.
	reviewFrom uint64
	// nextPinning is when reviewGathering next looks.
	nextPinning time.Time
}

func (q *gangQueue) noteChange() {
	q.changed = true
	q.unreviewed = true
}

func (q *gangQueue) indexOf(app *App) int {
	i, _ := slices.BinarySearchFunc(q.forming, app, func(a, b *App) int { return cmp.Compare(a.seq, b.seq) })
	return i
}

// add does nothing for a gang that is there already.
func (q *gangQueue) add(app *App) {
	if !app.gang.listed {
		app.gang.listed = true
		q.forming = slices.Insert(q.forming, q.indexOf(app), app)
		q.noteChange()
	}
}

func (q *gangQueue) remove(app *App) {
	if app.gang.listed {
		app.gang.listed = false
		i := q.indexOf(app)
		q.forming = slices.Delete(q.forming, i, i+1)
	}
}

// reviewStuck tries again the gangs that were set aside, and deals with gangs that each wait for room that the others'
// ApplicationMasters hold. It finds the oldest gang that would fit without the younger ones' ApplicationMasters, and
// returns as few of those as will do. If the review takes long, the next one goes on with it.
func (q *gangQueue) reviewStuck() (preempted []*Grant) {
	if q.changed || !q.unreviewed && q.reviewFrom == 0 {
		return nil
	}
	if q.reviewFrom == 0 {
		q.unreviewed = false
	}
	gangs := slices.DeleteFunc(slices.Clone(q.forming), func(app *App) bool { return app.seq < q.reviewFrom })
	q.reviewFrom = 0
	stuck := slices.DeleteFunc(slices.Clone(gangs), func(app *App) bool { return !app.gangDemand().isStuck() })
	withoutYounger := withoutAMsOf(stuck)
	lasts := q.policy.budget(choreBudget)
	for _, app := range gangs {
		if !lasts() {
			q.reviewFrom = app.seq
			return nil
		}
		demand := app.gangDemand()
		if demand.setAside && demand.fits(asItIs()) {
			demand.setAside = false
			q.noteChange()
		}
		// A gang that has just been found to fit is about to gather, so there is no deadlock.
		if q.changed || !demand.isStuck() {
			continue
		}
		stuck = stuck[1:]
		withoutYounger.change(app, 1)
		if len(stuck) > 0 && demand.fits(withoutYounger) {
			q.unreviewed = true
			return demand.evict(stuck)
		}
	}
	return nil
}

// evict returns the grants of the fewest ApplicationMasters, counting from the youngest, without which the gang fits.
// They start again once the gang is complete.
func (d *gangDemand) evict(younger []*App) (preempted []*Grant) {
	spared := sort.Search(len(younger)-1, func(i int) bool { return !d.fits(withoutAMsOf(younger[i+1:])) })
	for _, other := range younger[spared:] {
		for _, g := range other.masters {
			if g.Node.partition == d.firstPartition() {
				preempted = append(preempted, g)
				other.gang.yieldedTo = d.app
				d.app.gang.yielders = append(d.app.gang.yielders, other)
			}
		}
	}
	return preempted
}

// isStuck reports whether the gang is ready but does not gather, although no other gang does.
func (d *gangDemand) isStuck() bool { return d.isReady() && d.firstPartition().gathering == nil }

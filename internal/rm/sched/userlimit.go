package sched

import (
	"math"
	"slices"
)

// weightScale turns users' weights into whole numbers, so that adding and removing them leaves no rounding error.
const weightScale = 1000

// manyApps is the usual policy.manyApps.
const manyApps = 128

// usersManager keeps the users of a leaf queue in one partition. It stands for Hadoop's UsersManager.
type usersManager struct {
	// byName holds the users that have an application's ledger here.
	byName map[string]*userLedger
	// An active user is one that wants containers. These are the number of such users, the sum of their weights
	// times weightScale, and the sum of what they use.
	active       int
	activeWeight int64
	activeUsed   Resources
	// blocked holds the users who were found to be past the user limit, those who are least past it first.
	blocked rankHeap[*userLedger]
	// withTrees lists the users who have trees of their own, and wanted backs the union of what all the trees want.
	withTrees []*userLedger
	wanted    bitset
}

// userLedger is one user's usage in one leaf queue and partition.
type userLedger struct {
	name   string
	weight float64
	// tree, if set, holds the applications in place of the queue's. A user who has very many gets one, so that they can
	// all be left out and let in again at no cost.
	tree *rankTree[*appLedger]
	// blocked says that the user is past the user limit, so that these applications are not served.
	blocked bool
	usage
	apps         []*appLedger
	blockedEntry ranked[*userLedger]
}

// addApp lists an application under its user, and returns that user's ledger.
func (m *usersManager) addApp(app *appLedger) *userLedger {
	name := app.app.user
	user := m.byName[name]
	if user == nil {
		if m.byName == nil {
			m.byName = map[string]*userLedger{}
		}
		user = &userLedger{name: name, weight: app.queue.spec().userWeight(name)}
		m.byName[name] = user
	}
	if user.tree == nil && len(user.apps) >= app.queue.policy.manyApps {
		user.tree = &rankTree[*appLedger]{}
		m.withTrees = append(m.withTrees, user)
		for _, other := range user.apps {
			other.queue.apps.update(&other.member, other.member.rank, nil)
			other.rerank()
		}
	}
	app.index = len(user.apps)
	user.apps = append(user.apps, app)
	return user
}

// removeApp undoes addApp, and forgets a user who has no other application.
func (m *usersManager) removeApp(app *appLedger) {
	user := app.user
	removeAt(&user.apps, app.index, func(moved *appLedger, index int) { moved.index = index })
	if len(user.apps) > 0 {
		return
	}
	m.blocked.remove(&user.blockedEntry)
	m.withTrees = remove(m.withTrees, user)
	delete(m.byName, user.name)
}

func (m *usersManager) book(user *userLedger, change *usage, times int64) {
	staysActive := user.pendingContainers > 0 && user.pendingContainers+change.pendingContainers*times > 0
	if staysActive {
		user.add(change, times)
		m.activeUsed.add(&change.used, times)
		return
	}
	m.countIfActive(user, -1)
	user.add(change, times)
	m.countIfActive(user, 1)
}

// reweigh gives the users the weights of a new configuration.
func (m *usersManager) reweigh(spec *QueueSpec) {
	for name, user := range m.byName {
		m.countIfActive(user, -1)
		user.weight = spec.userWeight(name)
		m.countIfActive(user, 1)
	}
}

// countIfActive adds an active user to the totals, or with -1 takes the user off them. It brackets every change to a
// user.
func (m *usersManager) countIfActive(user *userLedger, times int64) {
	if user.pendingContainers > 0 {
		m.active += int(times)
		m.activeWeight += times * int64(math.Round(weightScale*user.weight))
		m.activeUsed.add(&user.used, times)
	}
}

// weighted converts a limit for a user of weight 1 to the limit for this user.
func (u *userLedger) weighted(limit Resources) Resources {
	if u.weight == 1 {
		return limit
	}
	return limit.scaled(u.weight)
}

// roomUnder returns what the user has left of a limit for a user of weight 1. It may be negative.
func (u *userLedger) roomUnder(limit Resources) Resources { return u.weighted(limit).Minus(u.used) }

// limitsUsers reports whether the queue has a user limit at all. Only Capacity queues can.
func (q *queueLedger) limitsUsers() bool {
	spec := q.spec()
	return q.policy.Style == Capacity && (spec.UserFactor >= 0 || spec.UserShare < 1)
}

// maxUserLimit returns the most that a user of weight 1 may have, however idle the others are: user-limit-factor
// times the queue's guarantee.
func (q *queueLedger) maxUserLimit() Resources { return q.maxUserLimitAt(q.spec().UserFactor) }

func (q *queueLedger) maxUserLimitAt(factor float64) Resources {
	if q.policy.Style != Capacity || factor < 0 || q.guarantee[Memory] == 0 {
		return q.limit
	}
	minSize := q.policy.MinSize
	return q.partition.calculator().larger(q.guarantee, minSize).scaled(factor).RoundUp(minSize)
}

// userLimit returns what a user of weight 1 may have now, and still be given one container more. It moves with the
// queue's use: it is an equal part of what the active users hold, but no less than minimum-user-limit-percent of the
// queue, and no more than maxUserLimit.
func (q *queueLedger) userLimit() Resources {
	calc := q.partition.calculator()
	minSize := q.policy.MinSize
	// A queue that has outgrown its guarantee is as large as what it uses, and one more container.
	queueSize := calc.larger(q.guarantee, minSize)
	if calc.share(&q.used) >= calc.share(&queueSize) {
		queueSize = q.used.Plus(minSize)
	}
	equalPart := q.users.activeUsed.Plus(minSize).scaledUp(weightScale / float64(max(q.users.activeWeight, 1)))
	minimumPart := queueSize.scaledUp(q.spec().UserShare)
	return calc.smaller(calc.larger(equalPart, minimumPart).RoundUp(minSize), q.maxUserLimit())
}

// exceeds reports whether an amount is more than the application's user may hold, given the limit for a user of
// weight 1.
func (a *appLedger) exceeds(amount *Resources, limit Resources) bool {
	return a.queue.exceeds(a.user, amount, &limit)
}

func (q *queueLedger) exceeds(user *userLedger, amount, limit *Resources) bool {
	calc := q.partition.calculator()
	return calc.share(amount) > calc.share(limit)*user.weight+roundingError
}

// isPastUserLimit reports whether the application's user may be given no more in this queue.
func (a *appLedger) isPastUserLimit() bool {
	switch {
	case !a.queue.limitsUsers():
		return false
	case a.app.gang.begun:
		// A gang that has begun must be able to finish, so the limit that moves with other users does not apply.
		return a.exceeds(&a.user.used, a.queue.maxUserLimit())
	case a.queue.isSurelyWithinLimit(a.user):
		return false
	}
	return a.exceeds(&a.user.used, a.queue.userLimit())
}

// isSurelyWithinLimit is a shortcut for the many users who hold less than the user limit can ever be. It saves
// working that limit out for every container.
func (q *queueLedger) isSurelyWithinLimit(user *userLedger) bool {
	spec := q.spec()
	if spec.UserFactor >= 0 && spec.UserFactor < 1 {
		return false
	}
	calc := q.partition.calculator()
	lowestLimit := min(calc.share(&q.guarantee), calc.share(&q.limit)) * min(spec.UserShare, 1) * user.weight
	return calc.share(&user.used) < lowestLimit
}

// blockUser stops serving a user's applications.
func (q *queueLedger) blockUser(user *userLedger) {
	q.setBlocked(user, true)
	q.rankBlocked(user)
	q.rerankPath()
}

// setBlocked leaves a user's applications out, or lets them in again. The caller re-ranks the queue.
func (q *queueLedger) setBlocked(user *userLedger, blocked bool) {
	q.policy.spend(Change)
	user.blocked = blocked
	q.reviewAMsOf(user)
	if user.tree != nil {
		return
	}
	q.policy.spend(Effort(len(user.apps)) * Change / 4)
	for _, app := range user.apps {
		app.rerank()
	}
}

// rankBlocked must follow a change to what a blocked user holds.
func (q *queueLedger) rankBlocked(user *userLedger) {
	held := q.partition.calculator().share(&user.used) / max(user.weight, roundingError)
	q.users.blocked.set(&user.blockedEntry, user, rank{first: held, seq: user.apps[0].app.seq})
}

// rerankBlockedUsers must follow a change to the calculator or to the users' weights.
func (q *queueLedger) rerankBlockedUsers() {
	q.policy.spend(Effort(len(q.users.blocked)))
	for _, entry := range slices.Clone(q.users.blocked) {
		q.rankBlocked(entry.owner)
	}
}

// unblockUsers puts back the applications of the users who are within the limit again. The caller re-ranks the queue.
func (q *queueLedger) unblockUsers() {
	if len(q.users.blocked) == 0 {
		return
	}
	limit := q.userLimit()
	for len(q.users.blocked) > 0 {
		user := q.users.blocked.first().owner
		if q.limitsUsers() && q.exceeds(user, &user.used, &limit) {
			return
		}
		q.users.blocked.remove(&user.blockedEntry)
		q.setBlocked(user, false)
	}
}

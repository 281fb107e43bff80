package cluster

import (
	"container/list"
	"fmt"
	"strings"
	"time"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/rm/sched"
	"github.com/spindle-yarn/spindle/yarn"
)

// app is an application: Hadoop's RMApp. It is ACCEPTED until an ApplicationMaster registers, then RUNNING, and
// ACCEPTED again when a new attempt starts. It ends FINISHED, FAILED or KILLED. There are no saving states: see
// stateSaver.shownState.
type app struct {
	// What each container's allocation and end touch comes first, so that it takes few reads of memory.

	// current is its latest attempt.
	current *attempt
	sched   *sched.App
	pull    imagePull
	nodes   appNodes
	// The containers of attempts up to abandonedUpTo are abandoned, and abandonedSets counts the sets that are left.
	abandonedUpTo, abandonedSets int32
	// registrations counts those of its ApplicationMasters. Each begins with no NMTokens.
	registrations int32
	// completed waits for the next allocate. unconfirmed went out in the last one, which may not have arrived.
	completed, unconfirmed completions
	usage                  appUsage
	containers             containerSet
	stats                  containerStats

	id   yarn.AppID
	user string
	// spec is the ApplicationSubmissionContext, with its defaults filled in. The ContainerLaunchContext in it is
	// dropped when the application ends.
	spec yarn.Submission
	// original is the submission as it was encoded, which may have fields that spec lacks.
	original []byte
	// acceptedAt and endedAt are the saves of its submission and of its final state.
	acceptedAt, endedAt uint64
	// masterAsks are the ResourceRequests that each attempt makes for its ApplicationMaster.
	masterAsks  []sched.Ask
	masterLabel string
	// gang is how many of an attempt's first containers come together.
	gang      int
	gangState gangState
	// entry is its place in appTable.submitted.
	entry *list.Element

	// state and finalStatus change together: tools take any other pair for a failure.
	state       yarn.AppState
	finalStatus yarn.FinalStatus
	// tokenRemark is added to the diagnostics in reports.
	diagnostics, tokenRemark      string
	submitted, launched, finished time.Time
	// overSince is when it had ended and its ApplicationMaster was gone too.
	overSince time.Time
	// reported is set once a client has been given a report.
	reported bool
	// expires is when its lifetime ends, or zero if it has none.
	expires time.Time
	// lifetime is its entry in appTable.expiring, if it has one.
	lifetime *lifetime

	// attempts ends with current.
	attempts []*attempt
	// failures are the ends of the attempts that count against its maximum.
	failures []time.Time

	held heldContainers
	// updated waits for the next allocate.
	updated []updatedContainer
	// inheritedLate are containers of earlier attempts that were recovered after the ApplicationMaster had registered.
	inheritedLate []*container

	logs    logAggregation
	cost    appCost
	loans   appLoans
	history appHistory
	archive appArchive
}

func (a *app) queue() *sched.Queue { return a.sched.Queue() }

// over reports whether the application has ended and its ApplicationMaster is gone too.
func (a *app) over() bool { return a.current.over() }

// shrink drops what no report of an ended application needs.
func (a *app) shrink() {
	a.nodes = nil
	a.masterAsks = nil
	a.failures = nil
	a.original = nil
	a.containers = containerSet{}
	a.spec.MasterAsks = nil
	a.spec.Master = yarn.LaunchSpec{ViewACL: a.spec.Master.ViewACL, ModifyACL: a.spec.Master.ModifyACL}
}

// Kill ends an application. One that has ended stays as it is.
func (c *Cluster) Kill(now time.Time, caller acl.Caller, id yarn.AppID, reason string) error {
	a, err := c.access.findToModify(caller, id)
	if err != nil || a.state.Ended() {
		return err
	}
	diagnostics := fmt.Sprintf("Application %v was killed by user %s", id, caller.User)
	if caller.Addr.IsValid() {
		diagnostics += " at " + caller.Addr.String()
	}
	reason = strings.TrimSpace(reason)
	if reason != "" {
		diagnostics += " with diagnostic message: " + reason
	}
	c.kill(now, a, diagnostics)
	c.place(now)
	return nil
}

func (c *Cluster) kill(now time.Time, a *app, diagnostics string) {
	c.endAttempt(now, a.current, yarn.AttemptKilled, diagnostics)
	c.saveAttempt(now, a.current)
	c.endApp(now, a, yarn.AppKilled, yarn.Killed, a.current.diagnostics)
	c.cleanUp(now, a)
}

// endApp gives an application its final state. Its containers live on until cleanUp.
func (c *Cluster) endApp(now time.Time, a *app, state yarn.AppState, status yarn.FinalStatus, diagnostics string) {
	a.finalStatus = status
	a.diagnostics = diagnostics
	a.finished = now
	c.events.setAppState(now, a, state)
	c.apps.dropLifetime(a)
	a.endedAt = c.saves.saveApp(a)
}

// cleanUp ends what is left of an application whose last attempt is over, and moves it among the ended ones.
func (c *Cluster) cleanUp(now time.Time, a *app) {
	c.killContainers(now, a)
	c.counters.settleOver(c.uptime(now), a)
	if c.config.Summaries {
		c.events.emit(c.Reports.summary(now, a))
	}
	c.retire(a)
	for number := range a.nodes.numbers() {
		n := c.nodes.byNumber[number]
		if n == nil || !n.live() {
			continue
		}
		n.appsToCleanUp = append(n.appsToCleanUp, a.id)
		if c.config.AggregatesLogs {
			a.logs.awaitListing(n.key)
		}
	}
	a.overSince = now
	a.logs.savedAt = c.history.save(now, a)
	c.apps.addEnded(a)
	c.Archive.noteOver(now, a)
	c.forgetOldestApps()
}

// forgetOldestApps keeps the number of ended applications within its limit, but for those that wait for history.
func (c *Cluster) forgetOldestApps() {
	for len(c.apps.ended) > c.config.MaxEndedApps && c.Archive.mayForget(c.apps.ended[0]) {
		c.forgetApp(c.apps.ended[0])
	}
}

func (c *Cluster) forgetApp(a *app) {
	c.apps.removeEnded(a)
	c.saves.dropApp(a.id)
	c.history.forget(a)
	c.Archive.forget(a)
	if c.config.Federated {
		c.apps.forgotten = append(c.apps.forgotten, a.id)
	}
}

// killContainers ends an application's containers when no ApplicationMaster is left to hear of it.
func (c *Cluster) killContainers(now time.Time, a *app) {
	c.endAllContainers(now, a, killed("Container of a completed application"))
	a.unconfirmed.confirm()
	a.completed.confirm()
	a.unconfirmed = nil
	a.completed = nil
	a.updated = nil
	a.inheritedLate = nil
	c.held.noteChange(a)
}

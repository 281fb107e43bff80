package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/wire/amrm"
	"github.com/spindle-yarn/spindle/yarn"
)

// maxKeptAttempts bounds the history of an application whose ApplicationMaster may fail without end.
const maxKeptAttempts = 100

// attempt is one run of an ApplicationMaster: Hadoop's RMAppAttempt. Its usual life is
//
//	SCHEDULED -> ALLOCATED -> LAUNCHED -> RUNNING -> FINISHING -> FINISHED
//
// and it may become FAILED or KILLED at any time before FINISHING. An unmanaged one skips ALLOCATED.
type attempt struct {
	id    yarn.AttemptID
	app   *app
	state yarn.AttemptState
	// lastContainer is the number of the container that it was last allocated.
	lastContainer int64
	// unacquired are its containers that are ALLOCATED, and wait for the next allocate.
	unacquired containerSet

	// master is the ApplicationMaster's container as it was allocated. It outlives that container, and is never
	// altered, since events and records share it.
	master *yarn.Container
	// masterID and masterHost are set later than master: when that has been stored, and may be launched.
	masterID   *yarn.ContainerID
	masterHost string
	// original is the record that an earlier run stored, which may have fields that are not known here.
	original   []byte
	exitStatus int32
	// clientSecret is the key of its ClientToAMTokens, on a secure cluster.
	clientSecret []byte
	// heldBefore and preemptedBefore are the application's totals at the attempt's start.
	heldBefore, preemptedBefore resourceMillis
	registration                amrm.RegisterRequest
	progress                    float32
	diagnostics                 string
	started, finished           time.Time
	// launched is zero unless this run has launched its ApplicationMaster.
	launched time.Time
	// endedAt is the save of its end. Until that is durable, reports show it in the state endedFrom.
	endedAt   uint64
	endedFrom yarn.AttemptState
	// liveness is its entry in Cluster.masterLiveness.
	liveness deadline[*attempt]

	opportunistic opportunisticAsks
	scheduling    schedulingRequests
	// unreachedNodes are those that were chosen for its ApplicationMaster, and did not take it.
	unreachedNodes []yarn.NodeID
	// launchProblem is set if its node has not answered the launch, and may or may not have started the master.
	launchProblem string
	// lastReply is given again if the ApplicationMaster did not get it.
	lastReply Reply
	// seenNodeChange is the last change of a node's state that the ApplicationMaster has been told of.
	seenNodeChange uint64
}

func (at *attempt) over() bool {
	return at.state == yarn.AttemptFinished || at.state == yarn.AttemptFailed || at.state == yarn.AttemptKilled
}

// registered reports whether the ApplicationMaster has registered, and is not gone.
func (at *attempt) registered() bool {
	return at.state == yarn.AttemptRunning || at.state == yarn.AttemptFinishing
}

// finishTime is otherwise, unless the attempt is FINISHING. As in Hadoop, that one ended when it unregistered, however
// much later the end of its container is heard of.
func (at *attempt) finishTime(otherwise time.Time) time.Time {
	if at.state != yarn.AttemptFinishing {
		return otherwise
	}
	return cmp.Or(at.finished, at.app.finished, otherwise)
}

func (at *attempt) isMaster(id yarn.ContainerID) bool {
	return at.masterID != nil && *at.masterID == id
}

// launchableMaster returns the ApplicationMaster's container once it may be launched, and nil before.
func (at *attempt) launchableMaster() *yarn.Container {
	if at.masterID == nil {
		return nil
	}
	return at.master
}

// startAttempt begins an application's first attempt, or its next.
func (c *Cluster) startAttempt(now time.Time, a *app) {
	at := &attempt{
		id: yarn.AttemptID{App: a.id, Number: 1}, app: a, state: yarn.AttemptNew, started: now,
		exitStatus: yarn.ExitNone, seenNodeChange: c.nodes.lastChange, lastContainer: c.recovery.containerBase(),
		heldBefore: a.usage.heldUntil(c.uptime(now)), preemptedBefore: a.usage.preempted,
	}
	if c.config.NewSecret != nil {
		at.clientSecret = c.config.NewSecret()
	}
	if a.current != nil {
		at.id.Number = a.current.id.Number + 1
	}
	if len(a.attempts) >= maxKeptAttempts {
		c.saves.dropAttempt(a.attempts[0].id)
		a.attempts = slices.Delete(a.attempts, 0, 1)
	}
	a.attempts = append(a.attempts, at)
	a.current = at
	c.events.setAppState(now, a, yarn.AppAccepted)
	c.events.setAttemptState(now, at, yarn.AttemptScheduled)
	if a.spec.Unmanaged {
		c.launched(now, at)
		c.saveAttempt(now, at)
	}
	c.gangs.begin(a)
	c.askForMaster(a)
}

// FailAttempt fails an attempt because a user asks for that. One that has ended stays as it is.
func (c *Cluster) FailAttempt(now time.Time, caller acl.Caller, id yarn.AttemptID) error {
	if _, err := c.access.findToModify(caller, id.App); err != nil {
		return err
	}
	at, err := c.apps.findAttempt(id)
	if err != nil || at.over() || at.app.state.Ended() {
		return err
	}
	c.attemptFailed(now, at, yarn.ExitNone, "Attempt failed by user "+caller.User)
	c.place(now)
	return nil
}

func (c *Cluster) masterTimedOut(now time.Time, at *attempt) {
	cause := fmt.Sprintf("ApplicationMaster for attempt %v timed out: it made no call for %v",
		at.id, c.config.MasterExpiry)
	c.masterGone(now, at, yarn.ExitNone, cause)
}

// masterGone is the expected end of an ApplicationMaster that has unregistered, and a failure of any other.
func (c *Cluster) masterGone(now time.Time, at *attempt, exitStatus int32, cause string) {
	if at.state == yarn.AttemptFinishing {
		c.attemptFinished(now, at)
	} else {
		c.attemptFailed(now, at, exitStatus, cause)
	}
}

func (c *Cluster) attemptFinished(now time.Time, at *attempt) {
	c.endAttempt(now, at, yarn.AttemptFinished, at.diagnostics)
	c.cleanUp(now, at.app)
}

func (c *Cluster) attemptFailed(now time.Time, at *attempt, exitStatus int32, cause string) {
	at.exitStatus = exitStatus
	c.endAttempt(now, at, yarn.AttemptFailed, cause)
	c.saveAttempt(now, at)
	if c.config.avoidsFailedHosts() && at.masterHost != "" && hostMayBeToBlame(exitStatus) {
		c.sched.BlacklistForAM(at.app.sched, at.masterHost)
	}
	at.app.countFailure(at)
	c.retryOrFail(now, at)
}

// endAttempt takes back all that only this attempt's ApplicationMaster could use: its own container, its asks, and the
// containers that it has not acquired.
func (c *Cluster) endAttempt(now time.Time, at *attempt, state yarn.AttemptState, diagnostics string) {
	at.diagnostics = c.config.clip(diagnostics)
	at.finished = at.finishTime(now)
	at.endedFrom = at.state
	at.lastReply = Reply{}
	c.events.setAttemptState(now, at, state)
	c.masterLiveness.clear(&at.liveness)
	c.cancelAsks(now, at)
	if at.masterID == nil {
		// A container that was never launched is in no report, so it must not be in the record either.
		at.master = nil
		return
	}
	master := at.app.containers.find(*at.masterID)
	if master != nil {
		c.takeAway(now, master, killed(diagnostics))
	}
}

// cancelAsks cancels an attempt's asks, and the containers that its ApplicationMaster has not heard of.
func (c *Cluster) cancelAsks(now time.Time, at *attempt) {
	c.sched.Reset(at.app.sched)
	at.opportunistic = opportunisticAsks{}
	at.scheduling = schedulingRequests{}
	for ct := range at.unacquired.all() {
		c.discard(now, ct, killed("Container of an attempt that has ended"))
	}
}

package cluster

import (
	"time"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/rm/event"
	"github.com/spindle-yarn/spindle/internal/rm/sched"
	"github.com/spindle-yarn/spindle/internal/wire/record"
	"github.com/spindle-yarn/spindle/yarn"
)

// container is a container that has not ended: Hadoop's RMContainer. Its life is
//
//	ALLOCATED -> ACQUIRED -> RUNNING -> COMPLETED
//
// and it may be RELEASED or KILLED at any time, or EXPIRED while it is ACQUIRED. That state is kept in its node's
// nodeContainer, where a heartbeat can read it without touching this struct.
type container struct {
	// grant is the scheduler's part. That of an opportunistic container has no size.
	grant sched.Grant
	id    yarn.ContainerID
	// attempt is the one that it was allocated to, which it may outlive.
	attempt *attempt
	app     *app
	node    *node
	// created is counted from the cluster's start.
	created time.Duration
	// acquired says that its token has been handed out, and recovered that an earlier run allocated it.
	acquired, ended, recovered bool
	// costCounted says that its application's sum has it.
	costCounted bool
	// position is its index in the containerSet that last put it somewhere.
	position int32
	// residentMB is what its node last saw it use, and peakMB the most.
	residentMB, peakMB int32
	// usedMBMillis and cpuMillis are what its node has added up since it started.
	usedMBMillis, cpuMillis int64
	// update is nil unless it is opportunistic, or has been asked to change.
	update *updateState
}

// newGrant keeps a container and its grant in one allocation.
func newGrant() *sched.Grant {
	ct := &container{}
	ct.grant.Owner = ct
	return &ct.grant
}

func (ct *container) opportunistic() bool { return ct.update != nil && ct.update.opportunistic }

func (ct *container) size() sched.Resources {
	if ct.opportunistic() {
		return ct.update.opportunisticSize
	}
	return ct.grant.Size
}

func (ct *container) version() int32 {
	if ct.update == nil {
		return 0
	}
	return ct.update.version
}

// containerEnd is how a container ends.
type containerEnd struct {
	state       event.ContainerState
	exitStatus  int32
	diagnostics string
	// preemptedFor is set if the scheduler has preempted it.
	preemptedFor string
}

func killed(diagnostics string) containerEnd {
	return containerEnd{state: event.ContainerKilled, exitStatus: yarn.ExitAborted, diagnostics: diagnostics}
}

func released() containerEnd {
	const diagnostics = "Container released by application"
	return containerEnd{state: event.ContainerReleased, exitStatus: yarn.ExitAborted, diagnostics: diagnostics}
}

func expired() containerEnd {
	const diagnostics = "Container expired since it was unused"
	return containerEnd{state: event.ContainerExpired, exitStatus: yarn.ExitAborted, diagnostics: diagnostics}
}

// allocated makes an ALLOCATED container of what the scheduler has granted.
func (c *Cluster) allocated(now time.Time, grant *sched.Grant) {
	a := grant.App.Owner.(*app)
	at := a.current
	at.lastContainer++
	a.stats.allocated++
	a.stats.placements.ByLocality[grant.Locality()]++
	c.allocatedTotal++

	ct := grant.Owner.(*container)
	ct.id = yarn.ContainerID{Attempt: at.id, Number: at.lastContainer}
	ct.attempt = at
	ct.app = a
	ct.node = grant.Node.Owner.(*node)
	ct.created = c.uptime(now)

	a.usage.add(ct.created, &grant.Size)
	if grant.Borrowed() {
		ct.countLoan(ct.created, 1)
	}
	at.unacquired.add(ct)
	a.containers.add(ct)
	ct.node.containers.add(ct, event.ContainerAllocated)
	if at.unacquired.len() >= maxUnacquired {
		c.sched.Suspend(a.sched, true)
	}
	c.events.containerAdvanced(now, ct, event.ContainerNew, event.ContainerAllocated)
	if grant.Master {
		a.stats.placements.Masters++
		a.stats.placements.MastersWaited += now.Sub(at.started)
		c.masterAllocated(now, ct)
	}
}

// acquire makes a container ACQUIRED, which starts the time within which it must be started.
func (c *Cluster) acquire(now time.Time, ct *container) Offer {
	ct.attempt.unacquired.remove(ct)
	ct.acquired = true
	entry := ct.node.containers.find(&ct.id)
	entry.state = event.ContainerAcquired
	entry.expires = c.uptime(now) + c.config.AllocationExpiry
	c.events.containerAdvanced(now, ct, event.ContainerAllocated, event.ContainerAcquired)
	return c.offer(ct, entry.expires)
}

// takeAway ends a container on the ResourceManager's initiative, and has its node kill whatever runs in it.
// If the ApplicationMaster has not heard of the container, it hears nothing, and its ask is put back.
func (c *Cluster) takeAway(now time.Time, ct *container, end containerEnd) {
	if ct.ended {
		// An earlier one of a list has taken it along, as its ApplicationMaster or a member of its gang.
		return
	}
	if !ct.acquired {
		c.discard(now, ct, end)
		c.sched.AskAgain(&ct.grant)
		if ct.app.gangState.owed > 1 && !ct.grant.Master {
			// The master must not be given the rest of its gang alone.
			c.gangs.estimate(now, ct.app, ct.app.gangState.owed)
		}
		return
	}
	if ct.node.live() {
		ct.node.containersToCleanUp = append(ct.node.containersToCleanUp, ct.id)
	}
	c.complete(now, ct, end)
}

func (c *Cluster) takeAwayEach(now time.Time, containers []*container, end containerEnd) {
	for _, ct := range containers {
		c.takeAway(now, ct, end)
	}
}

func (c *Cluster) preempt(now time.Time, grant *sched.Grant) {
	ct := grant.Owner.(*container)
	if !ct.ended {
		c.preemptFor(now, ct, preemptionReason(grant.PreemptedFor()))
	}
}

func (c *Cluster) preemptFor(now time.Time, ct *container, reason string) {
	if ct.ended {
		// An earlier victim was its ApplicationMaster, and took it along.
		return
	}
	a := ct.app
	a.usage.preempted = a.usage.preempted.plus(&ct.grant.Size, c.uptime(now)-ct.created)
	a.stats.countPreemption(&ct.grant)
	c.takeAway(now, ct, containerEnd{
		state: event.ContainerKilled, exitStatus: yarn.ExitPreempted,
		diagnostics: "Container preempted by scheduler, for " + reason, preemptedFor: reason,
	})
}

// complete ends an acquired container and tells its ApplicationMaster, or ends the attempt if it was that master.
func (c *Cluster) complete(now time.Time, ct *container, end containerEnd) {
	entry := ct.node.containers.find(&ct.id)
	c.events.containerEnded(now, ct, entry.state, end)
	last := *entry
	entry.state = end.state
	entry.ct = nil
	ct.app.stats.rememberEnd(ct, c.uptime(now), end.exitStatus)
	ct.app.stats.firstFailure.note(now, ct, end)
	ct.forgetPull()
	ct.countCost(&c.sizes, c.uptime(now), end.exitStatus)
	c.freeResources(now, ct)
	if ct.isAbandoned() {
		ct.node.mayForget(ct.id)
		return
	}
	diagnostics := c.config.clip(end.diagnostics)
	if !ct.grant.Master {
		status := yarn.ContainerStatus{
			ID: ct.id, State: yarn.ContainerComplete, ExitStatus: end.exitStatus, Diagnostics: diagnostics,
			Size: c.sizes.toYarn(ct.size()),
		}
		ct.app.completed.add(status, ct.node)
		c.held.noteChange(ct.app)
		return
	}
	ct.node.mayForget(ct.id)
	if !ct.attempt.over() {
		c.masterEnded(now, ct, last, end, masterExitCause(ct, end.exitStatus, diagnostics))
	}
}

// discard ends a container that no node has reported, and tells neither its node nor its ApplicationMaster.
func (c *Cluster) discard(now time.Time, ct *container, end containerEnd) {
	from := event.ContainerAllocated
	if ct.acquired {
		from = ct.node.containers.find(&ct.id).state
	}
	c.events.containerEnded(now, ct, from, end)
	ct.node.containers.remove(&ct.id)
	c.freeResources(now, ct)
}

// freeResources takes an ended container away from its application, and gives its room back to the scheduler.
func (c *Cluster) freeResources(now time.Time, ct *container) {
	ct.ended = true
	if !ct.isAbandoned() {
		ct.app.usage.remove(c.uptime(now), &ct.grant.Size)
		c.history.noteChange(now, ct.app)
		ct.app.containers.remove(ct)
	} else if ct.recovered && !ct.app.over() {
		ct.app.containers.writeOff(ct.id)
	}
	if !ct.acquired {
		ct.attempt.unacquired.remove(ct)
	}
	if ct.grant.Borrowed() {
		ct.countLoan(c.uptime(now), -1)
	}
	ct.node.removeOpportunistic(ct)
	c.updates.cancelPending(ct)
	c.sched.Release(&ct.grant)
}

// Signal has a container's node send it a signal, with its next heartbeat.
func (c *Cluster) Signal(caller acl.Caller, signal record.ContainerSignal) error {
	appID := signal.ID.Attempt.App
	absent := yarn.Errorf(yarn.ErrRefused, "Trying to signal an absent container %v", signal.ID)
	if c.apps.byID[appID] == nil {
		return absent
	}
	a, err := c.access.findToModify(caller, appID)
	if err != nil {
		return err
	}
	ct := a.containers.find(signal.ID)
	if ct == nil {
		return absent
	}
	ct.node.signals = appendOnce(ct.node.signals, signal)
	return nil
}

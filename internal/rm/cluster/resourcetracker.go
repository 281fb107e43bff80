package cluster

import (
	"cmp"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/spindle-yarn/spindle/internal/rm/event"
	"github.com/spindle-yarn/spindle/internal/rm/sched"
	"github.com/spindle-yarn/spindle/internal/wire/record"
	"github.com/spindle-yarn/spindle/internal/wire/token"
	"github.com/spindle-yarn/spindle/internal/wire/tracker"
	"github.com/spindle-yarn/spindle/yarn"
)

// This file answers the calls of NodeManagers, as Hadoop's ResourceTrackerService does.

const (
	// maxNodeMemory, in MiB, and maxNodeCores keep sums over the cluster far from overflowing.
	maxNodeMemory = math.MaxInt32
	maxNodeCores  = math.MaxInt32
	// maxListed bounds the containers, applications and reports on logs in one call of a node, all together.
	maxListed = 100_000
	// maxHostLength is that of a name in the DNS.
	maxHostLength = 255
	// maxVersionLength is how much is kept of what a node calls its version.
	maxVersionLength = 100
)

// RegisterNode admits a node, new or known, or tells it to SHUTDOWN.
func (c *Cluster) RegisterNode(now time.Time, r tracker.RegisterRequest, location Location) tracker.RegisterResponse {
	capacity, isConfigured := c.nodes.configuredSize(r.ID, c.sizes.toSched(r.Capacity).Max(sched.Resources{}))
	listed := len(r.Containers) + len(r.Apps) + len(r.Logs)
	refusal := cmp.Or(c.nodes.registrationProblem(r.ID, capacity), listingProblem(listed))
	disallowed := c.config.Hosts.refusal(r.ID, location.IP)
	// A disallowed node is let in while it is DECOMMISSIONING, and if it was live when the ResourceManager restarted.
	known := c.nodes.findLive(r.ID)
	isDraining := known != nil && known.drain != nil
	wasDraining := disallowed != "" && c.nodes.awaits(r.ID)
	if !isDraining && !wasDraining {
		refusal = cmp.Or(disallowed, refusal)
	}
	if refusal != "" {
		c.events.emit(event.NodeRefused{At: now, ID: r.ID, Cause: refusal})
		c.recovery.nodeIsGone(now, r.ID, "has been refused")
		diagnostics := fmt.Sprintf("NodeManager %v %s", r.ID, refusal)
		return tracker.RegisterResponse{Action: tracker.Shutdown, Diagnostics: diagnostics}
	}

	n := c.nodes.admit(now, &r, capacity, location)
	labelAccepted, diagnostics := c.nodes.takeLabel(n, r.Label)
	attributesAccepted, attributesRefusal := c.nodes.takeAttributes(n, r.Attributes)
	c.reconcile(now, n, r.Containers)
	c.nodes.refresh(now, n)
	c.history.takeLogReports(now, n, r.Logs)
	for _, id := range r.Apps {
		c.noteAppOn(now, n, id)
	}
	n.appsToCleanUp = withoutRepeats(n.appsToCleanUp)
	c.history.nodeHasRegistered(now, n)
	if wasDraining {
		c.nodes.findDrainingApps(n)
	}
	c.recovery.nodeIsBack(now, n)
	c.place(now)
	response := tracker.RegisterResponse{
		RMIdentifier: c.ID(), LabelAccepted: labelAccepted, AttributesAccepted: attributesAccepted,
		Diagnostics: joinDiagnostics(diagnostics, attributesRefusal),
	}
	if isConfigured {
		response.Capacity = new(c.sizes.toYarn(capacity))
	}
	return response
}

// registrationProblem returns why a node cannot be used, or "" if it can.
func (t *nodeTracker) registrationProblem(id yarn.NodeID, capacity sched.Resources) string {
	minSize := t.c.config.Sched.MinSize
	least := sched.Resources{sched.Memory: minSize[sched.Memory], sched.VCores: minSize[sched.VCores]}
	switch {
	case id.Host == "" || id.Host == yarn.AnyPlace || id.Port <= 0 || id.Port > math.MaxUint16:
		return "has no usable address"
	case len(id.Host) > maxHostLength:
		return fmt.Sprintf("has a name of %d bytes, over the limit of %d", len(id.Host), maxHostLength)
	case capacity.Min(least) != least:
		return fmt.Sprintf("doesn't satisfy minimum allocations: it has %v, and the smallest container is %v",
			t.c.sizes.toYarn(capacity), t.c.sizes.toYarn(least))
	case capacity[sched.Memory] > maxNodeMemory:
		return fmt.Sprintf("claims %d MiB of memory, over the limit of %d", capacity[sched.Memory], maxNodeMemory)
	case capacity[sched.VCores] > maxNodeCores:
		return fmt.Sprintf("claims %d cores, over the limit of %d", capacity[sched.VCores], maxNodeCores)
	}
	return ""
}

// listingProblem returns why a call that lists so many things is not read, or "" if it is.
func listingProblem(listed int) string {
	if listed <= maxListed {
		return ""
	}
	return fmt.Sprintf("lists %d containers and applications, over the limit of %d", listed, maxListed)
}

// admit takes what a registration says of the node itself, and returns the node, which is live.
func (t *nodeTracker) admit(now time.Time, r *tracker.RegisterRequest, capacity sched.Resources, at Location) *node {
	t.unlistExcludedFor(r.ID, at.IP)
	n := t.findOrAdd(r.ID, at.Rack)
	if !n.live() {
		t.takeOverDrain(now, n, at.IP)
	}
	n.setLocation(at, net.JoinHostPort(r.ID.Host, strconv.Itoa(int(r.WebPort))))
	n.capacity = capacity
	n.version = fmt.Sprintf("%.*s", maxVersionLength, r.Version)
	n.opportunisticQueue = r.Queue
	n.joined = now
	n.ownAttributes = nil
	t.updateAttributes(n)
	n.lastResponse = tracker.HeartbeatResponse{}
	t.heardFrom(now, n, r.Health)
	if !n.live() {
		t.refresh(now, n)
	}
	return n
}

// takeLabel moves a node to the partition that it names, if it names one, or says why it cannot be moved.
func (t *nodeTracker) takeLabel(n *node, label *string) (accepted bool, diagnostics string) {
	if label == nil {
		return false, ""
	}
	if err := t.c.labels.Report(n.id, *label); err != nil {
		return false, err.Error()
	}
	if n.sched != nil {
		t.updateScheduler(n)
	}
	return true, ""
}

// Heartbeat takes a node's report and gives it its commands. It answers RESYNC, which has the node register again, if
// it does not know the node as live or the two are out of step.
func (c *Cluster) Heartbeat(now time.Time, beat tracker.HeartbeatRequest) tracker.HeartbeatResponse {
	problem := listingProblem(len(beat.Containers) + len(beat.Logs))
	if problem != "" {
		return refuseHeartbeat(tracker.Shutdown, "Node %v %s", beat.ID, problem)
	}
	n := c.nodes.byID[beat.ID]
	c.history.takeLogReports(now, n, beat.Logs)
	switch {
	case n != nil && n.state == yarn.NodeDecommissioned && !n.joined.IsZero():
		// One that is only stored as such may have been let in again by another ResourceManager.
		return refuseHeartbeat(tracker.Shutdown, "Node %v has been decommissioned", beat.ID)
	case n == nil || !n.live():
		return refuseHeartbeat(tracker.Resync, "Node %v is not registered", beat.ID)
	case record.NextResponseID(beat.ResponseID) == n.lastResponse.ResponseID:
		// The node did not get the last response, and repeats its heartbeat.
		return n.lastResponse
	case beat.ResponseID != n.lastResponse.ResponseID:
		return refuseHeartbeat(tracker.Resync, "Node %v is out of step: response id %d came where %d was due",
			beat.ID, beat.ResponseID, n.lastResponse.ResponseID)
	}

	c.reconcile(now, n, beat.Containers)
	n.hasHeartbeated = true
	healthChanged := c.nodes.heardFrom(now, n, beat.Health)
	// recoverContainer adds even an unhealthy node to the scheduler, so refresh must take it out again.
	if healthChanged || !beat.Health.Healthy && n.sched != nil {
		c.nodes.refresh(now, n)
	}
	c.nodes.setLoad(n, beat.MachineLoad, beat.ContainersLoad)
	n.opportunisticQueue = beat.Queue
	labelAccepted, diagnostics := c.nodes.takeLabel(n, beat.Label)
	attributesAccepted, attributesRefusal := c.nodes.takeAttributes(n, beat.Attributes)
	var updates []token.ContainerTokenID
	if len(n.updated) > 0 {
		updates = c.updates.forNode(now, n, beat.Containers)
	}
	c.history.nodeHasListed(now, n, n.appsToCleanUp)
	c.loans.takeOffer(n, &beat)
	c.place(now)

	response := c.saves.takeDueCommands(n)
	response.ContainersToRemove = n.containers.forget(response.ContainersToRemove)
	response.ResponseID = record.NextResponseID(beat.ResponseID)
	response.Interval = c.nodes.heartbeatInterval
	response.ContainersToUpdate = updates
	response.Promoted = c.loans.promotedOn(n, beat.Containers)
	response.LabelAccepted = labelAccepted
	response.AttributesAccepted = attributesAccepted
	response.Diagnostics = joinDiagnostics(diagnostics, attributesRefusal)
	if n.resized {
		n.resized = false
		response.Capacity = new(c.sizes.toYarn(n.capacity))
	}
	n.lastResponse = response
	return response
}

func refuseHeartbeat(action tracker.NodeAction, format string, args ...any) tracker.HeartbeatResponse {
	return tracker.HeartbeatResponse{Action: action, Diagnostics: fmt.Sprintf(format, args...)}
}

// UnregisterNode takes a node that is stopping out of the cluster.
func (c *Cluster) UnregisterNode(now time.Time, id yarn.NodeID) {
	n := c.nodes.byID[id]
	if n != nil && (n.live() || n.awaited) {
		c.nodes.dismiss(now, n, yarn.NodeShutdown)
	}
	c.recovery.nodeIsGone(now, id, "has stopped")
	c.place(now)
}

// reconcile brings the ResourceManager's view of a node's containers into line with all that the node lists.
func (c *Cluster) reconcile(now time.Time, n *node, listed []tracker.NMContainerStatus) {
	n.containers.sortIfLong()
	var unknown []*tracker.NMContainerStatus
	for i := range listed {
		status := &listed[i]
		entry := n.containers.find(&status.ID)
		if entry == nil {
			unknown = append(unknown, status)
			continue
		}
		if entry.ct != nil && (status.ResidentMB > 0 || status.Used.PeakMB > 0) {
			entry.ct.noteUse(status)
		}
		if entry.ct != nil && (status.Preparing || entry.preparing) {
			entry.ct.notePreparing(status)
		}
		if entry.state == event.ContainerRunning && status.State != yarn.ContainerComplete {
			// This is by far the most common case: it was running, and still is.
			entry.listed = true
			entry.preparing = status.Preparing
		} else {
			c.containerReported(now, n, entry, status)
		}
	}
	c.reconcileUnknown(now, n, unknown)
	n.containersToCleanUp = withoutRepeats(n.containersToCleanUp)
	n.appsToCleanUp = withoutRepeats(n.appsToCleanUp)
	missing, unused := n.containers.takeOverdue(c.uptime(now))
	c.takeAwayEach(now, missing, killed("Container was running, but its node no longer reports it"))
	c.takeAwayEach(now, unused, expired())
}

// reconcileUnknown takes the containers that a node lists, and is not known to have. After a restart those are all.
func (c *Cluster) reconcileUnknown(now time.Time, n *node, listed []*tracker.NMContainerStatus) {
	// In this order each one that is recovered goes to the end of the node's list, however many there are.
	slices.SortStableFunc(listed, func(a, b *tracker.NMContainerStatus) int { return compareIDs(&a.ID, &b.ID) })
	for _, status := range listed {
		// The node may list one twice.
		entry := n.containers.find(&status.ID)
		if entry == nil && !c.isMasterElsewhere(n, status.ID) {
			entry = c.recovery.recoverContainer(now, n, status)
		}
		if entry != nil && entry.ct != nil {
			entry.ct.noteUse(status)
		}
		c.containerReported(now, n, entry, status)
	}
}

// isMasterElsewhere reports whether a container is that of an ApplicationMaster which was sent to another node.
func (c *Cluster) isMasterElsewhere(n *node, id yarn.ContainerID) bool {
	at := c.apps.liveAttempt(id.Attempt)
	return at != nil && at.isMaster(id) && at.master.Node != n.id
}

// containerReported acts on what a node says of one container. entry is nil if the container is not known there.
func (c *Cluster) containerReported(now time.Time, n *node, entry *nodeContainer, status *tracker.NMContainerStatus) {
	isComplete := status.State == yarn.ContainerComplete
	if entry == nil || entry.state == event.ContainerAllocated {
		// It should not be there: it was released, or its application has ended, or no one has been given its token.
		if isComplete {
			n.containersToRemove = append(n.containersToRemove, status.ID)
		} else {
			n.containersToCleanUp = append(n.containersToCleanUp, status.ID)
		}
		c.noteAppOn(now, n, status.ID.Attempt.App)
		return
	}
	if entry.state.Ended() {
		if !isComplete {
			n.containersToCleanUp = append(n.containersToCleanUp, status.ID)
		}
		return
	}
	ct := entry.ct
	if entry.state == event.ContainerAcquired && c.config.AggregatesLogs {
		c.history.expectLogsFrom(now, ct.app, n)
	}
	if isComplete {
		end := containerEnd{state: event.ContainerCompleted, exitStatus: status.ExitStatus}
		end.diagnostics = status.Diagnostics
		if status.Borrowed && status.ExitStatus == yarn.ExitPreempted {
			end.preemptedFor = "the owners of the memory that it had borrowed"
			c.loans.evicted(now, ct)
		}
		c.complete(now, ct, end)
		return
	}
	c.events.containerAdvanced(now, ct, entry.state, event.ContainerRunning)
	entry.state = event.ContainerRunning
	entry.preparing = status.Preparing
	entry.listed = true
}

// noteAppOn sees to it that a node which has files of an application hears when that is over.
func (c *Cluster) noteAppOn(now time.Time, n *node, id yarn.AppID) {
	a := c.apps.byID[id]
	if a != nil && c.config.AggregatesLogs {
		c.history.expectLogsFrom(now, a, n)
	}
	if a != nil && !a.over() {
		a.nodes.add(n)
	} else {
		n.appsToCleanUp = append(n.appsToCleanUp, id)
	}
}

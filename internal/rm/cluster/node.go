package cluster

import (
	"container/list"
	"slices"
	"time"

	"github.com/spindle-yarn/spindle/internal/rm/sched"
	"github.com/spindle-yarn/spindle/internal/wire/clientrm"
	"github.com/spindle-yarn/spindle/internal/wire/record"
	"github.com/spindle-yarn/spindle/internal/wire/rmstate"
	"github.com/spindle-yarn/spindle/internal/wire/tracker"
	"github.com/spindle-yarn/spindle/yarn"
)

// node is a NodeManager as the ResourceManager sees it: Hadoop's RMNode. While it sends heartbeats it is RUNNING,
// UNHEALTHY or DECOMMISSIONING, as nodeTracker.refresh decides. It ends as LOST, SHUTDOWN or DECOMMISSIONED, and a
// NodeManager that registers after that is a new node.
type node struct {
	// What each allocation and completion touches comes first, so that it is read at once.
	containers nodeContainers
	*address
	// number stands for the node in appNodes.
	number int32
	state  yarn.NodeState
	// awaited is set if it was live before a restart, and has not registered again. See nodestore.go.
	awaited bool
	// resized is set until the node has been sent the capacity that an administrator has given it.
	resized bool
	// These commands wait for the next heartbeat.
	containersToRemove, containersToCleanUp []yarn.ContainerID
	appsToCleanUp                           []yarn.AppID
	signals                                 []record.ContainerSignal

	id yarn.NodeID
	// hash stands for it in the stored list of live nodes, and key in the status of logs.
	key               uint64
	hash              uint32
	rack, ip, version string
	capacity          sched.Resources
	// attributes are those that it gives itself, ownAttributes, with those that its host has been given.
	attributes, ownAttributes record.Attributes
	// health is what the node says of itself.
	health tracker.Health
	// resolveError and clockSkew are what the ResourceManager finds wrong with it. Unlike the node's own complaints
	// they end no container, since the fault may lie with the ResourceManager's name service or clock.
	resolveError string
	// clockSkew is how far its clock is ahead, or 0 if that is within the tolerance.
	clockSkew time.Duration
	// joined is zero unless it has registered with this run, and left unless it has a final state.
	joined, lastHeard, left time.Time
	// fellIll is when it last became UNHEALTHY in this run.
	fellIll time.Time
	// stored is its record, if it has one. A placeholder, which stands for an entry of the exclude file, never does.
	stored        *rmstate.Node
	isPlaceholder bool
	// hasHeartbeated is set by its first heartbeat. overdue says that the next one is late, and quiet keeps new
	// containers off the node. Both last until it is heard from.
	hasHeartbeated, overdue, quiet bool
	// departure is set if it has become DECOMMISSIONED in this run.
	departure clientrm.Departure
	// drain is set while it is DECOMMISSIONING.
	drain *drain
	// sched is nil unless the node is live and reports itself healthy.
	sched *sched.Node
	// opportunisticUsed is the memory and cores of its opportunistic containers, and opportunisticQueue its own
	// report on them.
	opportunisticUsed           [2]int64
	opportunisticQueue          record.NodeQueue
	machineLoad, containersLoad record.Load
	// updated are the containers with an update that it has yet to be sent, or to confirm.
	updated []*container

	// lastResponse is given again if the node did not get it.
	lastResponse tracker.HeartbeatResponse

	// liveness is in nodeTracker.untilOverdue, or if it is overdue in untilLost. retention is in untilForgotten.
	liveness, retention deadline[*node]
	// These are its places in nodeTracker.byChange and nodeTracker.unusable.
	changeEntry, unusableEntry *list.Element
	lastChange                 uint64
}

// Location is what looking up a node's name has found.
type Location struct {
	// Service is its address as tokens are to carry it. IP is empty if the name does not resolve.
	Service, IP, Rack string
	// Problem says why, if the name has no address of any kind.
	Problem string
}

// live reports whether the node still sends heartbeats.
func (n *node) live() bool { return isLive(n.state) && !n.awaited }

func isLive(state yarn.NodeState) bool {
	return state == yarn.NodeRunning || state == yarn.NodeUnhealthy || state == yarn.NodeDecommissioning
}

// setLocation keeps an address that was found before if the lookup has failed, since the name service may only be down.
func (n *node) setLocation(location Location, webAddr string) {
	if location.Problem != "" && n.ip != "" {
		location = Location{Service: n.service, IP: n.ip}
	}
	n.ip = location.IP
	n.resolveError = location.Problem
	n.address = newAddress(n.id, location.Service, webAddr)
}

// mayForget tells the node, with its next heartbeat, that it need no longer report a container's end.
func (n *node) mayForget(id yarn.ContainerID) {
	if !n.live() {
		return
	}
	if n.containersToRemove == nil {
		// Room for a heartbeat's usual number saves growing the slice twice.
		const usualNumber = 4
		n.containersToRemove = make([]yarn.ContainerID, 0, usualNumber)
	}
	n.containersToRemove = append(n.containersToRemove, id)
}

// shrink drops what no report of a node that has left needs.
func (n *node) shrink() {
	n.containers = nodeContainers{}
	n.containersToCleanUp = nil
	n.containersToRemove = nil
	n.appsToCleanUp = nil
	n.signals = nil
	n.updated = nil
	n.drain = nil
	n.opportunisticQueue = record.NodeQueue{}
	n.lastResponse = tracker.HeartbeatResponse{}
}

// withoutRepeats keeps the first of each command.
func withoutRepeats[T comparable](commands []T) []T {
	if len(commands) <= 1 {
		return commands
	}
	seen := map[T]bool{}
	return slices.DeleteFunc(commands, func(command T) bool {
		isRepeated := seen[command]
		seen[command] = true
		return isRepeated
	})
}

func appendOnce[T comparable](commands []T, command T) []T {
	if slices.Contains(commands, command) {
		return commands
	}
	return append(commands, command)
}

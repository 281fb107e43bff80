package cluster

import (
	"slices"

	"github.com/spindle-yarn/spindle/internal/wire/rmstate"
	"github.com/spindle-yarn/spindle/yarn"
)

const (
	// maxHeldStored bounds each list of one application's record, and maxEpochsStored its CompleteUpTo.
	maxHeldStored   = 100_000
	maxEpochsStored = 100
)

// heldRecord lists the containers of earlier runs, and those of this run up to heldContainers.savedUpTo.
func heldRecord(a *app, epoch int64) *rmstate.Containers {
	stored := &rmstate.Containers{
		App:     a.id,
		Running: runningContainers(a, epoch),
		Ended:   unconfirmedEnds(a, epoch),
		Gang:    rmstate.Gang{Attempt: a.current.id.Number, Owed: a.gangState.owed, LastMember: a.gangState.lastMember},
	}
	if len(stored.Running) == maxHeldStored || len(stored.Ended) == maxHeldStored {
		return stored
	}
	earlier := a.held.earlier
	stored.CompleteUpTo = slices.Clone(earlier[max(len(earlier)-maxEpochsStored, 0):])
	if a.held.savedUpTo != (yarn.ContainerID{}) {
		stored.CompleteUpTo = append(stored.CompleteUpTo, a.held.savedUpTo)
	}
	return stored
}

// runningContainers lists, up to maxHeldStored, what the ApplicationMaster has acquired and takes to be running.
func runningContainers(a *app, epoch int64) (running []rmstate.RunningContainer) {
	add := func(id yarn.ContainerID, node *yarn.NodeID) (isFull bool) {
		running = append(running, rmstate.RunningContainer{Attempt: id.Attempt.Number, Number: id.Number, Node: node})
		return len(running) == maxHeldStored
	}
	for _, awaited := range a.held.awaited {
		for id := range awaited.unreported() {
			if add(id, &awaited.node) {
				return running
			}
		}
	}
	// The containers of earlier runs come first, and the rest in the order of their ids.
	for ct := range a.containers.all() {
		if !a.held.mayBeStored(&ct.id, epoch) {
			break
		}
		if ct.acquired && !ct.grant.Master && add(ct.id, &ct.node.id) {
			break
		}
	}
	return running
}

// unconfirmedEnds lists, up to maxHeldStored, the ends that the ApplicationMaster may not have heard.
func unconfirmedEnds(a *app, epoch int64) (ended []yarn.ContainerStatus) {
	for _, ends := range []completions{a.unconfirmed, a.completed} {
		for i := range ends {
			if len(ended) < maxHeldStored && a.held.mayBeStored(&ends[i].status.ID, epoch) {
				ended = append(ended, ends[i].status)
			}
		}
	}
	return ended
}

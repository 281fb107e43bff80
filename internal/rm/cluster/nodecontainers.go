package cluster

import (
	"slices"
	"time"

	"github.com/spindle-yarn/spindle/internal/rm/event"
	"github.com/spindle-yarn/spindle/yarn"
)

// maxUnsorted is how many of a node's newest containers may wait to be sorted. To go through so few is quicker than
// to search or to sort them.
const maxUnsorted = 32

// nodeContainer is a node's record of a container. A heartbeat reads these, and touches a container only to end it.
// The record outlives the container, until the ApplicationMaster has confirmed the end and the node is told to forget.
type nodeContainer struct {
	id yarn.ContainerID
	// state only rises.
	state event.ContainerState
	// listed is set, during a heartbeat, if the node has reported the container as running.
	listed bool
	// preparing says that its command had not started when the node last reported it.
	preparing bool
	// forgotten marks it while forget is at work.
	forgotten bool
	// expires is when its token does, counted from the cluster's start.
	expires time.Duration
	// ct is nil once it has ended.
	ct *container
}

// nodeContainers is sorted by id, but for the newest few. So an allocation writes to one place, and the sorting waits
// for a heartbeat, which reads them all anyway. A short list is sorted only when its order is asked for.
type nodeContainers struct {
	list []nodeContainer
	// sorted is the length of the part that is sorted.
	sorted int
}

// index searches the sorted part. It is written out because slices.BinarySearchFunc would copy each record.
func (all *nodeContainers) index(id *yarn.ContainerID) (i int, found bool) {
	low := 0
	high := all.sorted
	for low < high {
		middle := (low + high) / 2
		if idBefore(&all.list[middle].id, id) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, low < all.sorted && all.list[low].id == *id
}

// idBefore orders ids by the fields that are most likely to differ.
func idBefore(a, b *yarn.ContainerID) bool {
	switch {
	case a.Attempt.App.Number != b.Attempt.App.Number:
		return a.Attempt.App.Number < b.Attempt.App.Number
	case a.Number != b.Number:
		return a.Number < b.Number
	case a.Attempt.Number != b.Attempt.Number:
		return a.Attempt.Number < b.Attempt.Number
	}
	return a.Attempt.App.Cluster < b.Attempt.App.Cluster
}

func compareIDs(a, b *yarn.ContainerID) int {
	switch {
	case idBefore(a, b):
		return -1
	case idBefore(b, a):
		return 1
	}
	return 0
}

// sort inserts each of the newest into the sorted part.
func (all *nodeContainers) sort() {
	for ; all.sorted < len(all.list); all.sorted++ {
		next := all.list[all.sorted]
		i, _ := all.index(&next.id)
		copy(all.list[i+1:all.sorted+1], all.list[i:all.sorted])
		all.list[i] = next
	}
}

// sortIfLong prepares for many calls of find.
func (all *nodeContainers) sortIfLong() {
	if len(all.list) > maxUnsorted {
		all.sort()
	}
}

// find returns a pointer that lasts until the list next changes, or nil.
func (all *nodeContainers) find(id *yarn.ContainerID) *nodeContainer {
	for i := len(all.list) - 1; i >= all.sorted; i-- {
		if all.list[i].id == *id {
			return &all.list[i]
		}
	}
	i, found := all.index(id)
	if !found {
		return nil
	}
	return &all.list[i]
}

func (all *nodeContainers) add(ct *container, state event.ContainerState) {
	length := len(all.list)
	if length-all.sorted == maxUnsorted {
		all.sort()
	}
	if length == cap(all.list) {
		// It grows by a quarter, since doubling would make these lists the largest thing in memory.
		const leastGrowth = 4
		all.list = append(make([]nodeContainer, 0, length+length/4+leastGrowth), all.list...)
	}
	all.list = append(all.list, nodeContainer{id: ct.id, state: state, ct: ct})
}

func (all *nodeContainers) remove(id *yarn.ContainerID) {
	all.sort()
	i, found := all.index(id)
	if found {
		all.list = slices.Delete(all.list, i, i+1)
		all.sorted--
	}
}

// forget drops the records of ended containers, and returns the ids that the node may forget too. A node can name an
// id before that is in use, so the record of a live container stays, and once it is acquired the node keeps its own.
func (all *nodeContainers) forget(ids []yarn.ContainerID) []yarn.ContainerID {
	if len(ids) == 0 {
		return ids
	}
	all.sortIfLong()
	allowed := ids[:0]
	for i := range ids {
		entry := all.find(&ids[i])
		if entry != nil && entry.ct == nil {
			entry.forgotten = true
		} else if entry != nil && entry.ct.acquired {
			continue
		}
		allowed = append(allowed, ids[i])
	}
	all.dropForgotten()
	return allowed
}

func (all *nodeContainers) dropForgotten() {
	kept, sorted := 0, 0
	for i := range all.list {
		if all.list[i].forgotten {
			continue
		}
		if i < all.sorted {
			sorted++
		}
		if kept < i {
			all.list[kept] = all.list[i]
		}
		kept++
	}
	all.list = slices.Delete(all.list, kept, len(all.list))
	all.sorted = sorted
}

// liveCount counts the containers that have not ended.
func (all *nodeContainers) liveCount() (count int) {
	for i := range all.list {
		if all.list[i].ct != nil {
			count++
		}
	}
	return count
}

// live lists the containers that have not ended, in the order of their ids.
func (all *nodeContainers) live() []*container {
	all.sort()
	var live []*container
	for i := range all.list {
		if all.list[i].ct != nil {
			live = append(live, all.list[i].ct)
		}
	}
	return live
}

// takeOverdue is called once a node's report has been read. It returns the RUNNING containers that were not in the
// report, and the ACQUIRED ones whose tokens have expired, and clears the marks for the next report.
func (all *nodeContainers) takeOverdue(uptime time.Duration) (missing, unused []*container) {
	for i := range all.list {
		entry := &all.list[i]
		if entry.state == event.ContainerRunning && !entry.listed {
			entry.preparing = false
			missing = append(missing, entry.ct)
		} else if entry.state == event.ContainerAcquired && uptime >= entry.expires {
			unused = append(unused, entry.ct)
		}
		entry.listed = false
	}
	byID := func(a, b *container) int { return compareIDs(&a.id, &b.id) }
	slices.SortFunc(missing, byID)
	slices.SortFunc(unused, byID)
	return missing, unused
}

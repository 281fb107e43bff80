package cluster

import (
	"container/list"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/spindle-yarn/spindle/internal/rm/attributes"
	"github.com/spindle-yarn/spindle/internal/rm/report"
	"github.com/spindle-yarn/spindle/internal/rm/sched"
	"github.com/spindle-yarn/spindle/internal/wire/record"
	"github.com/spindle-yarn/spindle/internal/wire/rmstate"
	"github.com/spindle-yarn/spindle/yarn"
)

const (
	// maxNodeUpdates is how many changes of nodes one allocate reports: the latest.
	maxNodeUpdates = 200
	// goneNodeRetention is how long a node that has left stays in reports, unless it is in the exclude file.
	goneNodeRetention = 24 * time.Hour
)

// nodeTracker owns the nodes: their states, their liveness, and what the scheduler sees of them.
// It stands for Hadoop's ClusterNodeTracker, NodesListManager and NMLivelinessMonitor.
type nodeTracker struct {
	c *Cluster

	byID       map[yarn.NodeID]*node
	byNumber   map[int32]*node
	lastNumber int32
	// counts has the listed nodes, which are all but the NEW ones, and live those of them that send heartbeats.
	counts map[yarn.NodeState]int32
	live   int
	// awaited has the nodes that were live before a restart. Some may have registered since.
	awaited []*node
	// placeholders stand for the entries of the exclude file that match no node.
	placeholders map[string]*node
	// machineLoad and containersLoad are sums over the live nodes.
	machineLoad, containersLoad report.LoadSum

	// byChange holds every listed node, in the order of their last changes of state. lastChange numbers those changes.
	byChange   list.List
	lastChange uint64
	// latestReports are on the last nodes in byChange, latest first. The replies to all ApplicationMasters share them,
	// until a node changes its state or the next tick.
	latestReports []yarn.NodeReport
	// unusable holds the live nodes that cannot be placed on.
	unusable list.List

	// A live node is in untilOverdue, and once it is overdue in untilLost. One that has left is in untilForgotten.
	untilOverdue, untilLost, untilForgotten deadlines[*node]
	sweeps                                  nodeSweeps
	overcommits                             []overfullNode
	// attributes are those that administrators have given to hosts.
	attributes attributes.Table
	// heartbeatInterval is what nodes are told to keep to.
	heartbeatInterval time.Duration
}

func (t *nodeTracker) init(c *Cluster) {
	t.c = c
	t.byID = map[yarn.NodeID]*node{}
	t.byNumber = map[int32]*node{}
	t.counts = map[yarn.NodeState]int32{}
	t.untilForgotten.after = goneNodeRetention
	t.setIntervals()
	if c.config.NodesLabelThemselves {
		c.labels.Distribute()
	}
	c.config.Hosts.indexShortNames()
	t.listExcluded()
}

// all must not be in use while a node changes its state.
func (t *nodeTracker) all() iter.Seq[*node] { return values[*node](&t.byChange) }

// allUnusable must not be in use while a node becomes usable or leaves.
func (t *nodeTracker) allUnusable() iter.Seq[*node] { return values[*node](&t.unusable) }

// findLive returns nil unless the node is live.
func (t *nodeTracker) findLive(id yarn.NodeID) *node {
	n := t.byID[id]
	if n == nil || !n.live() {
		return nil
	}
	return n
}

func (t *nodeTracker) liveCount() int { return t.live }

// findOrAdd returns the live node that has the id, or else a NEW one, which the caller must refresh.
func (t *nodeTracker) findOrAdd(id yarn.NodeID, rack string) *node {
	known := t.byID[id]
	if known != nil && known.live() {
		return known
	}
	if known == nil {
		return t.add(id, rack)
	}
	t.remove(known)
	n := t.add(id, rack)
	n.stored = known.stored
	n.drain = known.drain
	return n
}

// add returns a NEW node, whose id must not be in use.
func (t *nodeTracker) add(id yarn.NodeID, rack string) *node {
	t.lastNumber++
	n := &node{
		id: id, number: t.lastNumber, state: yarn.NodeNew, hash: nodeHash(id), key: rmstate.NodeKey(id), rack: rack,
	}
	t.byID[id] = n
	t.byNumber[n.number] = n
	return n
}

// tick acts on the nodes' deadlines.
func (t *nodeTracker) tick(now time.Time) {
	t.latestReports = nil
	for n := range withinBudget(t.c, t.untilOverdue.due(now)) {
		t.markOverdue(now, n)
	}
	t.sweep(now)
	t.endOvercommits(now)
	t.decommissionDrained(now)
	t.tickAwaited(now)
	for n := range withinBudget(t.c, t.untilLost.due(now)) {
		t.deactivate(now, n, yarn.NodeLost)
	}
	for n := range withinBudget(t.c, t.untilForgotten.due(now)) {
		_, isExcluded := t.c.config.Hosts.exclusion(n.id, n.ip)
		if isExcluded {
			t.untilForgotten.set(now, &n.retention, n)
		} else {
			t.remove(n)
			t.dropRecord(n.id)
		}
	}
}

// refresh works out a live node's state, and what the scheduler is to see of it.
func (t *nodeTracker) refresh(now time.Time, n *node) {
	switch {
	case n.drain != nil:
		t.setState(now, n, yarn.NodeDecommissioning)
	case !n.health.Healthy || t.cannotStartContainers(n):
		t.setState(now, n, yarn.NodeUnhealthy)
	default:
		t.setState(now, n, yarn.NodeRunning)
	}
	t.save(n)
	unusable := n.state != yarn.NodeRunning || n.quiet
	t.setUnusable(n, unusable)
	if !n.health.Healthy {
		t.removeFromScheduler(now, n)
		return
	}
	t.addToScheduler(n)
	t.updateScheduler(n)
	t.c.sched.Pause(n.sched, unusable)
	if !unusable {
		return
	}
	// What no ApplicationMaster has heard of yet is better placed elsewhere.
	for _, ct := range n.containers.live() {
		if !ct.acquired {
			t.c.takeAway(now, ct, killed("Container on a node that can no longer be placed on"))
		}
	}
}

// schedulable is what the scheduler may give out on a node.
func (t *nodeTracker) schedulable(n *node) sched.Resources {
	if n.drain != nil || t.cannotStartContainers(n) {
		return sched.Resources{}
	}
	return n.capacity
}

// addToScheduler does nothing if the scheduler has the node.
func (t *nodeTracker) addToScheduler(n *node) {
	if n.sched == nil {
		n.sched = t.c.sched.AddNode(n, n.id.Host, n.rack, t.schedulable(n), t.c.labels.OfNode(n.id))
		if len(n.attributes) > 0 {
			t.c.sched.SetNodeAttributes(n.sched, n.attributes)
		}
	}
}

func (t *nodeTracker) updateScheduler(n *node) {
	t.c.sched.ChangeNode(n.sched, t.schedulable(n), t.c.labels.OfNode(n.id))
}

// removeFromScheduler ends the containers of a node that can no longer be used.
func (t *nodeTracker) removeFromScheduler(now time.Time, n *node) {
	if n.sched == nil {
		return
	}
	t.c.sched.RemoveNode(n.sched)
	n.sched = nil
	diagnostics := fmt.Sprintf("Container released on a *lost* node: %v is %v", n.id, n.state)
	if !n.health.Healthy {
		diagnostics += ", and reports: " + n.health.Report
	}
	t.c.takeAwayEach(now, n.containers.live(), killed(diagnostics))
}

func (t *nodeTracker) setUnusable(n *node, unusable bool) {
	if unusable && n.unusableEntry == nil {
		n.unusableEntry = t.unusable.PushBack(n)
	} else if !unusable && n.unusableEntry != nil {
		t.unusable.Remove(n.unusableEntry)
		n.unusableEntry = nil
	}
}

// deactivate gives a live or awaited node its final state: LOST, SHUTDOWN or DECOMMISSIONED.
func (t *nodeTracker) deactivate(now time.Time, n *node, state yarn.NodeState) {
	if state == yarn.NodeDecommissioned {
		n.departure = n.departureAt(now)
	}
	if n.awaited {
		t.stopAwaiting(n)
	}
	t.setState(now, n, state)
	t.setUnusable(n, false)
	t.removeFromScheduler(now, n)
	t.setLoad(n, record.Load{}, record.Load{})
	if n.overdue {
		t.untilLost.clear(&n.liveness)
	} else {
		t.untilOverdue.clear(&n.liveness)
	}
	t.untilForgotten.set(now, &n.retention, n)
	n.shrink()
	n.left = now
	t.save(n)
}

// remove drops a node that is not live. Its containers that have ended may still point to it.
func (t *nodeTracker) remove(n *node) {
	t.untilForgotten.clear(&n.retention)
	t.relist(n, yarn.NodeNew)
	n.awaited = false
	t.c.labels.Forget(n.id)
	delete(t.byID, n.id)
	delete(t.byNumber, n.number)
}

func (t *nodeTracker) setState(now time.Time, n *node, state yarn.NodeState) {
	if n.state == state {
		return
	}
	from := n.state
	t.relist(n, state)
	if state == yarn.NodeUnhealthy {
		n.fellIll = now
	}
	// Telling every ApplicationMaster of every newcomer would make a large cluster's start quadratic.
	if from != yarn.NodeNew || t.live <= maxNodeUpdates {
		t.lastChange++
		n.lastChange = t.lastChange
		t.byChange.MoveToBack(n.changeEntry)
	}
	t.setIntervals()
	t.c.recovery.nodesChanged = true
	t.c.events.nodeChanged(now, n, from)
}

// relist changes a node's state in the lists and the counts, and tells no one.
func (t *nodeTracker) relist(n *node, state yarn.NodeState) {
	t.latestReports = nil
	if n.state != yarn.NodeNew {
		t.count(n, -1)
		t.byChange.Remove(n.changeEntry)
	}
	n.state = state
	n.lastChange = 0
	if n.state != yarn.NodeNew {
		t.count(n, 1)
		n.changeEntry = t.byChange.PushFront(n)
	}
}

func (t *nodeTracker) count(n *node, change int32) {
	t.counts[n.state] += change
	if t.counts[n.state] == 0 {
		delete(t.counts, n.state)
	}
	if n.live() {
		t.live += int(change)
	}
}

// takeUpdates reports on the nodes whose state has changed since an ApplicationMaster last heard, latest first.
// The caller must not change the reports.
func (t *nodeTracker) takeUpdates(at *attempt) []yarn.NodeReport {
	count := 0
	for e := t.byChange.Back(); e != nil && count < maxNodeUpdates; e = e.Prev() {
		n := e.Value.(*node)
		if n.lastChange <= at.seenNodeChange {
			break
		}
		if count == len(t.latestReports) {
			t.latestReports = append(t.latestReports, t.c.Reports.nodeReport(n))
		}
		count++
	}
	at.seenNodeChange = t.lastChange
	if count == 0 {
		return nil
	}
	return slices.Clip(t.latestReports[:count])
}

// setLoad keeps the sums over all nodes.
func (t *nodeTracker) setLoad(n *node, machine, containers record.Load) {
	machine = plausibleLoad(machine)
	containers = plausibleLoad(containers)
	t.machineLoad.Replace(n.machineLoad, machine)
	t.containersLoad.Replace(n.containersLoad, containers)
	n.machineLoad = machine
	n.containersLoad = containers
}

// plausibleLoad takes 0 for what cannot be. One such figure would spoil the sums for good, and NaN is not even JSON.
func plausibleLoad(load record.Load) record.Load {
	isPlausible := load.Cores >= 0 && load.Cores <= maxNodeCores
	if !isPlausible {
		load.Cores = 0
	}
	load.MemoryMB = max(load.MemoryMB, 0)
	load.VirtualMB = max(load.VirtualMB, 0)
	return load
}

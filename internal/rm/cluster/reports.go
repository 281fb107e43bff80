package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/spindle-yarn/spindle/internal/rm/queues"
	"github.com/spindle-yarn/spindle/internal/rm/report"
	"github.com/spindle-yarn/spindle/internal/rm/sched"
	"github.com/spindle-yarn/spindle/internal/wire/clientrm"
	"github.com/spindle-yarn/spindle/internal/wire/record"
	"github.com/spindle-yarn/spindle/yarn"
)

// What Hadoop's reports have in place of a text or a number that does not apply.
const (
	notAvailable = "N/A"
	noValue      = -1
)

// Reports is the read-only view of a Cluster. It needs the same exclusion as the Cluster does, but what it returns
// may be kept and used afterwards. Checking that a caller may see a report is left to the driver: see MayView.
type Reports struct{ c *Cluster }

// Has reports whether an application is known.
func (r Reports) Has(id yarn.AppID) bool { return r.c.apps.byID[id] != nil }

// Live reports whether an application may still write logs.
func (r Reports) Live(id yarn.AppID) bool {
	a := r.c.apps.byID[id]
	return a != nil && !a.over()
}

// Owner returns an application's user, and whether one of its attempts is live.
func (r Reports) Owner(id yarn.AttemptID) (user string, isLive bool) {
	a := r.c.apps.byID[id.App]
	if a == nil {
		return "", false
	}
	return a.user, r.MayCall(id)
}

// MayCall reports whether an attempt is live, so that its AMRMToken is good.
func (r Reports) MayCall(id yarn.AttemptID) bool { return r.c.apps.liveAttempt(id) != nil }

// ClientSecret returns the key of an application's ClientToAMTokens. It is nil unless the ApplicationMaster has
// registered on a secure cluster.
func (r Reports) ClientSecret(id yarn.AppID) []byte {
	a := r.c.apps.byID[id]
	if a == nil || !a.current.registered() {
		return nil
	}
	return a.current.clientSecret
}

// NeedsTokens reports whether an application's delegation tokens must still be renewed. They must until its end has
// been stored, and its nodes have uploaded its logs or have had their time. keptAlive says that a node is still trying.
func (r Reports) NeedsTokens(now time.Time, id yarn.AppID, keptAlive bool) bool {
	a := r.c.apps.byID[id]
	if a == nil {
		return keptAlive
	}
	if !a.over() || !r.c.saves.shownState(a).Ended() {
		return true
	}
	config := &r.c.config
	hasTime := keptAlive || !a.logsAreLate(now, config)
	return len(a.logs.nodes) > 0 && a.logStatus(now, config) != yarn.LogsSucceeded && hasTime
}

// Attempt reports on an attempt.
func (r Reports) Attempt(now time.Time, id yarn.AttemptID) (yarn.AttemptReport, error) {
	at, err := r.c.apps.findAttempt(id)
	if err != nil {
		return yarn.AttemptReport{}, err
	}
	return r.attemptReport(now, at), nil
}

// Attempts reports on an application's attempts, oldest first.
func (r Reports) Attempts(now time.Time, id yarn.AppID) ([]yarn.AttemptReport, error) {
	a, err := r.c.apps.find(id)
	if err != nil {
		return nil, err
	}
	var reports []yarn.AttemptReport
	for _, at := range r.c.saves.shownAttempts(a) {
		reports = append(reports, r.attemptReport(now, at))
	}
	return reports, nil
}

func (r Reports) attemptReport(now time.Time, at *attempt) yarn.AttemptReport {
	at = r.c.saves.shownAttempt(at)
	result := yarn.AttemptReport{
		ID: at.id, State: at.state, Diagnostics: at.diagnostics, Master: at.masterID,
		Started: at.started, Finished: at.finishTime(at.finished), Host: notAvailable, Port: noValue,
		TrackingURL:         fmt.Sprintf("%s/proxy/%v/", r.c.config.ProxyURL, at.id.App),
		OriginalTrackingURL: cmp.Or(strings.TrimSpace(at.registration.TrackingURL), notAvailable),
	}
	switch {
	case at.registered() || at.state == yarn.AttemptFinished:
		result.Host = at.registration.Host
		result.Port = at.registration.Port
	case at.over():
		result.TrackingURL = fmt.Sprintf("%s/cluster/app/%v", r.c.config.WebURL, at.id.App)
		result.OriginalTrackingURL = result.TrackingURL
	}
	if !at.over() && !at.app.state.Ended() {
		result.Diagnostics = explainer{r.c, now, at.app}.diagnostics(asksInDiagnostics)
	}
	return result
}

// Container reports on a live container.
func (r Reports) Container(id yarn.ContainerID) (yarn.ContainerReport, error) {
	at, err := r.c.apps.findAttempt(id.Attempt)
	if err != nil {
		return yarn.ContainerReport{}, err
	}
	ct := at.app.containers.find(id)
	if ct == nil {
		return yarn.ContainerReport{}, yarn.Errorf(yarn.ErrContainerNotFound,
			"Container with id '%v' doesn't exist in RM.", id)
	}
	return r.containerReport(ct), nil
}

// Containers reports on the live containers of an attempt, including those that it has inherited.
func (r Reports) Containers(id yarn.AttemptID) ([]yarn.ContainerReport, error) {
	listed, err := r.ListContainers(id)
	var reports []yarn.ContainerReport
	for _, entry := range listed {
		reports = append(reports, r.containerReport(entry.ct))
	}
	return reports, err
}

// ListedContainer is a container that was live when it was listed.
type ListedContainer struct{ ct *container }

// ListContainers is Containers for a caller that fetches the reports in pieces, with Listed.
func (r Reports) ListContainers(id yarn.AttemptID) ([]ListedContainer, error) {
	at, err := r.c.apps.findAttempt(id)
	if err != nil || at.over() {
		return nil, err
	}
	listed := make([]ListedContainer, 0, at.app.containers.len())
	for ct := range at.app.containers.all() {
		listed = append(listed, ListedContainer{ct})
	}
	return listed, nil
}

// Listed reports on a listed container, and says whether that is still live.
func (r Reports) Listed(entry ListedContainer) (result yarn.ContainerReport, live bool) {
	return r.containerReport(entry.ct), !entry.ct.ended
}

func (r Reports) containerReport(ct *container) yarn.ContainerReport {
	nodeURL := r.c.config.WebScheme + "://" + ct.node.webAddr
	return yarn.ContainerReport{
		ID: ct.id, Node: ct.node.id, NodeWebAddr: nodeURL, LogURL: record.LogURL(nodeURL, ct.id, ct.app.user),
		Size: r.c.sizes.toYarn(ct.size()), Opportunistic: ct.opportunistic(),
		Priority: ct.grant.Priority, Created: r.c.started.Add(ct.created),
	}
}

// SelectNodes lists the nodes that are in any of the states, or all if none is given.
func (r Reports) SelectNodes(states []yarn.NodeState) []yarn.NodeID {
	var ids []yarn.NodeID
	wantedStates := wantedOf(states, same)
	for n := range r.c.nodes.all() {
		if wantedStates.admits(n.state) {
			ids = append(ids, n.id)
		}
	}
	return ids
}

// Unresolved lists the nodes that take no containers, and whose names do not resolve. See Cluster.Resolved.
func (r Reports) Unresolved() []yarn.NodeID {
	var ids []yarn.NodeID
	for n := range r.c.nodes.allUnusable() {
		if n.resolveError != "" {
			ids = append(ids, n.id)
		}
	}
	return ids
}

// Node reports on a node.
func (r Reports) Node(id yarn.NodeID) (detail clientrm.NodeDetail, known bool) {
	n := r.c.nodes.byID[id]
	if n == nil || n.state == yarn.NodeNew {
		return detail, false
	}
	return clientrm.NodeDetail{
		NodeReport:     r.nodeReport(n),
		Version:        n.version,
		Attributes:     n.attributes,
		Overdue:        n.quiet && n.live(),
		Standing:       r.c.nodes.standing(n),
		MachineLoad:    n.machineLoad,
		ContainersLoad: n.containersLoad,
		Queue:          n.opportunisticQueue,
		AllocationTags: n.sched.AllocationTags(),
		Lent:           sizeOf(n.sched.Loans().Lent),
		OpportunisticUsed: record.Size{
			MemoryMB: n.opportunisticUsed[sched.Memory],
			VCores:   n.opportunisticUsed[sched.VCores],
		},
	}, true
}

// NodeCounts gives the number of nodes in each state.
func (r Reports) NodeCounts() map[yarn.NodeState]int32 { return maps.Clone(r.c.nodes.counts) }

func (r Reports) nodeReport(n *node) yarn.NodeReport {
	result := yarn.NodeReport{
		ID: n.id, WebAddr: n.webAddr, Rack: n.rack, Label: r.c.labels.OfNode(n.id).Label, State: n.state,
		Capacity: r.c.sizes.toYarn(n.capacity), Containers: int32(n.containers.liveCount()),
		HealthReport: n.healthReport(), HealthChecked: n.health.Checked,
	}
	if n.sched != nil {
		result.Used = r.c.sizes.toYarn(n.sched.Used())
	}
	return result
}

// Labels lists the cluster's labels, and the nodes and hosts that have one.
func (r Reports) Labels() ([]record.Label, []record.NodeLabel) {
	live := r.SelectNodes([]yarn.NodeState{yarn.NodeRunning, yarn.NodeUnhealthy, yarn.NodeDecommissioning})
	return r.c.labels.All(), r.c.labels.Labelled(live)
}

// AllQueues is the query for the report of the root with every queue below it.
func AllQueues() clientrm.QueueQuery {
	return clientrm.QueueQuery{Name: queues.Root, Children: true, Recursive: true}
}

// Overview describes the cluster as a whole.
func (r Reports) Overview(now time.Time) report.Overview {
	root, _ := r.Queue(now, AllQueues())
	return r.OverviewWith(now, root)
}

// OverviewWith is Overview for a caller that has surveyed AllQueues in steps.
func (r Reports) OverviewWith(now time.Time, root clientrm.QueueReport) report.Overview {
	c := r.c
	overview := report.Overview{
		Started: c.started, Nodes: r.NodeCounts(), Load: c.nodes.machineLoad, ContainersLoad: c.nodes.containersLoad,
		MinSize: c.sizes.toYarn(c.config.Sched.MinSize), MaxSize: c.sizes.toYarn(c.sizes.maxIn(now, c.sched.Root())),
		MaxPriority: c.config.MaxPriority, CustomResources: c.config.CustomResources,
	}
	if c.saves.failure != nil {
		overview.StoreFailure = c.saves.failure.Error()
	}
	overview.Root = root
	overview.Troubles = c.nodes.troubles()
	overview.Lending = c.loans.lending()
	overview.CountsCores = c.config.Sched.CountCores
	for _, partition := range c.sched.Partitions() {
		used, _ := c.sched.PartitionUsage(partition)
		overview.Partitions = append(overview.Partitions, report.Partition{
			Label: record.Label{Name: partition.Label, Exclusive: partition.Exclusive || partition.Label == ""},
			Nodes: partition.NodeCount(), Total: c.sizes.toYarn(partition.Total()), Used: c.sizes.toYarn(used),
			Outside: sizeOf(partition.UsedOutside()),
		})
	}
	return overview
}

// Sample gives the cluster's totals. It is cheap enough to be taken all the time.
func (r Reports) Sample(now time.Time) report.Sample {
	sample := report.Sample{At: now, Granted: r.c.allocatedTotal}
	for _, partition := range r.c.sched.Partitions() {
		total := partition.Total()
		used, pending := r.c.sched.PartitionUsage(partition)
		for kind := range sample.Total {
			sample.Total[kind] += total[kind]
			sample.Used[kind] += used[kind]
			sample.Pending[kind] += pending[kind]
		}
	}
	return sample
}

package cluster

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/cost"
	"github.com/spindle-yarn/spindle/internal/rm/sched"
	"github.com/spindle-yarn/spindle/internal/wire/tracker"
	"github.com/spindle-yarn/spindle/yarn"
)

// This file keeps what applications really use, as their nodes measure it, and each queue's counters.

// maxMeasured bounds what a node may claim of one container, which keeps sums far from overflowing. In memory it is
// 256 GiB for over a year.
const maxMeasured = 1 << 53

// appCost is an application's part of that.
type appCost struct {
	// ended sums up its containers that have ended. It is stored with the application's history.
	ended      cost.App
	isLauncher bool
	// unsettled is what its queue's counters lack so far, but for what it has held since heldSettled.
	unsettled   cost.Counters
	heldSettled resourceMillis
}

// noteUse takes a node's measurements of a container.
func (ct *container) noteUse(status *tracker.NMContainerStatus) {
	if status.ResidentMB > 0 {
		ct.residentMB = status.ResidentMB
	}
	ct.peakMB = max(ct.peakMB, status.ResidentMB, status.Used.PeakMB)
	if status.Used.PeakMB == 0 {
		return
	}
	// What a recovered container has used until its first report belongs to the counters of an earlier run.
	isNews := ct.usedMBMillis > 0 || !ct.recovered
	usedMBMillis := min(max(ct.usedMBMillis, status.Used.MemoryMBMillis), maxMeasured)
	cpuMillis := min(max(ct.cpuMillis, status.Used.CPUMillis), maxMeasured)
	if isNews {
		ct.app.cost.unsettled.UsedMBMillis += float64(usedMBMillis - ct.usedMBMillis)
		ct.app.cost.unsettled.CPUMillis += float64(cpuMillis - ct.cpuMillis)
	}
	ct.usedMBMillis = usedMBMillis
	ct.cpuMillis = cpuMillis
}

// addCostTo adds what is known of a container so far to a sum, unless nothing is.
func (ct *container) addCostTo(sum *cost.App, s *sizes, uptime time.Duration, exitStatus int32) {
	wasKilled := cost.KilledForMemory(exitStatus)
	// An earlier release's node gives the peak alone.
	isMeasured := ct.usedMBMillis > 0
	size := ct.size()
	gpus := s.gpusIn(&size)
	if ct.costCounted || !isMeasured && !wasKilled && gpus == 0 && !ct.grant.Borrowed() {
		return
	}
	group := cost.Group{Role: ct.role(), SizeMB: size[sched.Memory], PeakMB: int64(ct.peakMB)}
	group.GPUMillis = gpus * (uptime - ct.created).Milliseconds()
	if ct.grant.Borrowed() {
		_, group.BorrowedMBMillis = ct.heldSoFar(uptime)
	}
	if wasKilled {
		group.Killed = 1
	}
	if isMeasured {
		granted := resourceMillis{}.plus(&size, uptime-ct.created)
		group.Containers = 1
		group.GrantedMBMillis = granted[sched.Memory]
		group.GrantedVCoreMillis = granted[sched.VCores]
		group.UsedMBMillis = ct.usedMBMillis
		group.CPUMillis = ct.cpuMillis
	}
	*sum = sum.With(group)
}

func (ct *container) role() cost.Role {
	switch {
	case !ct.grant.Master:
		return cost.TaskRole(ct.app.spec.Type, ct.grant.Priority)
	case ct.app.cost.isLauncher:
		return cost.Launcher
	}
	return cost.Master
}

// countCost adds a container that ends to its application's sum, once.
func (ct *container) countCost(s *sizes, uptime time.Duration, exitStatus int32) {
	spent := &ct.app.cost
	if cost.KilledForMemory(exitStatus) && !ct.costCounted {
		spent.unsettled.KilledForMemory++
	}
	ct.addCostTo(&spent.ended, s, uptime, exitStatus)
	ct.costCounted = true
}

// queueCounters has the counters of each queue in or below which anything has happened in this run.
type queueCounters map[*sched.Queue]*cost.Counters

// settle moves what an application has cost lately to the queue that it is in, and those above. It is called before
// the application leaves its queue, and before counters are read, so that they never fall.
func (all queueCounters) settle(uptime time.Duration, a *app) {
	held := a.usage.heldUntil(uptime)
	lately := held.minus(a.cost.heldSettled)
	a.countBorrowed(uptime)
	news := a.cost.unsettled
	news.GrantedMBMillis = float64(max(lately[sched.Memory], 0))
	news.GrantedVCoreMillis = float64(max(lately[sched.VCores], 0))
	a.cost.heldSettled = held
	a.cost.unsettled = cost.Counters{}
	for queue := a.queue(); queue != nil; queue = queue.Parent {
		if all[queue] == nil {
			all[queue] = &cost.Counters{}
		}
		all[queue].Add(&news)
	}
}

// settleOver is settle for an application that is over, which is counted then.
func (all queueCounters) settleOver(uptime time.Duration, a *app) {
	news := &a.cost.unsettled
	news.Jobs = 1
	news.Waited = max(cmp.Or(a.launched, a.finished).Sub(a.submitted), 0)
	switch a.finalStatus {
	case yarn.Failed:
		news.Failed = 1
	case yarn.Killed:
		news.Killed = 1
	}
	all.settle(uptime, a)
}

func (all queueCounters) forgetRemovedQueues() {
	maps.DeleteFunc(all, func(queue *sched.Queue, _ *cost.Counters) bool { return queue.Removed })
}

// Costs gives what applications and queues have cost.
type Costs struct{ c *Cluster }

// Live lists the applications that are not over.
func (costs Costs) Live() (ids []yarn.AppID) {
	for a := range costs.c.apps.all() {
		if !a.over() {
			ids = append(ids, a.id)
		}
	}
	return ids
}

// Unrecorded lists the applications whose final cost history may lack.
func (costs Costs) Unrecorded() (ids []yarn.AppID) {
	for a := range costs.c.apps.all() {
		if !a.over() || a.archive.isOwed || !costs.c.Archive.enabled {
			ids = append(ids, a.id)
		}
	}
	return ids
}

// MayView reports whether the caller may view an owner's applications, by the lists of administrators as they are now.
func (costs Costs) MayView(caller acl.Caller, owner cost.Owner) bool {
	return costs.c.access.allowsIn(caller, costs.c.queues.ForEndedApp(owner.Queue), owner.User, owner.ViewACL)
}

// PathOf returns the whole path of a queue, which need not exist any more.
func (costs Costs) PathOf(queue string) string { return costs.c.queues.ForEndedApp(queue).Path }

// Allocation says what sizes the scheduler gives out.
func (costs Costs) Allocation() cost.Allocation {
	config := &costs.c.config
	return cost.Allocation{
		MinMB: config.Sched.MinSize[sched.Memory], StepMB: config.Increment[sched.Memory],
		MaxMB: config.MaxSize[sched.Memory],
	}
}

// Settle brings its queue's counters up to date with a live application.
func (costs Costs) Settle(now time.Time, id yarn.AppID) {
	a := costs.c.apps.byID[id]
	if a != nil && !a.over() {
		costs.c.counters.settle(costs.c.uptime(now), a)
	}
}

// Counters gives those of every queue, by its path.
func (costs Costs) Counters() map[string]cost.Counters {
	byPath := map[string]cost.Counters{}
	for _, queue := range costs.c.sched.Queues() {
		byPath[queue.Path] = *cmp.Or(costs.c.counters[queue], &cost.Counters{})
	}
	return byPath
}

// Job gives what an application has cost so far.
func (costs Costs) Job(now time.Time, id yarn.AppID) (job cost.Job, found bool) {
	a := costs.c.apps.byID[id]
	if a == nil {
		return job, false
	}
	uptime := costs.c.uptime(now)
	held := a.usage.heldUntil(uptime).seconds()
	job = cost.Job{
		Owner: cost.Owner{Queue: a.queue().Path, User: a.user, ViewACL: a.spec.Master.ViewACL},
		Name:  a.spec.Name, Type: a.spec.Type, Tags: a.spec.Tags,
		Submitted: a.submitted, Launched: a.launched, Until: cmp.Or(a.finished, now),
		Status: a.finalStatus, Running: !a.state.Ended(),
		MemorySeconds: held[sched.Memory], VCoreSeconds: held[sched.VCores], Measured: slices.Clone(a.cost.ended),
	}
	for ct := range a.containers.all() {
		ct.addCostTo(&job.Measured, &costs.c.sizes, uptime, yarn.ExitNone)
	}
	return job, true
}

package cluster

import (
	"maps"
	"slices"
	"time"

	"github.com/spindle-yarn/spindle/internal/rm/sched"
	"github.com/spindle-yarn/spindle/internal/wire/clientrm"
	"github.com/spindle-yarn/spindle/internal/wire/record"
	"github.com/spindle-yarn/spindle/internal/wire/rmstate"
	"github.com/spindle-yarn/spindle/internal/wire/tracker"
	"github.com/spindle-yarn/spindle/yarn"
)

const (
	// historyDelay is how long a change to an application's history waits, so that many share a save.
	historyDelay = time.Second
	// historyInterval spaces the saves of a live application in which nothing changes but the time that its
	// containers have run. That time is lost only for those that no node reports as running after a restart.
	historyInterval = time.Minute
	// historyBudget is how many histories one Tick saves. logNodesPerSave nodes' statuses count as one more.
	historyBudget   = 50
	logNodesPerSave = 1000
)

// historian stores the parts of reports that no rule depends on: an application's totals, the status of its logs, and
// the counts of the applications that have been forgotten. They change too often for each change to be saved. So they
// go with every save of an attempt, and are saved by themselves a little after they change. Nothing waits for that.
type historian struct {
	c *Cluster
	// An application is in changed if its history has, and otherwise in running for as long as it is not over.
	changed, running deadlines[*app]
	forgotten        rmstate.Forgotten
	// unlisted has, by a node's key, the restored applications that wait to hear whether it has logs of theirs.
	unlisted map[uint64][]yarn.AppID
}

// appHistory is the historian's part of an application.
type appHistory struct {
	// changed says which of the historian's queues due is in.
	changed bool
	due     deadline[*app]
	// restoredAsOf is the time up to which the totals that an earlier run stored cover its containers.
	restoredAsOf time.Time
}

func (h *historian) init(c *Cluster) {
	h.c = c
	h.unlisted = map[uint64][]yarn.AppID{}
	h.changed.after = historyDelay
	h.running.after = historyInterval
}

// noteChange has an application's history saved soon.
func (h *historian) noteChange(now time.Time, a *app) {
	if !h.c.saves.enabled || a.history.changed {
		return
	}
	h.unschedule(a)
	a.history.changed = true
	h.changed.set(now, &a.history.due, a)
}

func (h *historian) unschedule(a *app) {
	if a.history.changed {
		h.changed.clear(&a.history.due)
	} else {
		h.running.clear(&a.history.due)
	}
	a.history.changed = false
}

// noteSaved is for an application whose history is on its way to the store.
func (h *historian) noteSaved(now time.Time, a *app) {
	h.unschedule(a)
	a.logs.storedAsDone = a.logs.done()
	if !a.over() {
		h.running.set(now, &a.history.due, a)
	}
}

// tick saves the histories that are due. A store that is failing gets none, since they would only pile up.
func (h *historian) tick(now time.Time) {
	if h.c.saves.failure != nil {
		return
	}
	budget := historyBudget
	for _, queue := range []*deadlines[*app]{&h.changed, &h.running} {
		for a := range queue.due(now) {
			h.save(now, a)
			budget -= 1 + len(a.logs.nodes)/logNodesPerSave
			if budget <= 0 {
				return
			}
		}
	}
}

// SaveHistories saves every history that has changed, whether or not that is due. It is for the end of a term.
func (c *Cluster) SaveHistories(now time.Time) {
	for a := range c.history.changed.due(now.Add(2 * historyDelay)) {
		c.history.save(now, a)
	}
}

// save stores an application's history with its latest attempt that has a record, and holds nothing back for that.
func (h *historian) save(now time.Time, a *app) uint64 {
	at := a.current
	if at.master == nil && !at.over() && !a.spec.Unmanaged {
		// Hadoop's ResourceManager would wait for the ApplicationMaster of any attempt that it finds.
		if len(a.attempts) == 1 {
			h.unschedule(a)
			return alwaysDurable
		}
		at = a.attempts[len(a.attempts)-2]
	}
	return h.c.storeAttempt(now, at)
}

// forget adds an application that is dropped from the history to the stored counts.
func (h *historian) forget(a *app) {
	h.unschedule(a)
	if !h.c.saves.enabled {
		return
	}
	var tally clientrm.QueueMetrics
	a.addTo(&tally)
	addEnds(&h.forgotten.All, tally.QueueTotals)
	addEnds(&h.forgotten.Unmanaged, tally.Unmanaged)
	totals := &h.forgotten.Totals
	totals.Allocated += tally.Granted
	totals.PreemptedTasks += tally.Preempted.Tasks
	totals.PreemptedMasters += tally.Preempted.Masters
	totals.PreemptedSize[sched.Memory] += tally.Preempted.Size.MemoryMB
	totals.PreemptedSize[sched.VCores] += tally.Preempted.Size.VCores
	totals.PreemptedMillis = resourceMillis(totals.PreemptedMillis).plusSeconds(a.usage.preempted.seconds())
	h.c.saves.save(rmstate.Put(new(h.forgotten)))
}

func addEnds(ends *rmstate.Ends, totals clientrm.QueueTotals) {
	ends.Completed += totals.Completed
	ends.Failed += totals.Failed
	ends.Killed += totals.Killed
}

// restoreForgotten puts the applications that earlier runs have forgotten into the counts of the root queue.
func (h *historian) restoreForgotten(stored rmstate.Forgotten) {
	h.forgotten = stored
	seconds := resourceMillis(stored.Totals.PreemptedMillis).seconds()
	h.c.apps.retired[h.c.sched.Root()] = &clientrm.QueueMetrics{
		QueueTotals: totalsOf(stored.All), Unmanaged: totalsOf(stored.Unmanaged),
		Granted: stored.Totals.Allocated, Preempted: preemptionsOf(stored.Totals),
		PreemptedSeconds: record.Size{MemoryMB: seconds[sched.Memory], VCores: seconds[sched.VCores]},
	}
}

func totalsOf(ends rmstate.Ends) clientrm.QueueTotals {
	return clientrm.QueueTotals{
		Submitted: ends.Completed + ends.Failed + ends.Killed,
		Completed: ends.Completed, Failed: ends.Failed, Killed: ends.Killed,
	}
}

func preemptionsOf(totals rmstate.Totals) clientrm.Preemptions {
	return clientrm.Preemptions{
		Tasks: totals.PreemptedTasks, Masters: totals.PreemptedMasters,
		Size: record.Size{MemoryMB: totals.PreemptedSize[sched.Memory], VCores: totals.PreemptedSize[sched.VCores]},
	}
}

// record is the history that goes into an attempt's record.
func (h *historian) record(now time.Time, at *attempt) *rmstate.History {
	a := at.app
	preempted := a.stats.preempted
	stored := &rmstate.History{
		Host: at.registration.Host, Port: at.registration.Port, Progress: at.progress,
		AsOf: now, MasterLabel: a.masterLabel, TokenRemark: a.tokenRemark, Over: a.overSince,
		Logs: maps.Clone(a.logs.nodes), LogFailure: a.logs.failure, Cost: slices.Clone(a.cost.ended),
		Totals: rmstate.Totals{
			HeldMillis: a.usage.heldUntil(h.c.uptime(now)), PreemptedMillis: a.usage.preempted,
			Allocated: a.stats.allocated, PreemptedTasks: preempted.Tasks, PreemptedMasters: preempted.Masters,
			PreemptedSize: [2]int64{preempted.Size.MemoryMB, preempted.Size.VCores},
		},
	}
	if a.overSince.IsZero() {
		// After a restart the nodes may report these containers again, which would list them twice.
		return stored
	}
	stored.Spans = make([]rmstate.Span, len(a.stats.spans))
	for i, s := range a.stats.spans {
		stored.Spans[i] = rmstate.Span{
			Attempt: s.attempt, Number: s.number, Node: s.node.nodeID, WebAddr: s.node.webAddr,
			Created: h.c.started.Add(s.created), Ended: h.c.started.Add(s.ended),
			ExitStatus: s.exitStatus, AskedMB: s.askedMB, PeakMB: s.peakMB,
		}
	}
	return stored
}

// restore takes the history from each of an application's attempts in turn, oldest first.
func (h *historian) restore(at *attempt, stored *rmstate.Attempt) {
	a := at.app
	history := stored.History
	if history == nil {
		// Hadoop's ResourceManager wrote this attempt last, or an earlier release. Uploads have gone on unrecorded.
		a.usage.held = a.usage.held.plusSeconds(stored.Used)
		a.usage.preempted = a.usage.preempted.plusSeconds(stored.Preempted)
		a.logs = logAggregation{}
		if !stored.Finished.IsZero() {
			a.history.restoredAsOf = stored.Finished
		}
		return
	}
	at.registration.Host = history.Host
	at.registration.Port = history.Port
	at.progress = history.Progress
	a.history.restoredAsOf = history.AsOf
	a.masterLabel = history.MasterLabel
	a.tokenRemark = history.TokenRemark
	a.overSince = history.Over
	a.cost.ended = slices.Clone(history.Cost)
	a.usage.held = history.Totals.HeldMillis
	a.usage.preempted = history.Totals.PreemptedMillis
	a.logs = restoreLogs(history.Logs, history.LogFailure)
	for node, status := range history.Logs {
		if status == mayHaveLogs {
			h.unlisted[node] = append(h.unlisted[node], a.id)
		}
	}
	a.stats = containerStats{allocated: history.Totals.Allocated, preempted: preemptionsOf(history.Totals)}
	for _, s := range history.Spans {
		a.stats.spans = append(a.stats.spans, span{
			node: &address{nodeID: s.Node, webAddr: s.WebAddr}, attempt: s.Attempt, number: s.Number,
			created: h.c.uptime(s.Created), ended: h.c.uptime(s.Ended), hasEnded: true,
			exitStatus: s.ExitStatus, askedMB: s.AskedMB, peakMB: s.PeakMB,
		})
	}
}

// chargeRecovered adds a container of an earlier run to its application's totals, but for the part that those have
// already. The times that its node gives may be zero or wrong.
func (h *historian) chargeRecovered(now time.Time, ct *container, status *tracker.NMContainerStatus) {
	a := ct.app
	ct.created = h.c.uptime(now)
	a.usage.add(ct.created, &ct.grant.Size)
	asOf := a.history.restoredAsOf
	created := status.Created
	isNew := asOf.IsZero() || created.After(asOf)
	if isNew {
		a.stats.allocated++
	}
	until := now
	if status.State == yarn.ContainerComplete {
		until = record.DecodeTime(status.Used.EndedMillis)
		ct.costCounted = !isNew && !until.After(asOf)
	}
	if until.After(now) {
		until = now
	}
	isPlausible := created.Before(until) && !created.Before(a.submitted.Add(-clockTolerance))
	if !isPlausible {
		return
	}
	// One that has ended meanwhile ends here only now, so its start is put as much later.
	ct.created -= until.Sub(created)
	uncharged := min(until.Sub(created), until.Sub(asOf))
	a.usage.held = a.usage.held.plus(&ct.grant.Size, max(uncharged, 0))
}

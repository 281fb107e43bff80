//go:build peers

package bench

import (
	"slices"
	"testing"
	"time"

	"github.com/spindle-yarn/spindle/internal/wire/pb"
	. "github.com/spindle-yarn/spindle/test/harness"
	"github.com/spindle-yarn/spindle/yarn"
)

// This file finds the times at which any part of a job waited for the daemons. Another part may have been working
// meanwhile, so together they are an upper bound on what the daemons add to the job's critical path.

type span struct{ from, to time.Time }

// covered is how much of a span at least one of the parts covers.
func (s span) covered(parts []span) (total time.Duration) {
	parts = slices.SortedFunc(slices.Values(parts), func(a, b span) int { return a.from.Compare(b.from) })
	counted := s.from
	for _, part := range parts {
		from := slices.MaxFunc([]time.Time{part.from, counted}, time.Time.Compare)
		to := slices.MinFunc([]time.Time{part.to, s.to}, time.Time.Compare)
		if to.After(from) {
			total += to.Sub(from)
			counted = to
		}
	}
	return total
}

// trace is what was seen of one job.
type trace struct {
	t testing.TB
	// whole is from the start of the client's process until its exit.
	whole span
	calls []call
	// commands has the life of each container's JVM, by the container's id. One that SIGKILL ended has no end.
	commands map[string]span
}

// waitKinds names the lists that waits returns.
func waitKinds() []string { return []string{"MASTER", "GRANTS", "STARTS", "ENDS", "CALLS"} }

func (tr trace) waits() [][]span {
	master, others := tr.starts()
	return [][]span{{master}, tr.grants(), others, append(tr.exits(), tr.unregistering()), tr.jobsCalls()}
}

func (tr trace) callsOf(method string) []call {
	return slices.DeleteFunc(slices.Clone(tr.calls), func(c call) bool { return c.method != method })
}

// jobsCalls are all calls, polls included, but the nodes' heartbeats.
func (tr trace) jobsCalls() (waits []span) {
	for _, c := range tr.calls {
		if c.method != "nodeHeartbeat" {
			waits = append(waits, c.span)
		}
	}
	return waits
}

// starts end when a container's command runs. The master's begins with the submission, and the others' with the request
// to the node.
func (tr trace) starts() (master span, others []span) {
	for _, c := range tr.callsOf("startContainers") {
		for _, started := range decode(tr.t, c.reply, &pb.StartContainersResponse{}).GetSucceededRequests() {
			command, ran := tr.commands[started.Yarn().String()]
			switch {
			case !ran:
				tr.t.Fatalf("%v was started, and its command left no time", started.Yarn())
			case master.to.IsZero():
				master = span{tr.callsOf("submitApplication")[0].from, command.from}
			default:
				others = append(others, span{c.from, command.from})
			}
		}
	}
	if len(others) == 0 {
		tr.t.Fatal("the relay saw no task start")
	}
	return master, others
}

// grants last from an ask until the reply after which the master lacks nothing. If a grant is not in the reply to its
// ask, the master's pause before its next call thus counts against the daemons.
func (tr trace) grants() (waits []span) {
	lacking := map[int32]int32{}
	var since time.Time
	for _, c := range tr.callsOf("allocate") {
		for _, ask := range decode(tr.t, c.request, &pb.AllocateRequest{}).GetAsk() {
			if ask.GetResourceName() == yarn.AnyPlace {
				lacking[ask.GetPriority().GetPriority()] = ask.GetNumContainers()
			}
		}
		if since.IsZero() && anyLacking(lacking) {
			since = c.from
		}
		for _, granted := range decode(tr.t, c.reply, &pb.AllocateResponse{}).GetAllocatedContainers() {
			lacking[granted.GetPriority().GetPriority()]--
		}
		if !since.IsZero() && !anyLacking(lacking) {
			waits = append(waits, span{since, c.to})
			since = time.Time{}
		}
	}
	if !since.IsZero() {
		waits = append(waits, span{since, tr.whole.to})
	}
	return waits
}

func anyLacking(byPriority map[int32]int32) bool {
	for _, count := range byPriority {
		if count > 0 {
			return true
		}
	}
	return false
}

// exits last from the end of a container's command until the heartbeat that reports it has been answered.
func (tr trace) exits() (waits []span) {
	reported := map[string]bool{}
	for _, c := range tr.callsOf("nodeHeartbeat") {
		heartbeat := decode(tr.t, c.request, &pb.NodeHeartbeatRequest{})
		for _, status := range heartbeat.GetNodeStatus().GetContainersStatuses() {
			id := status.GetContainerId().Yarn().String()
			ended := tr.commands[id].to
			if status.GetState() == pb.ContainerState_C_COMPLETE && !reported[id] && !ended.IsZero() {
				reported[id] = true
				waits = append(waits, span{ended, c.to})
			}
		}
	}
	return waits
}

// unregistering lasts from the master's first call to unregister until its last. If a client is then told that the
// application still runs, it lasts until the client's next report.
func (tr trace) unregistering() (wait span) {
	finishes := tr.callsOf("finishApplicationMaster")
	if len(finishes) == 0 {
		return span{}
	}
	wait = span{finishes[0].from, finishes[len(finishes)-1].to}
	toldItRuns := false
	for _, c := range tr.callsOf("getApplicationReport") {
		if c.from.Before(wait.to) {
			continue
		}
		if toldItRuns {
			wait.to = c.to
		}
		report := decode(tr.t, c.reply, &pb.GetApplicationReportResponse{}).GetApplicationReport()
		toldItRuns = report.GetYarnApplicationState() == pb.YarnApplicationState_RUNNING
	}
	return wait
}

func TestWaitsThatOverlapCountOnce(t *testing.T) {
	between := func(from, to int64) span { return span{time.Unix(from, 0), time.Unix(to, 0)} }
	parts := []span{between(18, 30), between(5, 12), between(13, 16), between(14, 15), between(15, 17), {}}
	Equal(t, between(10, 20).covered(parts), 8*time.Second)
}

package cluster

import (
	"cmp"
	"slices"
	"time"

	"github.com/spindle-yarn/spindle/internal/rm/report"
	"github.com/spindle-yarn/spindle/internal/rm/sched"
	"github.com/spindle-yarn/spindle/yarn"
)

// Holds gives the path of a live application's queue, and the limits of queues that keep its asks waiting. The path
// is empty for one whose master has its container and is starting, since that counts as running.
func (r Reports) Holds(now time.Time, id yarn.AppID) (queue string, holds []report.Hold) {
	a := r.c.apps.byID[id]
	if a == nil || a.over() {
		return "", nil
	}
	if state := a.current.state; state == yarn.AttemptAllocated || state == yarn.AttemptLaunched {
		return "", nil
	}
	ofQueues := []sched.Cause{
		sched.QueueRunningApps, sched.QueueMax, sched.MasterLimit,
		sched.UserMasterLimit, sched.UserFactor, sched.UserShare,
	}
	waits, _ := r.c.sched.Waits(now, a.sched, asksInWhy)
	for _, wait := range waits {
		for _, block := range wait.Blocks {
			if !slices.Contains(ofQueues, block.Cause) {
				continue
			}
			by := cmp.Or(block.Queue, a.queue())
			label := wait.Partition.Label
			holds = append(holds, report.Hold{
				Queue: a.queue().Path, By: by.Path, Label: label,
				Reason: block.Cause.String(), Key: r.c.config.Key(block.Cause, by, label, ""),
			})
		}
	}
	return a.queue().Path, holds
}

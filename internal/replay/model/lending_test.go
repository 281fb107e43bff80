package model

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/spindle-yarn/spindle/internal/overcommit"
	"github.com/spindle-yarn/spindle/internal/rm/sched"
)

func lendingOn(c *Cluster) *Cluster {
	c.Overcommit = overcommit.Default()
	c.Overcommit.Enabled = true
	return c
}

// using has each of a job's containers use so much.
func using(job Job, peakMB int32) Job {
	job.MasterUse.PeakMB = peakMB
	for i := range job.Tasks {
		job.Tasks[i].Use.PeakMB = peakMB
	}
	return job
}

func TestUnusedMemoryIsLentAfterTheWarmUp(t *testing.T) {
	jobs := []Job{using(parallel("a", 0, 14, 600), 256)}
	expect(t, newCluster(t, 1, 10), jobs, "0 1200")
	outcome := expect(t, lendingOn(newCluster(t, 1, 10)), jobs, "0 660")
	// Five borrow from the end of the warm-up until the owners end, and are then promoted.
	if outcome.LentMBMillis != 5*gib*540*second || outcome.Evicted != 0 {
		t.Errorf("%v was lent, and %d evicted", outcome.LentMBMillis, outcome.Evicted)
	}

	slight := lendingOn(newCluster(t, 1, 10))
	slight.Overcommit.MaxRatio = 1.2
	expect(t, slight, jobs, "0 1200")
	excluded := lendingOn(newCluster(t, 1, 10))
	excluded.Overcommit.ExcludedQueues = []string{"root.a"}
	expect(t, excluded, jobs, "0 1200")
	expect(t, lendingOn(newCluster(t, 1, 10)), []Job{parallel("a", 0, 14, 600)}, "0 1200")
	jobs[0].Tags = []string{overcommit.NeverBorrowTag}
	expect(t, lendingOn(newCluster(t, 1, 10)), jobs, "0 1200")
}

func TestABorrowerMakesWayForANewOwner(t *testing.T) {
	idle := using(parallel("a", 0, 6, 1000), 100)
	large := parallel("a", 100, 1, 500)
	large.Kinds = []Kind{{Size: Size{MemoryMB: 7 * gib, VCores: 1}}}
	// The large task borrows, which leaves two GiB of real room for the last job.
	outcome := Run(lendingOn(newCluster(t, 1, 10)), []Job{idle, large, parallel("b", 200, 1, 50)})
	if outcome.Evicted != 1 || outcome.LostMBMillis != 7*gib*100*second || outcome.Fates[2].Duration != 50*second ||
		outcome.Fates[1].Duration != 650*second {
		t.Errorf("%d evicted, %v lost: %+v", outcome.Evicted, outcome.LostMBMillis, outcome.Fates)
	}
}

// wastefulJobs is too much for four nodes, and uses from a quarter to all of its grants. worked is in MiB times ms.
func wastefulJobs(hours int64) (jobs []Job, worked float64) {
	jobs = busyJobs(6, hours*3600*second)
	for i := range jobs {
		job := &jobs[i]
		for j := range job.Tasks {
			task := &job.Tasks[j]
			task.Use.PeakMB = int32(job.Kinds[task.Kind].MemoryMB) * int32(1+i%4) / 4
			worked += float64(job.Kinds[task.Kind].MemoryMB * task.Length)
		}
	}
	return jobs, worked
}

func TestABusyClusterEndsSoonerIfItLends(t *testing.T) {
	keys := append(slices.Clone(busyQueues), "yarn.resourcemanager.scheduler.monitor.enable=false")
	jobs, worked := wastefulJobs(6)
	plain := Run(newCluster(t, 4, 128, keys...), jobs)
	lent := Run(lendingOn(newCluster(t, 4, 128, keys...)), jobs)
	isUnfinished := func(f Fate) bool { return f.Problem != "" }
	if slices.ContainsFunc(lent.Fates, isUnfinished) || lent.End >= plain.End || lent.LentMBMillis < worked/100 {
		t.Errorf("it ends at %d and not %d, with %v of %v lent", lent.End, plain.End, lent.LentMBMillis, worked)
	}
	if !reflect.DeepEqual(Run(lendingOn(newCluster(t, 4, 128, keys...)), jobs), lent) {
		t.Error("a second run differs")
	}
}

func TestLendingDoesNotMakePreemptionThrash(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	jobs, _ := wastefulJobs(4)
	clusters := map[string]func() *Cluster{
		"capacity": func() *Cluster { return newCluster(t, 4, 128, busyQueues...) },
		"fair": func() *Cluster {
			c := newCluster(t, 4, 128, fair, "yarn.scheduler.fair.preemption=true")
			c.Sched.Root.Children = nil
			for _, name := range []string{"a", "b", "c", "d", "e"} {
				queue := sched.Unbounded(name)
				queue.Order = c.Sched.Root.Order
				queue.Preemptable = true
				queue.FairShareThreshold = 0.5
				queue.FairShareTimeout = 30 * time.Second
				c.Sched.Root.Children = append(c.Sched.Root.Children, queue)
			}
			return c
		},
	}
	preempted := func(outcome Outcome) (sum int64) {
		for _, fate := range outcome.Fates {
			sum += fate.Preempted
		}
		return sum - outcome.Evicted
	}
	for name, cluster := range clusters {
		plain, lent := Run(cluster(), jobs), Run(lendingOn(cluster()), jobs)
		// More containers run at once, so a few more may be preempted.
		if preempted(plain) == 0 || 2*preempted(lent) > 3*preempted(plain) || lent.End >= plain.End {
			t.Errorf("%s: with loans %d are preempted and the end is at %d; without, %d and %d",
				name, preempted(lent), lent.End, preempted(plain), plain.End)
		}
	}
}

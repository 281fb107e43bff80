package model

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spindle-yarn/spindle/internal/conf/conftest"
	"github.com/spindle-yarn/spindle/internal/history/past"
	"github.com/spindle-yarn/spindle/internal/rm/queueconf"
)

const (
	epoch  = 1_700_000_000_000
	second = 1000
	gib    = 1024
)

var usualSizes = Sizes{LeastMB: gib, StepMB: gib, Most: Size{MemoryMB: 8 * gib, VCores: 4}}

// newCluster has the queues a and b, each of which may take all. A key that begins with ~ is the Capacity Scheduler's.
func newCluster(t testing.TB, nodes int, nodeGiB int64, keys ...string) *Cluster {
	keys = append([]string{
		"~root.queues=a,b", "~root.a.capacity=50", "~root.b.capacity=50", "~maximum-am-resource-percent=1",
		"~root.a.user-limit-factor=-1", "~root.b.user-limit-factor=-1",
	}, keys...)
	for i := range keys {
		keys[i] = strings.ReplaceAll(keys[i], "~", queueconf.CapacityPrefix)
	}
	r := conftest.Load(t, nil, keys...).Reader()
	c := &Cluster{Nodes: slices.Repeat([]Node{{Size: Size{MemoryMB: nodeGiB * gib, VCores: 32}}}, nodes)}
	c.Scheduling, _ = queueconf.Read(r, 1e9)
	if err := r.Err(); err != nil {
		t.Fatal(err)
	}
	return c
}

// ran is a container of 1 GiB, with its times in seconds.
func ran(from, until int64) past.Task {
	return past.Task{Created: epoch + from*second, Ended: epoch + until*second, MemoryMB: gib, VCores: 1}
}

func waited(from, until, containers int64) past.Waiting {
	return past.Waiting{From: epoch + from*second + 300, Until: epoch + until*second - 700, Containers: containers}
}

// recorded is a job whose first container is its master, and which was submitted when that began.
func recorded(t *testing.T, waits []past.Waiting, containers ...past.Task) Job {
	containers[0].IsMaster = true
	record := past.Job{User: "ann", Queue: "a", Submitted: containers[0].Created, Waits: waits}
	record.Tasks = past.PackTasks(containers)
	job, err := Shape(&record, usualSizes)
	if err != nil {
		t.Fatal(err)
	}
	return job
}

// parallel is a job that asks for all its tasks at once.
func parallel(queue string, at int64, tasks int, seconds int64) Job {
	size := Size{MemoryMB: gib, VCores: 1}
	return Job{
		User: "ann", Queue: queue, Submitted: epoch + at*second, Master: size, Kinds: []Kind{{Size: size}},
		Tasks: slices.Repeat([]Task{{Length: seconds * second}}, tasks),
	}
}

// expect takes each job's wait and duration in seconds, or the words of its problem.
func expect(t *testing.T, c *Cluster, jobs []Job, want ...string) Outcome {
	t.Helper()
	outcome := Run(c, jobs)
	for i, fate := range outcome.Fates {
		got := fmt.Sprint(float64(fate.Wait)/second, float64(fate.Duration)/second)
		if fate.Problem == "" && got != want[i] || fate.Problem != "" && !strings.Contains(fate.Problem, want[i]) {
			t.Errorf("job %d: got %s %s, want %s", i, got, fate.Problem, want[i])
		}
	}
	return outcome
}

func TestOnlyAJobThatWaitedIsFasterWithMoreRoom(t *testing.T) {
	twoAtATime := []past.Task{ran(0, 33), ran(2, 12), ran(2, 12), ran(12, 22), ran(12, 22), ran(22, 32), ran(22, 32)}
	byChoice := recorded(t, nil, twoAtATime...)
	forRoom := recorded(t, []past.Waiting{waited(2, 22, 4)}, twoAtATime...)
	for _, job := range []Job{byChoice, forRoom} {
		outcome := expect(t, newCluster(t, 1, 3), []Job{job}, "0 33")
		if outcome.Fates[0] != job.Recorded {
			t.Errorf("on the same node it fares %+v, and the record is %+v", outcome.Fates[0], job.Recorded)
		}
		expect(t, newCluster(t, 1, 2), []Job{job}, "0 63")
	}
	expect(t, newCluster(t, 4, 3), []Job{byChoice}, "0 33")
	expect(t, newCluster(t, 4, 3), []Job{forRoom}, "0 13")
}

func TestStagesStayApart(t *testing.T) {
	waits := []past.Waiting{waited(0, 10, 1), waited(20, 30, 1)}
	job := recorded(t, waits, ran(0, 40), ran(0, 10), ran(10, 20), ran(20, 30), ran(30, 40))
	expect(t, newCluster(t, 1, 2), []Job{job}, "0 40")
	expect(t, newCluster(t, 9, 8), []Job{job}, "0 20")
}

func TestAWaitWhoseReasonChangesIsOne(t *testing.T) {
	waits := []past.Waiting{waited(10, 20, 1), waited(0, 10, 2)}
	job := recorded(t, waits, ran(0, 30), ran(0, 10), ran(10, 20), ran(20, 30))
	expect(t, newCluster(t, 1, 8), []Job{job}, "0 10")
}

func TestRecordedPreemptionsAreNotReplayed(t *testing.T) {
	preempted := ran(1, 50)
	preempted.WasPreempted = true
	job := recorded(t, []past.Waiting{waited(50, 70, 1)}, ran(0, 170), preempted, ran(1, 101), ran(70, 170))
	expect(t, newCluster(t, 1, 8), []Job{job}, "0 101")
}

func TestAttemptsCountAsOneAndOpportunisticContainersAsNone(t *testing.T) {
	secondMaster := ran(11, 30)
	secondMaster.IsMaster = true
	opportunistic := ran(12, 29)
	opportunistic.Opportunistic = true
	expect(t, newCluster(t, 1, 1), []Job{recorded(t, nil, ran(0, 10), secondMaster, opportunistic)}, "0 30")
}

func TestAnUnmanagedJobHoldsOnlyItsTasks(t *testing.T) {
	record := past.Job{Queue: "a", Unmanaged: true, Submitted: epoch, Finished: epoch + 9*second}
	record.Tasks = past.PackTasks([]past.Task{ran(2, 7)})
	job, _ := Shape(&record, usualSizes)
	expect(t, newCluster(t, 1, 1), []Job{job}, "0 9")
}

func TestQueuesLimitAndPreempt(t *testing.T) {
	jobs := []Job{parallel("a", 0, 7, 1000), parallel("b", 10, 1, 10)}
	expect(t, newCluster(t, 1, 8), jobs, "0 1000", "990 1000")
	expect(t, newCluster(t, 1, 8, "~root.a.maximum-capacity=50"), jobs, "0 3000", "0 10")

	preempting := newCluster(t, 1, 8, "yarn.resourcemanager.scheduler.monitor.enable=true")
	outcome := Run(preempting, jobs)
	loser, winner := outcome.Fates[0], outcome.Fates[1]
	if loser.Preempted != 2 || loser.Duration <= 1000*second || winner.Wait < 15*second || winner.Wait > 20*second {
		t.Errorf("with preemption: %+v", outcome.Fates)
	}
	worked := float64(gib * ((7*1000+10)*second + loser.Duration + winner.Duration - winner.Wait))
	var held float64
	for _, step := range outcome.Use.Steps {
		held += step.Used
	}
	if outcome.LostMBMillis == 0 || held != worked+outcome.LostMBMillis {
		t.Errorf("%v was held, %v worked and %v lost", held, worked, outcome.LostMBMillis)
	}
}

func TestAJobWhoseMasterIsPreemptedBeginsAgain(t *testing.T) {
	service := parallel("a", 0, 0, 0)
	service.Tail = 500 * second
	jobs := []Job{service, service, parallel("b", 1, 0, 0)}
	jobs[1].User = "bob"
	c := newCluster(t, 1, 2, "yarn.resourcemanager.scheduler.monitor.enable=true")
	c.Sched.Root.Children[0].Quotas.MasterShare = -1
	c.Sched.Preemption.SpareMasters = false
	fates := Run(c, jobs).Fates
	if fates[1].Preempted != 1 || fates[1].Wait != 0 || fates[1].Duration != second+fates[2].Wait+500*second {
		t.Errorf("got %+v", fates)
	}
}

func TestAGangStartsTogether(t *testing.T) {
	jobs := []Job{parallel("a", 0, 2, 100), parallel("a", 1, 4, 10)}
	expect(t, newCluster(t, 1, 6), jobs, "0 100", "0 20")
	jobs[1].Gang = gangOf([]string{"x", "gang=9"}, jobs[1].Tasks)
	expect(t, newCluster(t, 1, 6), jobs, "0 100", "0 109")
}

func TestJobsThatCannotRunAreNamed(t *testing.T) {
	jobs := []Job{parallel("gone", 0, 1, 5), parallel("gone", 0, 1, 5), parallel("root", 0, 1, 5)}
	expect(t, newCluster(t, 1, 4), jobs, "no leaf queue gone", "no leaf queue gone", "no leaf queue root")
	moved := newCluster(t, 1, 4)
	moved.Moves = map[string]string{"gone": "b"}
	expect(t, moved, jobs[:1], "0 5")

	large := []Job{parallel("a", 0, 1, 5)}
	large[0].Kinds = []Kind{{Size: Size{MemoryMB: 6 * gib, VCores: 1}}}
	expect(t, newCluster(t, 2, 4), large, "larger than any node")
	expect(t, newCluster(t, 2, 8, "yarn.scheduler.maximum-allocation-mb=4096"), large, "over the maximum allocation")
	expect(t, newCluster(t, 1, 6), large, "had not ended")
	expect(t, newCluster(t, 2, 8, "~root.a.state=STOPPED"), large, "STOPPED")
}

func TestLabelledNodesServeTheirOwnJobs(t *testing.T) {
	c := newCluster(t, 2, 2, "~root.accessible-node-labels.ssd.capacity=100", "~root.b.accessible-node-labels= ",
		"~root.a.accessible-node-labels=ssd", "~root.a.accessible-node-labels.ssd.capacity=100")
	c.Nodes[1].Label = "ssd"
	jobs := []Job{parallel("a", 0, 2, 10), parallel("a", 0, 3, 10), parallel("b", 0, 1, 10)}
	jobs[1].Label = "ssd"
	jobs[2].Label = "ssd"
	expect(t, c, jobs, "0 20", "0 30", "may not use the label ssd")
}

func TestAnEstimateKeepsAJobsTotals(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	c := newCluster(t, 100, 64)
	for range 100 {
		seconds := 20 + random.Int64N(1000)
		meanContainers := 1 + random.Float64()*30
		containerGiB := 1 + random.Int64N(6)
		record := past.Job{
			Queue: "a", Submitted: epoch, Launched: epoch + second, Finished: epoch + (1+seconds)*second,
			MemorySeconds: int64(meanContainers * float64(containerGiB*gib*seconds)),
			VCoreSeconds:  int64(meanContainers * float64(seconds)),
			Containers:    random.Int64N(2) * (int64(meanContainers) + 1 + random.Int64N(50)),
		}
		job, err := Shape(&record, usualSizes)
		outcome := Run(c, []Job{job})
		heldShare := outcome.Use.MBMillis / second / float64(record.MemorySeconds)
		if err != nil || outcome.Fates[0].Duration != seconds*second || math.Abs(heldShare-1) > 0.01 ||
			job.Master.MemoryMB != containerGiB*gib || job.Recorded.Wait != second {
			t.Errorf("%+v: %v, %+v, in containers of %v, holding %v", record, err, outcome.Fates, job.Master, heldShare)
		}
	}
	if _, err := Shape(&past.Job{Submitted: epoch, Finished: epoch + 1}, usualSizes); !errors.Is(err, ErrNeverRan) {
		t.Errorf("a job that was never launched: %v", err)
	}
}

// Whatever was recorded, a job must not wait for itself, lose a task, or take longer in an empty cluster than it did.
func TestAnyRecordEndsInAnEmptyCluster(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	c := newCluster(t, 10, 8)
	for range 300 {
		containers := []past.Task{ran(5, 5+random.Int64N(100))}
		kept := 0
		for range random.IntN(30) {
			from := random.Int64N(100)
			task := ran(from, from+random.Int64N(20))
			task.MemoryMB *= 1 + random.Int32N(2)
			task.WasPreempted = random.IntN(5) == 0
			if !task.WasPreempted {
				kept++
			}
			containers = append(containers, task)
		}
		var waits []past.Waiting
		for range random.IntN(5) {
			from := random.Int64N(100)
			waits = append(waits, waited(from, from+2+random.Int64N(30), random.Int64N(10)))
		}
		job := recorded(t, waits, containers...)
		fate := Run(c, []Job{job}).Fates[0]
		if fate.Problem != "" || fate.Duration > job.Recorded.Duration || len(job.Tasks) != kept {
			t.Fatalf("%+v fares %+v", job, fate)
		}
	}
}

const fair = "yarn.resourcemanager.scheduler.class=" +
	"org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler"

func TestARunIsRepeatableUnderEitherScheduler(t *testing.T) {
	jobs := busyJobs(4, 2*3600*second)
	for _, c := range []*Cluster{newCluster(t, 4, 128, busyQueues...), newCluster(t, 4, 128, fair)} {
		outcome := Run(c, jobs)
		if slices.ContainsFunc(outcome.Fates, func(f Fate) bool { return f.Problem != "" }) || len(jobs) < 10 {
			t.Errorf("the jobs fare %+v", outcome.Fates)
		}
		if !reflect.DeepEqual(Run(c, jobs), outcome) {
			t.Error("a second run differs")
		}
	}
}

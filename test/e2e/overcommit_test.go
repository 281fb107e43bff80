package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	. "github.com/spindle-yarn/spindle/test/harness"
	"github.com/spindle-yarn/spindle/yarn"
)

// lendingNodeMB has room for an ApplicationMaster and two tasks of 512 MiB.
const lendingNodeMB = 1200

// lendingJob is four tasks of 512 MiB on such a node: two owners that use little, and two borrowers that use more.
// The sizes allow for wrappers that the race detector has made large.
// Each notes what it has come to in a folder, and waits there for files that tell it to go on.
type lendingJob struct {
	*Process
	c   *Cluster
	app yarn.AppID
	dir string
}

func startLendingJob(c *Cluster) lendingJob {
	job := lendingJob{c: c, dir: OpenDir(c.T)}
	Must(c.T, os.Chmod(job.dir, 0o777))
	const prelude = `cd %s
		await() { until [ -e $1 ] || ends; do [ -d "$PWD" ] || exit 1; sleep 0.05; done; }
		ends() { [ -e end ] || [ -e end.$CONTAINER_ID ]; }
		note() { echo $$ >$1.$CONTAINER_ID; }
		[ -e end ] && exit 0
		[ -e surge ] && { await end; exit 0; }
		`
	surge := "{ ends || " + WhileHolding(400, "note surged && await end") + "; }"
	owner := WhileHolding(10, "note owner && await surge && "+surge)
	// Like any that reads much, a borrower has filled its grant with page cache.
	const read = "truncate -s 520M sparse.$CONTAINER_ID; cat sparse.$CONTAINER_ID >/dev/null; "
	borrower := read + "note borrower; await grow; ends || " + WhileHolding(280, "note grown && await end")
	script := fmt.Sprintf(prelude, job.dir) +
		fmt.Sprintf("if [ $(cat /proc/self/oom_score_adj) = 1000 ]; then %s; else %s; fi", borrower, owner)
	job.Process = c.StartScript(script, "--borrow", "-n", "4", "--memory", "512m")
	job.app = c.AwaitAccepted(1)
	job.awaitTwo("owner")
	job.awaitTwo("borrower")
	job.tell("grow")
	job.awaitTwo("grown")
	return job
}

func (j lendingJob) noted(what string) []string { return Glob(j.dir + "/" + what + ".*") }

func (j lendingJob) awaitTwo(what string) {
	j.c.T.Helper()
	Eventually(j.c.T, "two tasks to note "+what, func() bool { return len(j.noted(what)) >= 2 })
}

func (j lendingJob) tell(what string) { Write(j.c.T, j.dir+"/"+what, "") }

func awaitMetric(t testing.TB, web, line string) {
	t.Helper()
	Eventually(t, line, func() bool { return strings.Contains(Get(t, web+"/metrics").Body, "\n"+line+"\n") })
}

func TestOwnersTakeTheirMemoryBack(t *testing.T) {
	t.Run("without cgroups", func(t *testing.T) {
		c := StartCluster(t, 1, Merge(Overcommit(true), Keys{NM + "resource.memory-mb": fmt.Sprint(lendingNodeMB)}))
		job := startLendingJob(c)
		_, nodeWeb := c.FirstNode()
		awaitMetric(t, c.Web(), "spindle_cluster_borrowers 2")
		Get(t, c.Web()+"/cluster").Expect(t, http.StatusOK, "1 GiB more lent to 2 containers")
		Get(t, c.Web()+"/cluster/nodes").Expect(t, http.StatusOK, "and 1 GiB lent")
		Get(t, c.Web()+"/cluster/app/"+job.app.String()).Expect(t, http.StatusOK, "2 containers in 1 GiB of lent room")
		Get(t, nodeWeb+"/node").Expect(t, http.StatusOK, ">borrower<")

		// The node needs no ResourceManager for it.
		c.ResourceManager.Freeze()
		job.tell("surge")
		awaitMetric(t, nodeWeb, "spindle_node_evicted_total 2")
		c.ResourceManager.Thaw()
		job.endAfterEvictions("was chosen as losing the least work")
		Contains(t, c.Spindle("usage").Expect(0).Stdout(), "BORROWED", "Evictions (2) lost")
		Get(t, c.Web()+"/cluster/usage").Expect(t, http.StatusOK, "Gained by overcommit", "2 evictions")
	})

	t.Run("in a cgroup", func(t *testing.T) {
		job := startLendingJob(StartCluster(t, 1, Merge(Overcommit(true), MemoryCgroup(t, lendingNodeMB))))
		job.tell("surge")
		job.endAfterEvictions("Container preempted by its node")
	})

	t.Run("in a cgroup faster than the node can act", func(t *testing.T) {
		c := StartCluster(t, 1, Merge(Overcommit(true), MemoryCgroup(t, lendingNodeMB)))
		job := startLendingJob(c)
		c.Nodes[0].Freeze()
		job.tell("surge")
		job.awaitTwo("surged")
		c.Nodes[0].Thaw()
		job.endAfterEvictions("the kernel kills such containers first")
	})
}

// endAfterEvictions expects both borrowers to be evicted, and the job to succeed with the owners that it began with.
func (j lendingJob) endAfterEvictions(explanation string) {
	t := j.c.T
	j.awaitTwo("surged")
	awaitMetric(t, j.c.Web(), `spindle_queue_evicted_total{queue="root.default"} 2`)
	j.tell("end")
	j.Expect(0)
	j.c.Nodes[0].Await(explanation, 1)
	Equal(t, len(j.noted("owner")), 2)
	awaitOwnSeconds(j.c, j.app)
	Equal(t, j.c.Report(j.app).FinalStatus, yarn.Succeeded)
	total := usageOf(j.c).Total
	Equal(t, fmt.Sprint(total.Evicted, total.KilledForMemory, total.LostMemorySeconds > 0), "2 0 true")
}

func TestBorrowersOutliveRestartsAndArePromoted(t *testing.T) {
	c := StartCluster(t, 1, Merge(Overcommit(true), Keys{NM + "resource.memory-mb": fmt.Sprint(lendingNodeMB)}))
	job := startLendingJob(c)
	c.RestartNode(1, nil)
	c.RestartResourceManager(nil)
	awaitMetric(t, c.Web(), "spindle_cluster_borrowers 2")

	for _, owner := range job.noted("owner") {
		job.tell("end." + owner[strings.LastIndex(owner, ".")+1:])
	}
	awaitMetric(t, c.Web(), "spindle_cluster_borrowers 0")
	for _, borrower := range job.noted("borrower") {
		score := "/proc/" + ReadTrimmed(t, borrower) + "/oom_score_adj"
		Eventually(t, "the standing of an owner", func() bool { return ReadTrimmed(t, score) != "1000" })
	}
	job.tell("end")
	job.Expect(0)
	Equal(t, len(job.noted("borrower")), 2)
	awaitOwnSeconds(c, job.app)
	total := usageOf(c).Total
	Equal(t, fmt.Sprint(total.Evicted, total.BorrowedMemorySeconds > 0), "0 true")
}

func TestNothingIsLentBesideTheFirstRelease(t *testing.T) {
	released := Release(t, ReleasedCommits(t)[0])
	for name, daemons := range map[string][2]Product{"node": {Spindle(), released}, "manager": {released, Spindle()}} {
		t.Run("its "+name, func(t *testing.T) {
			c := NewCluster(t, Merge(Overcommit(true), Keys{
				NM + "resource.memory-mb": "2048", "spindle.overcommit.warm-up-ms": "0",
			}))
			c.StartResourceManager(daemons[0])
			c.AddNodes(daemons[1], 1)
			// Only one task has real room, and the other would fail if it ran beside it.
			alone := fmt.Sprintf("mkdir %[1]s && sleep 2 && rmdir %[1]s", OpenDir(t)+"/running")
			c.RunScript(alone, "--borrow", "-n", "2", "--memory", "1g")
		})
	}
}

func TestABorrowerThatPassesItsGrantIsNotEvicted(t *testing.T) {
	c := StartCluster(t, 1, Merge(Overcommit(true), MemoryCgroup(t, 4096)))
	owner := c.StartScript("echo holding; sleep 600", "--memory", "3840m")
	owner.Await("holding", 1)
	greedy := c.StartScript(holdMemory(400), "--borrow", "--memory", "256m")
	Contains(t, greedy.Expect(1).Stderr(), "status -104")
}

func TestMemoryThatNoProcessMapsIsNotLent(t *testing.T) {
	var shm unix.Statfs_t
	if unix.Statfs("/dev/shm", &shm) != nil || int64(shm.Bavail)*shm.Bsize < 1<<30 {
		t.Skip("/dev/shm has less than 1 GiB free")
	}
	keys := Keys{"spindle.overcommit.warm-up-ms": "0"}
	c := StartCluster(t, 1, Merge(Overcommit(true), MemoryCgroup(t, 2048), keys))
	// The file has no name, so it goes with the task.
	const script = `f=$(mktemp -p /dev/shm) && exec 3>$f && rm $f && head -c 600M /dev/zero >&3 && echo held; sleep 600`
	c.StartScript(script, "--memory", "1g").Await("held", 1)
	_, nodeWeb := c.FirstNode()
	Eventually(t, "an offer that leaves the file out", func() bool {
		_, rest, _ := strings.Cut(Get(t, nodeWeb+"/metrics").Body, "\nspindle_node_lendable_memory_bytes ")
		var lendable float64
		_, err := fmt.Sscan(rest, &lendable)
		// Nine tenths of the node are 1843 MiB. Until the task has been measured, its whole grant is left out.
		return err == nil && lendable > (1843-1024)<<20 && lendable < (1843-600)<<20
	})
}

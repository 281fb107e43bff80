//go:build peers

package peers

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/spindle-yarn/spindle/test/harness"
	"github.com/spindle-yarn/spindle/test/harness/peer"
)

// TestSparkOutlivesAnEviction has Spark's only executor borrow, through a failover and a restart of its node, and be
// evicted in the middle of a task. The job tolerates no failure of a task or an executor.
func TestSparkOutlivesAnEviction(t *testing.T) {
	peer.Slow(t)
	// The node has room for the two ApplicationMasters and the owner. The margin makes the eviction certain.
	p := peer.NewPair(t, Merge(Overcommit(true), Keys{
		NM + "resource.memory-mb": "2688", "spindle.overcommit.margin-percent": "30",
	}))
	p.StartRM("rm1", Spindle())
	p.AwaitLeader("rm1")
	p.StartRM("rm2", Spindle())
	p.AddNodes(Spindle(), 1)
	gates := NewGates(t)
	owner := p.StartScript(gates.Command()+" && "+WhileHolding(1950, gates.Command()), "--memory", "2g")
	gates.Await(1)
	job := newSparkJob(t, "pause")
	spark := job.submit(p.Cluster, "client",
		"spark.yarn.am.memory=384m", "spark.yarn.am.memoryOverhead=128",
		"spark.executor.instances=1", "spark.executor.memory=640m",
		"spark.task.maxFailures=1", "spark.executor.maxNumFailures=1")
	job.awaitPause()

	p.RMs["rm1"].Kill()
	p.AwaitLeader("rm2")
	p.RestartNode(1, nil)
	metrics := fmt.Sprintf("http://%s/metrics", p.Keys[RM+"webapp.address.rm2"])
	Eventually(t, "the new leader to know the borrower", func() bool {
		return strings.Contains(Get(t, metrics).Body, "\nspindle_cluster_borrowers 1\n")
	})

	gates.Open(1, 0)
	spark.Await("was preempted", 1)
	gates.Await(2)
	gates.Open(2, 0)
	owner.Expect(0)
	job.resume()
	succeedsAtFirstAttempt(p.Cluster, spark)
	Equal(t, job.result(), sparkSums+" hosts 1 executors 2")
	Contains(t, p.Spindle("usage").Expect(0).Stdout(), "Evictions (")
	Lacks(t, p.Spindle("usage").Expect(0).Stdout(), "Evictions (0)")
}

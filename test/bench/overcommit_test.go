//go:build peers

package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/spindle-yarn/spindle/test/harness"
	"github.com/spindle-yarn/spindle/test/harness/peer"
)

// lendingNode starts a cluster whose one node is a real memory cgroup of 8 GiB.
func lendingNode(b *testing.B, lends bool) *Cluster {
	keys := Keys{"spindle.overcommit.warm-up-ms": "3000"}
	return StartCluster(b, 1, Merge(Overcommit(lends), MemoryCgroup(b, 8192), keys))
}

// holdingShare returns a command that runs a script while its container uses that share of its grant.
func holdingShare(grantMB int, share float64, script string) string {
	// The task's shell and its wrapper take about this much.
	const ownMB = 20
	return WhileHolding(int(share*float64(grantMB))-ownMB, script)
}

// BenchmarkOvercommitOnAMix times Spark and two jobs of scripts on one node, without overcommit and with it. They use
// about 40% of their grants, and mostly wait, so that memory is what they are short of.
func BenchmarkOvercommitOnAMix(b *testing.B) {
	took := map[bool]time.Duration{}
	for _, lends := range []bool{false, true} {
		b.Run(fmt.Sprint("enabled=", lends), func(b *testing.B) {
			c := lendingNode(b, lends)
			took[lends] = runMix(c)
			b.ReportMetric(took[lends].Seconds(), "s")
			b.Log("\n" + c.Spindle("usage", "--by", "name").Expect(0).Stdout())
		})
	}
	if len(took) == 2 {
		sooner := took[false].Seconds() / took[true].Seconds()
		fmt.Printf("The mix ends %.2f times sooner.\n", sooner)
		if sooner < 1.5 {
			b.Error("want 1.5 times")
		}
	}
}

// runMix checks each job's result, and returns the time from the first submission until the last job has ended.
func runMix(c *Cluster) time.Duration {
	spark := startWaitingSpark(c, 8, 4)
	c.AwaitAccepted(1)
	began := time.Now()
	counts := map[*Process]int{}
	for _, kind := range []struct{ count, sizeMB, seconds int }{{14, 1024, 30}, {40, 512, 20}} {
		script := holdingShare(kind.sizeMB, 0.4, fmt.Sprint("sleep ", kind.seconds)) + " && seq 100000 | cksum"
		flags := []string{"--borrow", "-n", fmt.Sprint(kind.count), "--memory", fmt.Sprint(kind.sizeMB, "m")}
		counts[c.StartScript(script, flags...)] = kind.count
	}
	Contains(c.T, spark.Expect(0).Stdout(), "sum 28")
	c.T.Logf("Spark has ended after %v", time.Since(began).Round(time.Second))
	for job, count := range counts {
		Equal(c.T, strings.Count(job.Expect(0).Stdout(), "2052179976 588895"), count)
	}
	return time.Since(began)
}

// startWaitingSpark starts a job with two executors of 1 GiB, which adds up the numbers of tasks that hold memory
// and wait. Containers in cgroups run as nobody, so that user submits it, from a copy of Spark that all may read.
func startWaitingSpark(c *Cluster, tasks, seconds int) *Process {
	dir := sharedDir(c)
	home := dir + "/spark"
	Start(c.T, nil, "cp", "-RL", peer.Path("spark"), home).Expect(0)
	Start(c.T, nil, "cp", SourcePath("test/bench/testdata/spark_waits.py"), dir).Expect(0)
	command := []string{
		"setpriv", "--reuid=nobody", "--regid=65534", "--clear-groups", home + "/bin/spark-submit", "--master", "yarn",
	}
	for _, setting := range []string{
		"spark.yarn.jars=local:" + home + "/jars/*", "spark.yarn.stagingDir=file://" + dir,
		"spark.ui.enabled=false", "spark.yarn.report.interval=200ms", "spark.pyspark.python=/usr/bin/python3",
		"spark.executor.instances=2", "spark.executor.memory=640m", "spark.scheduler.minRegisteredResourcesRatio=0",
		"spark.yarn.am.memory=384m", "spark.yarn.am.memoryOverhead=128",
		"spark.executor.extraJavaOptions=" + peer.QuickJVM, "spark.yarn.am.extraJavaOptions=" + peer.QuickJVM,
	} {
		command = append(command, "--conf", setting)
	}
	command = append(command, dir+"/spark_waits.py", fmt.Sprint(tasks), fmt.Sprint(seconds))
	env := c.Env("SPARK_HOME="+home, "SPARK_LOCAL_IP=127.0.0.1", "SPARK_SUBMIT_OPTS="+peer.QuickJVM, "HOME="+dir)
	submit := Prepare(c.T, env, command...)
	submit.Cmd.Dir = dir
	return submit.Start()
}

// sharedDir returns a folder in which containers may write.
func sharedDir(c *Cluster) string {
	dir := OpenDir(c.T)
	Must(c.T, os.Chmod(dir, 0o777))
	return dir
}

// BenchmarkOvercommitInASurge fills a node with owners and borrowers that use 40% of their grants. Then every owner
// takes the rest of its grant at the same moment, and none may die.
func BenchmarkOvercommitInASurge(b *testing.B) {
	const owners, borrowers, sizeMB = 15, 12, 512
	c := lendingNode(b, true)
	dir := sharedDir(c)
	// Each notes how far it has come, and waits for a file that tells it to go on.
	pause := func(note, until string) string {
		const format = `touch %[1]s/%[2]s.$CONTAINER_ID && until [ -e %[1]s/%[3]s ]; do sleep 0.5; done`
		return fmt.Sprintf(format, dir, note, until)
	}
	await := func(note string, count int) {
		Eventually(b, fmt.Sprint(count, " times ", note), func() bool { return len(Glob(dir+"/"+note+".*")) >= count })
	}
	size := fmt.Sprint(sizeMB, "m")
	surge := pause("owner", "surge") + " && " + WhileHolding(sizeMB*3/5-10, pause("surged", "end"))
	owning := c.StartScript(holdingShare(sizeMB, 0.4, surge), "-n", fmt.Sprint(owners), "--memory", size)
	await("owner", owners)
	borrowing := c.StartScript(holdingShare(sizeMB, 0.4, pause("borrower", "end")),
		"--borrow", "-n", fmt.Sprint(borrowers), "--memory", size)
	await("borrower", borrowers)

	Write(b, dir+"/surge", "")
	began := time.Now()
	await("surged", owners)
	b.ReportMetric(time.Since(began).Seconds(), "s-of-surge")
	Write(b, dir+"/end", "")
	// Without --borrow no command is run twice, and WhileHolding fails if its memory was taken.
	owning.Expect(0)
	borrowing.Expect(0)
	log := c.Nodes[0].Stderr()
	byNode, byKernel := strings.Count(log, "losing the least work"), strings.Count(log, "the kernel kills such")
	b.Logf("The node's log tells of %d evictions by the node, and %d by the kernel.\n%s",
		byNode, byKernel, c.Spindle("usage").Expect(0).Stdout())
	if byNode+byKernel == 0 {
		b.Error("no borrower was evicted, so the node was never short")
	}
}

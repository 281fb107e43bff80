//go:build peers

package bench

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	. "github.com/spindle-yarn/spindle/test/harness"
	"github.com/spindle-yarn/spindle/test/harness/peer"
	"github.com/spindle-yarn/spindle/yarn"
)

// stampingJava is the containers' "java". It notes when the real one begins and ends, and outlasts SIGTERM to do so.
const stampingJava = `#!/bin/bash
echo "${EPOCHREALTIME/[.,]/}" >>%[1]s/$CONTAINER_ID
trap : TERM
%[2]s "$@"
code=$?
echo "${EPOCHREALTIME/[.,]/}" >>%[1]s/$CONTAINER_ID
exit $code
`

// jobCluster has one node. Its daemons listen on other addresses than they announce, where a relay stands.
type jobCluster struct {
	*Cluster
	relay relay
}

func startJobCluster(b *testing.B, product Product) *jobCluster {
	const behindRelay = "127.0.0.9"
	node := FreeAddr("127.0.0.2")
	shuffle := FreeAddr("127.0.0.2")
	c := &jobCluster{Cluster: peer.NewCluster(b, Merge(frameworkKeys(), Keys{
		RM + "bind-host": behindRelay,
		NM + "bind-host": behindRelay,
		NM + "address":   node,

		"mapreduce.shuffle.port": PortOf(shuffle),
		NM + "localizer.address": FreeAddr(behindRelay),

		RM + "nodemanagers.heartbeat-interval-ms": "",
		NM + "resource.memory-mb":                 "16384",
		"yarn.log-aggregation-enable":             "true",
	}))}
	c.Keys[NM+"remote-app-log-dir"] = c.Dir + "/aggregated"
	c.Keys["yarn.app.mapreduce.am.staging-dir"] = c.Dir + "/staging"
	c.SaveKeys()
	Write(b, c.ConfDir+"/tez-site.xml", ConfigurationXML(tezKeys(c.Dir)))
	Write(b, c.Dir+"/in/1", "a b b c c\n")
	Write(b, c.Dir+"/in/2", "c d d d d\n")

	java, err := exec.LookPath("java")
	Must(b, err)
	Must(b, os.Mkdir(c.Dir+"/stamps", 0o755))
	WriteScript(b, c.Dir+"/jdk/bin/java", fmt.Sprintf(stampingJava, c.Dir+"/stamps", java))

	c.ResourceManager = product.Prepare(b, c.Env(), "resourcemanager").Start()
	behind := func(addr string) string { return net.JoinHostPort(behindRelay, PortOf(addr)) }
	for _, key := range []string{RM + "address", RM + "scheduler.address", RM + "resource-tracker.address"} {
		awaitListener(b, behind(c.Keys[key]))
		c.relay.forward(b, c.Keys[key], behind(c.Keys[key]), c.relay.passRPC)
	}
	c.relay.forward(b, node, behind(node), c.relay.passRPC)
	// Hadoop's shuffle service listens on every address, so its fetches are not timed.
	if product.IsSpindle() {
		c.relay.forward(b, shuffle, behind(shuffle), c.relay.passFetch)
	}
	c.AddNodes(product, 1)
	return c
}

func awaitListener(b *testing.B, addr string) {
	Eventually(b, "a daemon to listen on "+addr, func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	})
}

// stampedEnv leads a container to stampingJava.
func (c *jobCluster) stampedEnv() string { return "JAVA_HOME=" + c.Dir + "/jdk" }

// commands reads what stampingJava has noted.
func (c *jobCluster) commands() map[string]span {
	commands := map[string]span{}
	for _, path := range Glob(c.Dir + "/stamps/*") {
		var times [2]time.Time
		for i, stamp := range strings.Fields(Read(c.T, path)) {
			micros, err := strconv.ParseInt(stamp, 10, 64)
			Must(c.T, err)
			times[i] = time.UnixMicro(micros)
		}
		commands[filepath.Base(path)] = span{times[0], times[1]}
	}
	return commands
}

// daemonsCPU is the processor time of the two daemons so far, without that of their children.
func (c *jobCluster) daemonsCPU() (total time.Duration) {
	for _, daemon := range []*Process{c.ResourceManager, c.Nodes[0]} {
		// This is the clock that clock_getcpuclockid gives, which is finer than the ticks in /proc.
		clock := ^int32(daemon.PID())<<3 | 2
		var used unix.Timespec
		Must(c.T, unix.ClockGettime(clock, &used))
		total += time.Duration(used.Nano())
	}
	return total
}

// jobRun is the figures of one run of a job.
type jobRun struct {
	took, waited, cpu time.Duration
	// byKind is in the order of waitKinds. Kinds overlap, so their sum is more than waited.
	byKind []time.Duration
}

func (r jobRun) sharePercent() float64 { return 100 * r.waited.Seconds() / r.took.Seconds() }

// run runs a job and checks its result. The daemons' CPU counts until the node has uploaded the logs and cleaned up.
func (c *jobCluster) run(job smallJob) jobRun {
	out := c.T.TempDir() + "/out"
	client := job.prepare(c, out)
	c.relay.take()
	cpuBefore := c.daemonsCPU()
	seen := trace{t: c.T}
	seen.whole.from = time.Now()
	client.Start().Expect(0)
	seen.whole.to = time.Now()

	c.AwaitNoContainers()
	Eventually(c.T, "the logs to be uploaded", func() bool { return len(Glob(c.NodeDir(1)+"/logs/app*")) == 0 })
	run := jobRun{took: seen.whole.to.Sub(seen.whole.from), cpu: c.daemonsCPU() - cpuBefore}
	seen.calls = c.relay.take()
	seen.commands = c.commands()
	Equal(c.T, Read(c.T, Glob(out + "/part*")[0]), "a\t1\nb\t2\nc\t3\nd\t4\n")
	Equal(c.T, c.AwaitEndOf(client.Output()).FinalStatus, yarn.Succeeded)

	waits := seen.waits()
	run.waited = seen.whole.covered(slices.Concat(waits...))
	for _, kind := range waits {
		run.byKind = append(run.byKind, seen.whole.covered(kind))
	}
	return run
}

func printRunsHeader() {
	fmt.Printf("%-10s %-8s %-6s %7s %7s %9s %7s", "JOB", "PRODUCT", "RUN", "TOOK-S", "SHARE", "WAITED-MS", "CPU-MS")
	for _, kind := range waitKinds() {
		fmt.Printf(" %7s", kind)
	}
	fmt.Println()
}

func (r jobRun) print(job, product, label string) {
	fmt.Printf("%-10s %-8s %-6s %7.1f %6.2f%% %9.0f %7.0f",
		job, product, label, r.took.Seconds(), r.sharePercent(), inMillis(r.waited), inMillis(r.cpu))
	for _, waited := range r.byKind {
		fmt.Printf(" %7.0f", inMillis(waited))
	}
	fmt.Println()
}

// BenchmarkSmallJobs counts words with each framework, once in each round. The first finds the node's cache empty.
func BenchmarkSmallJobs(b *testing.B) {
	jobs := smallJobs(b)
	hadoop := peer.HadoopWith("hadoop", func(t testing.TB) string {
		return log4jOption(t, warningsOnly) + " " + peer.QuickJVM
	})
	for _, product := range []Product{Spindle(), hadoop} {
		b.Run(product.Name, func(b *testing.B) {
			c := startJobCluster(b, product)
			runs := map[string][]jobRun{}
			printRunsHeader()
			for b.Loop() {
				for _, job := range jobs {
					if job.once && len(runs[job.name]) > 0 {
						continue
					}
					run := c.run(job)
					runs[job.name] = append(runs[job.name], run)
					run.print(job.name, product.Name, strconv.Itoa(len(runs[job.name])))
				}
			}
			b.ReportMetric(0, "ns/op")
			for name, all := range runs {
				reportMedian(b, all, name+"-s", func(r jobRun) float64 { return r.took.Seconds() })
				reportMedian(b, all, name+"-share-%", jobRun.sharePercent)
				reportMedian(b, all, name+"-cpu-ms", func(r jobRun) float64 { return inMillis(r.cpu) })
			}
		})
	}
}

func reportMedian(b *testing.B, runs []jobRun, unit string, figure func(jobRun) float64) {
	var figures []float64
	for _, run := range runs {
		figures = append(figures, figure(run))
	}
	b.ReportMetric(percentile(figures, 50), unit)
}

//go:build peers

package bench

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	loadgen "github.com/spindle-yarn/spindle/internal/bench"
	. "github.com/spindle-yarn/spindle/test/harness"
	"github.com/spindle-yarn/spindle/test/harness/peer"
)

// measure runs "spindle bench" against a fresh ResourceManager of the contender's.
func (c contender) measure(b *testing.B, extra Keys, flags string) loadgen.Report {
	cluster := c.start(b, extra)
	defer cluster.ResourceManager.Kill()
	report := LoadReport(b, cluster.StartLoad(flags))
	fmt.Printf("%s: %s\n%v", c.label, flags, report)
	return report
}

// warmUpFlag gives a JVM the time that it needs to compile.
func (c contender) warmUpFlag() string {
	if c.product.IsSpindle() {
		return " --warm-up 15s"
	}
	return " --warm-up 60s"
}

// churnRuns has a contender's figures from each of its runs under churn.
type churnRuns struct {
	contender
	perCPUSecond, peakMiB []float64
}

func (r *churnRuns) runOnce(b *testing.B) {
	const microsPerSecond = 1e6
	report := r.measure(b, nil, "--nodes 2000 --masters 200 --containers 200"+r.warmUpFlag())
	r.perCPUSecond = append(r.perCPUSecond, microsPerSecond/report.Manager.CPUMicrosEach)
	r.peakMiB = append(r.peakMiB, report.Manager.PeakMemoryMiB)
}

// BenchmarkBesideChurn gives the median of three rounds. Of Hadoop's schedulers only the better one has all three.
func BenchmarkBesideChurn(b *testing.B) {
	const heap = "6g"
	recording := &churnRuns{contender: spindleContender()}
	plain := &churnRuns{contender: spindleContender()}
	plain.label += ", no history"
	plain.keys = Keys{"spindle.history.enabled": "false"}
	fair := &churnRuns{contender: tunedFair(heap)}
	capacity := &churnRuns{contender: tunedCapacity(heap)}
	all := []*churnRuns{recording, plain, fair, capacity}
	for _, runs := range all {
		runs.runOnce(b)
	}
	best := fair
	if capacity.perCPUSecond[0] > fair.perCPUSecond[0] {
		best = capacity
	}
	for _, runs := range slices.Repeat([]*churnRuns{recording, plain, best}, 2) {
		runs.runOnce(b)
	}

	rate := &panel{title: "Containers for each CPU second of the resource manager"}
	memory := &panel{title: "Its peak memory, MiB"}
	for _, runs := range all {
		rate.add(runs.label, percentile(runs.perCPUSecond, 50))
		memory.add(runs.label, percentile(runs.peakMiB, 50))
	}
	publish(b, "churn", rate, memory)
}

// BenchmarkProfile replaces deploy/spindle.pgo, the profile that guides the compiler, with one of the churn.
func BenchmarkProfile(b *testing.B) {
	const warmUp = 10 * time.Second
	c := spindleContender().start(b, nil)
	load := c.StartLoad(fmt.Sprint("--nodes 4000 --masters 400 --duration 35s --warm-up ", warmUp))
	time.Sleep(warmUp)
	profile := Get(b, c.Web()+"/ws/spindle/v1/pprof/profile?seconds=30&user.name=yarn").Expect(b, http.StatusOK)
	LoadReport(b, load)
	taken := filepath.Join(b.TempDir(), "cpu.pprof")
	Write(b, taken, profile.Body)
	// A profile has the path of its binary, in the place of which pprof puts the name that it is given.
	rename := Prepare(b, nil, "go", "tool", "pprof", "-proto", "-output", SourcePath("deploy/spindle.pgo"),
		"spindle", taken)
	rename.Cmd.Dir = filepath.Dir(Binary())
	rename.Start().Expect(0)
}

// BenchmarkBesideItself shows how Spindle's cost for each container grows with the cluster.
func BenchmarkBesideItself(b *testing.B) {
	const flags = "--nodes %d --masters %d --containers 200 --connections 10000 --warm-up 15s"
	cost := &panel{title: "CPU for each container, µs"}
	for _, nodes := range []int{2000, 20_000} {
		report := spindleContender().measure(b, nil, fmt.Sprintf(flags, nodes, nodes/10))
		Equal(b, report.Churn.LostNodes, 0)
		cost.add(fmt.Sprintf("Spindle, %d nodes", nodes), report.Manager.CPUMicrosEach)
	}
	publish(b, "growth", cost)
}

// tryLoad is measure for a load that may be too much. The load lasts 70 seconds, and is given up after four minutes.
func (c contender) tryLoad(b *testing.B, nodes int) (report loadgen.Report, held bool) {
	const flags = "--nodes %d --masters %d --containers 10 --master-interval 3s --poll 3s --connections 8000 " +
		"--warm-up 40s"
	cluster := c.start(b, Keys{RM + "nodemanagers.heartbeat-interval-ms": ""})
	defer cluster.ResourceManager.Kill()
	load := cluster.StartLoad(fmt.Sprintf(flags, nodes, nodes/5))
	if !load.ExitsWithin(4 * time.Minute) {
		load.Kill()
		progress := strings.Split(strings.TrimSpace(load.Stderr()), "\n")
		fmt.Printf("%s, %d nodes: given up at %q\n", c.label, nodes, progress[len(progress)-1])
		return report, false
	}
	report = LoadReport(b, load)
	fmt.Printf("%s, %d nodes\n%v", c.label, nodes, report)
	return report, report.Churn.LostNodes == 0
}

// BenchmarkBesideLargest leaves the heartbeat interval to each ResourceManager.
// It doubles Hadoop's load until that is too much.
func BenchmarkBesideLargest(b *testing.B) {
	const fewestNodes, mostNodes = 5000, 50_000
	heartbeats := &panel{title: "Heartbeat time, 99th percentile, ms"}
	waits := &panel{title: "Ask to grant, 99th percentile, ms"}
	holds := func(c contender, nodes int) bool {
		report, held := c.tryLoad(b, nodes)
		if held {
			label := fmt.Sprintf("%s, %d", c.label, nodes)
			heartbeats.add(label, report.Churn.Heartbeat.P99)
			waits.add(label, report.Churn.AskToGrant.P99)
		}
		return held
	}
	Equal(b, holds(spindleContender(), mostNodes), true)
	for _, c := range []contender{tunedFair("8g"), tunedCapacity("8g")} {
		for nodes := fewestNodes; nodes < mostNodes; nodes *= 2 {
			if !holds(c, nodes) {
				break
			}
		}
	}
	publish(b, "largest", heartbeats, waits)
}

func BenchmarkBesideAskToGrant(b *testing.B) {
	// The first two simulated masters name no hosts, and so no locality delay is measured.
	const flags = "--nodes 100 --masters 2 --containers 20 --master-interval 100ms --poll 1ms " +
		"--warm-up 20s --duration 15s"
	median := &panel{title: "Ask to grant on 100 nodes that are nearly idle, median, ms"}
	for _, c := range []contender{spindleContender(), tunedFair("2g"), tunedCapacity("2g"), defaultCapacity()} {
		median.add(c.label, c.measure(b, nil, flags).Churn.AskToGrant.P50)
	}
	publish(b, "asks", median)
}

// BenchmarkBesideSubmissions has a sub-benchmark for each row, such as disk/spindle. Its chart has those that were run.
func BenchmarkBesideSubmissions(b *testing.B) {
	rate := &panel{title: "Stored submissions a second, from 16 clients"}
	withoutHistory := Keys{"spindle.history.enabled": "false"}
	measure := func(b *testing.B, c contender, storeName string, storeKeys Keys) {
		keys := Merge(Keys{RM + "recovery.enabled": "true"}, storeKeys)
		perSecond := c.measure(b, keys, "--submissions 5000 --clients 16").PerSecond
		rate.add(c.label+", "+storeName, perSecond)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(perSecond, "submissions/s")
	}
	b.Run("disk", func(b *testing.B) {
		b.Run("spindle", func(b *testing.B) { measure(b, spindleContender(), "file", withoutHistory) })
		b.Run("history", func(b *testing.B) { measure(b, spindleContender(), "file, history", nil) })
		b.Run("hadoop", func(b *testing.B) {
			measure(b, tunedFair("2g"), "LevelDB", Keys{RM + "store.class": LevelDBStore})
		})
	})
	b.Run("ZooKeeper", func(b *testing.B) {
		b.Run("spindle", func(b *testing.B) {
			measure(b, spindleContender(), "ZooKeeper", Merge(peer.StartZooKeeper(b).StoreKeys(), withoutHistory))
		})
		b.Run("hadoop", func(b *testing.B) {
			measure(b, tunedFair("2g"), "ZooKeeper", peer.StartZooKeeper(b).StoreKeys())
		})
	})
	publish(b, "submissions", rate)
}

// BenchmarkSoak replaces each application every minute for half an hour, and shows whether anything leaks.
func BenchmarkSoak(b *testing.B) {
	const periods, period, samplesPerPeriod = 6, 5 * time.Minute, 10
	c := spindleContender().start(b, nil)
	load := c.StartLoad(fmt.Sprint("--master-life 1m --warm-up 0s --duration ", periods*period))
	memory := &panel{title: "Resident memory, MiB, median"}
	goroutines := &panel{title: "Goroutines, median"}
	for elapsed := period; elapsed <= periods*period; elapsed += period {
		var residentBytes, goroutineCounts []float64
		for range samplesPerPeriod {
			time.Sleep(period / samplesPerPeriod)
			metrics := Get(b, c.Web()+"/metrics").Body
			residentBytes = append(residentBytes, gauge(b, metrics, "process_resident_memory_bytes"))
			goroutineCounts = append(goroutineCounts, gauge(b, metrics, "go_goroutines"))
		}
		label := fmt.Sprintf("Spindle, to minute %.0f", elapsed.Minutes())
		memory.add(label, percentile(residentBytes, 50)/bytesPerMiB)
		goroutines.add(label, percentile(goroutineCounts, 50))
	}
	fmt.Print(LoadReport(b, load))
	publish(b, "soak", memory, goroutines)
}

// gauge reads a metric without labels from Prometheus's text format.
func gauge(b *testing.B, metrics, name string) float64 {
	_, rest, _ := strings.Cut(metrics, "\n"+name+" ")
	text, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(text, 64)
	Must(b, err)
	return value
}

func percentile(samples []float64, percent int) float64 {
	return slices.Sorted(slices.Values(samples))[len(samples)*percent/100]
}

//go:build peers

package bench

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	. "github.com/spindle-yarn/spindle/test/harness"
	"github.com/spindle-yarn/spindle/test/harness/peer"
)

// stockHadoop has the JVM's own settings, as Hadoop's start script gives it.
func stockHadoop() Product {
	return peer.HadoopWith("stock", func(testing.TB) string { return "" })
}

// leanHadoop has a JVM that is tuned to start soon and stay small.
func leanHadoop() Product {
	return peer.HadoopWith("lean", func(testing.TB) string { return "-Xmx128m " + peer.QuickJVM })
}

// quickHadoop has a JVM that starts soon, and little logging.
func quickHadoop() Product {
	return peer.HadoopWith("quick", func(t testing.TB) string {
		return log4jOption(t, "log4j.rootLogger=WARN\n") + " " + peer.QuickJVM
	})
}

// warningsOnly still logs the line by which a NodeManager is known to have registered.
const warningsOnly = `log4j.rootLogger=WARN,out
log4j.logger.org.apache.hadoop.yarn.server.nodemanager.NodeStatusUpdaterImpl=INFO
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.target=System.err
log4j.appender.out.layout=org.apache.log4j.SimpleLayout
`

// tunedHadoop has little logging and the parallel collector. Its peak memory follows the heap that it is given.
func tunedHadoop(heap string) Product {
	return peer.HadoopWith("tuned", func(t testing.TB) string {
		return log4jOption(t, warningsOnly) + " -XX:+UseParallelGC -Xmx" + heap
	})
}

func log4jOption(t testing.TB, properties string) string {
	return "-Dlog4j.configuration=file:" + TempFile(t, "log4j.properties", properties)
}

// contender is a product with a scheduler and its settings: one row of a chart.
type contender struct {
	label   string
	product Product
	keys    Keys
}

const spindleLabel = "Spindle"

func spindleContender() contender { return contender{label: spindleLabel, product: Spindle()} }

func defaultCapacity() contender {
	return contender{label: "Capacity, defaults", product: stockHadoop()}
}

func tunedFair(heap string) contender {
	return contender{label: "Fair, tuned", product: tunedHadoop(heap), keys: Keys{
		RM + "scheduler.class":                   FairScheduler,
		"yarn.scheduler.fair.assignmultiple":     "true",
		"yarn.scheduler.fair.dynamic.max.assign": "false",
	}}
}

func tunedCapacity(heap string) contender {
	return contender{label: "Capacity, tuned", product: tunedHadoop(heap), keys: CapacityKeys(`
		per-node-heartbeat.maximum-container-assignments=-1
		per-node-heartbeat.maximum-offswitch-assignments=1000000
		schedule-asynchronously.enable=false`)}
}

// start starts the contender's ResourceManager with 20 equal queues, each of which may take the whole cluster.
// An empty value among the extra keys leaves that key at its default.
func (c contender) start(t testing.TB, extra Keys) *Cluster {
	const queueCount = 20
	queues := []string{"default"}
	for i := 1; i < queueCount; i++ {
		queues = append(queues, fmt.Sprint("q", i))
	}
	keys := Keys{
		RM + "nodemanagers.heartbeat-interval-ms": "1000",
		"yarn.scheduler.minimum-allocation-mb":    "1024",
		"spindle.max-connections-per-address":     "20000",
		Capacity + "maximum-applications":         "1000000",
		Capacity + "root.queues":                  strings.Join(queues, ","),
	}
	var allocations strings.Builder
	for _, queue := range queues {
		keys[Capacity+"root."+queue+".capacity"] = strconv.Itoa(100 / queueCount)
		keys[Capacity+"root."+queue+".user-limit-factor"] = strconv.Itoa(queueCount)
		fmt.Fprintf(&allocations, "<queue name=%q/>", queue)
	}
	cluster := peer.NewCluster(t, Merge(keys, c.keys, extra))
	Write(t, cluster.ConfDir+"/fair-scheduler.xml", "<allocations>"+allocations.String()+"</allocations>")
	cluster.StartResourceManager(c.product)
	return cluster
}

// TestBenchDrivesHadoop keeps the comparisons possible between the times that they are run.
func TestBenchDrivesHadoop(t *testing.T) {
	fair := tunedFair("1g")
	fair.product = peer.Hadoop()
	CheckLoad(t, fair.start(t, Keys{RM + "nodemanagers.heartbeat-interval-ms": "100"}), SmallLoad+" --warm-up 2s")
}

const bytesPerMiB = 1 << 20

func inMillis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// pssMiB is a process's proportional set size, which counts only its share of the pages that it shares.
func pssMiB(b *testing.B, pid int) float64 {
	process, err := procfs.NewProc(pid)
	Must(b, err)
	memory, err := process.ProcSMapsRollup()
	Must(b, err)
	return float64(memory.Pss) / bytesPerMiB
}

// timeUntil polls a condition, and returns how long after began it first held. The pauses grow with the time that has
// passed, to a hundredth of it, because looking more often would take a core from a JVM.
func timeUntil(b *testing.B, began time.Time, shortestPause time.Duration, holds func() bool) time.Duration {
	for !holds() {
		if time.Since(began) > Patience() {
			b.Fatal("gave up waiting")
		}
		time.Sleep(max(time.Since(began)/100, shortestPause))
	}
	return time.Since(began)
}

// reportBesideSpindle reports each product's mean, and how many times Spindle's each other one is.
func reportBesideSpindle(b *testing.B, totals map[string]float64, unit, ratioName string) {
	b.ReportMetric(0, "ns/op")
	spindle := Spindle().Name
	for name, total := range totals {
		b.ReportMetric(total/float64(b.N), name+"-"+unit)
		if name != spindle {
			b.ReportMetric(total/totals[spindle], "x-"+ratioName+"-than-"+name)
		}
	}
}

// compareTimes measures Spindle, stock Hadoop and quick Hadoop, each in a sub-benchmark with the product's name.
func compareTimes(b *testing.B, measure func(*testing.B, Product) time.Duration) {
	var spindleMillis float64
	for _, product := range []Product{Spindle(), stockHadoop(), quickHadoop()} {
		b.Run(product.Name, func(b *testing.B) {
			var millis []float64
			for b.Loop() {
				millis = append(millis, inMillis(measure(b, product)))
			}
			median := percentile(millis, 50)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median, "median-ms")
			if product.IsSpindle() {
				spindleMillis = median
			} else if spindleMillis > 0 {
				b.ReportMetric(median/spindleMillis, "x-spindle")
			}
		})
	}
}

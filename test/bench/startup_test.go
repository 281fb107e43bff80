//go:build peers

package bench

import (
	"testing"
	"time"

	. "github.com/spindle-yarn/spindle/test/harness"
	"github.com/spindle-yarn/spindle/test/harness/peer"
)

// BenchmarkIdleDaemons times a ResourceManager from exec to an open client port.
// It then weighs that and one NodeManager, after 10 idle seconds.
func BenchmarkIdleDaemons(b *testing.B) {
	millis := map[string]float64{}
	mebibytes := map[string]float64{}
	for b.Loop() {
		for _, product := range []Product{Spindle(), stockHadoop(), leanHadoop()} {
			c := NewCluster(b, Keys{RM + "nodemanagers.heartbeat-interval-ms": "1000"})
			resourceManager := product.Prepare(b, c.Env(), "resourcemanager")
			began := time.Now()
			resourceManager.Start()
			listening := func() bool { return c.Listening(RM + "address") }
			millis[product.Name] += inMillis(timeUntil(b, began, 500*time.Microsecond, listening))

			c.AddNodes(product, 1)
			time.Sleep(10 * time.Second)
			mebibytes[product.Name] += pssMiB(b, resourceManager.PID()) + pssMiB(b, c.Nodes[0].PID())
			c.Nodes[0].Stop()
			resourceManager.Stop()
		}
	}
	reportBesideSpindle(b, millis, "ms", "sooner")
	reportBesideSpindle(b, mebibytes, "MiB", "smaller")
}

// BenchmarkCommands times each command from exec to exit, against one Spindle cluster.
func BenchmarkCommands(b *testing.B) {
	c := peer.StartCluster(b, nil, Spindle(), Spindle())
	_, app := c.StartSleeper()
	for _, args := range [][]string{
		{"application", "-list"},
		{"application", "-status", app.String()},
		{"node", "-list"},
		{"queue", "-status", "default"},
		{"rmadmin", "-refreshQueues"},
		{"logs", "-applicationId", app.String()},
	} {
		b.Run(args[0]+args[1], func(b *testing.B) {
			compareTimes(b, func(b *testing.B, product Product) time.Duration {
				command := product.Prepare(b, c.Env(), args...)
				began := time.Now()
				command.Start().Expect(0)
				return time.Since(began)
			})
		})
	}
}

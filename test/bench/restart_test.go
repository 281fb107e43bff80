//go:build peers

package bench

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/wire/clientrm"
	"github.com/spindle-yarn/spindle/internal/wire/hrpc"
	. "github.com/spindle-yarn/spindle/test/harness"
	"github.com/spindle-yarn/spindle/test/harness/peer"
	"github.com/spindle-yarn/spindle/yarn"
)

// timeUntilReport is how long it takes, from now, until the address reports on a stored application.
func timeUntilReport(b *testing.B, addr string, app yarn.AppID) time.Duration {
	began := time.Now()
	stub := peer.DialRM(addr, hrpc.Timing{Call: Patience()})
	defer stub.Close()
	return timeUntil(b, began, time.Millisecond, func() bool {
		_, err := stub.GetApplicationReport(b.Context(), acl.Caller{}, clientrm.AppRequest{ID: app})
		return err == nil
	})
}

// BenchmarkRestart times a ResourceManager from exec to its first report on one of 10,000 stored applications.
func BenchmarkRestart(b *testing.B) {
	stored := newHistory()
	for _, store := range []string{"local", "ZooKeeper"} {
		b.Run(store, func(b *testing.B) {
			compareTimes(b, func(b *testing.B, product Product) time.Duration {
				keys := Keys{RM + "recovery.enabled": "true", RM + "max-completed-applications": fmt.Sprint(storedApps)}
				if store == "ZooKeeper" {
					zooKeeper := peer.StartZooKeeper(b)
					defer zooKeeper.Process.Stop()
					keys = Merge(keys, zooKeeper.StoreKeys())
				}
				c := NewCluster(b, keys)
				stored.storeFor(c, product)
				resourceManager := product.Prepare(b, c.Env(), "resourcemanager").Start()
				defer resourceManager.Kill()
				return timeUntilReport(b, c.Keys[RM+"address"], stored.lastApp)
			})
		})
	}
}

// BenchmarkFailover times a standby from the signal that stops its leader to the same report.
// ZooKeeper's session time-out is 10 seconds.
func BenchmarkFailover(b *testing.B) {
	const timeToSettle = 5 * time.Second
	stored := newHistory()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		b.Run(signal.String(), func(b *testing.B) {
			compareTimes(b, func(b *testing.B, product Product) time.Duration {
				p := peer.NewPair(b, Keys{"hadoop.zk.timeout-ms": "10000"})
				defer p.ZooKeeper.Process.Stop()
				stored.storeFor(p.Cluster, product)
				leader := p.StartRM("rm1", product)
				p.AwaitLeader("rm1")
				standby := p.StartRM("rm2", product)
				defer standby.Kill()
				time.Sleep(timeToSettle)
				leader.Signal(signal)
				return timeUntilReport(b, p.ClientAddr("rm2"), stored.lastApp)
			})
		})
	}
}

// BenchmarkListing times a call that needs the scheduler, alone and while 10,000 applications are listed in a loop.
func BenchmarkListing(b *testing.B) {
	c := NewCluster(b, Keys{RM + "max-completed-applications": fmt.Sprint(storedApps)})
	newHistory().storeFor(c, Spindle())
	c.StartResourceManager(Spindle())
	client := c.Client()
	timeOneCall := func(b *testing.B) float64 {
		began := time.Now()
		_, err := client.Nodes(b.Context())
		Must(b, err)
		return inMillis(time.Since(began))
	}
	// The first call waits until the store has been read.
	timeOneCall(b)
	for _, route := range []string{"", "/ws/v1/cluster/apps", "/cluster/apps?q=job"} {
		b.Run("with"+strings.ReplaceAll(route, "/", "_"), func(b *testing.B) {
			if route != "" {
				stopListing := keepFetching(b, c.Web()+route)
				defer func() { b.ReportMetric(inMillis(b.Elapsed())/float64(stopListing()), "ms/listing") }()
			}
			var millis []float64
			for b.Loop() {
				millis = append(millis, timeOneCall(b))
				time.Sleep(time.Millisecond)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(percentile(millis, 50), "median-ms")
			b.ReportMetric(percentile(millis, 99), "p99-ms")
			b.ReportMetric(slices.Max(millis), "longest-ms")
		})
	}
}

// keepFetching fetches a URL in a loop, until the function that it returns is called. That gives the number of fetches.
func keepFetching(b *testing.B, url string) (stop func() int) {
	var stopped atomic.Bool
	var fetcher sync.WaitGroup
	fetches := 0
	fetcher.Go(func() {
		for !stopped.Load() {
			time.Sleep(time.Millisecond)
			Get(b, url)
			fetches++
		}
	})
	return func() int {
		stopped.Store(true)
		fetcher.Wait()
		return fetches
	}
}

package cluster_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/rm/cluster"
	"github.com/spindle-yarn/spindle/internal/wire/amrm"
	"github.com/spindle-yarn/spindle/internal/wire/clientrm"
	"github.com/spindle-yarn/spindle/internal/wire/tracker"
	"github.com/spindle-yarn/spindle/yarn"
)

type workload struct {
	name                       string
	nodes, apps, shapes, users int
	// hard makes a third of the asks host-local, and gives a third of the applications a blacklist.
	hard bool
}

func workloads() []workload {
	return []workload{
		{name: "large", nodes: 50_000, apps: 10_000, shapes: 8, users: 100},
		{name: "tenth", nodes: 5_000, apps: 1_000, shapes: 8, users: 100},
		{name: "hard", nodes: 50_000, apps: 10_000, shapes: 500, users: 1000, hard: true},
	}
}

const (
	nodesPerRack = 40
	// Each node ends so many containers in each heartbeat, and each ApplicationMaster always asks for so many.
	endsPerHeartbeat = 2
	askedCount       = 100
)

// BenchmarkChurn runs the whole pure core on a full cluster under 1,000 Capacity queues with maximums and user limits.
// In each virtual second every node sends a heartbeat, listing its containers, of which two have ended, and every
// ApplicationMaster calls allocate, restating its asks. At 50,000 nodes that is 100,000 containers a second.
func BenchmarkChurn(b *testing.B) {
	for _, w := range workloads() {
		b.Run(w.name, w.churn)
	}
}

func (w workload) churn(b *testing.B) {
	l := newLoad(b, w)
	l.registerNodes()
	l.warmUp()
	began := processTime(b)
	for b.Loop() {
		l.step()
	}
	b.ReportMetric(float64(l.allocated)/(processTime(b)-began).Seconds(), "containers/cpu-s")
	b.ReportMetric(float64(l.allocated)/b.Elapsed().Seconds(), "containers/s")
	b.ReportMetric(l.percentFull(), "%full")
}

// BenchmarkFill times the start of BenchmarkChurn's cluster. The applications ask, and then the nodes register and are
// filled at once. That is fill-cpu-s, and %full is taken then. with-warm-up-cpu-s adds four virtual seconds of churn.
func BenchmarkFill(b *testing.B) {
	for _, w := range workloads() {
		b.Run(w.name, func(b *testing.B) {
			var filling, all time.Duration
			for b.Loop() {
				began := processTime(b)
				l := newLoad(b, w)
				l.registerNodes()
				filling += processTime(b) - began
				b.ReportMetric(l.percentFull(), "%full")
				l.warmUp()
				all += processTime(b) - began
			}
			b.ReportMetric(filling.Seconds()/float64(b.N), "fill-cpu-s")
			b.ReportMetric(all.Seconds()/float64(b.N), "with-warm-up-cpu-s")
		})
	}
}

// processTime is the processor's time for the whole process, so it includes the garbage collector's.
func processTime(b *testing.B) time.Duration {
	var used unix.Timespec
	must(b, unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &used))
	return time.Duration(used.Nano())
}

type load struct {
	workload
	b             *testing.B
	c             *cluster.Cluster
	random        *rand.Rand
	now, nextTick time.Time
	// beats has each node's next heartbeat. A node's port is one more than its index here.
	beats            []tracker.HeartbeatRequest
	masters          []*busyMaster
	steps, allocated int
}

type busyMaster struct {
	id         yarn.AttemptID
	responseID int32
	asks       []yarn.Ask
}

// benchKeys configures three levels of ten queues each.
func benchKeys() map[string]string {
	const prefix = "yarn.scheduler.capacity."
	keys := map[string]string{
		prefix + "maximum-applications":               "1000000",
		prefix + "user-limit-factor":                  "2",
		prefix + "minimum-user-limit-percent":         "25",
		prefix + "resource-calculator":                "DominantResourceCalculator",
		"yarn.scheduler.minimum-allocation-mb":        "32",
		"yarn.am.liveness-monitor.expiry-interval-ms": "1000d",
		"yarn.nm.liveness-monitor.expiry-interval-ms": "1000d",
	}
	const children = "0,1,2,3,4,5,6,7,8,9"
	var fill func(path string, depth int)
	fill = func(path string, depth int) {
		keys[prefix+path+".capacity"] = "10"
		keys[prefix+path+".maximum-capacity"] = "20"
		if depth == 3 {
			keys[prefix+path+".ordering-policy"] = "fair"
			return
		}
		keys[prefix+path+".queues"] = children
		for name := range strings.SplitSeq(children, ",") {
			fill(path+"."+name, depth+1)
		}
	}
	fill("root", 0)
	return keys
}

// newLoad returns a cluster that has no nodes, and whose applications have all asked.
func newLoad(b *testing.B, w workload) *load {
	l := &load{workload: w, b: b, random: rand.New(rand.NewPCG(1, 2)), now: start()}
	l.c = cluster.New(l.now, loadConfig(b, benchKeys(), ""))
	for i := range w.apps {
		l.addApp(i)
	}
	return l
}

func (l *load) registerNodes() {
	for i := range l.nodes {
		id := yarn.NodeID{Host: fmt.Sprint("h", i), Port: int32(i + 1)}
		l.beats = append(l.beats, tracker.HeartbeatRequest{ID: id, Health: healthy()})
		capacity := yarn.Resources{MemoryMB: 32 * gibInMB, VCores: 24}
		request := tracker.RegisterRequest{ID: id, Capacity: capacity, Health: healthy()}
		l.c.RegisterNode(l.now, request, cluster.Location{Rack: fmt.Sprint("/r", i/nodesPerRack)})
		l.c.Drain()
	}
}

// warmUp runs for four virtual seconds.
func (l *load) warmUp() {
	for range 4 * l.nodes {
		l.step()
	}
	l.allocated = 0
}

func (l *load) percentFull() float64 {
	root, _ := l.c.Reports.Queue(l.now, clientrm.QueueQuery{Name: "root"})
	return 100 * float64(root.UsedCapacity)
}

func (l *load) addApp(i int) {
	id, _ := l.c.NewApp(l.now)
	caller := acl.Caller{User: fmt.Sprint("u", l.random.IntN(l.users))}
	spec := yarn.Submission{Queue: fmt.Sprintf("root.%d.%d.%d", i%10, i/10%10, i/100%10), Unmanaged: true}
	must(l.b, l.c.Submit(l.now, caller, clientrm.SubmitRequest{ID: id, Spec: spec}))
	m := &busyMaster{id: yarn.AttemptID{App: id, Number: 1}}
	_, _, err := l.c.Register(l.now, m.id, amrm.RegisterRequest{}, 0)
	must(l.b, err)
	l.masters = append(l.masters, m)
	request := l.firstRequest(i)
	m.asks = request.Asks
	l.allocate(m, request)
}

func (l *load) firstRequest(i int) amrm.AllocateRequest {
	// The shapes are sizes from 8 GiB down, each with one core and with two.
	shape := int64(l.random.IntN(l.shapes))
	memoryStep := 8000 / int64(l.shapes/2)
	size := yarn.Resources{MemoryMB: 8*gibInMB - shape/2*memoryStep, VCores: 1 + shape%2}
	askAt := func(place string) yarn.Ask { return yarn.Ask{Size: size, Place: place, Count: askedCount} }
	request := amrm.AllocateRequest{Asks: []yarn.Ask{askAt(yarn.AnyPlace)}}
	switch {
	case l.hard && i%3 == 0:
		for range 3 {
			host := l.random.IntN(l.nodes)
			request.Asks = append(request.Asks,
				askAt(fmt.Sprint("h", host)), askAt(fmt.Sprint("/r", host/nodesPerRack)))
		}
	case l.hard && i%3 == 1:
		for range 10 {
			request.Blacklist = append(request.Blacklist, fmt.Sprint("h", l.random.IntN(l.nodes)))
		}
	}
	return request
}

// step is one node's heartbeat and, when one is due, an ApplicationMaster's allocate.
func (l *load) step() {
	l.now = l.now.Add(time.Second / time.Duration(l.nodes))
	if l.now.After(l.nextTick) {
		l.nextTick = l.now.Add(tickInterval)
		l.c.Tick(l.now)
	}
	l.steps++
	beat := &l.beats[l.steps%l.nodes]
	// The containers that end are moved to the back, and cut off after the heartbeat.
	left := len(beat.Containers)
	for range min(left, endsPerHeartbeat) {
		i := l.random.IntN(left)
		left--
		beat.Containers[i], beat.Containers[left] = beat.Containers[left], beat.Containers[i]
		beat.Containers[left].State = yarn.ContainerComplete
	}
	beat.ResponseID = l.c.Heartbeat(l.now, *beat).ResponseID
	beat.Containers = beat.Containers[:left]
	nodesPerApp := l.nodes / l.apps
	if l.steps%nodesPerApp == 0 {
		m := l.masters[l.steps/nodesPerApp%l.apps]
		l.allocate(m, amrm.AllocateRequest{Asks: m.asks})
	}
	l.c.Drain()
}

func (l *load) allocate(m *busyMaster, request amrm.AllocateRequest) {
	request.ResponseID = m.responseID
	reply, err := l.c.Allocate(l.now, m.id, request, 0)
	if err != nil {
		l.b.Fatal(err)
	}
	m.responseID = reply.ResponseID
	l.allocated += len(reply.Offers)
	for i := range reply.Offers {
		offer := &reply.Offers[i]
		status := yarn.ContainerStatus{ID: offer.ID(), State: yarn.ContainerRunning}
		beat := &l.beats[offer.Node().Port-1]
		beat.Containers = append(beat.Containers, tracker.NMContainerStatus{ContainerStatus: status})
	}
}

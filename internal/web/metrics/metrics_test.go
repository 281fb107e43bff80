package metrics

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/spindle-yarn/spindle/internal/stopwatch"
	"github.com/spindle-yarn/spindle/internal/version"
	"github.com/spindle-yarn/spindle/internal/web/webtest"
)

func managerRoutes(cluster *webtest.Cluster) http.Handler {
	timings := NewTimings()
	timings.Take(stopwatch.Launch, "", 10*time.Millisecond)
	timings.Take(stopwatch.Launch, "", 30*time.Millisecond)
	routes := http.NewServeMux()
	timings.RouteManager(routes, cluster.Manager())
	return routes
}

func TestAResourceManagersOwnMetrics(t *testing.T) {
	webtest.Expect(t, webtest.Call(managerRoutes(webtest.NewCluster()), "GET /metrics"), 200,
		"spindle_leader 1\n",
		`spindle_nodes{state="lost"} 2`,
		`spindle_apps_ended_total{state="failed"} 1`,
		`spindle_queue_used_memory_bytes{label="",queue="root.default"} 3.221225472e+09`,
		`spindle_queue_due_vcores{label="",queue="root.team"} 2`,
		`spindle_waiting_containers{queue="root.team.held",reason="queue_running_apps"} 1`,
		`spindle_unmet_containers{custom="gpu=1",label="",memory_mb="2048",vcores="1"} 3`,
		`spindle_master_launch_seconds_count{detail=""} 2`)
}

func TestAPlanThatDoesNotCountCoresHasNoCapacityOfThem(t *testing.T) {
	cluster := webtest.NewCluster()
	cluster.Reservable = true
	answer := webtest.Call(managerRoutes(cluster), "GET /metrics")
	webtest.Expect(t, answer, 200, `spindle_plan_capacity_memory_bytes{queue="root.planned"} 8.589934592e+09`)
	if strings.Contains(answer.Body.String(), "spindle_plan_capacity_vcores") {
		t.Error("the plan has a capacity of cores")
	}
}

func TestASilentNodeIsRunningAndNotUsable(t *testing.T) {
	cluster := webtest.NewCluster()
	cluster.Summary.Troubles.Silent = 1
	cluster.Summary.Troubles.SilentRunning = 1
	cluster.Summary.Troubles.SilentCapacity.VCores = 8
	webtest.Expect(t, webtest.Call(managerRoutes(cluster), "GET /metrics"), 200, `spindle_nodes{state="running"} 1`,
		"spindle_nodes_usable 0\n", "spindle_nodes_silent 1\n", "spindle_cluster_silent_vcores 8\n")
}

func TestAStandbySaysOnlyThat(t *testing.T) {
	cluster := webtest.NewCluster()
	cluster.Standby = true
	routes := managerRoutes(cluster)
	webtest.Expect(t, webtest.Call(routes, "GET /metrics"), 200, "spindle_leader 0\n")
	answer := webtest.Call(routes, "GET /jmx")
	webtest.Expect(t, answer, 200, `"State":"standby"`, `"VmName":"Spindle"`)
	if strings.Contains(answer.Body.String(), "QueueMetrics") {
		t.Errorf("a standby shows queues: %s", answer.Body)
	}
}

func TestHadoopsBeans(t *testing.T) {
	cluster := webtest.NewCluster()
	routes := managerRoutes(cluster)
	webtest.Expect(t, webtest.Call(routes, "GET /jmx"), 200,
		`"NumActiveNMs":1,`, `"NumLostNMs":2,`, `"UtilizedVirtualCores":2,`,
		`"AMLaunchDelayNumOps":2,"AMLaunchDelayAvgTime":20.0`, `\"AvailableMemoryMB\":5120`,
		`"AggregateContainersAllocated":5,"AggregateContainersReleased":3`, `"UsedCapacity":0.5,`)
	webtest.Expect(t, webtest.Call(routes, "GET /prom"), 200,
		`queue_metrics_allocated_mb{context="yarn",`, `queue="root.default"} 3072`, "cluster_metrics_num_lost_n_ms{")
	cluster.MakeFair()
	webtest.Expect(t, webtest.Call(routes, "GET /jmx"), 200, `"tag.SchedulingPolicy":"fair"`, `"FairShareMB":6144`)
}

func TestBeansAreSelectedByAPattern(t *testing.T) {
	routes := managerRoutes(webtest.NewCluster())
	for pattern, want := range map[string]int{
		"Hadoop:service=ResourceManager,name=QueueMetrics,q0=root": 1, "Hadoop:q1=te?m,name=QueueMetrics,*": 3,
		"Hadoop:name=QueueMetrics": 0, "java.*:*": 1, "Hadoop:name=RM*,service=*": 2,
	} {
		answer := webtest.Call(routes, "GET /jmx?qry="+pattern)
		if got := strings.Count(answer.Body.String(), "modelerType"); got != want {
			t.Errorf("%s selects %d beans, want %d", pattern, got, want)
		}
	}
	webtest.Expect(t, webtest.Call(routes, "GET /jmx?get=Hadoop:name=Cluster*,*::NumLostNMs"), 200,
		`{"beans":[{"name":"Hadoop:service=ResourceManager,name=ClusterMetrics",`+
			`"modelerType":"ClusterMetrics","NumLostNMs":2}]}`)
	webtest.Expect(t, webtest.Call(routes, "GET /jmx?get=*:*::Nothing"), 404, `{"beans":[]}`)
	webtest.Expect(t, webtest.Call(routes, "GET /jmx?qry=odd"), 400)
}

func TestANodeCountsItsContainersByPhase(t *testing.T) {
	node := webtest.NewNode()
	node.State.Containers[0].Size.MemoryMB = 1025
	node.State.Containers[0].Preparing = true
	node.State.Containers[1].Opportunistic = true
	node.State.Containers[1].Queued = true
	routes := http.NewServeMux()
	NewTimings().RouteNode(routes, node)
	webtest.Expect(t, webtest.Call(routes, "GET /metrics"), 200, "spindle_node_healthy 1\n",
		`spindle_node_containers{phase="preparing"} 1`, `spindle_node_containers{phase="queued"} 1`,
		`spindle_node_containers{phase="running"} 0`, `spindle_localization_bytes_total{outcome="hit"} 300`)
	webtest.Expect(t, webtest.Call(routes, "GET /jmx"), 200,
		`"AllocatedContainers":1,"AllocatedGB":2,"AllocatedVCores":1,"AvailableGB":6,`,
		`"RunningOpportunisticContainers":0`, `"ContainersOpportunisticQueued":1`, `"LocalizedCacheHitFilesRatio":75`)
}

func TestEachDaemonGivesItsBuild(t *testing.T) {
	standby := webtest.NewCluster()
	standby.Standby = true
	nodeRoutes := http.NewServeMux()
	NewTimings().RouteNode(nodeRoutes, webtest.NewNode())
	for _, routes := range []http.Handler{managerRoutes(webtest.NewCluster()), managerRoutes(standby), nodeRoutes} {
		webtest.Expect(t, webtest.Call(routes, "GET /metrics"), 200,
			`spindle_build_info{product="Spindle",version="`+version.Spindle+`"} 1`)
	}
}

func TestNodesAreCountedByABoundedNumberOfBuilds(t *testing.T) {
	cluster := webtest.NewCluster()
	cluster.AddNodes(version.FirstOfNode, version.FirstOfNode, "\"\n\xff", "\"\t\xfe", "")
	for i := range 100 {
		cluster.AddNodes(fmt.Sprint("4.", i))
	}
	webtest.Expect(t, webtest.Call(managerRoutes(cluster), "GET /metrics"), 200,
		`spindle_nodes_by_version{product="Spindle",version="0.1.0"} 2`,
		`spindle_nodes_by_version{product="Hadoop",version="3.5.0"} 1`,
		`spindle_nodes_by_version{product="Hadoop",version="\"_`+"\ufffd"+`"} 2`,
		`spindle_nodes_by_version{product="unknown",version="unknown"} 54`)
}

func TestAQueuesCosts(t *testing.T) {
	webtest.Expect(t, webtest.Call(managerRoutes(webtest.NewCluster()), "GET /metrics"), 200,
		`spindle_queue_jobs_total{queue="root.default",status="succeeded"} 2`,
		`spindle_queue_granted_memory_byte_seconds_total{queue="root.default"} 2.097152e+06`,
		`spindle_queue_cpu_seconds_total{queue="root.default"} 1.5`)
}

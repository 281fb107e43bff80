//go:build peers

package peers

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spindle-yarn/spindle/internal/web/webtest"
	. "github.com/spindle-yarn/spindle/test/harness"
	"github.com/spindle-yarn/spindle/test/harness/peer"
)

var repliesDir = flag.String("replies", "", "a folder in which TestRESTHasHadoopsShapes leaves each product's replies")

// survey makes each call for JSON and for XML, and returns the replies by format and call.
func (w workload) survey(calls []string) map[string]Reply {
	replies := map[string]Reply{}
	for _, call := range calls {
		filledIn := w.names.Replace(call)
		if strings.Contains(call, "$TARGET") {
			filledIn = strings.Replace(filledIn, "$TARGET", w.startSignalTarget(), 1)
		}
		method, rest, _ := strings.Cut(filledIn, " ")
		target, body, _ := strings.Cut(rest, " ")
		for _, format := range []string{"json", "xml"} {
			reply := Call(w.T, method, target, body, "Accept", "application/"+format)
			replies[format+" "+call] = reply
			w.keepReply(call, format, reply)
		}
	}
	return replies
}

func (w workload) keepReply(call, format string, reply Reply) {
	if *repliesDir == "" {
		return
	}
	name := url.PathEscape(strings.NewReplacer("/", "_", "$", "", " ", "_").Replace(call))
	dir := filepath.Join(*repliesDir, w.RMProduct.Name, filepath.Base(w.T.Name()))
	Write(w.T, fmt.Sprintf("%s/%.150s.%s", dir, name, format), fmt.Sprintln(reply.Status, reply.Body))
}

// decodeKeepingNumbers decodes JSON so that 1 and 1.0 can be told apart.
func decodeKeepingNumbers(body string, into any) error {
	decoder := json.NewDecoder(strings.NewReader(body))
	decoder.UseNumber()
	return decoder.Decode(into)
}

func TestRESTHasHadoopsShapes(t *testing.T) {
	schedulerCalls := readTable(t, "rest-scheduler-calls.txt")
	t.Run("capacity", func(t *testing.T) {
		compareREST(t, "capacity", slices.Concat(schedulerCalls, readTable(t, "rest-calls.txt")))
	})
	t.Run("fair", func(t *testing.T) {
		peer.Slow(t)
		compareREST(t, "fair", schedulerCalls)
	})
}

func compareREST(t *testing.T, scheduler string, calls []string) {
	hadoop := startWorkload(t, peer.Hadoop(), scheduler)
	want := hadoop.survey(calls)
	hadoopsMetrics := hadoop.metricNames()
	hadoop.Nodes[0].Stop()
	hadoop.ResourceManager.Stop()

	spindle := startWorkload(t, Spindle(), scheduler)
	got := spindle.survey(calls)
	metrics := spindle.metricNames()
	for _, call := range slices.Sorted(maps.Keys(want)) {
		compareReplies(t, call, got[call], want[call])
	}

	invented := metrics.Without(hadoopsMetrics)
	if len(invented) > 0 {
		t.Errorf("Hadoop has no %s", strings.Join(invented, ", "))
	}
	// The other beans are about Java, or about parts of Hadoop's own machinery.
	whole := regexp.MustCompile(`^(QueueMetrics[^/]*|ClusterMetrics|NodeManagerMetrics|RMNMInfo|JvmMetrics)/`)
	ofJavasCollectors := regexp.MustCompile(`^JvmMetrics/Gc(Count\w|TimeMillis\w|Num|Total)`)
	for _, name := range hadoopsMetrics.Without(metrics) {
		// Spindle lacks the beans that Hadoop's Fair scheduler has for each user of a queue.
		ofAUser := strings.Contains(name, ",user=")
		if whole.MatchString(name) && !ofJavasCollectors.MatchString(name) && !ofAUser {
			t.Errorf("Spindle has no %s", name)
		}
	}
	for _, widelyUsed := range []string{
		"QueueMetrics,q0=root,q1=default/tag.Queue string", "QueueMetrics,q0=root/AppsRunning integer",
		"ClusterMetrics/NumActiveNMs integer", "ClusterMetrics/tag.Hostname string", "RMNMInfo/LiveNodeManagers string",
		"NodeManagerMetrics/ContainersRunning integer", "queue_metrics_allocated_mb",
	} {
		if !metrics[widelyUsed] {
			t.Errorf("Spindle has no %s", widelyUsed)
		}
	}
}

func compareReplies(t *testing.T, call string, got, want Reply) {
	difference := webtest.CompareWithHadoop(call, got.Body, want.Body)
	switch {
	case want.Status == http.StatusServiceUnavailable:
		// Hadoop fails to write a few of its replies as JSON.
		got.Expect(t, http.StatusOK)
	case got.Status != want.Status:
		t.Errorf("%s: status %d, and Hadoop's is %d", call, got.Status, want.Status)
	case difference != "":
		t.Errorf("%s:\n%s", call, difference)
	}
}

// metricNames gives the name and type of each member in /jmx, and each name in /prom, of both daemons.
func (w workload) metricNames() webtest.Shape {
	t := w.T
	names := webtest.Shape{}
	for _, web := range []string{w.Web(), w.names.Replace("$NM")} {
		var jmx struct{ Beans []map[string]any }
		var beans string
		// Hadoop keeps a bean's first values for ten seconds, and a Fair queue's are from before it has a policy.
		Eventually(t, "the policies of the queues", func() bool {
			beans = Get(t, web+"/jmx").Expect(t, http.StatusOK).Body
			return !regexp.MustCompile(`"tag.SchedulingPolicy" ?: ?null`).MatchString(beans)
		})
		Must(t, decodeKeepingNumbers(beans, &jmx))
		for _, bean := range jmx.Beans {
			_, name, _ := strings.Cut(bean["name"].(string), "name=")
			names.AddJSON(name, bean)
		}
		// Hadoop fills /prom every ten seconds.
		Eventually(t, "the daemon's own metrics", func() bool {
			return regexp.MustCompile(`(?m)^(queue|node_manager)_metrics_`).MatchString(Get(t, web+"/prom").Body)
		})
		prom := Get(t, web+"/prom").Expect(t, http.StatusOK).Body
		for _, name := range regexp.MustCompile(`(?m)^\w+`).FindAllString(prom, -1) {
			names[name] = true
		}
	}
	return names
}

func TestPythonsClient(t *testing.T) {
	c := peer.StartSubject(t, 1, Keys{"yarn.cluster.max-application-priority": "10"})
	env := []string{"PYTHONPATH=" + peer.Path("yarn-api-client"), "NO_PROXY=*"}
	Start(t, env, "python3", SourcePath("test/peers/testdata/rest_client.py"), c.Web()).Expect(0)
}

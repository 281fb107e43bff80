package impact

import (
	"strings"
	"testing"
	"time"

	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/rm/cluster"
	"github.com/spindle-yarn/spindle/internal/rm/queueconf"
	"github.com/spindle-yarn/spindle/internal/wire/clientrm"
	"github.com/spindle-yarn/spindle/yarn"
)

func withQueues(t *testing.T, pairs string) (config cluster.Config) {
	keys := map[string]string{}
	for pair := range strings.FieldsSeq("queues=a,b a.capacity=50 b.capacity=50 " + pairs) {
		key, value, _ := strings.Cut(pair, "=")
		keys[queueconf.CapacityPrefix+"root."+key] = value
	}
	raw, _ := conf.Load("", keys)
	r := raw.Reader()
	config.Scheduling, _ = queueconf.Read(r, time.Second)
	if err := r.Err(); err != nil {
		t.Fatal(err)
	}
	return config
}

func TestOnlyTheApplicationsOfChangedQueuesAreTouched(t *testing.T) {
	now := time.UnixMilli(1)
	live := &Live{Queues: map[string]clientrm.QueueReport{}}
	capacity := yarn.Resources{MemoryMB: 8192, VCores: 8}
	live.Nodes = []yarn.NodeReport{{ID: yarn.NodeID{Host: "n", Port: 1}, Capacity: capacity}}
	root, _ := live.Model(now, withQueues(t, "")).Reports.Queue(now, cluster.AllQueues())
	for queue := range root.All() {
		live.Queues[queue.Path] = queue
	}
	for _, queue := range []string{"root.a", "root.a", "root.b"} {
		app := yarn.AppReport{Queue: queue, User: "ann", State: yarn.AppRunning}
		app.Usage.Used.MemoryMB = 2048
		live.Apps = append(live.Apps, app)
	}
	for pairs, want := range map[string]string{
		"":                                   "0 of 3 live applications",
		"a.max-parallel-apps=1":              "goes from - to 1, and 2 run\n2 of 3",
		"a.user-limit-factor=0.5":            "its user holds 4096 MB there and may have 2048 MB",
		"a.maximum-allocation-mb=2048":       "the largest container goes from 8192 MB to 2048 MB\n2 of 3",
		"b.maximum-am-resource-percent=0.25": "share goes from 10% to 25%\n1 of 3",
		"b.user-limit-factor=2":              "the user limit factor goes from 1 to 2\n1 of 3",
		"b.minimum-user-limit-percent=20":    "the minimum user limit goes from 100% to 20%\n1 of 3",
		"b.state=STOPPED":                    "root.b: would be STOPPED, and drain\n1 of 3",
		"queues=a a.capacity=100":            "root.b would be deleted, and is not STOPPED",
		"b.queues=x b.x.capacity=100":        "root.b would become a parent queue",
		"a.capacity=25 b.capacity=75 a.maximum-capacity=25": "root.a: holds 4096 MB, over the maximum",
	} {
		config := withQueues(t, pairs)
		impact, _ := live.Compare(live.Model(now, config), config)
		if got := strings.Join(impact.Lines(), "\n"); !strings.Contains(got, want) {
			t.Errorf("%s gives:\n%s\nwant %q", pairs, got, want)
		}
	}
}

func TestAUsersLimitOnRunningApplicationsIsCompared(t *testing.T) {
	before, after := withQueues(t, ""), withQueues(t, "")
	after.Sched.UserMaxRunning = map[string]int{"ann": 1}
	live := &Live{Apps: []yarn.AppReport{{Queue: "root.a", User: "ann", State: yarn.AppRunning}, {Queue: "root.a"}}}
	check := func(want string) {
		t.Helper()
		impact, _ := live.Compare(live.Model(time.UnixMilli(1), after), after)
		if got := strings.Join(impact.Lines(), "\n"); !strings.Contains(got, want) {
			t.Errorf("got:\n%s\nwant %q", got, want)
		}
	}
	check("user ann: may run 1 at once, and 1 run\n1 of 2")
	live.Sched = &before.Sched
	check("user ann: the limit on running applications goes from - to 1, and 1 run\n1 of 2")
	live.Sched = &after.Sched
	check("0 of 2")
}

package labels_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/spindle-yarn/spindle/internal/conf/conftest"
	"github.com/spindle-yarn/spindle/internal/rm/labels"
	"github.com/spindle-yarn/spindle/internal/rm/sched"
	"github.com/spindle-yarn/spindle/internal/settings"
	"github.com/spindle-yarn/spindle/internal/wire/record"
	"github.com/spindle-yarn/spindle/yarn"
)

func newScheduler(t *testing.T, keys ...string) *sched.Scheduler {
	config, err := settings.ReadResourceManager(conftest.Load(t, nil, keys...))
	if err != nil {
		t.Fatal(err)
	}
	return sched.New(config.Cluster.Sched, func() *sched.Grant { return &sched.Grant{} })
}

// expectError wants no error if text is empty, and otherwise one that has the text in it.
func expectError(t *testing.T, err error, text string) {
	t.Helper()
	if (err == nil) != (text == "") || err != nil && !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want %q", err, text)
	}
}

// withLabels has the labels gpu and ssd. Its queue a may use any label, and its queue b only gpu.
func withLabels(t *testing.T) (*labels.Manager, *sched.Scheduler) {
	const root = "yarn.scheduler.capacity.root."
	scheduler := newScheduler(t, "yarn.node-labels.enabled=true",
		root+"queues=a,b", root+"a.capacity=50", root+"b.capacity=50",
		root+"a.accessible-node-labels=*", root+"b.accessible-node-labels=gpu",
		root+"b.default-node-label-expression=gpu")
	m := labels.New(scheduler, true, "the.key")
	_, err := m.Add([]record.Label{{Name: "gpu", Exclusive: true}, {Name: "ssd"}})
	expectError(t, err, "")
	return m, scheduler
}

func anyNode(yarn.NodeID) bool { return true }

func TestLabelsAreAddedAllOrNone(t *testing.T) {
	m, _ := withLabels(t)
	_, err := m.Add([]record.Label{{Name: "new"}, {Name: "-bad"}})
	expectError(t, err, "is invalid")
	_, err = m.Add([]record.Label{{Name: "new"}, {Name: "gpu"}})
	expectError(t, err, "Exclusivity cannot be modified")
	_, err = m.Add(slices.Repeat([]record.Label{{Name: "new"}}, 999))
	expectError(t, err, "at most 1000 labels")

	added, err := m.Add([]record.Label{{Name: "new"}, {Name: "ssd"}})
	if err != nil || !slices.Equal(added, []record.Label{{Name: "new"}}) || len(m.All()) != 3 {
		t.Errorf("added %v to make %v: %v", added, m.All(), err)
	}
}

func TestARequestNeedsALabelThatItsQueueMayUse(t *testing.T) {
	m, scheduler := withLabels(t)
	for _, test := range []struct{ queue, label, want, complaint string }{
		{"a", "", "", ""},
		{"a", " ssd ", "ssd", ""},
		{"b", "", "gpu", ""},
		{"b", "ssd", "", "doesn't have permission"},
		{"a", "tpu", "", "has no label tpu"},
	} {
		partition, err := m.ForRequest(scheduler.Root().Child(test.queue), test.label)
		expectError(t, err, test.complaint)
		if err == nil && partition.Label != test.want {
			t.Errorf("%+v: got %q", test, partition.Label)
		}
	}
}

func TestANodesOwnLabelComesBeforeItsHosts(t *testing.T) {
	m, _ := withLabels(t)
	host := yarn.NodeID{Host: "h"}
	first := yarn.NodeID{Host: "h", Port: 1}
	second := yarn.NodeID{Host: "h", Port: 2}
	expectError(t, m.Assign([]record.NodeLabel{{Node: host, Label: "tpu"}}, anyNode), "add it first")
	expectError(t, m.Assign([]record.NodeLabel{{Node: host, Label: "gpu"}}, anyNode), "")
	expectError(t, m.Assign([]record.NodeLabel{{Node: first, Label: "ssd"}}, anyNode), "")

	scheduler := newScheduler(t)
	restored := labels.New(scheduler, true, "the.key")
	restored.Restore(m.Record())
	got := restored.Labelled([]yarn.NodeID{first, second, {Host: "other", Port: 1}})
	want := []record.NodeLabel{{Node: host, Label: "gpu"}, {Node: first, Label: "ssd"}, {Node: second, Label: "gpu"}}
	if !slices.Equal(got, want) {
		t.Errorf("after a restart the nodes have %v, want %v", got, want)
	}
}

func TestTheLetterCaseOfAHostMakesNoDifference(t *testing.T) {
	m, _ := withLabels(t)
	node := yarn.NodeID{Host: "Node1.Example.com", Port: 1}
	for _, change := range []record.NodeLabel{
		{Node: yarn.NodeID{Host: "NODE1"}, Label: "ssd"},
		{Node: yarn.NodeID{Host: "node1"}, Label: ""},
		{Node: yarn.NodeID{Host: "node1.example.com", Port: 1}, Label: "ssd"},
		{Node: yarn.NodeID{Host: "NODE1.EXAMPLE.COM"}, Label: ""},
		{Node: yarn.NodeID{Host: "node1.EXAMPLE.com", Port: 1}, Label: "gpu"},
	} {
		expectError(t, m.Assign([]record.NodeLabel{change}, anyNode), "")
		if got := m.OfNode(node).Label; got != change.Label {
			t.Errorf("after %v the node has %q", change, got)
		}
	}
	if got := m.Labelled([]yarn.NodeID{node}); !slices.Equal(got, []record.NodeLabel{{Node: node, Label: "gpu"}}) {
		t.Errorf("the list is %v", got)
	}
}

func TestOnlyAnUnusedLabelCanBeRemoved(t *testing.T) {
	m, scheduler := withLabels(t)
	node := yarn.NodeID{Host: "h", Port: 1}
	expectError(t, m.Assign([]record.NodeLabel{{Node: node, Label: "ssd"}}, anyNode), "")
	app := scheduler.AddApp(nil, "ann", scheduler.Root().Child("a"), 0)
	ask := sched.Ask{Place: yarn.AnyPlace, Count: 1}
	ask.Partition = scheduler.Partition("ssd")
	ask.Size = sched.Resources{sched.Memory: 1024}
	scheduler.SetAsk(app, ask)
	for name, complaint := range map[string]string{
		"tpu": "does not have it", "gpu": "queue root.b has access", "ssd": "an application waits",
	} {
		_, err := m.Remove([]string{name})
		expectError(t, err, complaint)
	}

	scheduler.Reset(app)
	removed, err := m.Remove([]string{"ssd", "ssd"})
	if err != nil || !slices.Equal(removed, []string{"ssd"}) || m.OfNode(node) != m.Default() {
		t.Errorf("removed %v, and left the node in %v: %v", removed, m.OfNode(node), err)
	}
	isSSD := func(label record.Label) bool { return label.Name == "ssd" }
	if slices.ContainsFunc(m.All(), isSSD) {
		t.Error("a label is listed while its nodes leave it")
	}

	// The label may come back before its old partition has gone.
	before := len(scheduler.Partitions())
	if _, err := m.Add([]record.Label{{Name: "ssd"}}); err != nil {
		t.Fatal(err)
	}
	m.DropRemoved()
	if !slices.ContainsFunc(m.All(), isSSD) || len(scheduler.Partitions()) != before {
		t.Errorf("the labels are %v, in %d partitions", m.All(), len(scheduler.Partitions()))
	}
}

func TestLabelsThatAreOffNameTheirKey(t *testing.T) {
	scheduler := newScheduler(t)
	m := labels.New(scheduler, false, "the.key")
	_, err := m.Add([]record.Label{{Name: "gpu"}})
	expectError(t, err, "set the.key")
	_, err = m.ForRequest(scheduler.Root(), "gpu")
	expectError(t, err, "not enabled")
}

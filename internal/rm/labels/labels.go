// Package labels keeps the cluster's node labels and says which nodes have them, as Hadoop's RMNodeLabelsManager does.
// Each label is a partition of the scheduler, and the nodes without one form the default partition. It is pure.
package labels

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/hostname"
	"github.com/spindle-yarn/spindle/internal/rm/sched"
	"github.com/spindle-yarn/spindle/internal/wire/record"
	"github.com/spindle-yarn/spindle/internal/wire/rmstate"
	"github.com/spindle-yarn/spindle/yarn"
)

const (
	maxLabels        = 1000
	maxLabelledNodes = 100_000
	maxNameLength    = 255
)

// namePattern leaves the length to isValidName. With a count in it, it would cost every process 240 KB at its start.
var namePattern = regexp.MustCompile(`^[0-9a-zA-Z][\w.-]*$`)

func isValidName(name string) bool {
	return len(name) <= maxNameLength && namePattern.MatchString(name)
}

// Manager owns the labels of nodes and hosts, and adds and removes the scheduler's partitions.
type Manager struct {
	sched   *sched.Scheduler
	enabled bool
	// enabledKey is the key that turns labels on, for messages.
	enabledKey string
	// assigned holds the labels of nodes, and under port 0 those of hosts. Every label in it has a partition.
	assigned map[yarn.NodeID]string
	// Hosts keep the spelling that they were given in. byName has each entry under its host's name in lower case, and
	// byShortName under the short form of that.
	byName, byShortName map[yarn.NodeID]string
	// reported is nil unless nodes label themselves. It then counts in place of assigned.
	reported map[yarn.NodeID]report
	// imported is the digest of Hadoop's label files, which is only carried from one stored record to the next.
	imported string
	// removed are the partitions of labels that have been removed, which may still have nodes.
	removed []*sched.Partition
}

// New returns a Manager with no labels.
func New(scheduler *sched.Scheduler, enabled bool, enabledKey string) *Manager {
	return &Manager{sched: scheduler, enabled: enabled, enabledKey: enabledKey, assigned: map[yarn.NodeID]string{}}
}

// Accessible reports whether a queue may use the nodes that have a label.
func Accessible(queue *sched.Queue, label string) bool {
	return label == "" || slices.Contains(queue.Spec.Labels, label) || slices.Contains(queue.Spec.Labels, acl.Everyone)
}

// Default returns the partition of the nodes that have no label.
func (m *Manager) Default() *sched.Partition { return m.sched.Partitions()[0] }

// ForRequest returns the partition that a ResourceRequest's label names, or else its queue's default label.
func (m *Manager) ForRequest(queue *sched.Queue, label string) (*sched.Partition, error) {
	label = strings.TrimSpace(label)
	if label == "" && m.enabled {
		label = queue.Spec.DefaultLabel
	}
	partition := m.sched.Partition(label)
	switch {
	case label == "":
		return partition, nil
	case !m.enabled:
		return nil, invalidRequest("it has the label %.300s, and node labels are not enabled (%s)", label, m.enabledKey)
	case !Accessible(queue, label):
		return nil, invalidRequest("queue %s doesn't have permission to access the label %.300s; it has %v "+
			"(its accessible-node-labels)", queue.Path, label, queue.Spec.Labels)
	case partition == nil:
		return nil, invalidRequest("the cluster has no label %.300s, and a request may have only one", label)
	}
	return partition, nil
}

func invalidRequest(format string, args ...any) error {
	return yarn.Errorf(yarn.ErrInvalidLabel, "Invalid resource request: "+format, args...)
}

// OfNode returns the partition of a node's own label, or else of its host's. A label given under the host's exact name
// goes before one given under its short or its full name. Letter case makes no difference.
func (m *Manager) OfNode(id yarn.NodeID) *sched.Partition {
	if m.IsDistributed() {
		return m.reportedBy(id)
	}
	if len(m.assigned) == 0 {
		return m.Default()
	}
	id = InLowerCase(id)
	label, found := labelIn(m.byName, id)
	if !found {
		label, found = labelIn(m.byName, withShortName(id))
	}
	if !found {
		label, _ = labelIn(m.byShortName, id)
	}
	return m.sched.Partition(label)
}

func labelIn(labels map[yarn.NodeID]string, id yarn.NodeID) (label string, found bool) {
	label, found = labels[id]
	if !found {
		label, found = labels[yarn.NodeID{Host: id.Host}]
	}
	return label, found
}

func withShortName(id yarn.NodeID) yarn.NodeID {
	return yarn.NodeID{Host: hostname.Short(id.Host), Port: id.Port}
}

// InLowerCase gives the form in which names are compared, as DNS does.
func InLowerCase(id yarn.NodeID) yarn.NodeID {
	return yarn.NodeID{Host: strings.ToLower(id.Host), Port: id.Port}
}

// indexNames lets the last in alphabetical order win, if hosts share a name in either index.
func (m *Manager) indexNames() {
	m.byName = make(map[yarn.NodeID]string, len(m.assigned))
	m.byShortName = map[yarn.NodeID]string{}
	winners, shortWinners := make(map[yarn.NodeID]string, len(m.assigned)), map[yarn.NodeID]string{}
	for id, label := range m.assigned {
		lower := InLowerCase(id)
		if id.Host >= winners[lower] {
			winners[lower] = id.Host
			m.byName[lower] = label
		}
		short := withShortName(lower)
		if short != lower && id.Host > shortWinners[short] {
			shortWinners[short] = id.Host
			m.byShortName[short] = label
		}
	}
}

// withoutReplaced returns the assigned labels but for those that changes replace, in whatever letter case.
func (m *Manager) withoutReplaced(changes []record.NodeLabel) map[yarn.NodeID]string {
	changed := map[yarn.NodeID]string{}
	for _, change := range changes {
		changed[InLowerCase(change.Node)] = change.Label
	}
	kept := maps.Clone(m.assigned)
	maps.DeleteFunc(kept, func(id yarn.NodeID, _ string) bool {
		_, isReplaced := labelIn(changed, InLowerCase(id))
		return isReplaced
	})
	return kept
}

func (m *Manager) checkEnabled() error {
	if !m.enabled {
		return yarn.Errorf(yarn.ErrRefused, "Node-label-based scheduling is disabled; set %s", m.enabledKey)
	}
	return nil
}

// Add adds all the labels or none, and returns those that are new. One that exists must be given as it is.
func (m *Manager) Add(labels []record.Label) (added []record.Label, err error) {
	if err := m.checkEnabled(); err != nil {
		return nil, err
	}
	existing := len(m.sched.Partitions()) - 1
	for _, label := range labels {
		partition := m.sched.Partition(label.Name)
		switch {
		case !isValidName(label.Name):
			return nil, yarn.Errorf(yarn.ErrRefused, "The label %.300q is invalid: a name has up to 255 letters, "+
				"digits, dots, - and _, and begins with a letter or a digit", label.Name)
		case partition != nil && partition.Exclusive != label.Exclusive:
			return nil, yarn.Errorf(yarn.ErrRefused,
				"Exclusivity cannot be modified for the existing label %s", label.Name)
		case partition == nil && existing+len(labels) > maxLabels:
			return nil, yarn.Errorf(yarn.ErrRefused, "A cluster may have at most %d labels", maxLabels)
		}
	}
	for _, label := range labels {
		if m.sched.Partition(label.Name) == nil {
			m.sched.AddPartition(label.Name, label.Exclusive)
			added = append(added, label)
		}
	}
	return added, nil
}

// Remove removes all the labels or none, and returns each one's name once. The caller must then move the scheduler's
// nodes to the partitions that OfNode gives, and call DropRemoved.
func (m *Manager) Remove(names []string) (removed []string, err error) {
	if err := m.checkEnabled(); err != nil {
		return nil, err
	}
	checked := map[string]bool{}
	for _, name := range names {
		if checked[name] {
			continue
		}
		if err := m.checkUnused(name); err != nil {
			return nil, err
		}
		checked[name] = true
	}
	maps.DeleteFunc(m.assigned, func(_ yarn.NodeID, label string) bool { return checked[label] })
	m.indexNames()
	for _, name := range names {
		partition := m.sched.Partition(name)
		if partition != nil {
			m.sched.ForgetLabel(partition)
			m.removed = append(m.removed, partition)
			removed = append(removed, name)
		}
	}
	return removed, nil
}

// DropRemoved takes the partitions of removed labels out of the scheduler. They must have no nodes left.
func (m *Manager) DropRemoved() {
	for _, partition := range m.removed {
		m.sched.RemovePartition(partition)
	}
	m.removed = nil
}

// checkUnused refuses to remove a label that does not exist, that a queue lists, or that an application waits for.
func (m *Manager) checkUnused(name string) error {
	partition := m.sched.Partition(name)
	if name == "" || partition == nil {
		return yarn.Errorf(yarn.ErrRefused,
			"The label %.300q cannot be removed, because the cluster does not have it", name)
	}
	for _, queue := range m.sched.Queues() {
		if slices.Contains(queue.Spec.Labels, name) {
			return yarn.Errorf(yarn.ErrRefused,
				"The label %s cannot be removed while queue %s has access to it", name, queue.Path)
		}
	}
	for _, app := range m.sched.AppsIn(partition) {
		if app.AsksIn(partition) {
			return yarn.Errorf(yarn.ErrRefused,
				"The label %s cannot be removed while an application waits for its nodes", name)
		}
	}
	return nil
}

// Assign makes all the changes or none. It refuses a node or a host for which admits is false.
// The caller must then move the scheduler's nodes to the partitions that OfNode gives.
func (m *Manager) Assign(changes []record.NodeLabel, admits func(yarn.NodeID) bool) error {
	if err := m.checkEnabled(); err != nil {
		return err
	}
	if m.IsDistributed() {
		return yarn.Errorf(yarn.ErrRefused, "Labels cannot be replaced, because centralized node label configuration "+
			"is not enabled: nodes label themselves while %s is distributed", TypeKey)
	}
	for _, change := range changes {
		if m.sched.Partition(change.Label) == nil {
			return yarn.Errorf(yarn.ErrRefused, "The cluster has no label %.300s; add it first", change.Label)
		}
		if !admits(change.Node) {
			return yarn.Errorf(yarn.ErrRefused, "Failed to replace labels as there are unknown nodes: %v", change.Node)
		}
	}
	assigned := m.withoutReplaced(changes)
	record.Relabel(assigned, changes)
	if len(assigned) > maxLabelledNodes {
		return yarn.Errorf(yarn.ErrRefused, "At most %d nodes and hosts may be given labels", maxLabelledNodes)
	}
	m.assigned = assigned
	m.indexNames()
	return nil
}

// All lists the cluster's labels.
func (m *Manager) All() []record.Label {
	var labels []record.Label
	for _, partition := range m.sched.Partitions()[1:] {
		if m.sched.Partition(partition.Label) == partition {
			labels = append(labels, record.Label{Name: partition.Label, Exclusive: partition.Exclusive})
		}
	}
	return labels
}

// Labelled lists the nodes and hosts that were given a label, and the live nodes that have one from their hosts.
func (m *Manager) Labelled(live []yarn.NodeID) []record.NodeLabel {
	all := maps.Clone(m.assigned)
	if m.IsDistributed() {
		clear(all)
	}
	isLive := make(map[yarn.NodeID]bool, len(live))
	for _, id := range live {
		isLive[InLowerCase(id)] = true
	}
	// A live node is listed once, as it spells its name.
	maps.DeleteFunc(all, func(id yarn.NodeID, _ string) bool { return isLive[InLowerCase(id)] })
	for _, id := range live {
		all[id] = m.OfNode(id).Label
	}
	maps.DeleteFunc(all, func(_ yarn.NodeID, label string) bool { return label == "" })
	return record.SortedLabels(all)
}

// Record returns what the state store keeps of the labels.
func (m *Manager) Record() *rmstate.Labels {
	return &rmstate.Labels{Labels: m.All(), Nodes: record.SortedLabels(m.assigned), Imported: m.imported}
}

// Restore fills a new Manager from a Record, which is nil if none was stored.
func (m *Manager) Restore(stored *rmstate.Labels) {
	if stored == nil || !m.enabled {
		return
	}
	m.imported = stored.Imported
	for _, label := range stored.Labels {
		m.sched.AddPartition(label.Name, label.Exclusive)
	}
	for _, node := range stored.Nodes {
		if m.sched.Partition(node.Label) != nil {
			m.assigned[node.Node] = node.Label
		}
	}
	m.indexNames()
}

package model

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spindle-yarn/spindle/internal/overcommit"
	"github.com/spindle-yarn/spindle/internal/rm/cluster"
	"github.com/spindle-yarn/spindle/internal/rm/labels"
	"github.com/spindle-yarn/spindle/internal/rm/queues"
	"github.com/spindle-yarn/spindle/internal/rm/sched"
)

// Cluster is what jobs are played on.
type Cluster struct {
	cluster.Scheduling
	MaxPriority int32
	Overcommit  overcommit.Config
	Nodes       []Node
	// Moves gives the queue for the jobs that were recorded in another.
	Moves map[string]string
	// MovesOnlyStrays leaves a job where it was recorded if the cluster has that queue.
	MovesOnlyStrays bool
}

// Node is a NodeManager that is there all the time.
type Node struct {
	Size
	Label string
	// IsShared says that its label is not exclusive.
	IsShared bool
}

// Total is what the nodes have together.
func (c *Cluster) Total() (total Size) {
	for _, node := range c.Nodes {
		total.MemoryMB += node.MemoryMB
		total.VCores += node.VCores
	}
	return total
}

// Sizes returns those that its containers may have.
func (c *Cluster) Sizes() Sizes {
	var largest sched.Resources
	for _, node := range c.Nodes {
		largest = largest.Max(node.resources())
	}
	most := c.MaxSize.Min(largest)
	return Sizes{
		LeastMB: c.Sched.MinSize[sched.Memory], StepMB: c.Increment[sched.Memory],
		Most: Size{MemoryMB: most[sched.Memory], VCores: most[sched.VCores]},
	}
}

func (s Size) resources() sched.Resources {
	return sched.Resources{sched.Memory: s.MemoryMB, sched.VCores: s.VCores}
}

// admission decides, as a ResourceManager does, whether a job is accepted and what its asks become.
type admission struct {
	*Cluster
	sched  *sched.Scheduler
	queues *queues.Manager
	// parentOfUsers is the path of the Capacity queue that makes leaves on demand, if there is just one.
	parentOfUsers string
}

func newAdmission(c *Cluster, newGrant func() *sched.Grant) admission {
	s := sched.New(c.Sched, newGrant)
	if c.Overcommit.Enabled {
		s.EnableLoans(c.Overcommit.MaxRatio)
	}
	for i, node := range c.Nodes {
		partition := s.Partition(node.Label)
		if partition == nil {
			partition = s.AddPartition(node.Label, !node.IsShared)
		}
		h := &host{Size: node.Size}
		h.sched = s.AddNode(h, "node"+strconv.Itoa(i), "/default-rack", node.resources(), partition)
	}
	config := queues.Config{Fair: c.Sched.Style == sched.Fair, MaxApps: c.MaxApps, MaxAppsPerQueue: c.MaxAppsPerQueue}
	a := admission{Cluster: c, sched: s, queues: queues.New(s, config)}
	var makers []string
	for _, queue := range s.Queues() {
		if queue.Spec.NewLeaf != nil {
			makers = append(makers, queue.Path)
		}
	}
	if len(makers) == 1 && !config.Fair {
		a.parentOfUsers = makers[0]
	}
	return a
}

// queueFor returns the job's leaf queue, if that has a place for it.
func (a admission) queueFor(now time.Time, job *Job) (*sched.Queue, error) {
	recorded := job.Queue
	// Earlier releases of Hadoop log only the last part of a Capacity queue's path.
	if recorded == job.User && a.parentOfUsers != "" && a.queues.Find(recorded) == nil {
		recorded = a.parentOfUsers + "." + recorded
	}
	name := cmp.Or(a.Moves[job.Queue], recorded)
	var queue *sched.Queue
	if a.MovesOnlyStrays && name != recorded {
		queue = a.leaf(now, recorded)
	}
	if queue == nil {
		queue = a.leaf(now, name)
	}
	if queue == nil {
		return nil, fmt.Errorf("there is no leaf queue %.200s (--move names another)", name)
	}
	return queue, a.queues.CheckRoom(queue, job.User)
}

// leaf returns the leaf queue of that name, which may be made on demand, or nil.
func (a admission) leaf(now time.Time, name string) *sched.Queue {
	if a.Sched.Style == sched.Fair && name != queues.Root && !strings.HasPrefix(name, queues.Root+".") {
		// A queue is made on demand only by its whole path.
		name = queues.Root + "." + name
	}
	queue, _ := a.queues.ForLiveApp(now, name)
	// That makes up a stopped queue for a name that leads to no leaf.
	if queue.Dynamic && queue.Spec.Stopped {
		return nil
	}
	return queue
}

// askFor returns the ask for one kind of container, with no count yet. A label that no node has is passed over.
func (a admission) askFor(queue *sched.Queue, label string, kind Kind, id int64) (sched.Ask, error) {
	label = cmp.Or(label, queue.Spec.DefaultLabel)
	partition := cmp.Or(a.sched.Partition(label), a.sched.Partition(""))
	if partition.Label != "" && !labels.Accessible(queue, label) {
		return sched.Ask{}, fmt.Errorf("queue %s may not use the label %.200s", queue.Path, label)
	}
	asked := kind.resources()
	limit := a.MaxSize.Min(queue.Spec.MaxSize)
	if asked.Max(limit) != limit {
		return sched.Ask{}, fmt.Errorf("a container is over the maximum allocation of queue %s", queue.Path)
	}
	size := asked.Max(a.Sched.MinSize).RoundUp(a.Increment).Min(limit).Max(sched.Resources{sched.Memory: 1})
	var largest sched.Resources
	for _, p := range a.sched.Partitions() {
		largest = largest.Max(p.LargestNode())
	}
	size[sched.Memory] = max(min(size[sched.Memory], largest[sched.Memory]), asked[sched.Memory])
	if !a.sched.Fits(size, largest) {
		return sched.Ask{}, fmt.Errorf("a container of queue %s is larger than any node", queue.Path)
	}
	key := sched.RequestKey{Priority: kind.Priority, RequestID: id, Asked: asked}
	spec := sched.ContainerSpec{RequestKey: key, Size: size, Master: id == masterRequest}
	return sched.Ask{ContainerSpec: spec, Place: sched.AnyPlace, Partition: partition}, nil
}

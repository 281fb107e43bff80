package cluster

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spindle-yarn/spindle/internal/msg"
	"github.com/spindle-yarn/spindle/internal/rm/sched"
	"github.com/spindle-yarn/spindle/yarn"
)

const (
	rootPath   = "root"
	rootPrefix = rootPath + "."
)

func (c *Cluster) isFair() bool { return c.config.Sched.Style == sched.Fair }

func (c *Cluster) indexQueues() {
	c.queues = map[string]*sched.Queue{}
	for _, queue := range c.sched.Queues() {
		c.indexQueue(queue)
	}
}

// indexQueue also enters a Capacity queue under its short name, or nil there if two have it.
func (c *Cluster) indexQueue(queue *sched.Queue) {
	if name := queue.Spec.Name; !c.isFair() && name != rootPath {
		if _, taken := c.queues[name]; taken {
			c.queues[name] = nil
		} else {
			c.queues[name] = queue
		}
	}
	c.queues[queue.Path] = queue
}

// findQueue takes a full path, one without "root.", or in the Capacity style a short name. It returns nil if there is no such queue.
func (c *Cluster) findQueue(name string) *sched.Queue {
	if queue, known := c.queues[name]; known {
		return queue
	}
	return c.queues[rootPrefix+name]
}

// Reschedule applies new queues and rules at once, or returns an error and changes nothing.
func (c *Cluster) Reschedule(now time.Time, scheduling Scheduling) error {
	if !slices.Equal(scheduling.CustomResources, c.config.CustomResources) {
		return errors.New("the resource types change only on a restart")
	}
	if !c.isFair() {
		if err := checkRemovals(c.sched.Root(), &scheduling.Sched.Root, scheduling.Retired); err != nil {
			return err
		}
	}
	if err := c.sched.Configure(scheduling.Sched); err != nil {
		return err
	}
	c.config.Scheduling = scheduling
	c.indexQueues()
	c.note("queues refreshed", "queues", len(c.sched.Queues()))
	c.place(now)
	return nil
}

// checkRemovals keeps a slip in a list of Capacity queues from removing one that is in use.
func checkRemovals(queue *sched.Queue, spec *sched.QueueSpec, retired []string) error {
	for _, child := range queue.Children {
		i := slices.IndexFunc(spec.Children, func(spec sched.QueueSpec) bool { return spec.Name == child.Spec.Name })
		if i >= 0 {
			if err := checkRemovals(child, &spec.Children[i], retired); err != nil {
				return err
			}
		} else if !child.Dynamic && !child.Spec.Stopped && !slices.Contains(retired, child.Path) {
			return fmt.Errorf("%s cannot be deleted while it is RUNNING; set its state to STOPPED", child.Path)
		}
	}
	return nil
}

// checkRoomForApp refuses an application that a queue has no place for, running or waiting.
func (c *Cluster) checkRoomForApp(queue *sched.Queue, user string) error {
	for above := queue; above != nil; above = above.Parent {
		if above.Spec.Stopped {
			return yarn.Errorf(yarn.ErrRefused, "Queue %s is STOPPED and takes no applications", above.Path)
		}
	}
	if all, _ := c.sched.Root().Apps(); all >= c.config.MaxApps {
		return yarn.Errorf(yarn.ErrRefused, "The cluster already has %d applications, which is its maximum-applications", all)
	}
	most, mostOfOne := c.MaxApps(queue)
	if all, _ := queue.Apps(); all >= most {
		return yarn.Errorf(yarn.ErrRefused, "Queue %s already has %d applications, which is its maximum-applications", queue.Path, all)
	}
	if own := queue.AppsOf(user); own >= mostOfOne {
		return yarn.Errorf(yarn.ErrRefused, "Queue %s already has %d applications from user %s, which is that user's part of its maximum-applications", queue.Path, own, user)
	}
	return nil
}

// MaxApps is how many applications a leaf queue takes, running or waiting: in all, and from one user.
func (c *Cluster) MaxApps(queue *sched.Queue) (all, ofOneUser int) {
	spec := queue.Spec
	switch all = spec.MaxApps; {
	case all >= 0:
	case c.config.MaxAppsPerQueue > 0:
		all = c.config.MaxAppsPerQueue
	case queue.Dynamic || spec.Quotas.Min[sched.Memory].Unit == sched.Absolute && c.sched.NodeCount() == 0:
		all = c.config.MaxApps
	default:
		for _, p := range c.sched.Partitions() {
			all = max(all, int(float64(c.config.MaxApps)*c.sched.Standing(queue, p).Absolute+1e-6))
		}
	}
	if spec.UserFactor < 0 {
		return all, all
	}
	return all, min(all, int(float64(all)*spec.UserShare*spec.UserFactor+1e-6))
}

// entitlement is what a queue's use is measured against.
func (c *Cluster) entitlement(standing sched.Standing) sched.Resources {
	if c.isFair() {
		return standing.Share
	}
	return standing.Guarantee
}

// Queue reports on a queue, without its applications.
func (c *Cluster) Queue(query msg.QueueQuery) (msg.QueueReport, bool) {
	queue := c.findQueue(query.Name)
	switch {
	case queue == nil:
		return msg.QueueReport{}, false
	case query.Children && query.Recursive:
		return c.queueReport(queue, len(c.queues)), true
	case query.Children:
		return c.queueReport(queue, 1), true
	}
	return c.queueReport(queue, 0), true
}

func (c *Cluster) queueReport(queue *sched.Queue, depth int) msg.QueueReport {
	spec, main := queue.Spec, c.sched.Partitions()[0]
	standing := c.sched.Standing(queue, main)
	all, running := queue.Apps()
	r := msg.QueueReport{
		Name: spec.Name, Path: queue.Path, IsFair: c.isFair(), State: msg.QueueRunning,
		Capacity: float32(standing.Capacity), MaxCapacity: float32(standing.MaxCapacity),
		UsedCapacity: float32(c.sched.Ratio(standing.Used, c.entitlement(standing))),
		Weight:       -1, MaxRunning: int32(spec.MaxRunning), Labels: spec.Labels, DefaultLabel: spec.DefaultLabel,
		Preemptable: spec.Preemptable && c.config.Sched.Preemption.Enabled, PreemptWithin: spec.PreemptWithin && c.config.Sched.Preemption.Enabled,
		Running: int32(running), Waiting: int32(all - running),
	}
	if least := spec.Quotas.Min[sched.Memory]; c.isFair() {
		r.Name, r.Weight = queue.Path, float32(spec.Weight)
		r.Capacity, r.MaxCapacity = float32(c.sched.Ratio(standing.Share, main.Total())), float32(c.sched.Ratio(standing.Limit, main.Total()))
	} else if least.Unit == sched.Weight {
		// Hadoop reports the capacity as configured, and a queue with a weight has none.
		r.Weight, r.Capacity = float32(least.Value), 0
	}
	if spec.Stopped {
		if r.State = msg.QueueStopped; all > 0 {
			r.State = msg.QueueDraining
		}
	}
	for _, p := range c.sched.Partitions() {
		if mayUse(queue, p.Label) {
			r.Partitions = append(r.Partitions, c.queueShare(p.Label, c.sched.Standing(queue, p)))
		}
	}
	for i := 0; depth > 0 && i < len(queue.Children); i++ {
		r.Children = append(r.Children, c.queueReport(queue.Children[i], depth-1))
	}
	return r
}

func (c *Cluster) queueShare(label string, s sched.Standing) msg.QueueShare {
	absolute := func(quota sched.Quota) yarn.Resources {
		var amounts sched.Resources
		for kind, amount := range quota {
			if amount.Unit == sched.Absolute {
				amounts[kind] = int64(amount.Value)
			}
		}
		return c.toYarn(amounts)
	}
	return msg.QueueShare{
		Label: label, Capacity: float32(s.Capacity), MaxCapacity: float32(s.MaxCapacity),
		Absolute: float32(s.Absolute), AbsoluteMax: float32(s.AbsoluteMax), MasterShare: float32(s.Quotas.MasterShare),
		ConfiguredMin: absolute(s.Quotas.Min), ConfiguredMax: absolute(s.Quotas.Max),
		Guarantee: c.toYarn(s.Guarantee), Limit: c.toYarn(s.Limit), Steady: c.toYarn(s.Steady), Used: c.toYarn(s.Used), Pending: c.toYarn(s.Pending),
	}
}

// EachQueue visits every queue, each before its children.
func (c *Cluster) EachQueue(visit func(queue *sched.Queue, standing sched.Standing)) {
	var walk func(*sched.Queue)
	walk = func(queue *sched.Queue) {
		visit(queue, c.sched.Standing(queue, c.sched.Partitions()[0]))
		for _, child := range queue.Children {
			walk(child)
		}
	}
	walk(c.sched.Root())
}

func withRoot(name string) string {
	if name == rootPath || strings.HasPrefix(name, rootPrefix) {
		return name
	}
	return rootPrefix + name
}

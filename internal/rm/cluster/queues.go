package cluster

import (
	"cmp"
	"strings"

	"github.com/spindle-yarn/spindle/internal/rm/sched"
	"github.com/spindle-yarn/spindle/yarn"
)

const (
	defaultQueue = "default"
	rootPrefix   = "root."
	maxQueues    = 100_000
)

func (c *Cluster) indexQueues() {
	c.queues = map[string]*sched.Queue{}
	for _, queue := range c.sched.Queues() {
		c.indexQueue(queue)
	}
}

func (c *Cluster) indexQueue(queue *sched.Queue) {
	if _, taken := c.queues[queue.Spec.Name]; !taken {
		c.queues[queue.Spec.Name] = queue
	} else if queue.Spec.Name != c.sched.Root().Path {
		c.queues[queue.Spec.Name] = nil
	}
	c.queues[queue.Path] = queue
}

// chooseQueue finds the leaf queue that a submission goes to.
func (c *Cluster) chooseQueue(user, name string) (*sched.Queue, error) {
	name = cmp.Or(name, defaultQueue)
	if c.config.QueuesOnDemand {
		if name == defaultQueue {
			name = strings.ReplaceAll(user, ".", "_dot_")
		}
		name = c.makeQueue(strings.TrimPrefix(name, rootPrefix))
	}
	queue, known := c.queues[name]
	switch {
	case !known:
		return nil, yarn.Errorf(yarn.ErrRefused, "User %s submitted to unknown queue: %s", user, name)
	case queue == nil:
		return nil, yarn.Errorf(yarn.ErrRefused, "User %s submitted to ambiguous queue: %s; give its full path", user, name)
	case !queue.IsLeaf():
		return nil, yarn.Errorf(yarn.ErrRefused, "User %s submitted to non-leaf queue: %s", user, name)
	}
	for above := queue; above != nil; above = above.Parent() {
		if above.Spec.Stopped {
			return nil, yarn.Errorf(yarn.ErrRefused, "Queue %s is STOPPED and takes no applications", above.Path)
		}
	}
	return queue, nil
}

// makeQueue adds a queue under the root, if the name allows one, and returns its path.
func (c *Cluster) makeQueue(name string) string {
	path := rootPrefix + name
	if _, exists := c.queues[path]; !exists && name != "" && !strings.Contains(name, ".") && len(c.sched.Queues()) < maxQueues {
		c.indexQueue(c.sched.AddQueue(c.sched.Root(), sched.QueueSpec{Name: name, Weight: 1, Max: 1}))
	}
	return path
}

// holds reports whether leaf is the queue, or lies below it.
func holds(queue, leaf *sched.Queue) bool {
	for ; leaf != nil; leaf = leaf.Parent() {
		if leaf == queue {
			return true
		}
	}
	return false
}

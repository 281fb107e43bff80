package cluster

import (
	"fmt"
	"strings"

	"github.com/spindle-yarn/spindle/internal/rm/sched"
	"github.com/spindle-yarn/spindle/yarn"
)

// mostReasons is how many asks one application's diagnostics explain.
const mostReasons = 5

// whyWaiting puts into words what a live attempt waits for. It names no other
// application, since tools take the last id that they see in a log.
func (c *Cluster) whyWaiting(at *attempt) string {
	switch {
	case at.state == yarn.AttemptLaunched && at.app.spec.Unmanaged:
		return "Waiting for the unmanaged master to register."
	case at.state == yarn.AttemptAllocated:
		return fmt.Sprintf("The master is being launched on %v.", at.app.containers.find(*at.masterID).node.id)
	case at.state == yarn.AttemptLaunched:
		return fmt.Sprintf("The master was launched on %v, and has not registered yet.", at.app.containers.find(*at.masterID).node.id)
	}
	var lines []string
	for _, w := range c.sched.Waits(at.app.sched, mostReasons) {
		what := fmt.Sprintf("%d x %v", w.Count, toYarn(w.Size))
		if at.state == yarn.AttemptScheduled {
			what = fmt.Sprintf("the master's container %v", toYarn(w.Size))
		}
		lines = append(lines, fmt.Sprintf("Waiting for %s: %s.", what, c.explain(w)))
	}
	return strings.Join(lines, "\n")
}

func (c *Cluster) explain(w sched.Wait) string {
	switch w.Cause {
	case sched.NoNodes:
		return c.whyNoNodes()
	case sched.TooLargeForNodes:
		return fmt.Sprintf("no room on any node, even an empty one: the largest has %v", toYarn(c.sched.LargestNode()))
	case sched.QueueAtMax:
		return fmt.Sprintf("no room under the maximum-capacity of queue %s, which uses %v of %v", w.Queue.Path, toYarn(w.Used), toYarn(w.Limit))
	case sched.NoRoom:
		return fmt.Sprintf("no room on any node: the cluster uses %v of %v", toYarn(w.Used), toYarn(w.Limit))
	case sched.NoRoomAtNamedPlaces:
		return "no room on the hosts and racks that it asked for, and its request does not relax locality"
	case sched.Blacklisted:
		return "every node that has room is on the application's blacklist"
	default:
		return "there is room, and it is about to be placed"
	}
}

func (c *Cluster) whyNoNodes() string {
	if first := c.unhealthy.Front(); first != nil {
		n := first.Value.(*node)
		return fmt.Sprintf("every node is unhealthy (%d in all); %v reports: %s", c.unhealthy.Len(), n.id, n.health.Report)
	}
	reason := "no node has registered"
	if gone := len(c.nodes); gone > 0 {
		reason = fmt.Sprintf("no node is left (%d lost or shut down)", gone)
	}
	return fmt.Sprintf("%s; the resource manager waits for nodes on %s", reason, c.config.TrackerAddr)
}

// Package impact says what other queues would mean for the applications of a running cluster. It serves
// "spindle check --against-cluster" and the dry runs of changes over REST. It is pure.
package impact

import (
	"strings"
	"time"

	"github.com/spindle-yarn/spindle/internal/rm/cluster"
	"github.com/spindle-yarn/spindle/internal/rm/sched"
	"github.com/spindle-yarn/spindle/internal/wire/clientrm"
	"github.com/spindle-yarn/spindle/internal/wire/tracker"
	"github.com/spindle-yarn/spindle/yarn"
)

// Live is a running cluster, Spindle's or Hadoop's, as ApplicationClientProtocol shows it.
type Live struct {
	// Nodes are those that run.
	Nodes []yarn.NodeReport
	// Apps are the live applications, oldest first.
	Apps []yarn.AppReport
	// Queues has every queue, by its path.
	Queues map[string]clientrm.QueueReport
	// Sched has the limits of users. It is nil outside the ResourceManager, since no report has them.
	Sched *sched.Config
}

// Model returns a ResourceManager's core with other queues and the nodes of the default partition, so that its limits
// are those that would be enforced.
func (l *Live) Model(now time.Time, config cluster.Config) *cluster.Cluster {
	model := cluster.New(now, config)
	for _, node := range l.Nodes {
		if node.Label != "" {
			continue
		}
		request := tracker.RegisterRequest{ID: node.ID, Capacity: node.Capacity, Health: tracker.Health{Healthy: true}}
		model.RegisterNode(now, request, cluster.Location{Rack: node.Rack})
	}
	return model
}

// holder is a queue with all below it or, if user is set, that user in a leaf queue or, with no queue, in all.
type holder struct{ queue, user string }

// usage is the memory that some applications hold, and how many of them run.
type usage struct {
	memoryMB int64
	running  int
}

// usage adds up what each holder has.
func (l *Live) usage() map[holder]usage {
	totals := map[holder]usage{}
	for _, app := range l.Apps {
		holders := []holder{{queue: app.Queue, user: app.User}, {user: app.User}}
		for path := app.Queue; path != ""; path = path[:max(strings.LastIndex(path, "."), 0)] {
			holders = append(holders, holder{queue: path})
		}
		for _, each := range holders {
			total := totals[each]
			total.memoryMB += max(app.Usage.Used.MemoryMB, 0)
			if app.State == yarn.AppRunning {
				total.running++
			}
			totals[each] = total
		}
	}
	return totals
}

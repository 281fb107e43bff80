package cluster

import (
	"slices"

	"github.com/spindle-yarn/spindle/yarn"
)

// completions are ends of containers, on their way to the ApplicationMaster.
type completions struct {
	statuses []yarn.ContainerStatus
	// nodes has each one's node, or nil. A node keeps reporting the end until the ApplicationMaster has confirmed it,
	// so that a restart of the ResourceManager cannot lose it.
	nodes []*node
}

func (all *completions) add(status yarn.ContainerStatus, n *node) {
	all.statuses = append(all.statuses, status)
	all.nodes = append(all.nodes, n)
}

// emptied keeps the memory for another round, unless this one has used little of it.
func (all *completions) emptied() completions {
	const mostSlack = 8
	if cap(all.statuses) > mostSlack*len(all.statuses) {
		return completions{}
	}
	return completions{all.statuses[:0], all.nodes[:0]}
}

func (all *completions) followedBy(later completions) completions {
	return completions{slices.Concat(all.statuses, later.statuses), slices.Concat(all.nodes, later.nodes)}
}

// confirm lets the nodes forget the containers of an attempt that is over.
func (all *completions) confirm() {
	for i, n := range all.nodes {
		if n != nil {
			n.mayForget(all.statuses[i].ID)
		}
	}
}

// takeCompletions returns the ends that go into a new reply. The request for that shows that the ApplicationMaster got
// the last reply, and so confirms the ends in it.
func (c *Cluster) takeCompletions(a *app) []yarn.ContainerStatus {
	c.held.confirmEnds(a, &a.unconfirmed)
	reusable := a.unconfirmed.emptied()
	a.unconfirmed = a.completed
	a.completed = reusable
	// The reply is read after the lock is gone, so it has a copy.
	return append([]yarn.ContainerStatus(nil), a.unconfirmed.statuses...)
}

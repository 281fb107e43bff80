package cluster

import "github.com/spindle-yarn/spindle/yarn"

// completion is the end of a container, on its way to the ApplicationMaster.
type completion struct {
	status yarn.ContainerStatus
	// node may be nil. It keeps reporting the end until the ApplicationMaster has confirmed it, so that a restart of
	// the ResourceManager cannot lose it.
	node *node
}

type completions []completion

func (all *completions) add(status yarn.ContainerStatus, n *node) {
	*all = append(*all, completion{status, n})
}

// emptied keeps the memory for another round, unless it is much and this round has used little of it. Many masters
// hear of ends in only one call out of several.
func (all *completions) emptied() completions {
	const mostSlack, alwaysKept = 8, 512
	if cap(*all) > max(mostSlack*len(*all), alwaysKept) {
		return nil
	}
	return (*all)[:0]
}

// confirm lets the nodes forget the containers of an attempt that is over.
func (all *completions) confirm() {
	for _, end := range *all {
		if end.node != nil {
			end.node.mayForget(end.status.ID)
		}
	}
}

// takeCompletions returns the ends that go into a new reply. The request for that shows that the ApplicationMaster got
// the last reply, and so confirms the ends in it.
func (c *Cluster) takeCompletions(a *app) []yarn.ContainerStatus {
	c.held.confirmEnds(a, a.unconfirmed)
	reusable := a.unconfirmed.emptied()
	a.unconfirmed = a.completed
	a.completed = reusable
	if len(a.unconfirmed) == 0 {
		return nil
	}
	statuses := make([]yarn.ContainerStatus, len(a.unconfirmed))
	for i := range statuses {
		statuses[i] = a.unconfirmed[i].status
	}
	return statuses
}

package cluster

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/spindle-yarn/spindle/yarn"
)

// Hosts says which nodes may be in the cluster, by name, address or host:port. An empty Include admits all.
type Hosts struct{ Include, Exclude map[string]bool }

// refusal is empty for a node that may be in the cluster.
func (h Hosts) refusal(id yarn.NodeID, ip string) string {
	listed := func(list map[string]bool) bool {
		return list[strings.ToLower(id.Host)] || list[ip] || list[strings.ToLower(id.String())]
	}
	switch {
	case listed(h.Exclude):
		return "is disallowed: it is in the exclude file"
	case len(h.Include) > 0 && !listed(h.Include):
		return "is disallowed: it is not in the include file"
	}
	return ""
}

// SetHosts decommissions, at once, the nodes that may no longer be in the cluster.
func (c *Cluster) SetHosts(now time.Time, hosts Hosts) {
	c.config.Hosts = hosts
	for _, n := range slices.Collect(c.allNodes()) {
		if n.live() && hosts.refusal(n.id, n.ip) != "" {
			c.retireNode(now, n, yarn.NodeDecommissioned)
		}
	}
	c.place(now)
}

// allNodes must not be in use while a node changes its state.
func (c *Cluster) allNodes() iter.Seq[*node] {
	return func(yield func(*node) bool) {
		for e := c.nodeChanges.Front(); e != nil && yield(e.Value.(*node)); e = e.Next() {
		}
	}
}

package rm

import (
	"context"
	"net"
	"strconv"
	"time"

	"github.com/spindle-yarn/spindle/internal/msg"
	"github.com/spindle-yarn/spindle/internal/rm/cluster"
	"github.com/spindle-yarn/spindle/internal/wire/token"
	"github.com/spindle-yarn/spindle/yarn"
)

const resolveTimeout = 5 * time.Second

func (m *manager) RegisterNode(registration msg.NodeRegistration) (registered msg.NodeRegistered) {
	service := m.tokenService(registration.ID)
	m.with(func(c *cluster.Cluster, now time.Time) { registered = c.RegisterNode(now, registration, service) })
	if registered.Action == msg.CarryOn {
		containerKey, _ := m.containerKeys.Keys()
		nodeKey, _ := m.nodeKeys.Keys()
		registered.Keys = msg.NodeKeys{Container: &containerKey, Node: &nodeKey}
	}
	return registered
}

// tokenService is a node's address as Hadoop's clients look tokens up by it.
func (m *manager) tokenService(id yarn.NodeID) string {
	if !m.config.TokensUseIP {
		return id.String()
	}
	ctx, cancel := context.WithTimeout(m.life, resolveTimeout)
	defer cancel()
	// Java takes the first IPv4 address.
	addrs, err := net.DefaultResolver.LookupIP(ctx, "ip4", id.Host)
	if err != nil {
		m.log.Warn("cannot resolve a node's name, so masters may not reach it", "node", id, "error", err)
		return id.String()
	}
	return addrs[0].String() + ":" + strconv.Itoa(int(id.Port))
}

func (m *manager) Heartbeat(beat msg.Heartbeat) (commands msg.NodeCommands) {
	m.with(func(c *cluster.Cluster, now time.Time) { commands = c.Heartbeat(now, beat) })
	if commands.Action == msg.CarryOn {
		commands.Keys = msg.NodeKeys{Container: unknownKey(m.containerKeys, beat.ContainerKeyID), Node: unknownKey(m.nodeKeys, beat.NodeKeyID)}
	}
	return commands
}

// unknownKey returns the newest key, unless the node has it.
func unknownKey(ring *token.Ring, known int32) *msg.MasterKey {
	if _, newest := ring.Keys(); newest.ID != known {
		return new(newest)
	}
	return nil
}

func (m *manager) UnregisterNode(id yarn.NodeID) {
	m.with(func(c *cluster.Cluster, now time.Time) { c.UnregisterNode(now, id) })
}

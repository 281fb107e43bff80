package msg

import (
	"time"

	"github.com/spindle-yarn/spindle/yarn"
)

// MasterKey signs tokens. Its id may be negative.
type MasterKey struct {
	ID     int32
	Secret []byte
}

// NodeKeys are the two keys that a node checks tokens with. A nil one is not being sent.
type NodeKeys struct{ Container, Node *MasterKey }

// NodeAction is what the resource manager wants of a node. Values are those of the wire.
type NodeAction int32

// The actions.
const (
	CarryOn NodeAction = iota
	RegisterAgain
	ShutDown
)

// Health is a node's own view of its fitness.
type Health struct {
	Healthy bool
	Report  string
	Checked time.Time
}

// NodeContainer is a container as its node knows it.
type NodeContainer struct {
	yarn.ContainerStatus
	// Preparing is set until the container's command has started.
	Preparing bool
	Priority  int32
	RequestID int64
	Created   time.Time
}

// NodeRegistration is a node's first call, and its answer to RegisterAgain.
type NodeRegistration struct {
	ID         yarn.NodeID
	WebPort    int32
	Capacity   yarn.Resources
	Health     Health
	Containers []NodeContainer
	Apps       []yarn.AppID
}

// NodeRegistered answers a NodeRegistration.
type NodeRegistered struct {
	Action      NodeAction
	Diagnostics string
	// Issuer is the value that this resource manager's grants carry.
	Issuer int64
	Keys   NodeKeys
}

// Heartbeat is a node's periodic report. It lists every live container, and
// every ended one that the resource manager has not yet told it to forget.
type Heartbeat struct {
	ID         yarn.NodeID
	ResponseID int32
	Health     Health
	Containers []NodeContainer
	// ContainerKeyID and NodeKeyID are the newest keys that the node holds.
	ContainerKeyID, NodeKeyID int32
}

// NodeCommands answers a Heartbeat.
type NodeCommands struct {
	Action      NodeAction
	Diagnostics string
	ResponseID  int32
	Interval    time.Duration
	Kill        []yarn.ContainerID
	Forget      []yarn.ContainerID
	EndedApps   []yarn.AppID
	Keys        NodeKeys
}

// Start asks a node to run one container.
type Start struct {
	Token yarn.Token
	Spec  yarn.LaunchSpec
	// Retries is how often the node should run a failed command again; -1 is without end.
	Retries int32
}

// Outcome is a node's answer about one container of a batch.
type Outcome struct {
	ID  yarn.ContainerID
	Err error
}

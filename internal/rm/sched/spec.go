package sched

import (
	"time"

	"github.com/spindle-yarn/spindle/internal/acl"
)

// Style says whose rules apply where Hadoop's schedulers differ.
type Style int

// The styles. FIFO is the Capacity style with one queue and no limits.
const (
	Capacity Style = iota
	Fair
)

// Config is what a Scheduler works by.
type Config struct {
	Style Style
	Root  QueueSpec
	// CountCores makes cores limit placement. Memory and custom resources always do.
	CountCores bool
	// CustomKinds is how many kinds of resource follow memory and cores.
	CustomKinds int
	MinSize     Resources

	// UserMaxRunning limits the applications that one user has running, with DefaultUserMaxRunning for those not named.
	UserMaxRunning        map[string]int
	DefaultUserMaxRunning int

	// HostDelay is how long an ask waits for its hosts before it takes their racks, and RackDelay how much longer before it goes anywhere.
	HostDelay, RackDelay Delay
	// Heartbeat turns Hadoop's missed heartbeats into time.
	Heartbeat time.Duration
	// AvoidBelow is the fraction of the nodes that a master may be kept off for having failed there. If negative, it avoids none.
	AvoidBelow float64

	Preemption Preemption
}

// Delay is the sum of its parts.
type Delay struct {
	Time time.Duration
	// Offers counts heartbeats of any node, up to one from each. Rounds counts heartbeats of all.
	Offers int
	Rounds float64
}

// Preemption says when containers are taken back for a queue or an application that is owed room.
type Preemption struct {
	Enabled         bool
	Interval, Grace time.Duration
	// MinUse is how full a partition must be.
	MinUse float64
	// MaxPerRound is a fraction of the partition.
	MaxPerRound  float64
	SpareMasters bool

	// DeadZone is how far, as a fraction, a Capacity queue may pass its guarantee and be left alone.
	DeadZone float64
	// Balance also evens out what Capacity queues use beyond their guarantees.
	Balance bool
	// A queue is preempted within once it uses WithinMinUse of its guarantee, by at most WithinMaxPerRound of that.
	WithinMinUse, WithinMaxPerRound float64
	// PriorityFirst lets an application's priority count for more than user limits.
	PriorityFirst bool
}

// Order is how a queue chooses among its children or its applications.
type Order int

// The orders. Among applications, a higher priority comes before any of them.
const (
	// FIFO serves the oldest application. A Capacity parent serves the child that has least of its guarantee.
	FIFO Order = iota
	// ByMemory serves whoever has least memory for its weight.
	ByMemory
	// ByDominantShare serves whoever has the smallest dominant share for its weight.
	ByDominantShare
	// ByPriority makes a Capacity parent look at its children's priorities first.
	ByPriority
)

// Unit says what an Amount's value is.
type Unit int

// The units.
const (
	Unset Unit = iota
	Absolute
	// Fraction is of the parent's in the Capacity style, and of the partition in the Fair style.
	Fraction
	// Weight shares what the siblings of other units leave.
	Weight
)

// Amount is a configured quantity of one kind of resource.
type Amount struct {
	Unit  Unit
	Value float64
}

// Quota is an Amount of each kind.
type Quota [Kinds]Amount

// Evenly returns the same amount of every kind.
func Evenly(unit Unit, value float64) (q Quota) {
	for kind := range q {
		q[kind] = Amount{unit, value}
	}
	return q
}

// Quotas are a queue's bounds in one partition.
type Quotas struct {
	Min, Max Quota
	// MasterShare is the fraction of the queue that masters may hold. Negative is no limit.
	MasterShare float64
}

// NoLimit stands for any number of applications.
const NoLimit = 1<<31 - 1

// Never is a time-out that does not end.
const Never = time.Duration(1<<63 - 1)

// QueueSpec configures a queue. What it inherits has been filled in already.
type QueueSpec struct {
	Name     string
	IsParent bool
	Children []QueueSpec
	Stopped  bool

	// Quotas apply to the default partition, and in the Fair style to all. ByLabel is for the Capacity style.
	Quotas  Quotas
	ByLabel map[string]Quotas
	// Weight is for the Fair style, and Priority for a parent whose order is ByPriority.
	Weight   float64
	Priority int32
	Order    Order
	// SizeBasedWeight weighs each application by the logarithm of its demand.
	SizeBasedWeight bool

	MaxRunning int
	// UserShare is the least fraction of the queue to which a user is held when others want it too.
	// UserFactor is how many times its guarantee one user may have; negative is no limit. Both are for the Capacity style.
	UserShare, UserFactor float64
	UserWeights           map[string]float64

	Preemptable, PreemptWithin        bool
	MinShareTimeout, FairShareTimeout time.Duration
	FairShareThreshold                float64

	// NewLeaf and NewParent, if set, are the specs of children made on demand, of which there may be MaxChildren.
	NewLeaf, NewParent *QueueSpec
	MaxChildren        int
	// KeyPrefix begins the keys that such a spec is read from, for messages.
	KeyPrefix string

	Admission
}

// Admission is the part of a queue's configuration that decides about applications, and not about containers.
type Admission struct {
	Submit, Administer acl.List
	// MaxApps counts running and waiting applications. If negative, it is the queue's share of the cluster's limit.
	MaxApps int
	MaxSize Resources
	// Labels are the partitions that the queue may ask for besides the default one, or acl.Everyone.
	Labels          []string
	DefaultLabel    string
	DefaultPriority int32
	// A lifetime of 0 has no end.
	MaxLifetime, DefaultLifetime time.Duration
}

// Unbounded returns a leaf queue with no limit of any kind, to be filled in.
func Unbounded(name string) QueueSpec {
	return QueueSpec{
		Name: name, Quotas: Quotas{MasterShare: -1}, Weight: 1, MaxRunning: NoLimit, UserShare: 1, UserFactor: -1,
		Preemptable: true, MinShareTimeout: Never, FairShareTimeout: Never, MaxChildren: NoLimit,
		Admission: Admission{MaxApps: NoLimit, MaxSize: All(Unlimited), Labels: []string{acl.Everyone}},
	}
}

// Template gives the spec of a child made on demand, or nil if the queue makes none of that kind.
func (q *QueueSpec) Template(isParent bool) *QueueSpec {
	if isParent {
		return q.NewParent
	}
	return q.NewLeaf
}

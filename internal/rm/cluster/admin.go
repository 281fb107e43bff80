package cluster

import (
	"time"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/hostname"
	"github.com/spindle-yarn/spindle/internal/rm/event"
	"github.com/spindle-yarn/spindle/internal/rm/labels"
	"github.com/spindle-yarn/spindle/internal/wire/record"
	"github.com/spindle-yarn/spindle/internal/wire/rmstate"
	"github.com/spindle-yarn/spindle/yarn"
)

// This file takes the changes that an administrator makes through Hadoop's AdminService. See also SetHosts.

// RefreshQueues applies new queues and rules at once, or returns an error and changes nothing.
func (c *Cluster) RefreshQueues(now time.Time, scheduling Scheduling) error {
	if err := c.Reports.CheckQueues(now, scheduling); err != nil {
		return err
	}
	if err := c.sched.Configure(scheduling.Sched); err != nil {
		return err
	}
	c.config.Scheduling = scheduling
	c.queues.Configure(c.config.forQueues())
	c.apps.forgetRemovedQueues()
	c.counters.forgetRemovedQueues()
	c.Reservations.configure(now)
	c.events.emit(event.QueuesRefreshed{At: now, Queues: len(c.sched.Queues())})
	c.place(now)
	return nil
}

// SetAdmins replaces the list of administrators.
func (c *Cluster) SetAdmins(admins acl.List) { c.config.Admins = admins }

// SetMaxPriority applies to later submissions and updates.
func (c *Cluster) SetMaxPriority(priority int32) { c.config.MaxPriority = priority }

// AddLabels adds all the labels or none. One that is there already must be given as it is.
func (c *Cluster) AddLabels(wanted []record.Label) error {
	added, err := c.labels.Add(wanted)
	if err != nil {
		return err
	}
	for _, label := range added {
		c.events.emit(event.LabelAdded{Label: label.Name, Exclusive: label.Exclusive})
	}
	c.saves.save(rmstate.Put(c.labels.Record()))
	if c.labels.IsDistributed() {
		// Nodes may have asked for these labels already.
		c.nodes.followLabels()
	}
	return nil
}

// RemoveLabels removes all the labels or none. Their nodes go to the default partition.
func (c *Cluster) RemoveLabels(now time.Time, names []string) error {
	removed, err := c.labels.Remove(names)
	if err != nil {
		return err
	}
	c.nodes.followLabels()
	for _, name := range removed {
		c.events.emit(event.LabelRemoved{At: now, Label: name})
	}
	c.saves.save(rmstate.Put(c.labels.Record()))
	c.place(now)
	return nil
}

// LabelNodes is replaceLabelsOnNodes. It makes all the changes or none. A node that is not here yet keeps its label
// for when it is, unless mustExist refuses it.
func (c *Cluster) LabelNodes(now time.Time, changes []record.NodeLabel, mustExist bool) error {
	known := map[yarn.NodeID]bool{}
	if mustExist {
		for n := range c.nodes.all() {
			id := labels.InLowerCase(n.id)
			known[id] = true
			known[yarn.NodeID{Host: id.Host}] = true
			known[yarn.NodeID{Host: hostname.Short(id.Host)}] = true
		}
	}
	admits := func(id yarn.NodeID) bool {
		return !mustExist || c.nodes.byID[id] != nil || known[labels.InLowerCase(id)]
	}
	if err := c.labels.Assign(changes, admits); err != nil {
		return err
	}
	c.saves.save(rmstate.Put(c.labels.Record()))
	c.nodes.followLabels()
	c.place(now)
	return nil
}

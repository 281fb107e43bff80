package cluster

import (
	"time"

	"github.com/spindle-yarn/spindle/internal/msg"
	"github.com/spindle-yarn/spindle/internal/rm/sched"
	"github.com/spindle-yarn/spindle/yarn"
)

// phase is how far a live container has come. It only rises.
type phase int8

const (
	undelivered phase = iota
	// handedOver means that its token is out, and no node has reported it yet.
	handedOver
	running
)

type container struct {
	id      yarn.ContainerID
	attempt *attempt
	node    *node
	grant   *sched.Grant
	phase   phase
	created time.Time
	unused  deadline[*container]
	// seenIn is the number of the last report of its node that listed it.
	seenIn uint64
	links  [linkCount]link
}

// Offer is a container that is ready to be signed and handed to a master.
type Offer struct {
	Grant   msg.Grant
	Node    yarn.NodeID
	WebAddr string
	// Service is the node's address in the form that tokens carry.
	Service string
	// NeedsNodeToken is set on an attempt's first container on the node.
	NeedsNodeToken bool
}

// completion is the end of a container, on its way to the master.
type completion struct {
	status yarn.ContainerStatus
	// reporter, if set, keeps the completion until the master has confirmed it.
	reporter *node
}

func (c *Cluster) granted(now time.Time, grant *sched.Grant) {
	a := grant.App.Owner.(*app)
	at := a.current()
	at.lastContainer++
	ct := &container{
		id: yarn.ContainerID{Attempt: at.id, Number: at.lastContainer}, attempt: at,
		node: grant.Node.Owner.(*node), grant: grant, created: now,
	}
	grant.Owner = ct
	a.accrue(now, a.used)
	a.used = a.used.Plus(grant.Size)
	a.containers.add(ct)
	ct.node.containers.add(ct)
	at.undelivered.add(ct)
	if grant.Master {
		c.masterGranted(now, at, ct)
	}
}

// handOver starts the time within which a container must be started.
func (c *Cluster) handOver(now time.Time, ct *container) Offer {
	ct.attempt.undelivered.remove(ct)
	// A stale link in a live container would keep a chain of ended ones from the collector.
	ct.links[undeliveredLink] = link{}
	ct.attempt.app.nodes[ct.node.id] = struct{}{}
	ct.phase = handedOver
	c.unusedGrants.set(now, &ct.unused, ct)
	return c.offer(ct)
}

func (c *Cluster) offer(ct *container) Offer {
	return Offer{
		Node: ct.node.id, WebAddr: ct.node.webAddr, Service: ct.node.service,
		Grant: msg.Grant{
			ID: ct.id, Node: ct.node.name, User: ct.attempt.app.user, Size: c.toYarn(ct.grant.Size),
			Priority: ct.grant.Kind.Priority, RequestID: ct.grant.Kind.RequestID, IsMaster: ct.grant.Master,
			Created: ct.created, Expires: ct.unused.at, Issuer: c.ID(), Label: ct.grant.Label(),
		},
	}
}

// remove takes a container off the books, and tells nobody.
func (c *Cluster) remove(now time.Time, ct *container) {
	a := ct.attempt.app
	a.accrue(now, a.used)
	a.used = a.used.Minus(ct.grant.Size)
	a.containers.remove(ct)
	ct.node.containers.remove(ct)
	if ct.phase == undelivered {
		ct.attempt.undelivered.remove(ct)
	}
	c.unusedGrants.clear(&ct.unused)
	c.sched.Release(ct.grant)
}

// abort ends a container, and has its node kill whatever runs in it.
func (c *Cluster) abort(now time.Time, ct *container, diagnostics string) {
	c.takeAway(now, ct, yarn.ExitAborted, diagnostics)
}

// takeAway puts back the ask of a container that its master has not heard of, and otherwise ends it.
func (c *Cluster) takeAway(now time.Time, ct *container, exitStatus int32, diagnostics string) {
	if ct.phase == undelivered {
		c.remove(now, ct)
		c.sched.AskAgain(ct.grant)
		return
	}
	if ct.node.live() {
		ct.node.kill = append(ct.node.kill, ct.id)
	}
	c.completed(now, ct, exitStatus, diagnostics, nil)
}

func (c *Cluster) preempt(now time.Time, grant *sched.Grant) {
	// An earlier victim may have been its master, and taken it along.
	if ct := grant.Owner.(*container); ct.node.containers.find(ct.id) == ct {
		a := ct.attempt.app
		a.preemptedMillis = a.preemptedMillis.plus(grant.Size, now.Sub(ct.created))
		reason := preemptionReasons[grant.PreemptedFor()]
		c.note("container preempted", "container", ct.id, "for", reason)
		c.takeAway(now, ct, yarn.ExitPreempted, "Container preempted by scheduler, for "+reason)
	}
}

// completed ends a container and tells its master, or ends the attempt if it was the master.
func (c *Cluster) completed(now time.Time, ct *container, exitStatus int32, diagnostics string, reporter *node) {
	c.remove(now, ct)
	done := completion{reporter: reporter, status: yarn.ContainerStatus{
		ID: ct.id, State: yarn.ContainerComplete, ExitStatus: exitStatus, Diagnostics: c.clip(diagnostics), Size: c.toYarn(ct.grant.Size),
	}}
	if reporter != nil {
		reporter.unconfirmed[ct.id] = struct{}{}
	}
	if a := ct.attempt.app; !ct.grant.Master {
		a.completed = append(a.completed, done)
		return
	}
	confirm([]completion{done})
	if !ct.attempt.over() {
		c.masterExited(now, ct.attempt, done.status)
	}
}

// confirm lets nodes forget completions.
func confirm(completions []completion) {
	for _, done := range completions {
		if n := done.reporter; n != nil && n.live() {
			delete(n.unconfirmed, done.status.ID)
			n.forget = append(n.forget, done.status.ID)
		}
	}
}

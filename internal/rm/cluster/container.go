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
	id       yarn.ContainerID
	attempt  *attempt
	node     *node
	grant    sched.Grant
	phase    phase
	isMaster bool
	created  time.Time
	unused   deadline[*container]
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

func (c *Cluster) granted(now time.Time, grant sched.Grant) {
	a := grant.App.Owner.(*app)
	at := a.current()
	at.lastContainer++
	ct := &container{
		id: yarn.ContainerID{Attempt: at.id, Number: at.lastContainer}, attempt: at,
		node: grant.Node.Owner.(*node), grant: grant, created: now,
	}
	a.accrue(now, a.sched.Used().Minus(grant.Size))
	a.containers.add(ct)
	ct.node.containers.add(ct)
	at.undelivered.add(ct)
	if at.state == yarn.AttemptScheduled {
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
			ID: ct.id, Node: ct.node.name, User: ct.attempt.app.user, Size: toYarn(ct.grant.Size),
			Priority: ct.grant.Kind.Priority, RequestID: ct.grant.Kind.RequestID, IsMaster: ct.isMaster,
			Created: ct.created, Expires: ct.unused.at, Issuer: c.ID(),
		},
	}
}

// remove takes a container off the books, and tells nobody.
func (c *Cluster) remove(now time.Time, ct *container) {
	a := ct.attempt.app
	a.accrue(now, a.sched.Used())
	a.containers.remove(ct)
	ct.node.containers.remove(ct)
	if ct.phase == undelivered {
		ct.attempt.undelivered.remove(ct)
	}
	c.unusedGrants.clear(&ct.unused)
	c.sched.Release(ct.grant)
}

// abort ends a container that its master has heard of, and has its node kill whatever runs in it.
func (c *Cluster) abort(now time.Time, ct *container, diagnostics string) {
	if ct.node.live() {
		ct.node.kill = append(ct.node.kill, ct.id)
	}
	c.completed(now, ct, yarn.ExitAborted, diagnostics, nil)
}

// completed ends a container and tells its master, or ends the attempt if it was the master.
func (c *Cluster) completed(now time.Time, ct *container, exitStatus int32, diagnostics string, reporter *node) {
	c.remove(now, ct)
	done := completion{reporter: reporter, status: yarn.ContainerStatus{
		ID: ct.id, State: yarn.ContainerComplete, ExitStatus: exitStatus, Diagnostics: c.clip(diagnostics), Size: toYarn(ct.grant.Size),
	}}
	if reporter != nil {
		reporter.unconfirmed[ct.id] = struct{}{}
	}
	if a := ct.attempt.app; !ct.isMaster {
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

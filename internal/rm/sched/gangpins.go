package sched

import (
	"slices"
	"time"
)

// A gang has its turn because its containers can be packed on the nodes, but each is then placed wherever there is
// room. If they differ in size or in place, the first may leave no room for the rest. This file has such a gang give
// back what it holds, and pins its containers to the nodes of the packing.

const (
	// pinInterval is how often the gangs that gather are looked at.
	pinInterval = time.Second
	// maxPinnings bounds the tries for the same asks and nodes. The packing does not know in which order containers
	// come, so under a placement constraint its pins may be of no use.
	maxPinnings = 3
)

// pins says how many more containers of each ask are to go to each node.
type pins map[heldGrant]int

// reviewGathering frees the gangs that cannot be completed as they have begun.
func (q *gangQueue) reviewGathering(now time.Time, s *Scheduler) {
	if len(q.forming) == 0 || now.Before(q.nextPinning) {
		return
	}
	q.nextPinning = now.Add(pinInterval)
	for _, p := range s.nodes.partitions {
		app := p.gathering
		if app == nil || !app.gang.begun || app.gangDemand().firstPartition() != p || app.gangDemand().restFits() {
			continue
		}
		switch {
		case app.gang.pins != nil:
			// A node has been paused, or has been given an ApplicationMaster.
			app.gang.pins = nil
			s.syncApp(app)
		case app.gang.pinnings < maxPinnings && app.gangDemand().pack() != nil:
			pinnings := app.gang.pinnings
			s.returnHeldGrants(app)
			app.gang.pinnings = pinnings + 1
			app.gang.pins = app.gangDemand().pack()
			s.syncApp(app)
		}
	}
}

// restFits reports whether the containers that a gang lacks would fit beside those that it holds, if every other ended
// but the ApplicationMasters.
func (d *gangDemand) restFits() bool {
	if len(d.parts) == 1 && d.parts[0].ask.takesAnyNode() {
		// One container is like another, so it makes no difference where the first have gone.
		return true
	}
	view := &amView{withoutPaused: true}
	k := packing{view: view, parts: 1, roomLeft: map[*Node]Resources{}, within: d.app.gang.pins}
	k.tags.planned = plannedTags{}
	held := map[RequestKey]int{}
	for _, g := range d.app.gang.held {
		room, used := k.roomLeft[g.Node]
		if !used {
			room = view.roomOn(g.Node)
		}
		k.roomLeft[g.Node] = room.Minus(g.Size)
		held[g.RequestKey]++
	}
	return !slices.ContainsFunc(d.parts, func(part gangPart) bool {
		part.containers -= held[part.ask.RequestKey]
		return k.add(part) < part.containers
	})
}

// pack returns where the whole gang fits on the nodes that take containers, or nil.
func (d *gangDemand) pack() pins {
	k := packing{view: &amView{withoutPaused: true}, placed: pins{}}
	if slices.ContainsFunc(d.parts, func(part gangPart) bool { return k.add(part) < part.containers }) {
		return nil
	}
	return k.placed
}

// isPinnedElsewhere reports whether the ask's gang has pins, and none of the ask's is left on the node.
func (a *pendingAsk) isPinnedElsewhere(node *Node) bool {
	pins := a.app.gang.pins
	return pins != nil && !a.Master && pins[heldGrant{node, a.ContainerSpec}] <= 0
}

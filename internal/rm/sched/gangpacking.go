package sched

import "math"

// amView is the cluster as it would be with only some of its ApplicationMasters, and no other containers.
type amView struct {
	// fromNone says that the view begins with no ApplicationMasters. Otherwise it begins with all.
	fromNone bool
	// withoutPaused leaves out the nodes that take no containers at present.
	withoutPaused bool
	// changes is what has been added to that, or taken from it. Its keys are *Node, *queueLedger and *userLedger.
	changes map[any]Resources
	// rooms is how that changes the number of nodes that have each amount of room, in each partition.
	rooms map[*Partition]map[Resources]int
}

func asItIs() *amView { return &amView{} }

func withOnlyAMsOf(app *App) *amView {
	view := &amView{fromNone: true}
	view.change(app, 1)
	return view
}

func withoutAMsOf(apps []*App) *amView {
	view := asItIs()
	for _, app := range apps {
		view.change(app, -1)
	}
	return view
}

// change brings an application's ApplicationMaster into the view, or with -1 takes it out.
func (v *amView) change(app *App, times int64) {
	if v.changes == nil {
		v.changes = map[any]Resources{}
		v.rooms = map[*Partition]map[Resources]int{}
	}
	for _, g := range app.masters {
		p := g.Node.partition
		if p == nil {
			continue
		}
		p.policy.spend(Change / 2)
		note := func(key any) {
			change := v.changes[key]
			change.add(&g.Size, times)
			v.changes[key] = change
		}
		if v.rooms[p] == nil {
			v.rooms[p] = map[Resources]int{}
		}
		addCount(v.rooms[p], v.roomOn(g.Node), -1)
		note(g.Node)
		addCount(v.rooms[p], v.roomOn(g.Node), 1)
		note(g.ledger.user)
		for q := g.ledger.queue; q != nil; q = q.parent {
			note(q)
		}
	}
}

// held returns what ApplicationMasters hold on a node, in a queue or for a user, given what they really hold.
func (v *amView) held(key any, really *Resources) Resources {
	if v.fromNone {
		return v.changes[key]
	}
	return really.Plus(v.changes[key])
}

func (v *amView) roomOn(node *Node) Resources { return node.capacity.Minus(v.held(node, &node.amUsed)) }

// countFitting returns how many containers of an ask the nodes of its partition could hold, up to most on each. It
// looks at each distinct amount of room, and not at each node.
func (v *amView) countFitting(ask *pendingAsk, most int) (count int) {
	p := ask.partition
	rooms := p.besideAMs
	if v.fromNone {
		rooms = p.capacities
	}
	for _, counts := range []map[Resources]int{rooms, v.rooms[p]} {
		p.policy.spend(Effort(len(counts)))
		for room, nodes := range counts {
			count += nodes * min(ask.timesIn(&room), most)
		}
	}
	return count
}

// timesIn returns how many of the ask's containers fit in some room.
func (a *pendingAsk) timesIn(room *Resources) int {
	times := int64(math.MaxInt32)
	for _, kind := range a.partition.policy.counted {
		if a.Size[kind] > 0 {
			times = min(times, max(room[kind], 0)/a.Size[kind])
		}
	}
	return int(times)
}

// takesAnyNode reports whether only a lack of room keeps the ask off a node of its partition.
func (a *pendingAsk) takesAnyNode() bool {
	return !a.strict && a.Increases == nil && len(a.app.blacklist) == 0 && a.matcher == nil &&
		a.app.gang.pins == nil
}

// firstFitParts is how many parts of a gang begin at the first node. Each later one begins where the one before it
// ended, so that a gang of very many asks does not take quadratic time.
const firstFitParts = 16

// packing tries the parts of a gang on the nodes, one after another.
type packing struct {
	view       *amView
	isOnlyPart bool
	// roomLeft is what the earlier parts have left on the nodes that they used.
	roomLeft map[*Node]Resources
	// heldOn has the nodes on which the gang holds grants of each ask.
	heldOn map[heldGrant]bool
	parts  int
	// lastSlot is that of the node that was used last.
	lastSlot int
	// tags are those of the containers that have been packed, in place of those that the gang holds.
	tags tagView
	// within, if set, bounds the containers on each node. placed, if set, is filled with them.
	within, placed pins
}

type heldGrant struct {
	node *Node
	want *ContainerSpec
}

// add tries a part's containers, first fit, and returns how many found room.
func (k *packing) add(part gangPart) (packed int) {
	ask := part.ask
	if k.parts == 0 && ask.takesAnyNode() && !k.view.withoutPaused {
		packed = min(k.view.countFitting(ask, part.containers), part.containers)
		if k.isOnlyPart || packed < part.containers {
			return packed
		}
		packed = 0
	}
	if k.parts == 0 {
		k.begin(ask.app)
	}
	k.parts++
	from := 0
	if k.parts > firstFitParts {
		from = k.lastSlot
	}
	nodes := ask.partition.nodes.items
	for i := 0; i < len(nodes) && packed < part.containers; i++ {
		ask.partition.policy.spend(4)
		packed += k.put(ask, nodes[(from+i)%len(nodes)], part.containers-packed)
	}
	return packed
}

func (k *packing) begin(app *App) {
	k.roomLeft = map[*Node]Resources{}
	k.heldOn = map[heldGrant]bool{}
	for _, g := range app.gang.held {
		k.heldOn[heldGrant{g.Node, g.ContainerSpec}] = true
	}
}

// put packs up to most of an ask's containers on a node, which may be nil, and returns how many.
func (k *packing) put(ask *pendingAsk, node *Node, most int) int {
	// A held grant has used up the request for its host, so the ask may no longer name that host.
	if !ask.couldEverUse(node) && !k.heldOn[heldGrant{node, ask.ContainerSpec}] {
		return 0
	}
	if k.view.withoutPaused && node.paused {
		return 0
	}
	room, used := k.roomLeft[node]
	if !used {
		room = k.view.roomOn(node)
	}
	if k.within != nil {
		most = min(most, k.within[heldGrant{node, ask.ContainerSpec}])
	}
	times := k.withinConstraint(ask, node, min(ask.timesIn(&room), most))
	if times > 0 && k.placed != nil {
		k.placed[heldGrant{node, ask.ContainerSpec}] += times
	}
	if times > 0 && !k.isOnlyPart {
		room.add(&ask.Size, -int64(times))
		k.roomLeft[node] = room
		k.lastSlot = node.slot
	}
	return times
}

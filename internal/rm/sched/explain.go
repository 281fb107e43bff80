package sched

import (
	"slices"
	"time"
)

// locationsShown is how many of an ask's hosts and racks a Wait lists.
const locationsShown = 5

// nodesSampled is how many nodes are looked at to find which kind of resource they lack.
const nodesSampled = 32

// explainBudget bounds the search for one application's reasons, each of which may look at every node.
const explainBudget = 2000 * Change

// explainer works out why asks wait, at one moment. It does the job of Hadoop's ActivitiesManager, but on demand and
// from the present state, so that placement records nothing for it.
type explainer struct {
	now          time.Time
	nodes        *nodeTracker
	runningApps  *runningApps
	reservations *reservations
}

// Waits explains up to most of the application's asks, in the order in which they are served, and counts the rest.
// It explains fewer if that takes long.
func (s *Scheduler) Waits(now time.Time, app *App, most int) (waits []Wait, more int) {
	s.now = now
	s.refreshIfUrgent()
	e := explainer{now: now, nodes: s.nodes, runningApps: s.runningApps, reservations: s.reservations}
	asks, all := app.firstAsks(most, func(ask *pendingAsk) bool { return ask.count > 0 })
	lasts := s.policy.budget(explainBudget)
	for _, ask := range asks {
		if !lasts() {
			break
		}
		ask.ledger.queue.catchUp()
		s.nodes.indexBlock(blockOf(ask.shape.id))
		waits = append(waits, e.explain(ask))
	}
	return waits, all - len(waits)
}

func (e *explainer) explain(ask *pendingAsk) Wait {
	w := Wait{
		ContainerSpec: *ask.ContainerSpec,
		Count:         ask.count,
		Partition:     ask.partition,
		Reservations:  len(ask.reservations),
		Blocks:        e.blocks(ask),
	}
	if !w.Blocks[0].Lasting {
		w.MustEnd = ask.mustEnd(e.nodes.partitions)
	}
	for _, at := range ask.locations[:min(len(ask.locations), locationsShown)] {
		w.Places = append(w.Places, at.name)
	}
	counted := map[*Node]bool{}
	for _, r := range ask.reservations {
		if !counted[r.node] {
			counted[r.node] = true
			w.Victims += len(r.node.victims)
		}
	}
	e.nodes.policy.spend(Change + Effort(len(ask.reservations)))
	return w
}

// blocks returns every cause that holds the ask back. If no node could ever take it, that is the only one given.
func (e *explainer) blocks(ask *pendingAsk) (blocks []Block) {
	if ask.isBeyondGang() {
		block, blocked := e.gangBlock(ask)
		if !blocked {
			block, _ = e.runningAppsBlock(ask.app)
		}
		return []Block{block}
	}
	if block, blocked := e.nodeSizeBlock(ask); blocked {
		return []Block{block}
	}
	note := func(block Block, blocked bool) {
		// A limit that holds back a gang need not be given again for one of its containers.
		repeats := slices.ContainsFunc(blocks, func(b Block) bool { return b.Cause == block.Cause })
		switch {
		case !blocked || repeats:
		case block.Lasting && (len(blocks) == 0 || !blocks[0].Lasting):
			blocks = slices.Insert(blocks, 0, block)
		default:
			blocks = append(blocks, block)
		}
	}
	if !ask.app.admitted {
		note(e.runningAppsBlock(ask.app))
	}
	note(Block{Cause: Unfetched}, ask.app.suspended && !ask.Master && !ask.app.gang.isForming())
	note(e.gangBlock(ask))
	note(e.queueBlock(ask))
	note(e.amBlock(ask))
	note(e.userBlock(ask))
	note(e.roomBlock(ask))
	if len(blocks) == 0 {
		return []Block{{Cause: ItsTurn}}
	}
	return blocks
}

// nodeSizeBlock finds that there is no node, or none that is large enough.
func (e *explainer) nodeSizeBlock(ask *pendingAsk) (Block, bool) {
	block := Block{Cause: NoNodes, Needed: ask.Size, Lasting: true}
	for _, p := range e.nodes.partitions {
		if !ask.mayUse(p) {
			continue
		}
		for capacity := range p.capacities {
			if ask.fitsIn(&capacity) {
				return Block{}, false
			}
			block.Cause = TooLargeForNodes
			block.Limit = block.Limit.Max(capacity)
		}
	}
	return block, true
}

func (e *explainer) gangBlock(ask *pendingAsk) (Block, bool) {
	app := ask.app
	if ask.Master {
		return Block{Cause: GangBehind}, app.gang.yieldedTo != nil
	}
	if !app.gang.isForming() {
		return Block{}, false
	}
	demand := app.gangDemand()
	if demand.containers < app.gang.size {
		return Block{Cause: GangNotAsked, Count: demand.containers, MaxCount: app.gang.size}, true
	}
	if block, blocked := demand.lastingBlock(); blocked {
		return block, true
	}
	if app.gang.gathering {
		stuck := app.gang.pinnings == maxPinnings && app.gang.pins == nil && app.isInItsOwnWay(e.nodes.partitions)
		return Block{Cause: GangGathering, Count: len(app.gang.held), MaxCount: app.gang.size, Lasting: stuck}, true
	}
	block, blocked := demand.block(asItIs())
	if !blocked {
		return Block{Cause: GangBehind}, app.admitted
	}
	return block, true
}

// roomBlock finds that no node has room, or none that the ask accepts.
func (e *explainer) roomBlock(ask *pendingAsk) (Block, bool) {
	if e.nodes.findNode(e.now, ask) != nil {
		return Block{}, false
	}
	lasting, lasts := ask.lastingRoomBlock(e.nodes.partitions)
	if block, blocked := e.constraintBlock(ask); blocked && lasting.Cause != OwnMaster {
		block.Lasting = block.Lasting || lasts
		return block, true
	}
	if lasts {
		return lasting, true
	}
	block := ask.noRoomBlock()
	allowed, widensAt := e.nodes.allowedLocality(e.now, ask)
	switch {
	case ask.strict && !widensAt.IsZero() && ask.hasRoomInItsRacks():
		block.Cause = LocalityDelay
		block.Until = widensAt
	case ask.strict:
		block.Cause = NamedPlaces
	case !e.someOpenNodeHasRoom(ask):
		if e.someReservedNodeHasRoom(ask) {
			block.Cause = NodesReserved
		}
	case allowed != offSwitch && e.nodes.search(ask, nil) != nil:
		block.Cause = LocalityDelay
		block.Until = widensAt
	case ask.Master && len(ask.app.amFailedOn) > 0:
		block.Cause = AvoidsNodes
		block.Count = len(ask.app.amFailedOn)
	default:
		block.Cause = Blacklisted
		block.Count = len(ask.app.blacklist)
	}
	return block, true
}

// noRoomBlock gives the use of the ask's partition. It marks as needed the kinds of resource that the nodes lack: those
// that all lack if there are such, and else those that any does. It goes by a sample of the nodes.
func (a *pendingAsk) noRoomBlock() Block {
	p := a.partition
	var most Resources
	least := All(Unlimited)
	for _, node := range p.nodes.items[:min(len(p.nodes.items), nodesSampled)] {
		if node != nil && !node.paused {
			most = most.Max(node.free)
			least = least.Min(node.free)
		}
	}
	free := most
	if a.fitsIn(&most) {
		free = least
	}
	lacking := a.Size.Minus(free.Max(Resources{}))
	return Block{Cause: NoRoom, Used: p.root.used.Minus(p.usedOutside), Limit: p.total, Needed: p.total.Plus(lacking)}
}

func (a *pendingAsk) hasRoomInItsRacks() bool {
	a.partition.policy.spend(Effort(len(a.locations)))
	return slices.ContainsFunc(a.locations, func(at askedLocation) bool {
		return !at.strict && a.firstWithRoom(at.nodes) != nil
	})
}

func (e *explainer) someOpenNodeHasRoom(ask *pendingAsk) bool {
	return slices.ContainsFunc(e.nodes.partitions, func(p *Partition) bool {
		return ask.mayUse(p) && p.index.anywhere().has(ask.shape.id)
	})
}

func (e *explainer) someReservedNodeHasRoom(ask *pendingAsk) bool {
	return slices.ContainsFunc(e.reservations.reserved, func(node *Node) bool {
		return node.isReserved() && ask.couldEverUse(node) && ask.fitsIn(&node.free)
	})
}

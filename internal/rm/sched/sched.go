// Package sched decides which ask gets room on which node. It is pure: no
// goroutines, locks, I/O or clock, and nothing depends on map order.
//
// Each distinct size that is asked for is a shape, with a bitset of the nodes
// that it fits. Queues, applications and asks each sit in their parent's tree,
// ordered by need, where every tree node knows the shapes wanted below it. So
// the neediest ask that fits somewhere is one descent per level, and a full
// cluster is recognised by one AND.
package sched

// Config is what a Scheduler is made from.
type Config struct {
	Root QueueSpec
	// CountCores makes cores count as memory does. Otherwise only memory limits placement.
	CountCores bool
	// FairApps serves a queue's application that holds least, instead of its oldest.
	FairApps bool
}

// Scheduler holds the queues, the asks and the room on each node.
type Scheduler struct {
	calc     calculator
	fairApps bool
	lastSeq  uint64

	root   *Queue
	queues []*Queue
	// resized is set when the cluster's size has changed since the queues were ranked.
	resized bool

	nodes     slots[Node]
	nodeCount int
	total     Resources
	// capacities counts the nodes of each size.
	capacities map[Resources]int
	places     map[string]*place
	// cursor is where the search for a node starts. It moves on, so that containers spread.
	cursor int
	// roomVersion rises whenever a node gains room.
	roomVersion uint64

	shapes  slots[shape]
	shapeOf map[Resources]*shape
	// placeable holds the shapes that fit at least one node.
	placeable bitset

	scratch bitset
}

// New returns a scheduler with no nodes.
func New(config Config) *Scheduler {
	s := &Scheduler{
		calc: Memory + 1, fairApps: config.FairApps, roomVersion: 1,
		capacities: map[Resources]int{}, places: map[string]*place{}, shapeOf: map[Resources]*shape{},
	}
	if config.CountCores {
		s.calc = kinds
	}
	s.root = s.AddQueue(nil, config.Root)
	return s
}

func (s *Scheduler) nextSeq() uint64 {
	s.lastSeq++
	return s.lastSeq
}

// Fits reports whether size fits in room, in the kinds of resource that count.
func (s *Scheduler) Fits(size, room Resources) bool { return s.calc.fits(size, room) }

// Grant is room on a node, charged to an application until it is released.
type Grant struct {
	App  *App
	Node *Node
	Kind Kind
	Size Resources
	// strict is that of the ask, which may be gone by the time that AskAgain needs it.
	strict bool
}

// Place grants room to the neediest ask that can have some. It reports false if there is none.
func (s *Scheduler) Place() (Grant, bool) {
	s.rerankIfResized()
	for {
		ask := s.neediest()
		if ask == nil {
			return Grant{}, false
		}
		node := s.findNode(ask)
		if node == nil {
			s.park(ask)
			continue
		}
		grant := Grant{App: ask.app, Node: node, Kind: ask.kind, Size: ask.shape.size, strict: ask.strict}
		s.cursor = node.slot + 1
		s.satisfy(ask, node)
		s.take(node, grant.Size)
		s.charge(grant.App, grant.Size)
		return grant, true
	}
}

// Release returns a grant's room. Its node or its application may have been removed.
func (s *Scheduler) Release(grant Grant) {
	s.charge(grant.App, Resources{}.Minus(grant.Size))
	s.giveBack(grant.Node, grant.Size)
}

// neediest descends from the root, dropping at each queue the shapes that it may not have.
func (s *Scheduler) neediest() *ask {
	if !s.root.member.wants.meets(s.placeable) {
		return nil
	}
	s.scratch = append(s.scratch[:0], s.placeable...)
	queue, allowed := s.root, s.scratch
	for {
		allowed = allowed[:min(len(allowed), len(queue.member.wants))]
		for w := range allowed {
			allowed[w] &= queue.member.wants[w]
		}
		if queue.IsLeaf() {
			return queue.apps.first(allowed).owner.asks.first(allowed).owner
		}
		queue = queue.wanting.first(allowed).owner
	}
}

// charge books a change in what an application holds, and re-ranks the path above it.
func (s *Scheduler) charge(app *App, change Resources) {
	app.used = app.used.Plus(change)
	for queue := app.queue; queue != nil; queue = queue.parent {
		queue.used = queue.used.Plus(change)
	}
	s.rerank(app)
}

func (s *Scheduler) rerank(app *App) {
	app.queue.apps.update(&app.member, s.appRank(app), app.asks.wanted())
	for queue := app.queue; queue != nil; queue = queue.parent {
		s.rerankQueue(queue)
	}
}

func (s *Scheduler) rerankIfResized() {
	if !s.resized {
		return
	}
	s.resized = false
	// Children were added after their parents, and must be ranked before them.
	for i := len(s.queues) - 1; i >= 0; i-- {
		s.rerankQueue(s.queues[i])
	}
}

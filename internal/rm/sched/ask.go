package sched

import "slices"

// AnyPlace stands for the whole cluster.
const AnyPlace = "*"

// Kind tells an application's asks apart.
type Kind struct {
	Priority  int32
	RequestID int64
	// Asked is the size before rounding. Two that round alike are still two asks to their master.
	Asked Resources
}

// Ask sets how many containers of a kind are wanted at a host, a rack or AnyPlace.
type Ask struct {
	Kind
	Size  Resources
	Place string
	Count int
	// Strict, on a rack or AnyPlace, allows only the narrower places that were asked for.
	Strict bool
}

// ask is everything that an application wants of one kind. It is a count, not an object per container.
type ask struct {
	app    *App
	kind   Kind
	shape  *shape
	member member[*ask]

	// count is the number wanted in all, and strict says that they must go to named places.
	count  int
	strict bool
	named  []namedPlace
	index  map[*place]int
	// missedAt is the roomVersion at which none of the named places had room.
	missedAt uint64
	parked   bool
}

type namedPlace struct {
	*place
	count  int
	strict bool
}

// SetAsk replaces the count for a kind at a place.
func (s *Scheduler) SetAsk(app *App, want Ask) {
	a := app.byKind[want.Kind]
	if a == nil {
		if want.Count == 0 {
			return
		}
		a = &ask{app: app, kind: want.Kind, shape: s.holdShape(want.Size)}
		a.member = member[*ask]{owner: a, rank: rank{first: float64(want.Priority), third: want.RequestID, seq: s.nextSeq()}}
		app.byKind[want.Kind] = a
		app.entries++
	}
	s.unpark(a)
	if want.Place == AnyPlace {
		a.count, a.strict = want.Count, want.Strict
	} else {
		s.setNamed(a, want)
	}
	if a.count == 0 && len(a.named) == 0 {
		s.dropAsk(a)
	} else {
		s.activate(a)
	}
	s.rerank(app)
}

// AskAgain puts back the demand that a grant had answered, because it was lost before its master heard of it.
func (s *Scheduler) AskAgain(grant Grant) {
	places := []string{AnyPlace}
	if grant.strict {
		places = append(places, grant.Node.host.name)
	}
	for _, name := range places {
		want := Ask{Kind: grant.Kind, Size: grant.Size, Place: name, Count: 1, Strict: grant.strict}
		if a := grant.App.byKind[grant.Kind]; a != nil && name == AnyPlace {
			want.Count += a.count
		} else if a != nil {
			if i, named := a.index[s.places[name]]; named {
				want.Count += a.named[i].count
			}
		}
		s.SetAsk(grant.App, want)
	}
}

func (s *Scheduler) setNamed(a *ask, want Ask) {
	i, known := a.index[s.places[want.Place]]
	switch {
	case known && want.Count == 0:
		s.dropNamed(a, i)
	case known:
		a.named[i].count, a.named[i].strict = want.Count, want.Strict
	case want.Count > 0:
		if a.index == nil {
			a.index = map[*place]int{}
		}
		p := s.holdPlace(want.Place)
		a.index[p] = len(a.named)
		a.named = append(a.named, namedPlace{p, want.Count, want.Strict})
		a.app.entries++
	}
}

func (s *Scheduler) dropNamed(a *ask, i int) {
	dropped, last := a.named[i].place, len(a.named)-1
	a.named[i], a.index[a.named[last].place] = a.named[last], i
	a.named = a.named[:last]
	delete(a.index, dropped)
	s.dropPlace(dropped)
	a.app.entries--
}

// activate puts an ask in its application's tree if it wants anything. The caller re-ranks the application.
func (s *Scheduler) activate(a *ask) {
	s.unpark(a)
	a.missedAt = 0
	s.scratch = s.scratch[:0]
	if a.count > 0 {
		s.scratch.add(a.shape.id)
	}
	a.app.asks.update(&a.member, a.member.rank, s.scratch)
}

func (s *Scheduler) dropAsk(a *ask) {
	s.unpark(a)
	a.app.asks.update(&a.member, a.member.rank, nil)
	for len(a.named) > 0 {
		s.dropNamed(a, len(a.named)-1)
	}
	s.dropShape(a.shape)
	delete(a.app.byKind, a.kind)
	a.app.entries--
}

// satisfy takes one container on node off an ask.
func (s *Scheduler) satisfy(a *ask, node *Node) {
	if a.count--; a.count == 0 {
		s.dropAsk(a)
		return
	}
	for _, p := range [...]*place{node.host, node.rack} {
		if i, named := a.index[p]; named {
			if a.named[i].count--; a.named[i].count == 0 {
				s.dropNamed(a, i)
			}
		}
	}
}

// findNode prefers the hosts that the ask names, then its racks.
func (s *Scheduler) findNode(a *ask) *Node {
	if len(a.named) > 0 && a.missedAt != s.roomVersion {
		if node := a.findNamed(); node != nil {
			return node
		}
		a.missedAt = s.roomVersion
	}
	if a.strict {
		return nil
	}
	for slot := range a.shape.fits.around(s.cursor) {
		if node := s.nodes.items[slot]; a.app.accepts(node) {
			return node
		}
	}
	return nil
}

func (a *ask) findNamed() *Node {
	for _, hosts := range [...]bool{true, false} {
		for _, p := range a.named {
			if len(p.nodes) == 0 || (p.nodes[0].host == p.place) != hosts || p.strict && !hosts {
				continue
			}
			if i := slices.IndexFunc(p.nodes, a.fits); i >= 0 {
				return p.nodes[i]
			}
		}
	}
	return nil
}

func (a *ask) fits(node *Node) bool { return a.shape.fits.has(node.slot) && a.app.accepts(node) }

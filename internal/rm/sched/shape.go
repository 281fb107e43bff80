package sched

import (
	"cmp"
	"slices"
)

// idleShapes is how many unused shapes are kept, since making one tests every node.
const idleShapes = 64

// shape is a size that is being asked for.
type shape struct {
	id   int
	size Resources
	refs int
	// parked are the asks that may go anywhere, but refused every node that the shape fits.
	parked askSet
}

// shapes answers which shapes fit in some room, in time that hardly depends on their number.
type shapes struct {
	slots[shape]
	counted counted
	bySize  map[Resources]*shape
	idle    []*shape
	// withParked holds at least the shapes that have parked asks.
	withParked bitset

	// ladders has one for each counted kind. It is nil when it must be built again.
	ladders []ladder
}

// ladder lists the amounts of one kind that shapes want, rising. Row i holds the shapes that want at most amounts[i].
type ladder struct {
	amounts []int64
	rows    []uint64
}

func (all *shapes) words() int { return (len(all.items) + 63) / 64 }

// fitting narrows set to the shapes that fit in room.
func (all *shapes) fitting(room *Resources, set *bitset) {
	if all.ladders == nil {
		all.build()
	}
	words := all.words()
	for i, kind := range all.counted {
		l := &all.ladders[i]
		rungs, _ := slices.BinarySearch(l.amounts, max(room[kind], 0)+1)
		if rungs == 0 {
			*set = (*set)[:0]
			return
		}
		set.keep(l.rows[(rungs-1)*words : rungs*words])
	}
}

// allFitting makes set the shapes that fit in room.
func (all *shapes) allFitting(room *Resources, set *bitset) {
	*set = (*set)[:0]
	for range all.words() {
		*set = append(*set, ^uint64(0))
	}
	all.fitting(room, set)
}

func (all *shapes) build() {
	live := slices.DeleteFunc(slices.Clone(all.items), func(sh *shape) bool { return sh == nil })
	for _, kind := range all.counted {
		slices.SortFunc(live, func(a, b *shape) int { return cmp.Compare(a.size[kind], b.size[kind]) })
		var l ladder
		row := make(bitset, all.words())
		for i, sh := range live {
			if row.add(sh.id); i == len(live)-1 || live[i+1].size[kind] != sh.size[kind] {
				l.amounts, l.rows = append(l.amounts, sh.size[kind]), append(l.rows, row...)
			}
		}
		all.ladders = append(all.ladders, l)
	}
}

func (s *Scheduler) holdShape(size Resources) *shape {
	sh := s.shapes.bySize[size]
	if sh == nil {
		sh = &shape{size: size}
		sh.id, s.shapes.bySize[size], s.shapes.ladders = s.shapes.put(sh), sh, nil
		for _, p := range s.partitions {
			p.index.addShape(sh.id, func(slot int) bool {
				node := p.nodes.items[slot]
				return node != nil && node.open() && s.counted.fits(&sh.size, &node.free)
			})
		}
	} else if sh.refs == 0 {
		s.shapes.idle = remove(s.shapes.idle, sh)
	}
	sh.refs++
	return sh
}

// dropShape leaves a freed shape's bits in the node indexes. Nothing wants it, and they are set anew if its id is used again.
func (s *Scheduler) dropShape(sh *shape) {
	if sh.refs--; sh.refs > 0 {
		return
	}
	if s.shapes.idle = append(s.shapes.idle, sh); len(s.shapes.idle) > idleShapes {
		oldest := s.shapes.idle[0]
		s.shapes.idle = slices.Delete(s.shapes.idle, 0, 1)
		s.shapes.free(oldest.id)
		s.shapes.withParked.remove(oldest.id)
		delete(s.shapes.bySize, oldest.size)
	}
}

package sched

import (
	"iter"
	"slices"
)

const fanOut = 8

// index holds, for each node of a partition, the shapes that fit it. Each row of a higher level is the
// union of fanOut rows below, so the top row is the shapes that fit anywhere. A change to a node costs a
// few rows however many shapes it affects, and finding a node for a shape is one descent.
type index struct {
	// slots is how many nodes it has held at most, and words the length of a row.
	slots, words int
	levels       [][]uint64
}

func (x *index) row(level, i int) bitset { return x.levels[level][i*x.words : (i+1)*x.words] }

func (x *index) rows(level int) int { return len(x.levels[level]) / x.words }

// anywhere gives the shapes that fit at least one node.
func (x *index) anywhere() bitset {
	if x.levels == nil {
		return nil
	}
	return x.levels[len(x.levels)-1]
}

// grow makes room for a slot and for rows of a length.
func (x *index) grow(slot, words int) {
	x.slots = max(x.slots, slot+1)
	if x.levels != nil && x.slots <= x.rows(0) && words <= x.words {
		return
	}
	old := *x
	x.words, x.levels = max(x.words, words, 1), nil
	for rows := max(2*x.slots, 2); rows > 1; {
		rows = (rows + fanOut - 1) / fanOut
		x.levels = append(x.levels, make([]uint64, rows*fanOut*x.words))
	}
	x.levels = append(x.levels, make([]uint64, x.words))
	for i := 0; old.levels != nil && i < min(old.rows(0), x.rows(0)); i++ {
		copy(x.row(0, i), old.row(0, i))
	}
	x.sumAll()
}

func (x *index) sumAll() {
	for level := 1; level < len(x.levels); level++ {
		for i := range x.rows(level-1) / fanOut {
			x.sum(level, i)
		}
	}
}

// sum works out one row from those below it, and reports whether it has changed.
func (x *index) sum(level, i int) (changed bool) {
	row, below := x.row(level, i), x.levels[level-1][i*fanOut*x.words:(i+1)*fanOut*x.words]
	for w := range row {
		var union uint64
		for at := w; at < len(below); at += x.words {
			union |= below[at]
		}
		changed, row[w] = changed || row[w] != union, union
	}
	return changed
}

// set replaces the shapes that fit a node.
func (x *index) set(slot int, fits bitset) {
	x.grow(slot, len(fits))
	row := x.row(0, slot)
	if len(fits) == len(row) && slices.Equal(fits, row) {
		return
	}
	clear(row[copy(row, fits):])
	for level := 1; level < len(x.levels); level++ {
		if slot /= fanOut; !x.sum(level, slot) {
			return
		}
	}
}

func (x *index) addShape(id int, fits func(slot int) bool) {
	if x.slots == 0 {
		return
	}
	x.grow(0, id/64+1)
	for slot := range x.slots {
		if row := x.row(0, slot); fits(slot) {
			row.add(id)
		} else {
			row.remove(id)
		}
	}
	x.sumAll()
}

// next gives the first slot, not below from, that a shape fits, or -1.
func (x *index) next(id, from int) int {
	if !x.anywhere().has(id) {
		return -1
	}
	for level, i := 0, from; i < x.rows(level); {
		switch {
		case !x.row(level, i).has(id):
			for i++; i%fanOut == 0 && level < len(x.levels)-1; level++ {
				i /= fanOut
			}
		case level == 0:
			return i
		default:
			level, i = level-1, i*fanOut
		}
	}
	return -1
}

// around yields every slot that a shape fits, starting at from and wrapping round.
func (x *index) around(id, from int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := x.next(id, from); i >= 0; i = x.next(id, i+1) {
			if !yield(i) {
				return
			}
		}
		for i := x.next(id, 0); i >= 0 && i < from; i = x.next(id, i+1) {
			if !yield(i) {
				return
			}
		}
	}
}

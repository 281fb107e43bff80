package sched

import (
	"iter"
	"slices"
)

// fanOut is how many rows of one level are summed in a row of the next.
const fanOut = 8

// nodeIndex finds the nodes of a partition that have room for a shape. Level 0 has a row for each node's slot: the
// set of shapes that fit there. Each row of a higher level is the union of fanOut rows below it.
//
//	level 2   {a b c}                       the shapes that fit anywhere
//	level 1   {a b}          {c}      ...
//	level 0   {a} {} {a b} ... {c} {} ...   one row for each node
//
// A change to a node costs a few rows however many shapes it affects, and finding a node for a shape is one descent.
type nodeIndex struct {
	// slots is one more than the highest slot that has ever been set.
	slots int
	// words is the length of every row.
	words int
	// levels holds the rows of each level end to end. The last level has one row.
	levels [][]uint64
}

func (x *nodeIndex) row(level, i int) bitset { return x.levels[level][i*x.words : (i+1)*x.words] }

func (x *nodeIndex) rows(level int) int { return len(x.levels[level]) / x.words }

// anywhere returns the shapes that fit at least one node.
func (x *nodeIndex) anywhere() bitset {
	if x.levels == nil {
		return nil
	}
	return x.levels[len(x.levels)-1]
}

// grow makes sure that the index has the slot, and that its rows are at least words long. It doubles the number of
// rows, so that adding nodes one by one takes linear time.
func (x *nodeIndex) grow(slot, words int) {
	x.slots = max(x.slots, slot+1)
	if x.levels != nil && x.slots*x.words <= len(x.levels[0]) && words <= x.words {
		return
	}
	old := *x
	x.words = max(x.words, words, 1)
	x.levels = nil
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

func (x *nodeIndex) sumAll() {
	for level := 1; level < len(x.levels); level++ {
		for i := range x.rows(level-1) / fanOut {
			x.sum(level, i)
		}
	}
}

// sum works out one row from those below it, and reports whether it has changed.
func (x *nodeIndex) sum(level, i int) (changed bool) {
	row := x.row(level, i)
	below := x.levels[level-1][i*fanOut*x.words : (i+1)*fanOut*x.words]
	for w := range row {
		var union uint64
		for at := w; at < len(below); at += x.words {
			union |= below[at]
		}
		changed = changed || row[w] != union
		row[w] = union
	}
	return changed
}

// set replaces the shapes that fit a node.
func (x *nodeIndex) set(slot int, fits bitset) {
	x.grow(slot, len(fits))
	row := x.row(0, slot)
	if len(fits) == len(row) && slices.Equal(fits, row) {
		return
	}
	copied := copy(row, fits)
	clear(row[copied:])
	for level := 1; level < len(x.levels); level++ {
		slot /= fanOut
		changed := x.sum(level, slot)
		if !changed {
			return
		}
	}
}

// fill has each of the first slots' rows written anew.
func (x *nodeIndex) fill(slots, words int, write func(slot int, row bitset)) {
	x.grow(slots-1, words)
	for slot := range slots {
		write(slot, x.row(0, slot))
	}
	x.sumAll()
}

// next returns the first slot, not below from, that a shape fits, or -1.
func (x *nodeIndex) next(id, from int) int {
	if !x.anywhere().has(id) {
		return -1
	}
	word, bit := wordOf(id), bitOf(id)
	for level, i := 0, from; i*x.words < len(x.levels[level]); {
		switch {
		case x.levels[level][i*x.words+word]&bit == 0:
			// Go to the next row. At the start of a group, climb, so that one test can skip the whole group.
			i++
			for i%fanOut == 0 && level < len(x.levels)-1 {
				i /= fanOut
				level++
			}
		case level == 0:
			return i
		default:
			// One of the rows below has the shape.
			level--
			i *= fanOut
		}
	}
	return -1
}

// around yields every slot that a shape fits, starting at from and wrapping round.
func (x *nodeIndex) around(id, from int) iter.Seq[int] {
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

// blockIndex is a partition's nodeIndex for each block of shapes. New shapes then cost the same however many there are.
type blockIndex struct {
	blocks []nodeIndex
	// union backs the result of anywhere.
	union bitset
}

// anywhere returns the shapes that fit at least one node. The set is valid until the next change or call.
func (x *blockIndex) anywhere() bitset {
	if len(x.blocks) == 1 {
		return x.blocks[0].anywhere()
	}
	x.union.zero(len(x.blocks) * blockWords)
	for block := range x.blocks {
		copy(x.union[block*blockWords:], x.blocks[block].anywhere())
	}
	return x.union
}

// set replaces the shapes that fit a node. It leaves out the blocks that have yet to be filled.
func (x *blockIndex) set(slot int, fits bitset) {
	for block := range x.blocks {
		x.blocks[block].set(slot, fits.block(block))
	}
}

func (x *blockIndex) fill(block, slots, words int, write func(slot int, row bitset)) {
	for len(x.blocks) <= block {
		x.blocks = append(x.blocks, nodeIndex{})
	}
	if slots > 0 {
		x.blocks[block].fill(slots, words, write)
	}
}

// around yields every slot that a shape fits, starting at from and wrapping round.
func (x *blockIndex) around(id, from int) iter.Seq[int] {
	return x.blocks[blockOf(id)].around(id%blockShapes, from)
}

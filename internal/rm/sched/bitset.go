package sched

import (
	"iter"
	"math/bits"
)

// bitset is a set of small integers. It grows as needed.
type bitset []uint64

func (b bitset) has(i int) bool { return i>>6 < len(b) && b[i>>6]&(1<<(i&63)) != 0 }

func (b *bitset) add(i int) {
	for i>>6 >= len(*b) {
		*b = append(*b, 0)
	}
	(*b)[i>>6] |= 1 << (i & 63)
}

func (b bitset) remove(i int) {
	if i>>6 < len(b) {
		b[i>>6] &^= 1 << (i & 63)
	}
}

func (b *bitset) addAll(other bitset) {
	shared := min(len(*b), len(other))
	for w := range shared {
		(*b)[w] |= other[w]
	}
	*b = append(*b, other[shared:]...)
}

func (b bitset) meets(other bitset) bool {
	for w := range min(len(b), len(other)) {
		if b[w]&other[w] != 0 {
			return true
		}
	}
	return false
}

func (b bitset) empty() bool { return !b.meets(b) }

// next returns the first member that is not below from, or -1.
func (b bitset) next(from int) int {
	for w := from >> 6; w < len(b); w++ {
		word := b[w]
		if w == from>>6 {
			word &= ^uint64(0) << (from & 63)
		}
		if word != 0 {
			return w<<6 + bits.TrailingZeros64(word)
		}
	}
	return -1
}

// around yields every member once, starting at from and wrapping round.
func (b bitset) around(from int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := b.next(from); i >= 0; i = b.next(i + 1) {
			if !yield(i) {
				return
			}
		}
		for i := b.next(0); i >= 0 && i < from; i = b.next(i + 1) {
			if !yield(i) {
				return
			}
		}
	}
}

// slots gives out small integers, and uses freed ones again.
type slots[T any] struct {
	items []*T
	freed []int
}

func (s *slots[T]) put(item *T) int {
	if n := len(s.freed); n > 0 {
		i := s.freed[n-1]
		s.freed, s.items[i] = s.freed[:n-1], item
		return i
	}
	s.items = append(s.items, item)
	return len(s.items) - 1
}

func (s *slots[T]) free(i int) {
	s.items[i] = nil
	s.freed = append(s.freed, i)
}

package sched

import (
	"iter"
	"math/bits"
	"slices"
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

// keep drops the members that other lacks.
func (b *bitset) keep(other bitset) {
	*b = (*b)[:min(len(*b), len(other))]
	for w := range *b {
		(*b)[w] &= other[w]
	}
}

func (b *bitset) set(other bitset) { *b = append((*b)[:0], other...) }

// members yields, in order, those that other has too.
func (b bitset) members(other bitset) iter.Seq[int] {
	return func(yield func(int) bool) {
		for w := range min(len(b), len(other)) {
			for word := b[w] & other[w]; word != 0; word &= word - 1 {
				if !yield(w<<6 + bits.TrailingZeros64(word)) {
					return
				}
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

// remove deletes the first match from a list, and keeps the order of the rest.
func remove[T comparable](list []T, item T) []T {
	if i := slices.Index(list, item); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return list
}

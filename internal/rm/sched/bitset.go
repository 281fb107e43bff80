package sched

import (
	"iter"
	"math/bits"
	"slices"
)

// bitset is a set of shapes' ids. It grows as needed, and the words that it lacks count as zero.
type bitset []uint64

// An id's high bits select a word, and its low bits select a bit in that word.
const (
	wordShift = 6
	wordBits  = 1 << wordShift
)

func wordOf(i int) int { return i >> wordShift }

func bitOf(i int) uint64 { return 1 << (i & (wordBits - 1)) }

// wordsFor returns the length of a bitset that can hold the ids below count.
func wordsFor(count int) int { return (count + wordBits - 1) / wordBits }

func (b bitset) has(i int) bool { return wordOf(i) < len(b) && b[wordOf(i)]&bitOf(i) != 0 }

func (b *bitset) add(i int) {
	for wordOf(i) >= len(*b) {
		*b = append(*b, 0)
	}
	(*b)[wordOf(i)] |= bitOf(i)
}

func (b bitset) remove(i int) {
	if wordOf(i) < len(b) {
		b[wordOf(i)] &^= bitOf(i)
	}
}

func (b *bitset) addAll(other bitset) {
	shared := min(len(*b), len(other))
	for w := range shared {
		(*b)[w] |= other[w]
	}
	*b = append(*b, other[shared:]...)
}

// meets reports whether the two sets have a member in common.
func (b bitset) meets(other bitset) bool {
	for w := range min(len(b), len(other)) {
		if b[w]&other[w] != 0 {
			return true
		}
	}
	return false
}

// folded lays all the words over each other. Two sets can meet only if these do.
func (b bitset) folded() (word uint64) {
	for _, next := range b {
		word |= next
	}
	return word
}

func (b bitset) empty() bool { return !b.meets(b) }

// keep drops the members that other lacks.
func (b *bitset) keep(other bitset) {
	*b = (*b)[:min(len(*b), len(other))]
	for w := range *b {
		(*b)[w] &= other[w]
	}
}

// set makes b a copy of other, in the memory that it already has.
func (b *bitset) set(other bitset) { *b = append((*b)[:0], other...) }

// zero makes b an empty set of that many words.
func (b *bitset) zero(words int) {
	*b = slices.Grow((*b)[:0], words)[:words]
	clear(*b)
}

// common yields, in rising order, the members that other has too.
func (b bitset) common(other bitset) iter.Seq[int] {
	return func(yield func(int) bool) {
		for w := range min(len(b), len(other)) {
			for word := b[w] & other[w]; word != 0; word &= word - 1 {
				if !yield(w*wordBits + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

// block returns the part of the set that holds one block of shapes. It shares the set's memory.
func (b bitset) block(i int) bitset {
	return b[min(i*blockWords, len(b)):min((i+1)*blockWords, len(b))]
}

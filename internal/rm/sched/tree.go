package sched

import "slices"

// rank orders the members of a tree: the lowest is served first.
type rank struct {
	class         int64
	first, second float64
	// seq is unique, so no two ranks tie.
	seq uint64
}

func (r *rank) before(other *rank) bool {
	switch {
	case r.class != other.class:
		return r.class < other.class
	case r.first != other.first:
		return r.first < other.first
	case r.second != other.second:
		return r.second < other.second
	}
	return r.seq < other.seq
}

func (r *rank) compare(other *rank) int {
	if r.before(other) {
		return -1
	}
	return 1
}

// inlineWords covers 512 shapes.
const inlineWords = 8

// member is a queue's, an application's or an ask's place in its parent's tree.
type member[T any] struct {
	owner T
	// rank and wants must not change while the member is in a tree.
	rank  rank
	wants bitset
	// wantedBelow is the union of wants over this member and its subtrees.
	wantedBelow bitset
	left, right *member[T]
	inTree      bool
	// words backs the two sets while they are small, which keeps them on the member's own page.
	words [2 * inlineWords]uint64
}

// height keeps the tree, a treap, balanced. It is a hash, so one history gives one tree.
func (m *member[T]) height() uint64 {
	h := m.rank.seq * 0x9e3779b97f4a7c15
	h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
	return h ^ h>>27
}

func (m *member[T]) summed() *member[T] {
	m.wantedBelow = append(m.wantedBelow[:0], m.wants...)
	if m.left != nil {
		m.wantedBelow.addAll(m.left.wantedBelow)
	}
	if m.right != nil {
		m.wantedBelow.addAll(m.right.wantedBelow)
	}
	return m
}

// tree holds the members that want something, in order of rank.
type tree[T any] struct{ root *member[T] }

// wanted is the union of the shapes that the members want.
func (t *tree[T]) wanted() bitset {
	if t.root == nil {
		return nil
	}
	return t.root.wantedBelow
}

// first returns the lowest-ranked member that wants one of the shapes, or nil.
func (t *tree[T]) first(shapes bitset) *member[T] {
	for m := t.root; m != nil; {
		switch {
		case m.left != nil && m.left.wantedBelow.meets(shapes):
			m = m.left
		case m.wants.meets(shapes):
			return m
		default:
			m = m.right
		}
	}
	return nil
}

// update moves a member to its new rank. One that wants nothing leaves the tree.
func (t *tree[T]) update(m *member[T], rank rank, wants bitset) {
	if m.inTree && rank == m.rank && slices.Equal(wants, m.wants) {
		return
	}
	if m.inTree {
		t.root = without(t.root, m)
	}
	if m.wants == nil {
		m.wants, m.wantedBelow = m.words[:0:inlineWords], m.words[inlineWords:inlineWords]
	}
	m.rank, m.wants, m.left, m.right = rank, append(m.wants[:0], wants...), nil, nil
	if m.inTree = !wants.empty(); m.inTree {
		t.root = with(t.root, m)
	}
}

func with[T any](top, m *member[T]) *member[T] {
	if top == nil || m.height() > top.height() {
		m.left, m.right = split(top, &m.rank)
		return m.summed()
	}
	if m.rank.before(&top.rank) {
		top.left = with(top.left, m)
	} else {
		top.right = with(top.right, m)
	}
	top.wantedBelow.addAll(m.wants)
	return top
}

func without[T any](top, m *member[T]) *member[T] {
	switch {
	case top == m:
		return join(m.left, m.right)
	case m.rank.before(&top.rank):
		top.left = without(top.left, m)
	default:
		top.right = without(top.right, m)
	}
	return top.summed()
}

func split[T any](top *member[T], at *rank) (lower, higher *member[T]) {
	if top == nil {
		return nil, nil
	}
	if top.rank.before(at) {
		top.right, higher = split(top.right, at)
		return top.summed(), higher
	}
	lower, top.left = split(top.left, at)
	return lower, top.summed()
}

func join[T any](lower, higher *member[T]) *member[T] {
	switch {
	case lower == nil:
		return higher
	case higher == nil:
		return lower
	case lower.height() > higher.height():
		lower.right = join(lower.right, higher)
		return lower.summed()
	default:
		higher.left = join(lower, higher.left)
		return higher.summed()
	}
}

package sched

// This file holds the members for which a rankTree's list has no room. They form a treap: a search tree by rank, and a
// heap by heapPriority.

// heapPriority keeps the treap balanced. It is a hash (after SplitMix64) and not a random number, so that the same
// calls always build the same tree.
func (m *member[T]) heapPriority() uint64 {
	h := m.rank.seq * 0x9e3779b97f4a7c15
	h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
	return h ^ h>>27
}

// resummed works out wantedBelow again after a subtree has changed, and returns the member.
func (m *member[T]) resummed() *member[T] {
	m.wantedBelow = append(m.wantedBelow[:0], m.wants...)
	if m.left != nil {
		m.wantedBelow.addAll(m.left.wantedBelow)
	}
	if m.right != nil {
		m.wantedBelow.addAll(m.right.wantedBelow)
	}
	return m
}

// treapFirst returns the lowest-ranked member under top that wants one of the shapes, or nil.
func treapFirst[T any](top *member[T], shapes bitset) *member[T] {
	for m := top; m != nil; {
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

// treapInsert adds m to the subtree under top, and returns the new top.
func treapInsert[T any](top, m *member[T]) *member[T] {
	if top == nil || m.heapPriority() > top.heapPriority() {
		m.left, m.right = treapSplit(top, &m.rank)
		return m.resummed()
	}
	if m.rank.before(&top.rank) {
		top.left = treapInsert(top.left, m)
	} else {
		top.right = treapInsert(top.right, m)
	}
	top.wantedBelow.addAll(m.wants)
	return top
}

// treapDelete takes m out of the subtree under top, and returns the new top.
func treapDelete[T any](top, m *member[T]) *member[T] {
	switch {
	case top == m:
		return treapJoin(m.left, m.right)
	case m.rank.before(&top.rank):
		top.left = treapDelete(top.left, m)
	default:
		top.right = treapDelete(top.right, m)
	}
	return top.resummed()
}

// treapSplit divides a subtree into the members that rank before at, and the others.
func treapSplit[T any](top *member[T], at *rank) (lower, higher *member[T]) {
	if top == nil {
		return nil, nil
	}
	if top.rank.before(at) {
		top.right, higher = treapSplit(top.right, at)
		return top.resummed(), higher
	}
	lower, top.left = treapSplit(top.left, at)
	return lower, top.resummed()
}

// treapJoin merges two subtrees. Every member of lower must rank before every member of higher.
func treapJoin[T any](lower, higher *member[T]) *member[T] {
	switch {
	case lower == nil:
		return higher
	case higher == nil:
		return lower
	case lower.heapPriority() > higher.heapPriority():
		lower.right = treapJoin(lower.right, higher)
		return lower.resummed()
	default:
		higher.left = treapJoin(lower, higher.left)
		return higher.resummed()
	}
}

package sched

import "slices"

// rank orders the members of a rankTree. The fields are compared in turn, and the lowest rank is served first.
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

// maxListed is how many members a rankTree keeps in its list. To read so many that lie side by side is quicker than to
// follow a few pointers to members that are not in the processor's cache.
const maxListed = 32

// member is a queue's, an application's or an ask's place in its parent's tree.
type member[T any] struct {
	owner T
	// inTree says that it is in the tree's list or its treap. If it is listed, index is its place in the list.
	inTree, listed bool
	index          int32
	// rank and wants change only through rankTree.update.
	rank rank
	// wants holds the shapes that the owner could be given now.
	wants bitset
	// words backs wants and wantedBelow while there are few shapes, which keeps them next to the member in memory.
	words [2]uint64

	// In the treap, wantedBelow is the union of wants over this member and its subtrees.
	wantedBelow bitset
	left, right *member[T]
}

// listEntry repeats what a search needs of a member, so that it need not read those that it passes over.
type listEntry[T any] struct {
	rank rank
	// folded is that of the member's wants.
	folded uint64
	member *member[T]
}

// rankTree holds the members that want something, and finds the first of them by rank. It does the job of Hadoop's
// ordering policies, without sorting for each container. Most trees are small, and have all their members in a list in
// no order, where a new rank costs one write. Those that do not fit there are in a treap.
type rankTree[T any] struct {
	// union has the shapes that any member wants.
	union bitset
	list  []listEntry[T]
	treap *member[T]
	// word and entry back union and list while those are short, as they are in most trees of asks.
	word  [1]uint64
	entry [1]listEntry[T]
}

// wanted is the union of the shapes that the members want. It is valid until the next update.
func (t *rankTree[T]) wanted() bitset { return t.union }

// first returns the lowest-ranked member that wants one of the shapes, or nil.
func (t *rankTree[T]) first(shapes bitset) *member[T] {
	folded := shapes.folded()
	isExact := len(shapes) == 1 && len(t.union) == 1
	var best *listEntry[T]
	for i := range t.list {
		entry := &t.list[i]
		if entry.folded&folded == 0 || best != nil && best.rank.before(&entry.rank) {
			continue
		}
		if isExact || entry.member.wants.meets(shapes) {
			best = entry
		}
	}
	inTreap := treapFirst(t.treap, shapes)
	if best == nil || inTreap != nil && inTreap.rank.before(&best.rank) {
		return inTreap
	}
	return best.member
}

// update gives a member a new rank and a copy of wants. A member that wants nothing leaves the tree.
func (t *rankTree[T]) update(m *member[T], rank rank, wants bitset) {
	wasInTree := m.inTree
	sameWants := wasInTree && slices.Equal(wants, m.wants)
	if sameWants && m.listed {
		m.rank = rank
		t.list[m.index].rank = rank
		return
	}
	if sameWants && rank == m.rank {
		return
	}
	if wasInTree {
		t.remove(m)
	}
	if m.wants == nil {
		m.wants = m.words[:0:1]
		m.wantedBelow = m.words[1:1]
	}
	m.rank = rank
	m.wants.set(wants)
	if !wants.empty() {
		t.add(m)
	}
	if wasInTree && !sameWants {
		t.resum()
	}
}

func (t *rankTree[T]) add(m *member[T]) {
	if t.list == nil {
		t.union = t.word[:0]
		t.list = t.entry[:0]
	}
	m.inTree = true
	m.listed = len(t.list) < maxListed
	if m.listed {
		m.index = int32(len(t.list))
		t.list = append(t.list, listEntry[T]{rank: m.rank, folded: m.wants.folded(), member: m})
	} else {
		t.treap = treapInsert(t.treap, m)
	}
	t.union.addAll(m.wants)
}

// remove leaves the member's shapes in the union.
func (t *rankTree[T]) remove(m *member[T]) {
	m.inTree = false
	if !m.listed {
		t.treap = treapDelete(t.treap, m)
		m.left, m.right = nil, nil
		return
	}
	last := len(t.list) - 1
	t.list[m.index] = t.list[last]
	t.list[m.index].member.index = m.index
	t.list = slices.Delete(t.list, last, last+1)
}

// resum works out the union again.
func (t *rankTree[T]) resum() {
	t.union = t.union[:0]
	if t.treap != nil {
		t.union.addAll(t.treap.wantedBelow)
	}
	for i := range t.list {
		t.union.addAll(t.list[i].member.wants)
	}
}

package sched

import (
	"math/rand/v2"
	"testing"
)

// The sizes put members in the list alone and in the treap too, with sets of one word and of several.
func TestRankTreeAgreesWithAScan(t *testing.T) {
	for _, size := range []struct{ members, shapes int }{{5, 4}, {5, 200}, {4 * maxListed, 60}, {4 * maxListed, 200}} {
		random := rand.New(rand.NewPCG(1, 2))
		someShapes := func() (set bitset) {
			for range random.IntN(3) {
				set.add(random.IntN(size.shapes))
			}
			return set
		}
		var tree rankTree[int]
		members := make([]member[int], size.members)
		wants := make([]bitset, size.members)
		for range 3000 {
			i := random.IntN(size.members)
			if random.IntN(2) == 0 {
				wants[i] = someShapes()
			}
			tree.update(&members[i], rank{first: float64(random.IntN(20)), seq: uint64(i)}, wants[i])

			shapes := someShapes()
			var first *member[int]
			for i := range members {
				if wants[i].meets(shapes) && (first == nil || members[i].rank.before(&first.rank)) {
					first = &members[i]
				}
			}
			if got := tree.first(shapes); got != first {
				t.Fatalf("%+v: the first for %v is %+v, and should be %+v", size, shapes, got, first)
			}
			if tree.wanted().meets(shapes) != (first != nil) {
				t.Fatalf("%+v: the union %v is wrong about %v", size, tree.wanted(), shapes)
			}
		}
	}
}

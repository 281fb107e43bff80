package sched

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestAGangOfSeveralSizesIsNotLeftInItsOwnWay(t *testing.T) {
	s := newStory(t, capacityConfig(leafQueue("q", 1)), "n1", "n2")
	gang, next := s.submit("gang", "q"), s.submit("next", "q")
	s.SetGang(gang, 3)
	s.SetGang(next, 2)
	// The small ones come first, and go to a node each.
	for priority, ask := range []struct{ count, size int }{{2, 2}, {1, 4}} {
		size := gib(int64(ask.size))
		spec := ContainerSpec{RequestKey: RequestKey{Priority: int32(priority), Asked: size}, Size: size}
		s.SetAsk(gang, Ask{ContainerSpec: spec, Place: AnyPlace, Count: ask.count})
	}
	s.ask(next, 2, 1, AnyPlace)
	s.expectPlaced("")
	s.expect("held", len(gang.gang.held), 2)
	s.tick(time.Second)
	s.expectPlaced("gang@n1 gang@n1 gang@n2")

	s.Release(s.granted[2])
	s.ask(gang, 1, 1, AnyPlace)
	s.expect("placed afterwards", s.settle(), 3)
}

func TestEveryGangThatIsGivenItsTurnOnAnEmptyClusterComes(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		s := newStory(t, capacityConfig(leafQueue("q", 1)), "n1", "n2", "n3", "n4")
		gang := s.submit("gang", "q")
		counts := []int{1 + random.IntN(4), 1 + random.IntN(3), 1 + random.IntN(2)}
		all := counts[0] + counts[1] + counts[2]
		s.SetGang(gang, all)
		for priority, count := range counts {
			size := gib(1 + random.Int64N(4))
			spec := ContainerSpec{RequestKey: RequestKey{Priority: int32(priority), Asked: size}, Size: size}
			s.SetAsk(gang, Ask{ContainerSpec: spec, Place: AnyPlace, Count: count})
		}
		want := 0
		if gang.gangDemand().fits(asItIs()) {
			want = all
		}
		placed := s.placeAll()
		s.tick(time.Second)
		placed += s.placeAll()
		if placed != want {
			t.Errorf("seed %d: %d of %d were placed", seed, placed, want)
		}
	}
}

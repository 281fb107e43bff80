package sched

import (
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
		key := RequestKey{Priority: int32(priority), Asked: size}
		s.SetAsk(gang, Ask{ContainerSpec: ContainerSpec{RequestKey: key, Size: size}, Place: AnyPlace, Count: ask.count})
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

package cluster

import (
	"cmp"
	"iter"
	"slices"

	"github.com/spindle-yarn/spindle/yarn"
)

// containerSet holds containers of one application, in the order of their allocation. It is a sorted slice: with half
// a million containers the cost of an operation is the number of pages that it touches, and maps and linked lists
// touch many.
type containerSet struct {
	// slots is sorted by key. It has gaps where containers were removed, until they are half of it.
	slots []slot
	// live counts the slots that are no gaps.
	live int
	// newestKey is that of the last slot that was added.
	newestKey int64

	// recovered are the containers of earlier runs of the ResourceManager that this one has learnt of. The entry of
	// one that has ended is nil. They come in any order, which recoveredInOrder keeps.
	recovered        map[yarn.ContainerID]*container
	recoveredInOrder []*container
	liveRecovered    int
	// expected are those that the store lists as running, until they are entered in recovered.
	expected map[yarn.ContainerID]bool
}

type slot struct {
	key int64
	ct  *container
}

// slotKey rises with the attempt and the container's number. It puts the attempt where the number has its epoch.
func slotKey(id *yarn.ContainerID) int64 {
	const withoutEpoch = 1<<epochShift - 1
	return int64(id.Attempt.Number)<<epochShift + id.Number&withoutEpoch
}

func (s *containerSet) len() int { return s.live + s.liveRecovered }

func (s *containerSet) index(key int64) (i int, found bool) {
	// Keys are consecutive unless gaps have been squeezed out, so the distance from the newest is a good guess.
	guess := int64(len(s.slots)-1) - (s.newestKey - key)
	if guess >= 0 && guess < int64(len(s.slots)) && s.slots[guess].key == key {
		return int(guess), true
	}
	return slices.BinarySearchFunc(s.slots, key, func(other slot, key int64) int { return cmp.Compare(other.key, key) })
}

// find returns nil if the set does not have the container.
func (s *containerSet) find(id yarn.ContainerID) *container {
	i, found := s.index(slotKey(&id))
	if found && s.slots[i].ct != nil && s.slots[i].ct.id == id {
		return s.slots[i].ct
	}
	return s.recovered[id]
}

// knowsOf reports whether a container of an earlier run has been recovered or written off.
func (s *containerSet) knowsOf(id yarn.ContainerID) bool {
	_, known := s.recovered[id]
	return known
}

// expect notes that the store lists a container of an earlier run as running.
func (s *containerSet) expect(id yarn.ContainerID) {
	if s.expected == nil {
		s.expected = map[yarn.ContainerID]bool{}
	}
	s.expected[id] = true
}

func (s *containerSet) expects(id yarn.ContainerID) bool { return s.expected[id] }

// writeOff notes that a container of an earlier run is over.
func (s *containerSet) writeOff(id yarn.ContainerID) { s.setRecovered(id, nil) }

func (s *containerSet) setRecovered(id yarn.ContainerID, ct *container) {
	if s.recovered == nil {
		s.recovered = map[yarn.ContainerID]*container{}
	}
	s.recovered[id] = ct
	delete(s.expected, id)
}

// add takes a container that is recovered, or newer than all the others.
func (s *containerSet) add(ct *container) {
	if ct.recovered {
		s.setRecovered(ct.id, ct)
		s.recoveredInOrder = append(s.recoveredInOrder, ct)
		s.liveRecovered++
		return
	}
	if len(s.slots) == cap(s.slots) && 2*s.live <= len(s.slots) {
		s.slots = slices.DeleteFunc(s.slots, func(gap slot) bool { return gap.ct == nil })
		for i, moved := range s.slots {
			moved.ct.position = int32(i)
		}
	}
	ct.position = int32(len(s.slots))
	s.newestKey = slotKey(&ct.id)
	s.slots = append(s.slots, slot{s.newestKey, ct})
	s.live++
}

// remove takes a container that is in the set.
func (s *containerSet) remove(ct *container) {
	if ct.recovered {
		s.writeOff(ct.id)
		s.liveRecovered--
		if s.liveRecovered == 0 {
			s.recoveredInOrder = nil
		}
		return
	}
	i := int(ct.position)
	if i >= len(s.slots) || s.slots[i].ct != ct {
		i, _ = s.index(slotKey(&ct.id))
	}
	s.slots[i].ct = nil
	s.live--
	if s.live == 0 {
		s.slots = s.slots[:0]
	}
}

// all walks the set. Containers may be removed meanwhile, and none added.
func (s *containerSet) all() iter.Seq[*container] {
	return func(yield func(*container) bool) {
		for _, ct := range s.recoveredInOrder {
			if !ct.ended && !yield(ct) {
				return
			}
		}
		// The length is read each time, since removing the last container empties the slice.
		for i := 0; i < len(s.slots); i++ {
			ct := s.slots[i].ct
			if ct != nil && !yield(ct) {
				return
			}
		}
	}
}

package cluster

import (
	"iter"

	"github.com/spindle-yarn/spindle/yarn"
)

// A container is in up to three lists at once, each through a link of its own.
const (
	appLink = iota
	nodeLink
	undeliveredLink
	linkCount
)

type link struct{ previous, next *container }

// containerSet keeps containers in the order of their grants.
type containerSet struct {
	link        int
	first, last *container
	byID        map[yarn.ContainerID]*container
}

func (s *containerSet) len() int { return len(s.byID) }

func (s *containerSet) find(id yarn.ContainerID) *container { return s.byID[id] }

func (s *containerSet) add(ct *container) {
	if s.byID == nil {
		s.byID = map[yarn.ContainerID]*container{}
	}
	s.byID[ct.id], ct.links[s.link] = ct, link{previous: s.last}
	if s.last == nil {
		s.first = ct
	} else {
		s.last.links[s.link].next = ct
	}
	s.last = ct
}

// remove leaves the container's own link as it is, so that a walk that stands on it can go on.
func (s *containerSet) remove(ct *container) {
	delete(s.byID, ct.id)
	l := ct.links[s.link]
	if l.previous == nil {
		s.first = l.next
	} else {
		l.previous.links[s.link].next = l.next
	}
	if l.next == nil {
		s.last = l.previous
	} else {
		l.next.links[s.link].previous = l.previous
	}
}

// all walks the set. Any containers may be removed meanwhile.
func (s *containerSet) all() iter.Seq[*container] {
	return func(yield func(*container) bool) {
		for ct := s.first; ct != nil; ct = ct.links[s.link].next {
			if s.byID[ct.id] == ct && !yield(ct) {
				return
			}
		}
	}
}

package sched

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// newLendingStory has one node of 4 GiB, and preempts at once, by the rules of either style.
func newLendingStory(t *testing.T, style Style, queues ...QueueSpec) *story {
	config := capacityConfig(queues...)
	config.Style = style
	config.Preemption = Preemption{Enabled: true, Interval: time.Second, MaxPerRound: 1}
	s := newStory(t, config)
	s.EnableLoans(2)
	s.AddNode("n", "n", "/n", gib(4), s.Partition(""))
	return s
}

func preemptableQueue(name string, capacity float64) QueueSpec {
	spec := leafQueue(name, capacity)
	spec.Preemptable = true
	spec.MinShareTimeout = 0
	return spec
}

// runs has a new application granted so many containers of 1 GiB, in lent room if there is no other.
func (s *story) runs(user string, queue *Queue, count int) *App {
	s.t.Helper()
	app := s.AddApp(user, user, queue, 0)
	s.Loans.Permit(app, true)
	s.ask(app, count, 1, AnyPlace)
	node := s.Partition("").nodes.items[0]
	s.Loans.SetOffer(node, gib(int64(count)))
	s.expectPlaced(strings.TrimSpace(strings.Repeat(user+"@n ", count)))
	s.Loans.SetOffer(node, Resources{})
	return app
}

// expectVictims ends those of the next seconds, and compares them with a list such as "ann bob(borrower)".
func (s *story) expectVictims(want string) {
	s.t.Helper()
	var victims []*Grant
	for i := 0; i < 3 && len(victims) == 0; i++ {
		victims = s.tick(time.Second)
	}
	var names []string
	for _, g := range victims {
		name := g.App.Owner.(string)
		if g.borrowed {
			name += "(borrower)"
		}
		names = append(names, name)
		s.Release(g)
	}
	s.expect("victims", strings.Join(names, " "), want)
}

func inEitherStyle(t *testing.T, test func(*testing.T, Style)) {
	for _, style := range []Style{Capacity, Fair} {
		t.Run(fmt.Sprint(style), func(t *testing.T) { test(t, style) })
	}
}

func TestAQueuePreemptsOnlyForWhatItHasNotBorrowed(t *testing.T) {
	inEitherStyle(t, func(t *testing.T, style Style) {
		s := newLendingStory(t, style, preemptableQueue("a", 0.5), preemptableQueue("b", 0.5))
		s.runs("ann", s.Root().Child("a"), 4)
		bob := s.runs("bob", s.Root().Child("b"), 1)
		s.ask(bob, 9, 1, AnyPlace)
		s.expectVictims("ann")
		s.expectPlaced("bob@n")
		s.expectVictims("")
	})
}

func TestBorrowersAtAQueuesMaximumMakeWayForAGuarantee(t *testing.T) {
	inEitherStyle(t, func(t *testing.T, style Style) {
		parent := preemptableQueue("p", 0.5)
		parent.IsParent = true
		parent.Quotas.Max = Evenly(Fraction, 0.5)
		parent.Children = []QueueSpec{preemptableQueue("a", 0.5), preemptableQueue("b", 0.5)}
		if style == Fair {
			// These fractions are of the cluster.
			parent.Children = []QueueSpec{preemptableQueue("a", 0.25), preemptableQueue("b", 0.25)}
		}
		s := newLendingStory(t, style, parent, preemptableQueue("c", 0.5))
		p := s.Root().Child("p")
		s.runs("cy", s.Root().Child("c"), 3)
		s.runs("ann", p.Child("a"), 2)
		s.ask(s.AddApp("bob", "bob", p.Child("b"), 0), 9, 1, AnyPlace)
		// Bob needs room under the maximum, and real room. Ann's owner is within her share.
		s.expectVictims("ann(borrower) cy")
		s.expectPlaced("bob@n")
		s.expectVictims("")
	})
}

func TestFreedRoomGoesToAQueueThatWouldPreemptForIt(t *testing.T) {
	inEitherStyle(t, func(t *testing.T, style Style) {
		s := newLendingStory(t, style, preemptableQueue("a", 0.5), preemptableQueue("b", 0.5))
		s.runs("ann", s.Root().Child("a"), 6)
		bob := s.runs("bob", s.Root().Child("b"), 1)
		s.ask(bob, 9, 1, AnyPlace)
		s.Release(s.granted[0])
		s.expectPlaced("bob@n")
		s.expect("promoted", len(s.Loans.TakePromoted()), 0)
		s.Release(s.granted[1])
		s.expectPlaced("")
		s.expect("promoted once both have their share", len(s.Loans.TakePromoted()), 1)
	})
}

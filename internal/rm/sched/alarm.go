package sched

import (
	"container/heap"
	"time"
)

// alarm is when an ask's locality delay ends. An ask has at most one, however often the delay is worked out anew.
type alarm struct {
	at  time.Time
	set bool
	// slot is its place in the heap.
	slot int
}

// alarms is a heap of asks, soonest first.
type alarms []*ask

func (h alarms) Len() int           { return len(h) }
func (h alarms) Less(i, j int) bool { return h[i].alarm.at.Before(h[j].alarm.at) }

func (h alarms) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].alarm.slot, h[j].alarm.slot = i, j
}

func (h *alarms) Push(item any) {
	a := item.(*ask)
	a.alarm.set, a.alarm.slot, *h = true, len(*h), append(*h, a)
}

func (h *alarms) Pop() any {
	last := len(*h) - 1
	a := (*h)[last]
	a.alarm.set, (*h)[last], *h = false, nil, (*h)[:last]
	return a
}

func (s *Scheduler) setAlarm(a *ask, at time.Time) {
	if a.alarm.at = at; a.alarm.set {
		heap.Fix(&s.alarms, a.alarm.slot)
	} else {
		heap.Push(&s.alarms, a)
	}
}

func (s *Scheduler) ringAlarms() {
	for len(s.alarms) > 0 && !s.now.Before(s.alarms[0].alarm.at) {
		if a := heap.Pop(&s.alarms).(*ask); a.parked == atNamedPlaces {
			s.rouse(a)
		}
	}
}

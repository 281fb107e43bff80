package cluster

import (
	"container/list"
	"iter"
	"time"
)

// deadlines all have one duration, so they fall due in the order in which they were set.
type deadlines[T any] struct {
	after time.Duration
	queue list.List
}

// deadline is kept in the thing that it is for.
type deadline[T any] struct {
	of    T
	at    time.Time
	entry *list.Element
}

func (d *deadlines[T]) set(now time.Time, deadline *deadline[T], of T) {
	if deadline.entry != nil && deadline.at.Sub(now) >= d.after {
		return
	}
	// A little extra lets most heartbeats leave the queue as it is.
	deadline.of, deadline.at = of, now.Add(d.after+d.after/64)
	if deadline.entry == nil {
		deadline.entry = d.queue.PushBack(deadline)
	} else {
		d.queue.MoveToBack(deadline.entry)
	}
}

func (d *deadlines[T]) clear(deadline *deadline[T]) {
	if deadline.entry != nil {
		d.queue.Remove(deadline.entry)
		deadline.entry = nil
	}
}

// due clears and yields each deadline that has passed.
func (d *deadlines[T]) due(now time.Time) iter.Seq[T] {
	return func(yield func(T) bool) {
		for d.queue.Len() > 0 {
			first := d.queue.Front().Value.(*deadline[T])
			if now.Before(first.at) {
				return
			}
			d.clear(first)
			if !yield(first.of) {
				return
			}
		}
	}
}

package sched

// Cause is what keeps an ask waiting.
type Cause int

// The causes, from the most lasting.
const (
	NoNodes Cause = iota
	TooLargeForNodes
	QueueAtMax
	NoRoom
	NoRoomAtNamedPlaces
	Blacklisted
	// ItsTurn means that nothing is in the way, and Place has yet to get to it.
	ItsTurn
)

// Wait says why an ask has not been served.
type Wait struct {
	Cause Cause
	Count int
	Size  Resources
	// Queue, Used and Limit describe the limit in the way: a queue's maximum, or else the cluster's size.
	Queue       *Queue
	Used, Limit Resources
}

// Waits explains up to most of the application's asks, in the order in which they are served.
func (s *Scheduler) Waits(app *App, most int) []Wait {
	var waits []Wait
	for _, a := range app.sortedAsks() {
		if a.count > 0 && len(waits) < most {
			waits = append(waits, s.explain(a))
		}
	}
	return waits
}

func (s *Scheduler) explain(a *ask) Wait {
	w := Wait{Count: a.count, Size: a.shape.size, Queue: s.root, Used: s.root.used, Limit: s.total}
	switch full := s.queueInTheWay(a); {
	case s.nodeCount == 0:
		w.Cause = NoNodes
	case !s.fitsAnEmptyNode(w.Size):
		w.Cause = TooLargeForNodes
	case full != nil:
		w.Cause, w.Queue, w.Used, w.Limit = QueueAtMax, full, full.used, s.limit(full)
	case a.parked && a.strict:
		w.Cause = NoRoomAtNamedPlaces
	case a.shape.fitCount == 0:
		w.Cause = NoRoom
	case a.parked:
		w.Cause = Blacklisted
	default:
		w.Cause = ItsTurn
	}
	return w
}

func (s *Scheduler) queueInTheWay(a *ask) *Queue {
	for q := a.app.queue; q != nil; q = q.parent {
		if q.capped() && !s.calc.fits(a.shape.size, s.limit(q).Minus(q.used)) {
			return q
		}
	}
	return nil
}

func (s *Scheduler) fitsAnEmptyNode(size Resources) bool {
	for capacity := range s.capacities {
		if s.calc.fits(size, capacity) {
			return true
		}
	}
	return false
}

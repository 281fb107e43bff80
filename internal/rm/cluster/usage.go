package cluster

import (
	"time"

	"github.com/spindle-yarn/spindle/internal/history/past"
	"github.com/spindle-yarn/spindle/internal/rm/sched"
	"github.com/spindle-yarn/spindle/internal/wire/clientrm"
)

const millisPerSecond = 1000

// resourceMillis is memory and cores, each multiplied by the milliseconds for which it was held.
type resourceMillis [2]int64

// plus adds the holding of a size for a time.
func (r resourceMillis) plus(size *sched.Resources, held time.Duration) resourceMillis {
	r[sched.Memory] += size[sched.Memory] * held.Milliseconds()
	r[sched.VCores] += size[sched.VCores] * held.Milliseconds()
	return r
}

func (r resourceMillis) plusSeconds(seconds [2]int64) resourceMillis {
	r[sched.Memory] += seconds[sched.Memory] * millisPerSecond
	r[sched.VCores] += seconds[sched.VCores] * millisPerSecond
	return r
}

func (r resourceMillis) minus(earlier resourceMillis) resourceMillis {
	r[sched.Memory] -= earlier[sched.Memory]
	r[sched.VCores] -= earlier[sched.VCores]
	return r
}

func (r resourceMillis) seconds() [2]int64 {
	return [2]int64{r[sched.Memory] / millisPerSecond, r[sched.VCores] / millisPerSecond}
}

// appUsage is what an application holds and has held: Hadoop's RMAppAttemptMetrics, over all attempts.
// Its times are counted from the cluster's start.
type appUsage struct {
	current sched.Resources
	// held is what it has held up to heldAsOf, and preempted the part of that in containers that were preempted.
	held, preempted resourceMillis
	heldAsOf        time.Duration
}

func (u *appUsage) heldUntil(uptime time.Duration) resourceMillis {
	return u.held.plus(&u.current, uptime-u.heldAsOf)
}

func (u *appUsage) add(uptime time.Duration, size *sched.Resources)    { u.change(uptime, size, 1) }
func (u *appUsage) remove(uptime time.Duration, size *sched.Resources) { u.change(uptime, size, -1) }

func (u *appUsage) change(uptime time.Duration, size *sched.Resources, sign int64) {
	// Whole milliseconds lose nothing to rounding, however often this is called.
	uptime = uptime.Truncate(time.Millisecond)
	u.held = u.heldUntil(uptime)
	u.heldAsOf = uptime
	for kind := range size {
		u.current[kind] += sign * size[kind]
	}
}

const (
	// keptSpans is how many of an application's ended containers are remembered.
	keptSpans = 100
	// keptFaults is how many of those may be its first failures, which later containers do not push out.
	keptFaults = 50
)

// containerStats is what is remembered of an application's containers, for people to look at.
type containerStats struct {
	// spans is a ring of the containers that ended last. Once it is full, the search for a place begins at next.
	spans []span
	// pinned counts the spans that keep their places.
	next, pinned int

	allocated  int64
	placements clientrm.Placements
	preempted  clientrm.Preemptions

	firstFailure firstFailure
}

// span is a container's time on its node, kept small. Its times are counted from the cluster's start.
type span struct {
	node                                 *address
	number                               int64
	created, ended                       time.Duration
	attempt, exitStatus, askedMB, peakMB int32
	hasEnded, isPinned                   bool
}

func (ct *container) span() span {
	return span{
		node: ct.node.address, number: ct.id.Number, attempt: ct.id.Attempt.Number, created: ct.created,
		askedMB: int32(ct.size()[sched.Memory]), peakMB: ct.peakMB,
	}
}

func (s *containerStats) rememberEnd(ct *container, uptime time.Duration, exitStatus int32) {
	last := ct.span()
	last.ended = uptime
	last.hasEnded = true
	last.exitStatus = exitStatus
	if s.pinned < keptFaults && past.IsFault(exitStatus) {
		last.isPinned = true
		s.pinned++
	}
	if len(s.spans) < keptSpans {
		s.spans = append(s.spans, last)
		return
	}
	for s.pinned > 0 && s.spans[s.next].isPinned {
		s.next = (s.next + 1) % keptSpans
	}
	s.spans[s.next] = last
	s.next = (s.next + 1) % keptSpans
}

func (s *containerStats) countPreemption(grant *sched.Grant) {
	s.preempted.Size = s.preempted.Size.Plus(sizeOf(grant.Size))
	if grant.Master {
		s.preempted.Masters++
	} else {
		s.preempted.Tasks++
	}
}

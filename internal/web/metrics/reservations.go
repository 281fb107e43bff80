package metrics

import (
	"github.com/spindle-yarn/spindle/internal/rm/report"
	"github.com/spindle-yarn/spindle/internal/wire/record"
	"github.com/spindle-yarn/spindle/yarn"
)

// plans gives the figures of each reservable queue.
func (s sink) plans(all []report.PlanTotals) {
	for _, plan := range all {
		size := func(name, help string, r yarn.Resources) {
			s.size(name, help, record.Size{MemoryMB: r.MemoryMB, VCores: r.VCores}, "queue", plan.Queue)
		}
		const promisable = "that a reservable queue can promise."
		s.gauge("plan_capacity_memory_bytes", "Memory "+promisable, plan.Capacity.MemoryMB*bytesPerMB,
			"queue", plan.Queue)
		// A plan has no limit on cores where the scheduler does not count them, and 0 would say the opposite.
		if plan.Capacity.VCores > 0 {
			s.gauge("plan_capacity_vcores", "Cores "+promisable, plan.Capacity.VCores, "queue", plan.Queue)
		}
		size("plan_promised", "that its reservations hold now.", plan.Promised)
		size("plan_used", "that the applications in its reservations use.", plan.Used)
		s.gauge("plan_reservations", "Reservations in a queue's plan.", int64(plan.Reservations), "queue", plan.Queue)
		outcomes := map[string]int64{
			"accepted": plan.Accepted, "refused": plan.Refused, "moved": plan.Moved, "dropped": plan.Dropped,
		}
		for outcome, count := range outcomes {
			s.counter("plan_decisions", "Reservations accepted or refused, and moved or dropped as their queue shrank.",
				count, "queue", plan.Queue, "outcome", outcome)
		}
	}
}

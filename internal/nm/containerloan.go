package nm

import (
	"time"

	"github.com/spindle-yarn/spindle/internal/nm/runtime"
	"github.com/spindle-yarn/spindle/internal/overcommit"
	"github.com/spindle-yarn/spindle/yarn"
)

const (
	// restoreRounds is how many checks restore a promoted container's processes. One can miss a child that is born
	// while it is at work.
	restoreRounds = 3
	// kernelKillShadow is for how long after a kill for memory a borrower's failure is put down to that, on a node
	// whose cgroups do not say who was killed.
	kernelKillShadow = 10 * time.Second
	kernelKillDetail = "The node ran out of memory, and the kernel kills such containers first."
)

// containerLoan is a container's part in overcommit, as an owner or a borrower. The node's lock guards it.
type containerLoan struct {
	history overcommit.History
	// cachedMB is the part of its last measurement that is only page cache.
	cachedMB int64
	// busySeconds is the processor time of its processes at measuredAt.
	busySeconds float64
	measuredAt  time.Time
	cores       float64
	// evicted says that the node has killed it for its owners' sake.
	evicted bool
	// kernelKills is the machine's count, which was last seen to rise during the loan at kernelKillAt.
	kernelKills  int64
	kernelKillAt time.Time
	restoresLeft int
}

// measure takes a container's use to be its resident memory, or what its cgroup holds if that is more. The page cache
// that an owner keeps using counts too, since it would be slowed without it.
func (l *containerLoan) measure(config *overcommit.Config, now time.Time, m *measurement) {
	var resident int64
	var seconds float64
	for _, process := range m.processes {
		resident += process.Resident
		seconds += process.Seconds + process.ChildSeconds
	}
	// The kernel counts processor time too coarsely for a shorter stretch.
	if elapsed := now.Sub(l.measuredAt); elapsed >= overcommit.LongestPause {
		l.cores = max(seconds-l.busySeconds, 0) / elapsed.Seconds()
		l.busySeconds = seconds
		l.measuredAt = now
	}
	needed := max(resident, m.pinned)
	used := needed
	if !m.isBorrowed {
		used = max(resident, m.pinned+m.cached)
	}
	l.cachedMB = (used - needed) / megabyte
	config.Measure(&l.history, now, overcommit.Use{MemoryMB: (used + megabyte - 1) / megabyte, Cores: l.cores})
}

func (l *containerLoan) noteKernelKills(now time.Time, count int64) {
	if count > l.kernelKills {
		l.kernelKills = count
		l.kernelKillAt = now
	}
}

func (l *containerLoan) followsKernelKill(now time.Time) bool {
	return now.Sub(l.kernelKillAt) < kernelKillShadow
}

func evictionDiagnostics(detail string) string {
	return "Container preempted by its node: it ran in memory that other containers had been granted and were not " +
		"using, and they need it now. " + detail + " Nothing is wrong with the application. With the tag " +
		overcommit.NeverBorrowTag + " it would wait for room of its own."
}

// markIfBorrowed makes a borrower's command the kernel's first victim, before it begins. The caller holds the lock.
func (c *container) markIfBorrowed(process runtime.Process) {
	if !c.grant.Borrowed || process.PID() <= 0 {
		return
	}
	c.loan.kernelKills = runtime.KernelKills()
	c.loan.kernelKillAt = time.Time{}
	if err := runtime.SetFirstVictim(process.PID(), true); err != nil {
		c.node.Log.Warn("cannot make a borrower the kernel's first victim", "container", c.id, "error", err)
	}
	c.node.lender.wake()
}

// promote makes an owner of a borrower. The caller holds the lock.
func (c *container) promote() {
	if !c.grant.Borrowed || c.Stopping() {
		return
	}
	n := c.node
	n.Log.Info("container promoted", "container", c.id)
	c.grant.Borrowed = false
	c.loan.restoresLeft = restoreRounds
	c.save()
	c.sandbox.SetBorrowed(false)
	go c.sandbox.Limit(limitsOf(c.grant))
	n.scheduler.Schedule()
	n.lender.wake()
}

// wasKilledForOthers reports whether the kernel has killed a process in a borrower's cgroup for a shortage outside it.
// In doubt it was, since a container that is too large for its grant will show that when it runs again.
func (c *container) wasKilledForOthers() bool {
	return c.sandbox.RanOutOfMemory() && !c.sandbox.HitOwnLimit()
}

// endsByEviction reports whether a run was a borrower's that the node or the kernel has ended for the owners' sake,
// and if so how that is to be reported.
func (c *container) endsByEviction(exit runtime.Exit) (end ending, isEviction bool) {
	n := c.node
	n.mu.Lock()
	isBorrowed := c.grant.Borrowed
	loan := c.loan
	n.mu.Unlock()
	cause, killed := c.killCause()
	switch {
	case !isBorrowed:
		return end, false
	case c.sandbox.RanOutOfMemory():
		isEviction = c.wasKilledForOthers()
	case exit.Code == 0 && !exit.Stopped && !exit.Lost:
		return end, false
	case loan.evicted && cause.ExitStatus == yarn.ExitPreempted:
		return ending{cause.ExitStatus, cause.Diagnostics}, true
	case !killed && !c.sandbox.MemoryIsLimited():
		// If the kernel has killed a child, the command may end with any code.
		now := time.Now()
		loan.noteKernelKills(now, runtime.KernelKills())
		isEviction = loan.followsKernelKill(now)
	}
	return ending{yarn.ExitPreempted, evictionDiagnostics(kernelKillDetail)}, isEviction
}

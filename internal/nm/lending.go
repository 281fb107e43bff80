package nm

import (
	"context"
	"fmt"
	"syscall"
	"time"

	"github.com/spindle-yarn/spindle/internal/nm/nodestatus"
	"github.com/spindle-yarn/spindle/internal/nm/runtime"
	"github.com/spindle-yarn/spindle/internal/overcommit"
	"github.com/spindle-yarn/spindle/internal/wire/record"
	"github.com/spindle-yarn/spindle/yarn"
)

// lender is the node's part in overcommit. It measures the containers, says what can be lent, and evicts borrowers
// before the owners are short of memory, whether or not the ResourceManager can be reached. Should owners grow faster
// than it can act, the kernel kills the borrowers first: see containerloan.go.
type lender struct {
	node   *node
	config *overcommit.Config
	// arrivals wakes it when a borrower starts or is promoted.
	arrivals chan struct{}

	// The node's lock guards the rest.

	// reachableMB is what the containers used at the last check, with what the machine had left. It is 0 if not known.
	reachableMB int64
	// lastShort is when the node last had to evict.
	lastShort time.Time
	evicted   int64
}

func newLender(n *node) *lender {
	return &lender{node: n, config: &n.config.Overcommit, arrivals: make(chan struct{}, 1)}
}

func (l *lender) wake() {
	select {
	case l.arrivals <- struct{}{}:
	default:
	}
}

// run checks until ctx ends. With overcommit off it sleeps, unless borrowers are left from when that was on.
func (l *lender) run(ctx context.Context) {
	for {
		var due <-chan time.Time
		if pause, again := l.check(); again {
			due = time.After(pause)
		}
		select {
		case <-ctx.Done():
			return
		case <-due:
		case <-l.arrivals:
		}
	}
}

// measurement is what one check finds of a container whose command runs.
type measurement struct {
	container *container
	process   runtime.Process
	processes []runtime.Usage
	// pinned and cached are what its cgroup holds, in bytes.
	pinned, cached int64
	isBorrowed     bool
	// isMaimed says that the kernel has killed one of a borrower's processes for the owners' sake.
	isMaimed bool
	// restores says that it has been promoted, and that its processes are to lose their mark as the first victims.
	restores bool
}

// check measures the containers and evicts whom it must. It returns when to do so again, if ever.
func (l *lender) check() (pause time.Duration, again bool) {
	n := l.node
	all, isNeeded := l.running()
	if len(all) == 0 {
		l.forgetMachine()
		return overcommit.LongestPause, isNeeded
	}
	processes := make([]runtime.Process, len(all))
	for i := range all {
		processes[i] = all[i].process
	}
	for i, found := range n.runtime.Measure(processes) {
		m := &all[i]
		m.processes = found
		m.pinned, m.cached = m.container.sandbox.HeldMemory()
		m.isMaimed = m.isBorrowed && m.container.wasKilledForOthers()
		if m.restores {
			l.restoreStanding(m)
		}
	}
	machine := n.runtime.Machine()
	kernelKills := runtime.KernelKills()

	n.mu.Lock()
	defer n.mu.Unlock()
	now := time.Now()
	for i := range all {
		c := all[i].container
		c.loan.measure(l.config, now, &all[i])
		c.loan.noteKernelKills(now, kernelKills)
		if all[i].isMaimed && c.grant.Borrowed && !c.Stopping() {
			// Left alive, it would report its tasks as failed.
			l.lastShort = now
			c.evict(kernelKillDetail)
		}
	}
	return l.protectOwners(now, machine), true
}

// running lists the containers to be measured, and reports whether anything is lent or may be.
func (l *lender) running() (all []measurement, isNeeded bool) {
	n := l.node
	n.mu.Lock()
	defer n.mu.Unlock()
	isNeeded = l.config.Enabled
	for _, c := range n.containers {
		if c.process == nil || c.process.PID() <= 0 {
			continue
		}
		restores := c.loan.restoresLeft > 0
		if restores {
			c.loan.restoresLeft--
		}
		isNeeded = isNeeded || c.grant.Borrowed || restores
		all = append(all, measurement{
			container: c, process: c.process, isBorrowed: c.grant.Borrowed, restores: restores,
		})
	}
	if !isNeeded {
		return nil, false
	}
	return all, true
}

func (l *lender) forgetMachine() {
	l.node.mu.Lock()
	defer l.node.mu.Unlock()
	l.reachableMB = 0
}

// restoreStanding ignores errors, since they mean that a process has ended.
func (l *lender) restoreStanding(m *measurement) {
	_ = runtime.SetFirstVictim(m.process.PID(), false)
	for _, process := range m.processes {
		_ = runtime.SetFirstVictim(process.PID, false)
	}
}

// The methods below are called with the node's lock held.

// protectOwners evicts until the containers fit, and returns how long the next check may wait.
func (l *lender) protectOwners(now time.Time, machine runtime.Machine) time.Duration {
	containers, views := l.survey(now)
	usedMB := overcommit.UsedMB(views)
	l.reachableMB = 0
	if machine.Total > 0 {
		l.reachableMB = usedMB + (machine.Total-machine.Used)/megabyte
		for _, c := range containers {
			// The machine counts page cache as available.
			l.reachableMB -= c.loan.cachedMB
		}
	}
	capacityMB := l.capacityMB()
	for _, i := range l.config.Victims(capacityMB, views) {
		l.lastShort = now
		const format = "The node's containers were using %d MiB of the %d MiB that they can have. This one used " +
			"%d MiB and had run for %v, and was chosen as losing the least work."
		victim := &views[i]
		ran := victim.Ran.Round(time.Second)
		containers[i].evict(fmt.Sprintf(format, usedMB, capacityMB, victim.History.Latest().MemoryMB, ran))
	}
	for i := range views {
		if views[i].Borrowed {
			return overcommit.Pause(capacityMB, usedMB)
		}
	}
	return overcommit.LongestPause
}

// capacityMB is the node's, or less if other programs have left the machine short.
func (l *lender) capacityMB() int64 {
	if l.reachableMB > 0 {
		return min(l.node.capacity.MemoryMB, l.reachableMB)
	}
	return l.node.capacity.MemoryMB
}

// survey lists the containers that have memory, or will have.
func (l *lender) survey(now time.Time) (containers []*container, views []overcommit.Container) {
	for _, c := range l.node.containers {
		if c.hasEnded() || c.finalStatus != nil || c.loan.evicted {
			continue
		}
		view := overcommit.Container{
			Granted:  overcommit.Use{MemoryMB: c.grant.Size.MemoryMB, Cores: float64(c.grant.Size.VCores)},
			History:  &c.loan.history,
			Borrowed: c.grant.Borrowed,
		}
		if !c.Stopping() {
			view.Ran = now.Sub(c.arrived)
		}
		containers = append(containers, c)
		views = append(views, view)
	}
	return containers, views
}

// offer returns what the node can lend. A node that has just had to evict lends nothing.
func (l *lender) offer() record.Size {
	if !l.config.Enabled {
		return record.Size{}
	}
	now := time.Now()
	if l.wasJustShort(now) {
		return record.Size{}
	}
	_, views := l.survey(now)
	room := l.config.Offer(overcommit.Use{MemoryMB: l.capacityMB(), Cores: float64(l.node.capacity.VCores)}, views)
	return record.Size{MemoryMB: room.MemoryMB, VCores: int64(room.Cores)}
}

func (l *lender) wasJustShort(now time.Time) bool {
	return now.Sub(l.lastShort) < 2*overcommit.LongestPause
}

// status is nil if the node neither lends nor has lent.
func (l *lender) status() *nodestatus.Lending {
	status := nodestatus.Lending{Evicted: l.evicted, Lendable: l.offer()}
	for _, c := range l.node.containers {
		if c.grant.Borrowed && !c.hasEnded() {
			status.Borrowers++
			status.Lent = status.Lent.Plus(record.Size(c.grant.Size))
		}
	}
	if !l.config.Enabled && status.Borrowers+status.Evicted == 0 {
		return nil
	}
	return &status
}

// evict ends a borrower without the usual time to stop, since its memory is needed now.
func (c *container) evict(detail string) {
	c.loan.evicted = true
	c.Kill(yarn.ExitPreempted, evictionDiagnostics(detail))
	if c.process != nil && !c.awaitsBegin {
		c.process.Signal(syscall.SIGKILL)
		c.process.Stop()
	}
}

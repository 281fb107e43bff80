package isolate

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spindle-yarn/spindle/internal/nm/cgroup"
	"github.com/spindle-yarn/spindle/internal/pause"
	"github.com/spindle-yarn/spindle/yarn"
)

// The kernel announces a shortage of memory before it kills, so its decision is waited for, for a second in all.
const (
	killPolls        = 200
	killPollInterval = 5 * time.Millisecond
)

// Limits is a container's share of the machine.
type Limits struct {
	Size          yarn.Resources
	Opportunistic bool
	// Version is that of the container's token. Limits never replace those of a higher version.
	Version int32
}

// group is one container's cgroups, as a cgroup.Group has them.
type group interface {
	Make() error
	Limit(size yarn.Resources, opportunistic bool) error
	YieldMemory()
	Deny(devices []cgroup.Device) error
	Add(pid int) error
	Processes() []int
	WatchMemory(ctx context.Context, short func()) error
	RanOutOfMemory() bool
	CountShortages() *cgroup.Shortages
	Held() (pinned, cached int64)
	Peak() int64
	Remove() error
}

// Sandbox confines the processes of one container. On a node without cgroups it does nothing.
type Sandbox struct {
	container    string
	group        group
	limitsMemory bool
	log          *slog.Logger
	// memoryIsLimited says that the kernel has accepted the newest limit on memory.
	memoryIsLimited atomic.Bool
	borrowed        atomic.Bool

	// mu is held while limits are written, so that the newest are written last.
	mu     sync.Mutex
	exists bool
	limits Limits
	// shortages is nil unless the container began as a borrower.
	shortages *cgroup.Shortages
}

// Sandbox names the sandbox of the container with the id, whether that exists or not.
func (i *Isolator) Sandbox(container string) *Sandbox {
	return &Sandbox{container: container, group: i.cgroups.Group(container), limitsMemory: i.LimitsMemory(), log: i.log}
}

// Create makes the sandbox, or takes over one that an earlier NodeManager made, and sets its limits.
func (s *Sandbox) Create(limits Limits) error {
	if err := s.group.Make(); err != nil {
		return err
	}
	s.mu.Lock()
	s.exists = true
	if s.borrowed.Load() && s.shortages == nil {
		s.shortages = s.group.CountShortages()
	}
	s.mu.Unlock()
	s.Limit(limits)
	return nil
}

// Limit changes the limits. If the sandbox does not exist yet, they are kept for Create.
func (s *Sandbox) Limit(limits Limits) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if limits.Version >= s.limits.Version {
		s.limits = limits
	}
	if !s.exists {
		return
	}
	err := s.group.Limit(s.limits.Size, s.limits.Opportunistic)
	if err != nil {
		s.log.Warn("cannot set a cgroup's limits", "container", s.container, "error", err)
	}
	if s.borrowed.Load() {
		s.group.YieldMemory()
	}
	s.memoryIsLimited.Store(err == nil && s.limitsMemory)
}

// SetBorrowed says whether the kernel is to reclaim from this container before others. It counts from the next Limit.
func (s *Sandbox) SetBorrowed(borrowed bool) { s.borrowed.Store(borrowed) }

// MemoryIsLimited reports whether the kernel holds this container to its memory. The kernel may refuse a limit, as
// when the container already uses more, and then the limit is left to the monitor.
func (s *Sandbox) MemoryIsLimited() bool { return s.memoryIsLimited.Load() }

// Deny keeps its processes from opening the devices.
func (s *Sandbox) Deny(devices []cgroup.Device) error { return s.group.Deny(devices) }

// Add moves a process in. Its children will be born there.
func (s *Sandbox) Add(pid int) error { return s.group.Add(pid) }

// WatchMemory calls short whenever the container may be running out of memory, until ctx ends. That is while the
// kernel chooses a victim, so the processes with the pids can still be looked at.
func (s *Sandbox) WatchMemory(ctx context.Context, short func(pids []int)) {
	if err := s.group.WatchMemory(ctx, func() { short(s.group.Processes()) }); err != nil {
		s.log.Warn("cannot watch a cgroup", "container", s.container, "error", err)
	}
}

// AwaitKernelKill reports whether a shortage of memory ends with a process being killed. The kernel may find that it
// can free enough without.
func (s *Sandbox) AwaitKernelKill(ctx context.Context) bool {
	for range killPolls {
		if s.RanOutOfMemory() {
			return true
		}
		if !pause.For(ctx, killPollInterval) {
			break
		}
	}
	return s.RanOutOfMemory()
}

// RanOutOfMemory reports whether the kernel has killed one of the container's processes for memory.
func (s *Sandbox) RanOutOfMemory() bool { return s.group.RanOutOfMemory() }

// HitOwnLimit reports whether a borrower is known to have run into its own limit on memory.
func (s *Sandbox) HitOwnLimit() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.shortages != nil && s.shortages.AnyAtOwnLimit()
}

// HeldMemory returns the bytes that the kernel cannot take back from the container, and those of the page cache that
// it keeps using. Both are 0 without a memory cgroup.
func (s *Sandbox) HeldMemory() (pinned, cached int64) { return s.group.Held() }

// PeakMemory is the most bytes that the container has had, or 0 if the kernel does not say.
func (s *Sandbox) PeakMemory() int64 { return s.group.Peak() }

// Remove kills whatever is still in the sandbox, and deletes it.
func (s *Sandbox) Remove() error {
	s.mu.Lock()
	s.exists = false
	if s.shortages != nil {
		s.shortages.Close()
	}
	s.mu.Unlock()
	return s.group.Remove()
}

package cgroup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// opportunisticSwappiness has an OPPORTUNISTIC container swapped out before others.
	opportunisticSwappiness = 100
	// eventCounterSize is the size of what is read from an eventfd.
	eventCounterSize = 8
)

func (g Group) limitMemory(limit int64, opportunistic bool) error {
	if !g.memory.inUse() {
		return nil
	}
	softLimit := int64(g.tree.config.SoftLimit * float64(limit))
	swappiness := g.tree.config.Swappiness
	if opportunistic {
		softLimit = 0
		swappiness = opportunisticSwappiness
	}
	if !g.memory.v2 {
		// Newer kernels are dropping these two hints, and the limit does not depend on them.
		_ = g.memory.write("memory.soft_limit_in_bytes", softLimit)
		_ = g.memory.write("memory.swappiness", swappiness)
		return g.memory.write("memory.limit_in_bytes", limit)
	}
	// Version 2 has no swappiness, so swap is either allowed or not. A kernel without swap has no such file.
	swapLimit := "max"
	if swappiness == 0 {
		swapLimit = "0"
	}
	_ = g.memory.write("memory.swap.max", swapLimit)
	softErr := g.memory.write("memory.low", softLimit)
	hardErr := g.memory.write("memory.max", limit)
	return errors.Join(softErr, hardErr)
}

// YieldMemory has the kernel reclaim from the container before others, until its limits are next set. It is a hint,
// which newer kernels are dropping from version 1.
func (g Group) YieldMemory() {
	switch {
	case g.memory.v2:
		_ = g.memory.write("memory.low", 0)
	case g.memory.inUse():
		_ = g.memory.write("memory.soft_limit_in_bytes", 0)
	}
}

// Peak is the most memory that the container has had, in bytes, or 0 if the kernel does not say.
func (g Group) Peak() int64 {
	file := "memory.max_usage_in_bytes"
	if g.memory.v2 {
		file = "memory.peak"
	}
	words := g.memory.words(file)
	if len(words) == 0 {
		return 0
	}
	peak, _ := strconv.ParseInt(words[0], 10, 64)
	return peak
}

// RanOutOfMemory reports whether the kernel has killed one of the container's processes for lack of memory.
func (g Group) RanOutOfMemory() bool { return g.memory.hasCounted("oom_kill") }

// Held returns the bytes that the container cannot do without, which are its anonymous and shared memory with its files
// in any tmpfs, and the bytes of page cache that it has used more than once.
func (g Group) Held() (pinned, cached int64) {
	stat := g.memory.words("memory.stat")
	if g.memory.v2 {
		return countOf(stat, "anon") + countOf(stat, "shmem"), countOf(stat, "active_file")
	}
	return countOf(stat, "total_rss") + countOf(stat, "total_shmem"), countOf(stat, "total_active_file")
}

// countOf returns the number that follows a name, or 0.
func countOf(words []string, name string) int64 {
	i := slices.Index(words, name)
	if i < 0 || i+1 == len(words) {
		return 0
	}
	count, _ := strconv.ParseInt(words[i+1], 10, 64)
	return count
}

// WatchMemory calls onShortage whenever the container may be running out of memory, until ctx ends. The call comes
// as the kernel chooses a process to kill, so the container's processes can usually still be seen.
func (g Group) WatchMemory(ctx context.Context, onShortage func()) error {
	if !g.memory.inUse() {
		return nil
	}
	events, err := g.memory.subscribe()
	if err != nil {
		return err
	}
	defer events.Close()
	stopClosing := context.AfterFunc(ctx, func() { _ = events.Close() })
	defer stopClosing()
	raw, err := events.SyscallConn()
	if err != nil {
		return err
	}
	// The function runs once, and again each time that the kernel marks the file as readable, until it is closed.
	err = raw.Read(func(fd uintptr) (done bool) {
		if g.memory.readShortage(int(fd)) {
			onShortage()
		}
		return false
	})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// readShortage takes a notice from the file that subscribe returned, and reports whether memory has run out.
func (f folder) readShortage(fd int) bool {
	n, _ := unix.Read(fd, make([]byte, eventCounterSize))
	if f.v2 {
		// Version 2 gives notice of every kind of event.
		return f.hasCounted("oom")
	}
	return n > 0
}

// eventsFile has a line with a name and a count for each kind of event.
func (f folder) eventsFile() string {
	if f.v2 {
		return "memory.events"
	}
	return "memory.oom_control"
}

// hasCounted reports whether the cgroup has had an event of a kind.
func (f folder) hasCounted(event string) bool { return countOf(f.words(f.eventsFile()), event) > 0 }

// subscribe returns a file that becomes readable at an event: under version 2 the file of events itself, and under
// version 1 an eventfd that is registered for it.
func (f folder) subscribe() (*os.File, error) {
	events, err := os.OpenFile(filepath.Join(f.path, f.eventsFile()), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil || f.v2 {
		return events, err
	}
	defer events.Close()
	fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return nil, err
	}
	if err := f.write("cgroup.event_control", fmt.Sprintf("%d %d", fd, events.Fd())); err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), "eventfd"), nil
}

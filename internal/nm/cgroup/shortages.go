package cgroup

import (
	"encoding/binary"
	"os"

	"golang.org/x/sys/unix"
)

// Shortages tells a container that has run into its own limit on memory from one that was killed for a limit further
// up, or for the machine's. Only one goroutine may use it at a time.
//
// Version 2 counts the first kind. Version 1 gives notice to the cgroup whose limit is reached and to all below it, and
// to none if the machine is short. So a notice is for the container's own limit if its parent has not had it too.
type Shortages struct {
	memory      folder
	own, parent notices
}

// notices counts what arrives at an eventfd. Without a file it stays at 0.
type notices struct {
	file  *os.File
	count uint64
}

// CountShortages begins to count. Under version 1 it knows nothing of earlier shortages.
func (g Group) CountShortages() *Shortages {
	s := &Shortages{memory: g.memory}
	if !g.memory.inUse() || g.memory.v2 {
		return s
	}
	// The parent comes first, so that a notice in between is not taken for the container's own.
	var err error
	s.parent.file, err = g.tree.memory.subscribe()
	if err == nil {
		s.own.file, _ = g.memory.subscribe()
	}
	return s
}

// AnyAtOwnLimit reports whether the container is known to have run into its own limit.
func (s *Shortages) AnyAtOwnLimit() bool {
	if s.memory.v2 {
		return s.memory.hasCounted("oom")
	}
	// The kernel tells the parent first, so the parent is read last.
	own := s.own.total()
	return own > s.parent.total()
}

// Close ends the counting.
func (s *Shortages) Close() {
	// A file that is nil or closed only returns an error.
	_ = s.own.file.Close()
	_ = s.parent.file.Close()
}

func (n *notices) total() uint64 {
	raw, err := n.file.SyscallConn()
	if err != nil {
		return n.count
	}
	_ = raw.Control(func(fd uintptr) {
		var counter [eventCounterSize]byte
		if _, err := unix.Read(int(fd), counter[:]); err == nil {
			n.count += binary.NativeEndian.Uint64(counter[:])
		}
	})
	return n.count
}

// Package msg holds the requests and replies that pass between Spindle's
// daemons and their peers, and that are no part of the public API.
package msg

import (
	"net/netip"
	"time"

	"github.com/spindle-yarn/spindle/yarn"
)

// HadoopVersion is the release whose protocols Spindle speaks. Each daemon
// reports it, because Hadoop's check one another against a minimum.
const HadoopVersion = "3.5.0"

// Caller is who made a call on the client protocol.
type Caller struct {
	User string
	Addr netip.Addr
}

// AppFilter selects applications. Every field that is set must match.
type AppFilter struct {
	Types, Users, Queues, Tags []string
	States                     []yarn.AppState
	Name                       *string
	// OwnOnly keeps the caller's own applications.
	OwnOnly           bool
	Started, Finished Period
	Limit             int64
}

// Period is a range of Unix milliseconds, both ends included.
type Period struct{ Begin, End int64 }

// Contains reports whether t lies in the period. The zero time counts as 0.
func (p Period) Contains(t time.Time) bool {
	ms := Millis(t)
	return p.Begin <= ms && ms <= p.End
}

// Millis gives a time as YARN does: Unix milliseconds, and 0 for none.
func Millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// QueueQuery names a queue, and says how much to report of it.
type QueueQuery struct {
	Name                      string
	Apps, Children, Recursive bool
}

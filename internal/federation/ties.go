package federation

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spindle-yarn/spindle/internal/constraint"
	"github.com/spindle-yarn/spindle/yarn"
)

// Ties are the parts of a submission that only one cluster can honour. They bear on the choice of its home, and keep
// it from spanning clusters.
type Ties struct {
	// Reservation is from the submission's own field, or else from its tag reservation=ID.
	Reservation yarn.ReservationID
	IsGang      bool
	// Placement is the rule of the tags spread= and attribute=.
	Placement constraint.Rule
}

// TiesOf passes over a tag that is invalid, which the home refuses in its own words.
func TiesOf(spec yarn.Submission) Ties {
	// A cluster takes 10 tags by default, and joining their rules costs the square of their number.
	const maxTags = 1000
	tags := spec.Tags[:min(len(spec.Tags), maxTags)]
	ties := Ties{Reservation: spec.Reservation}
	ties.Placement, _ = constraint.FromAppTags(tags)
	ties.IsGang = slices.ContainsFunc(tags, isGangTag)
	for _, tag := range tags {
		text, isReservation := strings.CutPrefix(strings.ToLower(tag), "reservation=")
		if isReservation && ties.Reservation.IsZero() {
			ties.Reservation, _ = yarn.ParseReservationID(strings.TrimSpace(text))
		}
	}
	return ties
}

// ContainerTag begins the tag that says how many MB each of an application's containers has, which a submission does
// not. Only routers read it.
const ContainerTag = "container-mb="

// ContainersOf returns the memory of a container by ContainerTag, and how many must run at once. The first is 0 if
// the submission does not say.
func ContainersOf(spec yarn.Submission) (memoryMB, atOnce int64) {
	for _, tag := range spec.Tags {
		tag = strings.ToLower(strings.ReplaceAll(tag, " ", ""))
		memoryMB = max(memoryMB, numberAfter(ContainerTag, tag))
		atOnce = max(atOnce, numberAfter("gang=", tag))
	}
	return memoryMB, max(atOnce, 1)
}

// numberAfter returns 0 unless the tag is the prefix and a number. That has 32 bits, so two can be multiplied.
func numberAfter(prefix, tag string) int64 {
	text, hasPrefix := strings.CutPrefix(tag, prefix)
	if !hasPrefix {
		return 0
	}
	number, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		return 0
	}
	return number
}

func isGangTag(tag string) bool {
	return strings.HasPrefix(strings.ToLower(strings.ReplaceAll(tag, " ", "")), "gang=")
}

// NeedSpindle reports whether there is a tie that Hadoop's ResourceManager would pass over without a word.
func (t Ties) NeedSpindle() bool { return t.IsGang || !t.Placement.AllowsAll() }

// HoldAtHome reports whether there is any tie.
func (t Ties) HoldAtHome() bool { return t.NeedSpindle() || !t.Reservation.IsZero() }

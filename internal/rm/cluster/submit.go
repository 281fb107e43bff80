package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spindle-yarn/spindle/internal/rm/sched"
	"github.com/spindle-yarn/spindle/yarn"
)

const (
	maxTypeLength = 20
	maxNameLength = 64 << 10
	// noRequestID is the request id of an ask that gives none.
	noRequestID = -1
)

// NewApp gives out the next id, and the size of the largest container.
func (c *Cluster) NewApp(now time.Time) (yarn.AppID, yarn.Resources) {
	for {
		c.lastAppNumber++
		// A client may have made up an id for itself.
		if id := (yarn.AppID{Cluster: c.ID(), Number: c.lastAppNumber}); c.apps[id] == nil {
			return id, toYarn(c.maxSize(now))
		}
	}
}

// Submit accepts an application, or refuses it and records nothing. Submitting an id again changes nothing.
func (c *Cluster) Submit(now time.Time, user string, id yarn.AppID, spec yarn.Submission) error {
	if c.apps[id] != nil {
		return nil
	}
	spec, err := c.complete(spec)
	if err != nil {
		return err
	}
	masterAsks, err := c.masterAsks(now, spec)
	if err != nil {
		return err
	}
	queue, err := c.chooseQueue(user, spec.Queue)
	if err != nil {
		return err
	}
	a := &app{
		id: id, user: user, spec: spec, masterAsks: masterAsks,
		state: yarn.AppAccepted, submitted: now, usedUntil: now, nodes: map[yarn.NodeID]struct{}{},
	}
	a.sched, a.listed, c.apps[id] = c.sched.AddApp(a, queue, spec.Priority), c.submitted.PushBack(a), a
	c.note("application accepted", "app", id, "name", spec.Name, "user", user, "queue", queue.Path)
	c.startAttempt(now, a)
	c.place(now)
	return nil
}

// complete checks a submission's own fields and fills in their defaults.
func (c *Cluster) complete(spec yarn.Submission) (yarn.Submission, error) {
	if len(spec.Name) > maxNameLength {
		return spec, yarn.Errorf(yarn.ErrRefused, "The application's name has %d bytes, over the limit of %d", len(spec.Name), maxNameLength)
	}
	if len(spec.Tags) > c.config.MaxTags {
		return spec, yarn.Errorf(yarn.ErrRefused, "Too many applicationTags: %d, and a maximum of only %d are allowed", len(spec.Tags), c.config.MaxTags)
	}
	var tags []string
	for _, tag := range spec.Tags {
		if len(tag) > c.config.MaxTagLength {
			return spec, yarn.Errorf(yarn.ErrRefused, "Tag %.200s is too long: the limit is %d characters", tag, c.config.MaxTagLength)
		}
		if strings.ContainsFunc(tag, func(r rune) bool { return r < ' ' || r > '~' }) {
			return spec, yarn.Errorf(yarn.ErrRefused, "Tag %q is invalid: a tag can only have ASCII characters that print", tag)
		}
		tags = append(tags, strings.ToLower(tag))
	}
	slices.Sort(tags)
	spec.Tags = slices.Compact(tags)
	spec.Type = fmt.Sprintf("%.*s", maxTypeLength, spec.Type)
	spec.Priority = min(spec.Priority, c.config.MaxPriority)
	if spec.MaxAttempts <= 0 {
		spec.MaxAttempts = c.config.DefaultAttempts
	} else {
		spec.MaxAttempts = min(spec.MaxAttempts, c.config.MaxAttempts)
	}
	return spec, nil
}

// masterAsks gives what each attempt asks for its master: one container, of one size, at priority 0.
func (c *Cluster) masterAsks(now time.Time, spec yarn.Submission) ([]sched.Ask, error) {
	if spec.Unmanaged {
		return nil, nil
	}
	given := spec.MasterAsks
	if len(given) == 0 {
		given = []yarn.Ask{{Place: yarn.AnyPlace, Size: spec.MasterSize}}
	}
	isAny := func(ask yarn.Ask) bool { return ask.Place == yarn.AnyPlace }
	anywhere := slices.IndexFunc(given, isAny)
	if anywhere < 0 || slices.ContainsFunc(given[anywhere+1:], isAny) {
		return nil, yarn.Errorf(yarn.ErrInvalidAsk, "Invalid resource request: the master needs exactly one request for %s", yarn.AnyPlace)
	}
	if len(given) > maxEntries {
		return nil, tooManyEntries()
	}
	limit := c.maxSize(now)
	var asks []sched.Ask
	for _, ask := range given {
		ask = yarn.Ask{
			RequestID: noRequestID, Size: given[anywhere].Size, Count: 1,
			Place: ask.Place, Strict: ask.Strict, Label: cmp.Or(ask.Label, spec.Label),
		}
		if err := c.checkAsk(ask, limit); err != nil {
			return nil, err
		}
		asks = append(asks, c.normalize(ask, limit))
	}
	return asks, nil
}

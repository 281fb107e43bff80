package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spindle-yarn/spindle/internal/msg"
	"github.com/spindle-yarn/spindle/internal/rm/sched"
	"github.com/spindle-yarn/spindle/yarn"
)

const (
	maxTypeLength = 20
	maxNameLength = 64 << 10
	maxGang       = 100_000
	// noRequestID is the request id of an ask that gives none.
	noRequestID = -1
)

// NewApp gives out the next id, and the size of the largest container.
func (c *Cluster) NewApp(now time.Time) (yarn.AppID, yarn.Resources) {
	for {
		c.lastAppNumber++
		// A client may have made up an id for itself.
		if id := (yarn.AppID{Cluster: c.ID(), Number: c.lastAppNumber}); c.apps[id] == nil {
			return id, c.toYarn(c.maxSize(now, c.sched.Root()))
		}
	}
}

// Submit accepts an application, or refuses it and records nothing. Submitting an id again changes nothing.
func (c *Cluster) Submit(now time.Time, caller msg.Caller, id yarn.AppID, spec yarn.Submission) error {
	if c.apps[id] != nil {
		return nil
	}
	spec, err := c.complete(spec)
	if err != nil {
		return err
	}
	a := &app{id: id, user: caller.User, spec: spec, state: yarn.AppAccepted, submitted: now, nodes: map[int32]sentToken{}}
	if a.gang, err = gangSize(spec.Tags); err != nil {
		return err
	}
	queue, err := c.chooseQueue(now, caller, spec)
	if err != nil {
		return err
	}
	if err := c.checkRoomForApp(queue, caller.User); err != nil {
		return err
	}
	if a.masterAsks, err = c.masterAsks(now, a, queue); err != nil {
		return err
	}
	a.spec.Priority = min(cmp.Or(spec.Priority, queue.Spec.DefaultPriority), c.config.MaxPriority)
	a.sched, a.listed, c.apps[id] = c.sched.AddApp(a, a.user, queue, a.spec.Priority), c.submitted.PushBack(a), a
	if lifetime := cmp.Or(spec.Lifetime, queue.Spec.DefaultLifetime); lifetime > 0 {
		c.setLifetime(a, now.Add(lifetime))
	}
	c.note("application accepted", "app", id, "name", spec.Name, "user", a.user, "queue", queue.Path)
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
	if spec.MaxAttempts <= 0 {
		spec.MaxAttempts = c.config.DefaultAttempts
	} else {
		spec.MaxAttempts = min(spec.MaxAttempts, c.config.MaxAttempts)
	}
	return spec, nil
}

// masterAsks gives what each attempt asks for its master: one container, of one size, at priority 0.
func (c *Cluster) masterAsks(now time.Time, a *app, queue *sched.Queue) ([]sched.Ask, error) {
	spec := a.spec
	if spec.Unmanaged {
		_, err := c.partitionFor(queue, spec.Label)
		return nil, err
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
	limit := c.maxSize(now, queue)
	var asks []sched.Ask
	for _, raw := range given {
		raw.Priority, raw.RequestID, raw.Size, raw.Count = 0, noRequestID, given[anywhere].Size, 1
		ask, err := c.normalize(a, queue, raw, limit)
		if err != nil {
			return nil, err
		}
		if ask.Master = true; ask.Partition != nil {
			a.masterLabel = ask.Partition.Label
		}
		asks = append(asks, ask)
	}
	return asks, c.checkQueueHasSome(queue, asks[0].Size)
}

// gangSize reads the tag gang=N.
func gangSize(tags []string) (size int, err error) {
	for _, tag := range tags {
		if number, isGang := strings.CutPrefix(strings.ReplaceAll(tag, " ", ""), "gang="); isGang {
			earlier := size
			if size, err = strconv.Atoi(number); err != nil || size < 1 || size > maxGang || earlier != 0 {
				return 0, yarn.Errorf(yarn.ErrRefused, "The tag %q is invalid: an application may have one tag gang=N, with N from 1 to %d", tag, maxGang)
			}
		}
	}
	return size, nil
}

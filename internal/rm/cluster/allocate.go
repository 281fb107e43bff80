package cluster

import (
	"cmp"
	"slices"
	"time"

	"github.com/spindle-yarn/spindle/internal/rm/sched"
	"github.com/spindle-yarn/spindle/internal/wire/amrm"
	"github.com/spindle-yarn/spindle/internal/wire/record"
	"github.com/spindle-yarn/spindle/yarn"
)

// maxEntries bounds the asks, named places and blacklisted names that one application keeps.
const maxEntries = 1_000_000

func tooManyEntries() error {
	return yarn.Errorf(yarn.ErrInvalidAsk, "Invalid resource request: "+
		"an application may have at most %d asks and blacklisted names at once", maxEntries)
}

// Reply is an AllocateResponse whose containers are not signed yet.
type Reply struct {
	amrm.AllocateResponse
	Offers  []Offer
	Updates []UpdateOffer
	// Inherited are running containers of earlier attempts that the registration lacked.
	Inherited []Offer
}

// Allocate applies the whole of an ApplicationMaster's request, places what it can, and answers with the containers in
// the same reply. A request that is refused changes nothing. nmTokenKeyID is as for Register.
func (c *Cluster) Allocate(
	now time.Time, id yarn.AttemptID, request amrm.AllocateRequest, nmTokenKeyID int32,
) (Reply, error) {
	at, err := c.registeredAttempt(now, id)
	if err != nil {
		return Reply{}, err
	}
	expected := at.lastReply.ResponseID
	if record.NextResponseID(request.ResponseID) == expected {
		// The ApplicationMaster did not get the last reply, and repeats its request.
		return at.lastReply, nil
	}
	if request.ResponseID != expected {
		// Hadoop's clients parse the two numbers out of these words.
		return Reply{}, yarn.Errorf(yarn.ErrInvalidMasterRequest, "Invalid responseId in AllocateRequest from "+
			"application attempt: %v, expect responseId to be %d but get %d", id, expected, request.ResponseID)
	}
	call := allocateCall{c: c, now: now, at: at}
	asks, err := call.check(&request)
	if err == nil {
		err = call.checkSchedulingTogether(call.scheduled)
	}
	if err != nil {
		return Reply{}, err
	}
	var refused []amrm.UpdateError
	if at.state == yarn.AttemptRunning {
		refused = call.apply(&request, asks)
	}
	at.lastReply = call.reply(nmTokenKeyID)
	at.lastReply.UpdateErrors = refused
	return at.lastReply, nil
}

// allocateCall holds the steps of one Allocate.
type allocateCall struct {
	c   *Cluster
	now time.Time
	at  *attempt
	// scheduled are the SchedulingRequests that check has passed.
	scheduled []*schedulingRequest
}

// check refuses an invalid request. It returns the ResourceRequests of a valid one, normalized.
func (call *allocateCall) check(request *amrm.AllocateRequest) ([]sched.Ask, error) {
	at := call.at
	a := at.app
	asks, err := call.c.sizes.normalizeAll(call.now, request.Asks, a.queue(), a.spec.Label)
	if err != nil {
		return nil, err
	}
	if request.NeedsOpportunistic && !call.c.config.Opportunistic {
		return nil, yarn.Errorf(yarn.ErrRefused,
			"Opportunistic containers are not allocated, since %s is false", call.c.config.OpportunisticKey)
	}
	added := countEntries(request)
	err = cmp.Or(call.checkEntries(added), call.c.sizes.checkVariety(a.user, asks), checkUpdates(request.Updates))
	if err != nil {
		return nil, err
	}
	call.scheduled, err = call.checkScheduling(request.SchedulingRequests)
	if err != nil {
		return nil, err
	}
	if slices.Contains(request.Blacklist, yarn.AnyPlace) {
		return nil, yarn.Errorf(yarn.ErrInvalidBlacklist, "Cannot add %s to the blacklist", yarn.AnyPlace)
	}
	for _, id := range request.Releases {
		mayBeInherited := id.Attempt.App == a.id && a.spec.KeepContainers
		if id.Attempt != at.id && !mayBeInherited {
			return nil, yarn.Errorf(yarn.ErrInvalidRelease,
				"Cannot release container %v: it does not belong to %v", id, at.id)
		}
	}
	return asks, nil
}

// apply carries out a request that check has passed, and returns the updates that it refuses.
func (call *allocateCall) apply(request *amrm.AllocateRequest, asks []sched.Ask) (refused []amrm.UpdateError) {
	c := call.c
	at := call.at
	// A progress of NaN becomes 0 too.
	at.progress = 0
	if request.Progress > 0 {
		at.progress = min(request.Progress, 1)
	}
	at.registration.TrackingURL = cmp.Or(c.config.clip(request.TrackingURL), at.registration.TrackingURL)

	call.applyEntries(request, asks)
	if len(request.Updates) > 0 {
		refused = c.updates.request(call.now, at, request.Updates)
	}
	c.place(call.now)
	call.allocateOpportunistic()
	return refused
}

// applyEntries carries out the blacklist, the asks and the releases of a request, or of a part of one.
func (call *allocateCall) applyEntries(request *amrm.AllocateRequest, asks []sched.Ask) {
	c := call.c
	at := call.at
	c.sched.Blacklist(at.app.sched, request.Blacklist, request.Unblacklist)
	guaranteed := asks[:0]
	for i, ask := range asks {
		if request.Asks[i].Opportunistic && c.config.Opportunistic {
			at.opportunistic.set(ask)
		} else {
			guaranteed = append(guaranteed, ask)
		}
	}
	call.setAsks(guaranteed)
	call.applyScheduling()
	for _, id := range request.Releases {
		call.release(id)
	}
}

func (call *allocateCall) release(id yarn.ContainerID) {
	ct := call.at.app.containers.find(id)
	if ct == nil {
		call.c.recovery.releaseUnreported(call.now, call.at, id)
	} else if ct.acquired && !ct.grant.Master {
		call.c.takeAway(call.now, ct, released())
	}
}

// setAsks gives the scheduler an ApplicationMaster's new counts. It takes the containers that are ALLOCATED off them,
// since the counts were written without knowing of those, and releases any that are no longer asked for.
func (call *allocateCall) setAsks(asks []sched.Ask) {
	if len(asks) == 0 {
		return
	}
	unacquired := unacquiredByAsk{
		byWant: map[*sched.ContainerSpec][]*container{},
		wantOf: map[sched.RequestKey]*sched.ContainerSpec{},
	}
	unacquired.fill(&call.at.unacquired)
	// Only asks that name a host or a rack need this.
	var atPlace map[askAtPlace]int
	for _, ask := range asks {
		want := unacquired.wantOf[ask.RequestKey]
		if ask.Place == yarn.AnyPlace {
			allocated := unacquired.byWant[want]
			kept := min(len(allocated), ask.Count)
			ask.Count -= kept
			for _, surplus := range allocated[kept:] {
				call.c.discard(call.now, surplus, released())
			}
			if kept < len(allocated) {
				unacquired.byWant[want] = allocated[:kept]
			}
		} else {
			if atPlace == nil {
				atPlace = unacquired.countByPlace()
			}
			ask.Count = max(ask.Count-atPlace[askAtPlace{want, ask.Place}], 0)
		}
		call.c.sched.SetAsk(call.at.app.sched, ask)
	}
}

// unacquiredByAsk groups an attempt's ALLOCATED containers by the kind of ask that they answer. A kind is large and
// slow to hash, so one ContainerSpec stands for it.
type unacquiredByAsk struct {
	byWant map[*sched.ContainerSpec][]*container
	wantOf map[sched.RequestKey]*sched.ContainerSpec
}

// fill takes the containers in runs that have one spec, since most applications have few kinds of ask at a time.
func (u unacquiredByAsk) fill(containers *containerSet) {
	left := slices.AppendSeq(make([]*container, 0, containers.len()), containers.all())
	for len(left) > 0 {
		want := left[0].grant.ContainerSpec
		length := 1
		for length < len(left) && left[length].grant.ContainerSpec == want {
			length++
		}
		u.add(want, slices.Clip(left[:length]))
		left = left[length:]
	}
}

func (u unacquiredByAsk) add(want *sched.ContainerSpec, run []*container) {
	if u.byWant[want] == nil {
		// An ask that ran out and was made again has two Wants of one kind. The first stands for both.
		want = cmp.Or(u.wantOf[want.RequestKey], want)
		u.wantOf[want.RequestKey] = want
	}
	if earlier := u.byWant[want]; earlier != nil {
		run = append(earlier, run...)
	}
	u.byWant[want] = run
}

// askAtPlace is a kind of ask at a host or a rack.
type askAtPlace struct {
	want  *sched.ContainerSpec
	place string
}

func (u unacquiredByAsk) countByPlace() map[askAtPlace]int {
	counts := map[askAtPlace]int{}
	for want, containers := range u.byWant {
		for _, ct := range containers {
			counts[askAtPlace{want, ct.node.id.Host}]++
			counts[askAtPlace{want, ct.node.rack}]++
		}
	}
	return counts
}

// reply takes all that the ApplicationMaster has yet to hear. Its ALLOCATED containers become ACQUIRED.
func (call *allocateCall) reply(nmTokenKeyID int32) Reply {
	c := call.c
	at := call.at
	a := at.app
	reply := Reply{AllocateResponse: amrm.AllocateResponse{
		ResponseID:   record.NextResponseID(at.lastReply.ResponseID),
		UpdatedNodes: c.nodes.takeUpdates(at),
		Headroom:     c.sizes.toYarn(c.sched.Headroom(a.sched, a.usualPartition(c.labels))),
		NodeCount:    int32(c.sched.NodeCount()),
		Priority:     a.spec.Priority,
		Negotiable:   c.config.Sched.Style == sched.Capacity,
	}}
	reply.Offers = make([]Offer, 0, at.unacquired.len())
	for ct := range at.unacquired.all() {
		reply.Offers = append(reply.Offers, a.withNMToken(c.acquire(call.now, ct), nmTokenKeyID))
	}
	c.held.noteAcquired(a, reply.Offers)
	reply.Rejected = call.settleScheduling()
	reply.Inherited = c.takeInheritedLate(a, nmTokenKeyID)
	if c.sched.Suspend(a.sched, false) {
		c.backlog = true
	}
	reply.Updates = c.updates.forMaster(call.now, a, nmTokenKeyID)
	for _, victim := range a.sched.Victims() {
		reply.Preempting = append(reply.Preempting, yarn.Container{
			ID: victim.Owner.(*container).id, Size: c.sizes.toYarn(victim.Size), Priority: victim.Priority,
		})
	}
	reply.Completed = c.takeCompletions(a)
	return reply
}

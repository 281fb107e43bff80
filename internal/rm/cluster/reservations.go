package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/rm/event"
	"github.com/spindle-yarn/spindle/internal/rm/reserve"
	"github.com/spindle-yarn/spindle/internal/rm/sched"
	"github.com/spindle-yarn/spindle/internal/wire/clientrm"
	"github.com/spindle-yarn/spindle/internal/wire/rmstate"
	"github.com/spindle-yarn/spindle/yarn"
)

// Reservations takes the calls that reserve room ahead of time. It stands for Hadoop's ReservationSystem.
// planfollower.go gives effect to the plans.
type Reservations struct {
	c *Cluster
	// plans has one for each reservable queue, in the order of the queues.
	plans  []*queuePlan
	lastID int64
	// dormant are the stored reservations that no plan can take. They stay in the store, for when one can.
	dormant []rmstate.Reservation
	// nextLook is when the plans are next followed.
	nextLook time.Time
}

// queuePlan is the plan of one reservable queue.
type queuePlan struct {
	*reserve.Plan
	queue *sched.Queue
	// shortSince is when the queue was first found too small for the plan. It is zero if it is not.
	shortSince                        time.Time
	accepted, refused, moved, dropped int64
}

func (rs *Reservations) config() *reserve.Config { return &rs.c.config.Reservations }

func (rs *Reservations) checkEnabled() error {
	if rs.config().Enabled {
		return nil
	}
	return yarn.Errorf(yarn.ErrRefused,
		"Reservation is not enabled: set yarn.resourcemanager.reservation-system.enable, and make a queue reservable")
}

// NewID is getNewReservation.
func (rs *Reservations) NewID() (yarn.ReservationID, error) {
	if err := rs.checkEnabled(); err != nil {
		return yarn.ReservationID{}, err
	}
	rs.lastID++
	return yarn.ReservationID{Cluster: rs.c.ID(), Number: rs.lastID}, nil
}

// planNamed returns the plan of a queue, by any name that the queue has.
func (rs *Reservations) planNamed(name string) (*queuePlan, error) {
	if err := rs.checkEnabled(); err != nil {
		return nil, err
	}
	queue := rs.c.queues.Find(name)
	var paths []string
	for _, plan := range rs.plans {
		if plan.queue == queue {
			return plan, nil
		}
		paths = append(paths, plan.queue.Path)
	}
	problem := fmt.Sprintf("The queue %.200s is not managed by reservation system", name)
	if name == "" {
		problem = "The queue is not specified"
	}
	return nil, yarn.Errorf(yarn.ErrRefused, "%s. The reservable queues are: %.1000s",
		problem, cmp.Or(strings.Join(paths, ", "), "none"))
}

// lookUp returns a reservation and its plan, or nils.
func (rs *Reservations) lookUp(id yarn.ReservationID) (*queuePlan, *reserve.Reservation) {
	for _, plan := range rs.plans {
		if r := plan.Find(id); r != nil {
			return plan, r
		}
	}
	return nil, nil
}

// Has reports whether a reservation is in a plan, or is kept for when its queue has one again.
func (rs *Reservations) Has(id yarn.ReservationID) bool {
	_, r := rs.lookUp(id)
	return r != nil || slices.ContainsFunc(rs.dormant, func(stored rmstate.Reservation) bool { return stored.ID == id })
}

func (rs *Reservations) find(id yarn.ReservationID) (*queuePlan, *reserve.Reservation, error) {
	if err := cmp.Or(rs.checkEnabled(), checkReservationID(id)); err != nil {
		return nil, nil, err
	}
	plan, r := rs.lookUp(id)
	if r == nil {
		return nil, nil, yarn.Errorf(yarn.ErrRefused, "The reservation %v is unknown: it was never made, has been "+
			"deleted, has long been over, or was dropped because its queue shrank", id)
	}
	return plan, r, nil
}

func checkReservationID(id yarn.ReservationID) error {
	if id.IsZero() || id.Cluster < 0 || id.Number < 0 {
		return yarn.Errorf(yarn.ErrRefused, "Missing reservation id: get one with getNewReservation")
	}
	return nil
}

// may admits the owner of a reservation, those in a list, and the administrators of the plan and of the cluster.
func (rs *Reservations) may(caller acl.Caller, plan *queuePlan, list acl.List, owner string) bool {
	return !rs.config().CheckAccess || caller.User == owner || rs.c.access.isAdmin(caller) ||
		list.Admits(caller.User, caller.Groups) || plan.Rules.Administer.Admits(caller.User, caller.Groups)
}

// mayNotReserve names the list for an action, which is Submit, List or Administer.
func (rs *Reservations) mayNotReserve(caller acl.Caller, action string, plan *queuePlan) error {
	return acl.Forbidden("User %s cannot perform operation %s_RESERVATIONS on queue %s (%s, or yarn.admin.acl)",
		caller.User, strings.ToUpper(action), plan.queue.Path, rs.c.queues.ReservationSetting(plan.queue, action))
}

// Submit is submitReservation. Submitting the same again changes nothing.
func (rs *Reservations) Submit(now time.Time, caller acl.Caller, request clientrm.SubmitReservationRequest) error {
	plan, err := rs.planNamed(request.Queue)
	if err := cmp.Or(err, checkReservationID(request.ID)); err != nil {
		return err
	}
	if !rs.may(caller, plan, plan.Rules.Submit, "") {
		return rs.mayNotReserve(caller, "Submit", plan)
	}
	inPlan, old := rs.lookUp(request.ID)
	request.Definition.Recurrence = cmp.Or(request.Definition.Recurrence, "0")
	switch {
	case old == nil:
		return rs.admit(now, plan, reserve.Request{ID: request.ID, User: caller.User, Definition: request.Definition})
	case inPlan == plan && old.User == caller.User && reflect.DeepEqual(old.Definition, request.Definition):
		return nil
	}
	return yarn.Errorf(yarn.ErrRefused, "Reservation allocation already exists with the id %v, and another "+
		"definition, queue or user. Take a new id, or update that reservation", request.ID)
}

// Update is updateReservation. The reservation keeps its owner.
func (rs *Reservations) Update(now time.Time, caller acl.Caller, request clientrm.UpdateReservationRequest) error {
	plan, old, err := rs.findToChange(caller, request.ID)
	if err != nil {
		return err
	}
	request.Definition.Recurrence = cmp.Or(request.Definition.Recurrence, "0")
	return rs.admit(now, plan, reserve.Request{ID: old.ID, User: old.User, Definition: request.Definition})
}

// Delete is deleteReservation. Its applications fare as they do when it expires.
func (rs *Reservations) Delete(now time.Time, caller acl.Caller, id yarn.ReservationID) error {
	plan, r, err := rs.findToChange(caller, id)
	if err != nil {
		return err
	}
	plan.Remove(r)
	rs.forget(now, plan, r, "deleted", "by "+caller.User)
	rs.c.beginBudget()
	rs.followPlan(now, plan)
	rs.c.place(now)
	return nil
}

func (rs *Reservations) findToChange(
	caller acl.Caller, id yarn.ReservationID,
) (*queuePlan, *reserve.Reservation, error) {
	plan, r, err := rs.find(id)
	if err == nil && !rs.may(caller, plan, plan.Rules.Administer, r.User) {
		err = rs.mayNotReserve(caller, "Administer", plan)
	}
	return plan, r, err
}

// admit enters a request in a plan and saves it, or changes nothing.
func (rs *Reservations) admit(now time.Time, plan *queuePlan, request reserve.Request) error {
	c := rs.c
	if c.saves.failure != nil {
		return yarn.Errorf(yarn.ErrRefused, "The reservation was not accepted, because the resource manager cannot "+
			"write to its store: %v", c.saves.failure)
	}
	var r *reserve.Reservation
	err := rs.checkSizes(now, plan, &request.Definition)
	if err == nil {
		request.Sizes = rs.sizesOf(&request.Definition)
		plan.Capacity = c.sched.PlanCapacity(plan.queue)
		r, err = plan.Admit(now.UnixMilli(), request)
	}
	if err != nil {
		plan.refused++
		cause := err.Error()
		if refusal, isRefusal := errors.AsType[*reserve.Refusal](err); isRefusal {
			cause = rs.explainRefusal(plan, request.User, refusal)
		}
		return yarn.Errorf(yarn.ErrRefused, "The reservation is refused: %s", cause)
	}
	plan.accepted++
	rs.save(now, plan, r, "accepted", "")
	return nil
}

// checkSizes refuses containers that no application of the queue could be given.
func (rs *Reservations) checkSizes(now time.Time, plan *queuePlan, d *clientrm.ReservationDefinition) error {
	sizes := &rs.c.sizes
	limit := sizes.maxIn(now, plan.queue)
	for i, stage := range d.Stages {
		asked := sizes.toSched(stage.Size)
		if err := sizes.check(stage.Size, &asked, &limit, plan.queue); err != nil {
			return fmt.Errorf("stage %d: %w", i+1, err)
		}
	}
	return nil
}

// sizesOf rounds the size of each stage as an ask for it would be, so that the room holds that many containers.
func (rs *Reservations) sizesOf(d *clientrm.ReservationDefinition) (sizes []sched.Resources) {
	c := rs.c
	for _, stage := range d.Stages {
		asked := c.sizes.toSched(stage.Size)
		sizes = append(sizes, c.sizes.round(asked, c.config.MaxSize.Max(asked)))
	}
	return sizes
}

// explainRefusal says what is in the way of a valid request, and when it would fit.
func (rs *Reservations) explainRefusal(plan *queuePlan, user string, r *reserve.Refusal) string {
	c := rs.c
	path, rules := plan.queue.Path, plan.Rules
	limit := c.sizes.counted(r.Limit)
	var text string
	switch r.Obstacle {
	case reserve.TooLarge:
		text = fmt.Sprintf("its largest gang needs %s at once, and all of %s is %s",
			c.sizes.counted(r.Gang), path, limit)
	case reserve.UserInstant:
		text = fmt.Sprintf("user %s may hold only %s of %s at a time (%sinstantaneous-max-capacity%s)",
			user, limit, path, rules.Prefix, rules.Where)
	case reserve.UserAverage:
		text = fmt.Sprintf("user %s may hold only %s of %s on average over %v (%saverage-capacity%s)",
			user, limit, path, rules.Window, rules.Prefix, rules.Where)
	case reserve.TooIntricate:
		text = "the search for its place was given up; give it fewer stages, larger gangs or a nearer deadline"
	default:
		text = fmt.Sprintf("%s, which has %s in all, has no room for it between its arrival and its deadline",
			path, limit)
	}
	switch {
	case r.Deadline != 0:
		text += fmt.Sprintf(". It would fit from %s to %s (arrival %d, deadline %d)",
			reserve.TimeText(r.Arrival), reserve.TimeText(r.Deadline), r.Arrival, r.Deadline)
	case rs.awaitsNodes():
		text += ". The resource manager has just restarted, and its nodes are still returning"
	case r.Obstacle != reserve.TooLarge:
		text += ". No later time was found at which it would fit"
	}
	return text
}

func (rs *Reservations) awaitsNodes() bool {
	return rs.c.recovery.holding || len(rs.c.recovery.absent) > 0
}

// save stores a reservation that is new or has changed, and has the plans followed at the next Tick.
func (rs *Reservations) save(now time.Time, plan *queuePlan, r *reserve.Reservation, what, cause string) {
	rs.c.saves.save(rmstate.Put(&rmstate.Reservation{Plan: plan.queue.Path, Reservation: rs.record(r)}))
	rs.tell(now, plan, r, what, cause)
}

// forget takes out of the store a reservation that has left its plan.
func (rs *Reservations) forget(now time.Time, plan *queuePlan, r *reserve.Reservation, what, cause string) {
	key := &rmstate.Reservation{Plan: plan.queue.Path, Reservation: clientrm.Reservation{ID: r.ID}}
	rs.c.saves.save(rmstate.Delete(key))
	rs.tell(now, plan, r, what, cause)
}

func (rs *Reservations) tell(now time.Time, plan *queuePlan, r *reserve.Reservation, what, cause string) {
	rs.c.events.emit(event.Reservation{
		At: now, ID: r.ID, Queue: plan.queue.Path, User: r.User, What: what, Cause: cause,
	})
	rs.nextLook = time.Time{}
}

// checkQueues refuses a new configuration in which a queue that has reservations is not reservable, or in which one
// of them could not repeat.
func (rs *Reservations) checkQueues(now time.Time, scheduling *Scheduling) error {
	for _, plan := range rs.plans {
		spec := &scheduling.Sched.Root
		for _, name := range strings.Split(plan.queue.Path, ".")[1:] {
			i := slices.IndexFunc(spec.Children, func(child sched.QueueSpec) bool { return child.Name == name })
			if i < 0 {
				spec = &sched.QueueSpec{}
				break
			}
			spec = &spec.Children[i]
		}
		if spec.Plan != nil {
			if _, err := plan.WithMaxPeriod(scheduling.Reservations.MaxPeriod); err != nil {
				return err
			}
			continue
		}
		if live := len(plan.Around(now.UnixMilli(), endOfTime)); live > 0 {
			return fmt.Errorf("%s must stay reservable while it has %s; see spindle reservation list",
				plan.queue.Path, plural(live, "reservation"))
		}
	}
	return nil
}

// configure gives each reservable queue a plan, once the scheduler has its queues.
func (rs *Reservations) configure(now time.Time) {
	if !rs.config().Enabled && len(rs.plans)+len(rs.dormant) == 0 {
		return
	}
	old := rs.plans
	rs.plans = nil
	for _, queue := range rs.c.sched.Queues() {
		if queue.Spec.Plan == nil || queue.Dynamic {
			continue
		}
		i := slices.IndexFunc(old, func(plan *queuePlan) bool { return plan.queue == queue })
		if i < 0 {
			plan := reserve.NewPlan(queue.Spec.Plan, rs.config().MaxPeriod)
			rs.plans = append(rs.plans, &queuePlan{Plan: plan, queue: queue})
			continue
		}
		// checkQueues has seen to it that this does not fail.
		if next, err := old[i].WithMaxPeriod(rs.config().MaxPeriod); err == nil {
			old[i].Plan = next
		}
		old[i].Rules = queue.Spec.Plan
		rs.plans = append(rs.plans, old[i])
		old = slices.Delete(old, i, i+1)
	}
	for _, plan := range old {
		rs.dissolve(now, plan)
	}
	rs.dormant = slices.DeleteFunc(rs.dormant, func(stored rmstate.Reservation) bool { return rs.wake(&stored) == nil })
	rs.nextLook = time.Time{}
}

// dissolve is for the plan of a queue that is no longer reservable. Its reservations are all over.
func (rs *Reservations) dissolve(now time.Time, plan *queuePlan) {
	for _, r := range plan.All() {
		rs.forget(now, plan, r, "forgotten", "its queue is no longer reservable")
	}
	for _, child := range plan.queue.Children {
		rs.c.sched.EndPromise(child)
	}
}

// restore takes the store's reservations. It comes before the applications are restored.
func (rs *Reservations) restore(now time.Time, stored []rmstate.Reservation) {
	slices.SortFunc(stored, func(a, b rmstate.Reservation) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.ID.Cluster, b.ID.Cluster),
			cmp.Compare(a.ID.Number, b.ID.Number))
	})
	for i := range stored {
		r := &stored[i]
		if err := rs.wake(r); err != nil {
			rs.dormant = append(rs.dormant, *r)
			rs.c.events.emit(event.Reservation{
				At: now, ID: r.ID, Queue: r.Plan, User: r.User,
				What: "kept in the store, without effect", Cause: err.Error(),
			})
		}
	}
}

// wake puts a stored reservation in its plan.
func (rs *Reservations) wake(stored *rmstate.Reservation) error {
	i := slices.IndexFunc(rs.plans, func(plan *queuePlan) bool { return plan.queue.Path == stored.Plan })
	if i < 0 {
		return errors.New("its queue is not reservable")
	}
	var pieces []reserve.Piece
	for _, a := range stored.Allocations {
		pieces = append(pieces, reserve.Piece{Start: a.Start, End: a.End, Amount: rs.c.sizes.toSched(a.Amount)})
	}
	request := reserve.Request{
		ID: stored.ID, User: stored.User, Definition: stored.Definition, Sizes: rs.sizesOf(&stored.Definition),
	}
	return rs.plans[i].Restore(request, stored.Accepted, pieces)
}

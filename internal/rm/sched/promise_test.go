package sched

import (
	"testing"
	"time"

	"github.com/spindle-yarn/spindle/internal/constraint"
)

// promiseRig has two nodes of 8 GiB, which a queue beside a reservable one fills with containers of 1 GiB.
type promiseRig struct {
	*Scheduler
	now  time.Time
	plan *Queue
	hog  *App
}

func gibs(n int64) Resources { return Resources{Memory: n << 10, VCores: n} }

func newPromiseRig(style Style) *promiseRig {
	other, plan, root := Unbounded("other"), Unbounded("planned"), Unbounded("root")
	if style == Capacity {
		other.Quotas.Min, plan.Quotas.Min = Evenly(Fraction, 0.5), Evenly(Fraction, 0.5)
	}
	plan.MakeReservable(&PlanRules{}, style)
	root.IsParent, root.Children = true, []QueueSpec{other, plan}
	config := Config{
		Style: style, Root: root, CountCores: true, DefaultUserMaxRunning: NoLimit, AvoidBelow: -1,
		Preemption: Preemption{Enabled: true, Interval: time.Second, Grace: 2 * time.Second, MaxPerRound: 1},
	}
	r := &promiseRig{Scheduler: New(config, func() *Grant { return &Grant{} }), now: time.Unix(1, 0)}
	r.plan = r.Root().Child("planned")
	r.AddNode(nil, "n1", "/r", gibs(8), r.Partition(""))
	r.AddNode(nil, "n2", "/r", gibs(8), r.Partition(""))
	r.hog = r.AddApp(nil, "hog", r.Root().Child("other"), 0)
	r.ask(r.hog, gibs(1), 100)
	r.pass(1)
	return r
}

func (r *promiseRig) ask(app *App, size Resources, count int) {
	spec := ContainerSpec{RequestKey: RequestKey{Asked: size}, Size: size}
	r.SetAsk(app, Ask{ContainerSpec: spec, Place: AnyPlace, Count: count})
}

// pass lets some seconds go by, in which victims end and all that can be placed is.
func (r *promiseRig) pass(seconds int) {
	for range seconds {
		r.now = r.now.Add(time.Second)
		for _, victim := range r.Tick(r.now) {
			r.Release(victim)
		}
		for r.Place(r.now) != nil {
			continue
		}
	}
}

func TestAPromiseIsClearedKeptAndServed(t *testing.T) {
	for _, style := range []Style{Capacity, Fair} {
		r := newPromiseRig(style)
		holds := func(app *App, want int64) {
			t.Helper()
			if got := app.Usage().Used; got != gibs(want) {
				t.Fatalf("style %d, at %v: %s holds %v, want %d GiB", style, r.now.Unix(), app.user, got, want)
			}
		}
		if got := r.PlanCapacity(r.plan); got[Memory] != 8<<10 || got[VCores] != 8 {
			t.Errorf("style %d: the plan has %v", style, got)
		}
		amount := gibs(6)
		set := func(terms Promise) *Queue {
			return r.SetPromise(r.now, r.plan, "r1", terms, func(time.Time) Resources { return amount })
		}
		terms := Promise{Keep: amount, Ready: amount, ReadyAt: r.now.Add(5 * time.Second), Size: gibs(3), Count: 2}
		queue := set(terms)
		r.pass(4)
		holds(r.hog, 16)
		if warned := len(r.hog.Victims()); warned != 6 {
			t.Errorf("style %d: %d containers are warned", style, warned)
		}
		r.pass(1)
		holds(r.hog, 10)
		if waits, _ := r.Waits(r.now, r.hog, 1); waits[0].Blocks[0].Cause != RoomKept {
			t.Errorf("style %d: the others wait for %v", style, waits[0].Blocks)
		}

		terms.Open, terms.Amount = true, amount
		job := r.AddApp(nil, "job", set(terms), 0)
		r.ask(job, gibs(3), 1)
		r.pass(1)
		holds(job, 3)

		set(Promise{Open: true, Amount: amount})
		r.pass(1)
		holds(r.hog, 13)
		r.ask(job, gibs(3), 1)
		r.pass(4)
		holds(job, 6)
		holds(r.hog, 10)

		r.Move(job, r.plan.Unreserved())
		r.EndPromise(queue)
		r.pass(1)
		if !queue.Removed {
			t.Errorf("style %d: the queue outlives its promise", style)
		}
	}
}

func TestRoomIsClearedWhereTheApplicationsTagsAllow(t *testing.T) {
	for _, tag := range []string{"spread=node", "attribute=disk=ssd"} {
		r := newPromiseRig(Capacity)
		r.SetNodeAttributes(r.Partition("").nodes.items[1], map[string]string{"rm.yarn.io/disk": "ssd"})
		amount := gibs(4)
		set := func(terms Promise) *Queue {
			return r.SetPromise(r.now, r.plan, "r1", terms, func(time.Time) Resources { return amount })
		}
		terms := Promise{Keep: amount, Ready: amount, ReadyAt: r.now.Add(5 * time.Second), Size: gibs(2), Count: 2}
		job := r.AddApp(nil, "job", set(terms), 0)
		rule, err := constraint.FromAppTags([]string{tag})
		if err != nil {
			t.Fatal(err)
		}
		r.Constraints.Constrain(job, "job", nil, rule)
		r.pass(4)

		terms.Open, terms.Amount = true, amount
		r.SetPromise(terms.ReadyAt, r.plan, "r1", terms, func(time.Time) Resources { return amount })
		r.ask(job, gibs(2), 2)
		r.pass(1)
		if has, left := job.Usage().Used, r.hog.Usage().Used; has != amount || left != gibs(12) {
			t.Errorf("under %s the job holds %v at its start, and the others %v", tag, has, left)
		}
	}
}

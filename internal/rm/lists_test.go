package rm

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/history/historytest"
	"github.com/spindle-yarn/spindle/internal/rm/report"
	"github.com/spindle-yarn/spindle/internal/wire/amrm"
	"github.com/spindle-yarn/spindle/internal/wire/clientrm"
	"github.com/spindle-yarn/spindle/internal/wire/token"
	"github.com/spindle-yarn/spindle/internal/wire/tracker"
	"github.com/spindle-yarn/spindle/yarn"
)

// tinyContainers lets one node hold hundreds.
const tinyContainers = "yarn.scheduler.minimum-allocation-mb=16"

// runTasks has a master acquire containers 2 to 301. All up to 131 then end, and 5 and 6 do not end well.
func (r *testRM) runTasks() token.AMRMTokenID {
	node := r.addNode("n1")
	master := r.runMaster(etlJob())
	response := r.allocate(master, askFor(300, yarn.Resources{MemoryMB: 16, VCores: 1}))
	granted := response.Allocated
	for tries := 0; len(granted) < 300 && tries < 100; tries++ {
		elapse(time.Second)
		node.heartbeat()
		response = r.allocate(master, amrm.AllocateRequest{ResponseID: response.ResponseID})
		granted = append(granted, response.Allocated...)
	}
	exits := map[int64]int32{5: 7, 6: yarn.ExitPreempted}
	for _, ct := range granted[:130] {
		var status tracker.NMContainerStatus
		status.ID = ct.ID
		status.State = yarn.ContainerComplete
		status.ExitStatus = exits[ct.ID.Number]
		node.next.Containers = append(node.next.Containers, status)
	}
	node.heartbeat()
	return master
}

// pagedThrough gives the numbers of the containers on all pages.
func (r *testRM) pagedThrough(id yarn.AppID, onlyFaults bool) (numbers []int64) {
	detail, err := r.web().FullDetail(ann, id)
	must(r.t, err)
	query := report.ContainerQuery{Most: 40, OnlyFaults: onlyFaults}
	var previous *yarn.ContainerID
	for {
		page := r.web().ContainerPage(detail, query)
		wantEqual(r.t, "the page before", fmt.Sprint(page.Previous), fmt.Sprint(previous))
		wantEqual(r.t, "an incomplete page", page.Incomplete, false)
		for _, row := range page.Rows {
			numbers = append(numbers, row.ID.Number)
		}
		if page.Next == nil {
			return numbers
		}
		previous = &page.Rows[0].ID
		query.From = *page.Next
	}
}

func TestEveryContainerIsOnSomePage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startRM(t, recording(historytest.SQLite(t).File, tinyContainers)...)
		id := r.runTasks().Attempt.App
		var all []int64
		for number := range int64(301) {
			all = append(all, number+1)
		}
		check := func(when string) {
			wantEqual(t, "the containers "+when, r.pagedThrough(id, false), all)
			wantEqual(t, "the failures "+when, r.pagedThrough(id, true), []int64{5})
		}
		check("before any is recorded")
		elapse(10 * time.Second)
		check("once the ended ones are recorded")
		r.kill(id)
		elapse(10 * time.Second)
		wantEqual(t, "what memory has", len(r.listed(ann, inMemory)), 0)
		check("in history alone")
	})
}

func TestFailuresAreListedInTheOrderInWhichTheyHappened(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startRM(t, recording(historytest.SQLite(t).File, tinyContainers)...)
		node := r.addNode("n1")
		master := r.runMaster(etlJob())
		response := r.allocate(master, askFor(100, yarn.Resources{MemoryMB: 16, VCores: 1}))
		granted := response.Allocated
		for tries := 0; len(granted) < 100 && tries < 100; tries++ {
			elapse(time.Second)
			node.heartbeat()
			response = r.allocate(master, amrm.AllocateRequest{ResponseID: response.ResponseID})
			granted = append(granted, response.Allocated...)
		}
		var want []int64
		for _, ct := range slices.Backward(granted) {
			var status tracker.NMContainerStatus
			status.ID = ct.ID
			status.State = yarn.ContainerComplete
			status.ExitStatus = 1
			node.next.Containers = []tracker.NMContainerStatus{status}
			elapse(50 * time.Millisecond)
			node.heartbeat()
			want = append(want, ct.ID.Number)
		}
		id := master.Attempt.App
		wantEqual(t, "the failures while some are unrecorded", r.pagedThrough(id, true), want)
		r.kill(id)
		elapse(10 * time.Second)
		wantEqual(t, "the failures in history", r.pagedThrough(id, true), want)
		detail, err := r.web().FullDetail(ann, id)
		must(t, err)
		wantEqual(t, "the first failure", r.web().Ending(detail).FirstFailure().Container.Number, want[0])
	})
}

func TestAFailureIsRememberedWithoutHistory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startRM(t, tinyContainers)
		id := r.runTasks().Attempt.App
		wantEqual(t, "the containers", len(r.pagedThrough(id, false)), 100+171)
		r.kill(id)
		elapse(time.Second)
		wantEqual(t, "the failures", r.pagedThrough(id, true), []int64{5})
	})
}

func TestThePagesFiltersHoldInMemoryAndInHistory(t *testing.T) {
	for _, kept := range []int{0, 10} {
		synctest.Test(t, func(t *testing.T) {
			r := startRM(t, recording(historytest.SQLite(t).File, fmt.Sprint("~max-completed-applications=", kept))...)
			node := r.addNode("n1")
			var ids []yarn.AppID
			for _, status := range []yarn.FinalStatus{yarn.Succeeded, yarn.Failed, yarn.Killed} {
				node.heartbeat()
				master := r.runMaster(etlJob())
				ids = append(ids, master.Attempt.App)
				finish := amrm.FinishRequest{Status: status}
				must(t, errorOf(r.masters().FinishApplicationMaster(r.ctx, master, finish)))
				var exit tracker.NMContainerStatus
				exit.ID = yarn.ContainerID{Attempt: master.Attempt, Number: 1}
				exit.State = yarn.ContainerComplete
				node.next.Containers = []tracker.NMContainerStatus{exit}
				node.heartbeat()
				elapse(10 * time.Second)
			}
			wantEqual(t, "what memory has", len(r.listed(ann, inMemory)), min(kept, 3))
			type filter = clientrm.AppFilter
			for name, c := range map[string]struct {
				change func(*filter)
				want   []yarn.AppID
			}{
				"ended well":    {func(f *filter) { f.OnlyEndedWell = true }, ids[:1]},
				"a user's part": {func(f *filter) { f.UserParts = []string{"zed", "AN"} }, ids},
				"no user's":     {func(f *filter) { f.UserParts = []string{"%"} }, nil},
				"a queue's":     {func(f *filter) { f.QueueParts = []string{"Defa"} }, ids},
				"no queue's":    {func(f *filter) { f.QueueParts = []string{"ann"} }, nil},
			} {
				f := clientrm.AllApps()
				f.WithPast = true
				c.change(&f)
				wantEqual(t, name, slices.Equal(r.web().FindApps(ann, f, ""), c.want), true)
			}
		})
	}
}

func TestARunningApplicationWaitsAtItsQueuesMaximumOfCores(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const prefix = "yarn.scheduler.capacity."
		r := startRM(t, prefix+"resource-calculator=org.apache.hadoop.yarn.util.resource.DominantResourceCalculator",
			prefix+"root.queues=default,other", prefix+"root.other.capacity=75", prefix+"root.default.capacity=25",
			prefix+"root.default.maximum-capacity=50", prefix+"root.default.user-limit-factor=4")
		r.addNode("n1")
		master := r.runMaster(etlJob())
		waiting := func() []yarn.AppID { return r.web().FindApps(ann, clientrm.WaitingApps(), "") }
		wantEqual(t, "those that wait", len(waiting()), 0)
		r.allocate(master, askFor(2, yarn.Resources{MemoryMB: 1024, VCores: 3}))
		wantEqual(t, "those that wait", waiting(), []yarn.AppID{master.Attempt.App})
		wantEqual(t, "cores count", r.web().Overview().CountsCores, true)
		wantEqual(t, "the waits", r.web().QueueWaits(), report.QueueWaits{
			Apps: map[string]int{"root.default": 1},
			Holds: []report.Hold{{
				Queue: "root.default", By: "root.default",
				Reason: "queue_maximum", Key: prefix + "root.default.maximum-capacity",
			}},
		})
	})
}

func TestAnApplicationWhoseMasterStartsIsNotAlsoCountedAsWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startRM(t)
		r.submit(etlJob())
		counts := func() []int {
			return []int{int(r.web().Overview().Root.Metrics.Running), r.web().QueueWaits().Apps["root.default"]}
		}
		wantEqual(t, "running and waiting without a node", counts(), []int{0, 1})
		r.addNode("n1")
		elapse(time.Second)
		wantEqual(t, "running and waiting with one", counts(), []int{1, 0})
	})
}

func TestTheHoldersOfTheRoomAreNamedToThoseWhoMayViewThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const prefix = "yarn.scheduler.capacity."
		r := startRM(t, "yarn.acl.enable=true", "yarn.admin.acl=yarn", prefix+"root.acl_administer_queue= ",
			prefix+"root.queues=default", prefix+"root.default.capacity=100", prefix+"maximum-am-resource-percent=1")
		r.addNode("n1")
		hog := r.runMaster(etlJob())
		r.allocate(hog, askFor(7, gigabytes(1)))
		spec := etlJob()
		spec.Master.ViewACL = "bob"
		waiting := r.submit(spec)
		holders := func(caller acl.Caller) report.Holders {
			detail, err := r.web().FullDetail(caller, waiting)
			must(t, err)
			return detail.Holders
		}
		wantEqual(t, "for their owner", holders(ann), report.Holders{First: []report.Holder{
			{ID: hog.Attempt.App, Name: "etl", User: "ann", Queue: "root.default", Held: "8 GiB"},
		}})
		wantEqual(t, "for another", holders(bob), report.Holders{More: 1})
	})
}

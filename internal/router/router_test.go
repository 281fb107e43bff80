package router

import (
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/federation"
	"github.com/spindle-yarn/spindle/internal/wire/admin"
	"github.com/spindle-yarn/spindle/internal/wire/binding"
	"github.com/spindle-yarn/spindle/internal/wire/clientrm"
	"github.com/spindle-yarn/spindle/internal/wire/fedstate"
	"github.com/spindle-yarn/spindle/internal/wire/record"
	"github.com/spindle-yarn/spindle/yarn"
)

func TestAnApplicationGoesWhereItFitsAndIsToldWhy(t *testing.T) {
	f := newFederation(t, nil)
	f.startCluster("east", 1024, nil)
	west := f.startCluster("west", 4096, nil)
	r := f.startRouter()
	must(t, r.save("PriorityBroadcast", "east:9,west:1"))
	alice := r.as("alice")
	fresh, err := alice.GetNewApplication(t.Context(), acl.Caller{}, binding.Empty{})
	must(t, err)
	must(t, alice.Submit(t.Context(), fresh.ID, sized(2048)))
	west.locked(func() { equal(t, west.lastCaller.User, "alice") })

	report, err := f.startRouter().as("bob").App(t.Context(), fresh.ID)
	must(t, err)
	equal(t, report.Diagnostics, "waiting\nIts home is the cluster west: under the policy PriorityBroadcast of the "+
		"queue *, its weight of 0.1 is the highest; east has no container larger than <memory:1024, vCores:4>.")

	// What fits nowhere is refused in a cluster's own words, and its home goes in the end.
	if err := alice.Submit(t.Context(), app(2), sized(9999)); !errors.Is(err, yarn.ErrInvalidAsk) {
		t.Errorf("got %v", err)
	}
	r.forgetRefused(t.Context(), time.Now().Add(2*refusedHomeLife))
	if _, err := f.store.Home(app(2)); !errors.Is(err, federation.ErrNotFound) {
		t.Errorf("the home of a refused submission stays: %v", err)
	}
	must(t, r.save("RejectAll", ""))
	failsWith(t, alice.Submit(t.Context(), app(3), sized(1)), "RejectAll takes no applications")
}

func TestAnApplicationGoesWhereItsTagsAreHonoured(t *testing.T) {
	f := newFederation(t, nil)
	old := f.startCluster("old", 1024, nil)
	east, west := f.startCluster("east", 1024, nil), f.startCluster("west", 1024, nil)
	old.locked(func() { old.isHadoop = true })
	east.locked(func() { east.attributes = record.HostAttributes{"e": {"rm.yarn.io/Disk": "hdd"}} })
	west.locked(func() { west.attributes = record.HostAttributes{"w": {"nm.yarn.io/Disk": "SSD"}} })
	r := f.startRouter()
	must(t, r.save("PriorityBroadcast", "old:7,east:2,west:1"))
	alice := r.as("alice")
	var number int32
	for tag, want := range map[string]string{
		"nightly": "old", "gang=2": "east", "spread=node": "east", "attribute=spot!=true": "east",
		"attribute=disk=ssd|nvme": "west",
		// A node may yet get it.
		"attribute=gpu=a100": "east",
	} {
		number++
		must(t, alice.Submit(t.Context(), app(number), tagged(tag)))
		home, err := f.store.Home(app(number))
		must(t, err)
		equal(t, tag+" in "+home.Cluster, tag+" in "+want)
		if want == "west" {
			equal(t, home.Why, "under the policy PriorityBroadcast of the queue *, its weight of 0.1 is the highest; "+
				"east has no node for the tag attribute=disk=ssd|nvme, "+
				"old is Hadoop's, which passes over the tags gang=, spread= and attribute=")
		}
	}
	must(t, r.save("WeightedHome", "old:1"))
	failsWith(t, alice.Submit(t.Context(), app(99), tagged("spread=rack")), "old is Hadoop's")
}

func TestAGangGoesWhereAllOfItFits(t *testing.T) {
	f := newFederation(t, nil)
	f.startCluster("east", 1024, nil)
	f.startCluster("west", 4096, nil)
	r := f.startRouter()
	must(t, r.save("PriorityBroadcast", "east:9,west:1"))
	for i, test := range []struct{ tags, home, why string }{
		{"gang=3 container-mb=512", "east", "is the highest"},
		{"gang=4 container-mb=512", "west", "east has 2048 MiB in all, and the application needs 2049 at once"},
		{"container-mb=1025", "west", "east has no container larger than"},
		{"gang=99 container-mb=512", "east", "is the highest"},
		{"gang=4 container-mb=much", "east", "is the highest"},
	} {
		spec := sized(1)
		spec.Tags = strings.Fields(test.tags)
		must(t, r.as("alice").Submit(t.Context(), app(int32(i)), spec))
		home, err := f.store.Home(app(int32(i)))
		must(t, err)
		if home.Cluster != test.home || !strings.Contains(home.Why, test.why) {
			t.Errorf("%s goes to %s: %s", test.tags, home.Cluster, home.Why)
		}
	}
}

func TestARepeatedSubmissionNeverGetsTwoHomes(t *testing.T) {
	const apps = 40
	f := newFederation(t, nil)
	east, west := f.startCluster("east", 1024, nil), f.startCluster("west", 1024, nil)
	routers := []testRouter{f.startRouter(), f.startRouter(), f.startRouter()}
	var submitters sync.WaitGroup
	for _, r := range routers {
		client := r.as("alice")
		submitters.Go(func() {
			for number := range int32(apps) {
				if err := client.Submit(t.Context(), app(number), sized(1)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	submitters.Wait()
	equal(t, east.count()+west.count(), apps)

	// Nor does it when its home has died.
	must(t, routers[0].save("WeightedHome", "east:1"))
	alice := routers[0].as("alice")
	must(t, alice.Submit(t.Context(), app(apps), sized(1)))
	must(t, routers[0].save("Headroom", ""))
	east.stop()
	before := west.count()
	if err := alice.Submit(t.Context(), app(apps), sized(1)); !isToBeRetried(err) {
		t.Errorf("got %v", err)
	}
	// New ones pass over the dead cluster, whether or not the router has noticed.
	for number := range int32(10) {
		must(t, alice.Submit(t.Context(), app(100+number), sized(1)))
	}
	equal(t, west.count(), before+10)
}

func TestAnApplicationThatWasSubmittedDirectlyKeepsItsCluster(t *testing.T) {
	f := newFederation(t, nil)
	f.searchPatience = time.Hour
	east, west := f.startCluster("east", 1024, nil), f.startCluster("west", 1024, nil)
	east.locked(func() { east.apps[app(1)] = yarn.AppReport{ID: app(1), User: "alice", State: yarn.AppRunning} })
	r := f.startRouter()
	must(t, r.save("WeightedHome", "west:1"))
	must(t, r.as("bob").Submit(t.Context(), app(1), sized(1)))
	equal(t, west.count(), 0)
	home, err := f.store.Home(app(1))
	must(t, err)
	equal(t, home.Cluster+": "+home.Why, "east: it was submitted there directly")
	equal(t, home.Submission, nil)
}

func TestAFrozenClusterDelaysNoCallAboutAnother(t *testing.T) {
	const stuckCalls = 10
	f := newFederation(t, nil)
	f.searchPatience = 20 * time.Millisecond
	east := f.startCluster("east", 4096, nil)
	f.startCluster("west", 1024, nil)
	r := f.startRouter()
	alice := r.as("alice")
	for number, id := range []string{"east", "west"} {
		must(t, r.save("WeightedHome", id+":1"))
		must(t, alice.Submit(t.Context(), app(int32(number)), sized(1)))
	}
	east.locked(func() { east.frozen = true })
	failures := make(chan error, stuckCalls)
	for range stuckCalls {
		go func() {
			_, err := alice.App(t.Context(), app(0))
			failures <- err
		}()
	}
	eventually(t, "the calls to reach east", func() (all bool) {
		east.locked(func() { all = east.stuck == stuckCalls })
		return all
	})

	// These share their user and their connection with the calls that are stuck.
	_, err := alice.App(t.Context(), app(1))
	must(t, err)
	_, err = alice.Explain(t.Context(), yarn.AppID{})
	equal(t, errors.Is(err, yarn.ErrAppNotFound), true)
	id, err := alice.NewApp(t.Context())
	must(t, err)
	must(t, alice.Submit(t.Context(), id, tagged("gang=2")))
	equal(t, len(failures), 0)

	r.roster.Load().find("east").setSilence("no answer")
	for range stuckCalls {
		equal(t, isToBeRetried(<-failures), true)
	}
}

func TestASurveyFindsAFrozenCluster(t *testing.T) {
	f := newFederation(t, map[string]string{silenceKey: "50ms"})
	east := f.startCluster("east", 1024, nil)
	r := f.startRouter()
	east.locked(func() { east.frozen = true })
	r.awaitSilence("east")
	east.locked(func() { east.frozen = false })
	alice := r.as("alice")
	eventually(t, "east to be heard again", func() bool {
		_, err := alice.NewApp(t.Context())
		return err == nil
	})
}

func TestListsLeaveOutADeadClusterOnlyIfAllowed(t *testing.T) {
	f := newFederation(t, nil)
	east, west := f.startCluster("east", 1024, nil), f.startCluster("west", 1024, nil)
	// These were submitted to the clusters directly.
	east.locked(func() { east.apps[app(1)] = yarn.AppReport{ID: app(1)} })
	west.locked(func() { west.apps[app(2)] = yarn.AppReport{ID: app(2)} })
	strict := f.startRouter()
	f.keys[partialKey] = "true"
	lenient := f.startRouter().as("alice")
	alice := strict.as("alice")
	apps, err := alice.Apps(t.Context())
	must(t, err)
	equal(t, len(apps), 2)
	report, err := alice.App(t.Context(), app(2))
	must(t, err)
	equal(t, report.Diagnostics, "Its home is the cluster west.")
	_, err = alice.App(t.Context(), app(3))
	equal(t, errors.Is(err, yarn.ErrAppNotFound), true)

	east.stop()
	_, err = alice.Apps(t.Context())
	failsWith(t, err, "The cluster east does not answer")
	failsWith(t, err, partialKey)
	_, err = alice.App(t.Context(), app(3))
	equal(t, isToBeRetried(err), true)
	apps, err = lenient.Apps(t.Context())
	must(t, err)
	equal(t, len(apps), 1)
	_, err = lenient.Usage(t.Context(), acl.Caller{}, clientrm.UsageRequest{})
	equal(t, errors.Is(err, yarn.ErrNotEnabled), true)

	strict.awaitSilence("east")
	outcomes, err := strict.adminAs("router").DeregisterSubCluster(t.Context(), acl.Caller{}, admin.NameRequest{})
	must(t, err)
	equal(t, outcomes.Clusters[0].Outcome+" "+outcomes.Clusters[1].Outcome, "SUCCESS NONE")
	eventually(t, "the lost cluster to be left out", func() bool {
		_, err := alice.Apps(t.Context())
		return err == nil
	})
	strict.upkeep(t.Context(), time.Now().Add(time.Hour))
	record, err := f.store.Member("west")
	must(t, err)
	equal(t, record.State, fedstate.Lost)
}

func TestARouterFollowsAClusterToItsNewAddress(t *testing.T) {
	f := newFederation(t, nil)
	first := f.startCluster("east", 1024, nil)
	r := f.startRouter()
	first.stop()
	r.awaitSilence("east")
	second := f.startCluster("east", 1024, nil)
	alice := r.as("alice")
	eventually(t, "a submission to pass", func() bool { return alice.Submit(t.Context(), app(1), sized(1)) == nil })
	equal(t, second.count(), 1)
}

func TestAReservationGoesWhereThereIsRoomAndItsApplicationsFollow(t *testing.T) {
	f := newFederation(t, nil)
	f.startCluster("east", 1024, nil)
	west := f.startCluster("west", 1024, nil)
	r := f.startRouter()
	must(t, r.save("PriorityBroadcast", "east:9,west:1"))
	alice := r.as("alice")
	id := yarn.ReservationID{Cluster: 1, Number: 1}
	reserve := func(queue string) error {
		request := clientrm.SubmitReservationRequest{ID: id, Queue: queue}
		_, err := alice.SubmitReservation(t.Context(), acl.Caller{}, request)
		return err
	}
	failsWith(t, reserve("neither"), "no room in the plan")
	must(t, reserve("west"))
	spec := sized(1)
	spec.Reservation = id
	must(t, alice.Submit(t.Context(), app(1), spec))
	must(t, alice.Submit(t.Context(), app(2), tagged("Reservation="+id.String())))
	equal(t, west.count(), 2)

	deletion := clientrm.DeleteReservationRequest{ID: id}
	_, err := alice.DeleteReservation(t.Context(), acl.Caller{}, deletion)
	must(t, err)
	west.locked(func() { equal(t, len(west.reservations), 0) })
	_, err = alice.DeleteReservation(t.Context(), acl.Caller{}, deletion)
	failsWith(t, err, "has no home")
}

func TestOnlyAdministratorsChangeTheFederation(t *testing.T) {
	f := newFederation(t, map[string]string{"yarn.admin.acl": "boss"})
	f.startCluster("east", 1024, nil)
	r := f.startRouter()
	ctx, nobody := t.Context(), acl.Caller{}
	save := admin.SavePoliciesRequest{Policies: []admin.QueuePolicy{
		{Queue: "a", Manager: "WeightedHome", RouterWeights: "east:3,north:1"}, {Queue: "b", Manager: "HashBroadcast"},
	}}
	stranger, boss := r.adminAs("stranger"), r.adminAs("boss")
	_, err := stranger.SavePolicies(ctx, nobody, save)
	failsWith(t, err, "doesn't have permission")
	_, err = stranger.DeletePolicies(ctx, nobody, admin.DeletePoliciesRequest{Queues: []string{"a"}})
	failsWith(t, err, "doesn't have permission")
	_, err = stranger.DeleteApplication(ctx, nobody, admin.NameRequest{Name: app(1).String()})
	failsWith(t, err, "doesn't have permission")
	_, err = stranger.DeregisterSubCluster(ctx, nobody, admin.NameRequest{})
	failsWith(t, err, "doesn't have permission")

	confirmation, err := boss.SavePolicies(ctx, nobody, save)
	must(t, err)
	equal(t, confirmation.Message, "save policy success. The federation has no cluster north yet.")
	page, err := stranger.ListPolicies(ctx, nobody, admin.PoliciesQuery{PageSize: 1, Page: 1})
	must(t, err)
	equal(t, page.Pages, 2)
	equal(t, page.Policies[0].AMRMWeights, "east:0.75,north:0.25")
	failsWith(t, r.save("UniformBroadcast", "east:1"), "does not support the use of queue weights")
	failsWith(t, r.save("WeightedHome", "east:0"), "no cluster has a weight above 0")
	_, err = boss.DeletePolicies(ctx, nobody, admin.DeletePoliciesRequest{Queues: []string{"a", "c"}})
	failsWith(t, err, "policies/c is not found")
	_, err = boss.UpdateNodeResource(ctx, nobody, admin.NodeResourcesRequest{})
	failsWith(t, err, "name it with -subClusterId")
}

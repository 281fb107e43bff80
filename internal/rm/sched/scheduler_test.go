package sched

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

// These tests tell short stories about what the random ones do not reach. The transcripts of the package cluster tell
// longer ones, through the whole core.

type story struct {
	*Scheduler
	t     *testing.T
	clock time.Time
	// granted holds every grant that place has seen, in order.
	granted []*Grant
}

func gib(n int64) Resources { return Resources{n * 1024} }

func leafQueue(name string, capacity float64) QueueSpec {
	spec := Unbounded(name)
	spec.Quotas.Min = Evenly(Fraction, capacity)
	return spec
}

func capacityConfig(children ...QueueSpec) Config {
	root := Unbounded("root")
	root.IsParent = true
	root.Children = children
	return Config{Root: root, MinSize: gib(1), DefaultUserMaxRunning: NoLimit, Heartbeat: time.Second}
}

// newStory starts a scheduler with a node of 4 GiB on each host. A host's rack is named after its first letter.
func newStory(t *testing.T, config Config, hosts ...string) *story {
	s := &story{Scheduler: New(config, func() *Grant { return new(Grant) }), t: t, clock: time.Unix(1, 0)}
	for _, host := range hosts {
		s.AddNode(host, host, "/"+host[:1], gib(4), s.Partition(""))
	}
	return s
}

// submit adds an application that has the name of its user.
func (s *story) submit(user, queue string) *App {
	return s.AddApp(user, user, s.Root().Child(queue), 0)
}

// ask wants count containers of that many GiB at each place.
func (s *story) ask(app *App, count int, size int64, places ...string) {
	want := ContainerSpec{RequestKey: RequestKey{Asked: gib(size)}, Size: gib(size)}
	for _, place := range places {
		s.SetAsk(app, Ask{ContainerSpec: want, Place: place, Count: count})
	}
}

func (s *story) tick(after time.Duration) []*Grant {
	s.clock = s.clock.Add(after)
	return s.Tick(s.clock)
}

// expectPlaced places all that can be placed, and compares that with a list such as "ann@a1 bob@a2".
func (s *story) expectPlaced(want string) {
	s.t.Helper()
	var placed []string
	for g := s.Place(s.clock); g != nil; g = s.Place(s.clock) {
		s.granted = append(s.granted, g)
		placed = append(placed, g.App.Owner.(string)+"@"+g.Node.Owner.(string))
	}
	s.expect("placed", strings.Join(placed, " "), want)
}

func (s *story) expectWaitsFor(app *App, want Cause) {
	s.t.Helper()
	waits, _ := s.Waits(s.clock, app, 1)
	if len(waits) == 0 {
		s.t.Fatalf("%v waits for nothing, want %v", app.Owner, want)
	}
	s.expect("the first cause", waits[0].Blocks[0].Cause, want)
}

func (s *story) expect(what string, got, want any) {
	s.t.Helper()
	if !reflect.DeepEqual(got, want) {
		s.t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func TestAnAskWidensFromItsHostToItsRackToAnywhere(t *testing.T) {
	config := capacityConfig(leafQueue("q", 1))
	config.HostDelay = Delay{Time: time.Second}
	config.RackDelay = Delay{Time: 2 * time.Second}
	s := newStory(t, config, "b1", "a1", "a2")
	ann := s.submit("ann", "q")
	s.ask(ann, 3, 4, "a2", "/a", AnyPlace)
	s.expectPlaced("ann@a2")
	s.expectWaitsFor(ann, LocalityDelay)
	s.tick(time.Second)
	s.expectPlaced("ann@a1")
	s.tick(time.Second)
	s.expectPlaced("")
	s.tick(time.Second)
	s.expectPlaced("ann@b1")
}

func TestAnAskDoesNotWaitForPlacesThatHaveNoNode(t *testing.T) {
	config := capacityConfig(leafQueue("q", 1))
	config.HostDelay = Delay{Time: time.Second}
	s := newStory(t, config, "b1", "a1")
	ann := s.submit("ann", "q")
	s.ask(ann, 2, 4, "localhost", "/a", AnyPlace)
	s.expectPlaced("ann@a1")
	s.expectWaitsFor(ann, LocalityDelay)
	s.ask(s.submit("bob", "q"), 1, 4, "localhost", "/default-rack", AnyPlace)
	s.expectPlaced("bob@b1")
}

func TestAContainerThatIsAskedForAgainKeepsItsHost(t *testing.T) {
	s := newStory(t, capacityConfig(leafQueue("q", 1)), "a1", "b1")
	ann := s.submit("ann", "q")
	s.ask(ann, 1, 1, "b1", "/b", AnyPlace)
	s.expectPlaced("ann@b1")
	s.expect("entries once served", ann.Entries(), 0)
	s.Release(s.granted[0])
	s.AskAgain(s.granted[0])
	s.expect("entries for the ask, its host and its rack", ann.Entries(), 3)
	s.expectPlaced("ann@b1")
}

func TestALargeAskThatIsOvertakenReservesANode(t *testing.T) {
	s := newStory(t, capacityConfig(leafQueue("a", 0.5), leafQueue("b", 0.5)), "n1")
	small, large := s.submit("small", "a"), s.submit("large", "b")
	s.ask(small, 100, 2, AnyPlace)
	s.expectPlaced("small@n1 small@n1")
	s.ask(large, 1, 4, AnyPlace)
	s.tick(0)
	s.Release(s.granted[0])
	s.expectPlaced("small@n1")

	s.tick(starvedAfter)
	s.Release(s.granted[1])
	s.expectPlaced("")
	s.expectWaitsFor(small, NodesReserved)
	s.Release(s.granted[2])
	s.expectPlaced("large@n1")
}

func TestPreemptionTakesTheYoungestContainersAfterTheGracePeriod(t *testing.T) {
	config := capacityConfig(leafQueue("a", 0.5), leafQueue("b", 0.5))
	config.Preemption = Preemption{Enabled: true, Grace: 10 * time.Second, MaxPerRound: 1}
	s := newStory(t, config, "n1")
	ann, bob := s.submit("ann", "a"), s.submit("bob", "b")
	s.ask(ann, 4, 1, AnyPlace)
	s.expectPlaced("ann@n1 ann@n1 ann@n1 ann@n1")
	s.ask(bob, 5, 2, AnyPlace)
	s.expect("preempted at once", len(s.tick(0)), 0)
	if victims := ann.Victims(); len(victims) != 2 || victims[0] != s.granted[3] || victims[1] != s.granted[2] {
		t.Fatalf("the victims are %v, want the last two of %v", victims, s.granted)
	}

	// A container that ends by itself spares one victim.
	s.Release(s.granted[0])
	due := s.tick(10 * time.Second)
	s.expect("preempted", len(due), 1)
	s.expect("the reason", due[0].PreemptedFor(), ForGuarantee)
	s.Release(due[0])
	s.expectPlaced("bob@n1")
}

func TestAHigherPriorityPreemptsWithinItsQueue(t *testing.T) {
	queue := leafQueue("q", 1)
	queue.PreemptWithin = true
	config := capacityConfig(queue)
	config.Preemption = Preemption{Enabled: true, MaxPerRound: 1, WithinMaxPerRound: 1}
	s := newStory(t, config, "n1")
	s.ask(s.submit("ann", "q"), 2, 2, AnyPlace)
	s.expectPlaced("ann@n1 ann@n1")
	later := s.submit("ann", "q")
	s.ask(later, 1, 2, AnyPlace)
	s.expect("preempted for an equal priority", len(s.tick(0)), 0)
	s.SetPriority(later, 1)
	due := s.tick(0)
	s.expect("preempted for a higher one", len(due), 1)
	s.expect("the reason", due[0].PreemptedFor(), WithinQueue)
}

func TestTheYoungerOfTwoDeadlockedGangsLosesItsApplicationMaster(t *testing.T) {
	s := newStory(t, capacityConfig(leafQueue("q", 1)), "n1")
	older, younger := s.submit("older", "q"), s.submit("younger", "q")
	am := Ask{ContainerSpec: ContainerSpec{Size: gib(1), Master: true}, Place: AnyPlace, Count: 1}
	for _, app := range []*App{older, younger} {
		s.SetGang(app, 3)
		s.SetAsk(app, am)
	}
	s.expectPlaced("older@n1 younger@n1")
	s.ask(older, 3, 1, AnyPlace)
	s.ask(younger, 3, 1, AnyPlace)
	s.expectPlaced("")
	s.expectWaitsFor(older, GangTooLarge)
	due := s.tick(0)
	if len(due) != 1 || due[0].App != younger || due[0].PreemptedFor() != ForOlderGang {
		t.Fatalf("preempted %+v, want the younger gang's ApplicationMaster", due)
	}
	s.Release(due[0])
	s.SetAsk(younger, am)
	s.expectPlaced("older@n1 older@n1 older@n1")
}

// A gang is its application's first containers, so a later ask, even in another partition, may stand in for one that
// finds no room.
func TestAGangGivesBackWhatItHoldsOnANodeThatLeavesAnyPartition(t *testing.T) {
	for name, leave := range map[string]func(*story, *Node){
		"removed":    func(s *story, node *Node) { s.RemoveNode(node) },
		"relabelled": func(s *story, node *Node) { s.ChangeNode(node, gib(4), s.AddPartition("ssd", true)) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t, capacityConfig(leafQueue("q", 1)), "n1")
			gpu := s.AddPartition("gpu", true)
			leaving := s.AddNode("g1", "g1", "/g", gib(4), gpu)
			s.ask(s.submit("bob", "q"), 1, 4, AnyPlace)
			s.expectPlaced("bob@n1")
			ann := s.submit("ann", "q")
			s.SetGang(ann, 2)
			s.ask(ann, 2, 2, AnyPlace)
			later := ContainerSpec{RequestKey: RequestKey{Priority: 1}, Size: gib(1)}
			s.SetAsk(ann, Ask{ContainerSpec: later, Place: AnyPlace, Count: 1, Partition: gpu})
			s.expectPlaced("")
			s.expect("held on the labelled node", leaving.Used(), gib(1))

			leave(s, leaving)
			s.Release(s.granted[0])
			s.expectPlaced("ann@n1 ann@n1")
		})
	}
}

func TestAnIncreaseWaitsForRoomOnItsOwnNode(t *testing.T) {
	s := newStory(t, capacityConfig(leafQueue("q", 1)), "n1", "n2")
	ann := s.submit("ann", "q")
	s.ask(ann, 1, 1, AnyPlace)
	s.expectPlaced("ann@n1")
	growing := s.granted[0]
	neighbour := s.Adopt(ann, growing.Node, ContainerSpec{Size: gib(3)})
	s.RequestIncrease(growing, gib(2))
	s.expectPlaced("")
	s.Resize(neighbour, gib(1))
	s.expectPlaced("ann@n1")
	s.expect("the increase is for its grant", s.granted[1].Increases == growing, true)

	s.RequestIncrease(growing, gib(1))
	s.expect("usage", ann.Usage(), AppUsage{Used: gib(4), Pending: gib(1), PendingContainers: 1})
	s.CancelIncrease(growing)
	s.expect("usage", ann.Usage(), AppUsage{Used: gib(4)})
}

func TestPausedAndBlacklistedNodesGetNoContainers(t *testing.T) {
	s := newStory(t, capacityConfig(leafQueue("q", 1)), "a1")
	paused := s.AddNode("b1", "b1", "/b", gib(4), s.Partition(""))
	s.Pause(paused, true)
	ann := s.submit("ann", "q")
	s.Blacklist(ann, []string{"/a"}, nil)
	s.ask(ann, 2, 4, AnyPlace)
	s.expectPlaced("")
	s.expectWaitsFor(ann, Blacklisted)
	s.Pause(paused, false)
	s.expectPlaced("ann@b1")

	var candidates []any
	for node := range s.OpportunisticNodes(ann, s.Partition(""), AnyPlace, gib(1)) {
		candidates = append(candidates, node.Owner)
	}
	s.expect("nodes for an opportunistic container, full or not", candidates, []any{"b1"})
}

func TestHeadroomHeedsTheQueueAndTheUserLimit(t *testing.T) {
	capped, shared := leafQueue("capped", 0.5), leafQueue("shared", 0.5)
	capped.Quotas.Max = Evenly(Fraction, 0.75)
	shared.UserFactor = 0.5
	s := newStory(t, capacityConfig(capped, shared), "n1", "n2")
	ann, bob := s.submit("ann", "capped"), s.submit("bob", "shared")
	s.ask(ann, 1, 1, AnyPlace)
	s.expectPlaced("ann@n1")
	s.expect("under a maximum of 6 GiB", s.Headroom(ann, s.Partition("")), gib(5))
	s.expect("under a user limit of 2 GiB", s.Headroom(bob, s.Partition("")), gib(2))
}

func TestFairSharesGoByWeightAmongActiveQueues(t *testing.T) {
	heavy := Unbounded("heavy")
	heavy.Weight = 3
	config := capacityConfig(heavy, Unbounded("light"))
	config.Style = Fair
	s := newStory(t, config, "n1", "n2")
	s.submit("ann", "light")
	light := s.QueueStatus(s.Root().Child("light"), s.Partition(""))
	s.expect("steady share", light.SteadyFairShare, gib(2))
	s.expect("instantaneous share", light.FairShare, gib(8))
}

func TestADynamicQueueTakesItsWeightAndExpiresWhenIdle(t *testing.T) {
	weighted := Unbounded("fixed")
	weighted.Quotas.Min = Evenly(Weight, 1)
	s := newStory(t, capacityConfig(weighted), "n1")
	guarantee := func() Resources { return s.QueueStatus(s.Root().Child("fixed"), s.Partition("")).Guarantee }
	dynamic := s.AddDynamicQueue(s.clock, s.Root(), "ann", &weighted)
	s.expect("guarantee beside it", guarantee(), gib(2))
	s.tick(dynamicQueueLife)
	s.expect("removed on time", dynamic.Removed, false)
	s.tick(time.Second)
	s.expect("removed after that", dynamic.Removed, true)
	s.tick(0)
	s.expect("guarantee without it", guarantee(), gib(4))
}

func TestAQueueThatLeavesTheConfigurationDrains(t *testing.T) {
	s := newStory(t, capacityConfig(leafQueue("old", 1)))
	ann := s.submit("ann", "old")
	old := ann.Queue()

	asParent := leafQueue("old", 1)
	asParent.IsParent = true
	if err := s.Configure(capacityConfig(asParent)); err == nil {
		t.Fatal("a leaf queue that has an application became a parent")
	}
	s.expect("error", s.Configure(capacityConfig(leafQueue("new", 1))), nil)
	s.expect("stopped, and removed", []bool{old.Spec.Stopped, old.Removed}, []bool{true, false})
	s.RemoveApp(ann)
	s.tick(0)
	s.expect("removed once empty", old.Removed, true)
}

func TestRecoveryKeepsWhatWasRunningAheadOfWhatWaited(t *testing.T) {
	queue := leafQueue("q", 1)
	queue.MaxRunning = 1
	s := newStory(t, capacityConfig(queue), "n1")
	waited := s.RestoreApp("ann", "ann", s.Root().Child("q"), 0, false)
	ran := s.RestoreApp("bob", "bob", s.Root().Child("q"), 0, true)
	s.AdmitWaiting()
	s.ask(waited, 1, 1, AnyPlace)
	s.expectPlaced("")
	s.expectWaitsFor(waited, QueueRunningApps)
	s.RemoveApp(ran)
	s.expectPlaced("ann@n1")
}

func TestRemovingAPartitionDropsOnlyItsAsks(t *testing.T) {
	s := newStory(t, capacityConfig(leafQueue("q", 1)))
	gpu, ssd := s.AddPartition("gpu", true), s.AddPartition("ssd", true)
	ann := s.submit("ann", "q")
	first := ContainerSpec{RequestKey: RequestKey{Priority: 1}, Size: gib(1)}
	second := ContainerSpec{RequestKey: RequestKey{Priority: 2}, Size: gib(1)}
	forSSD := Ask{ContainerSpec: second, Place: AnyPlace, Count: 1, Partition: ssd}
	s.SetAsk(ann, Ask{ContainerSpec: first, Place: AnyPlace, Count: 5, Partition: gpu})
	s.SetAsk(ann, forSSD)
	s.RemovePartition(gpu)
	s.expect("asks", ann.Asks(10), []Ask{forSSD})
	s.AddNode("n1", "n1", "/n", gib(4), ssd)
	s.expectPlaced("ann@n1")
	s.expect("label", s.granted[0].Label(), "ssd")
}

func TestManySizesComeAndGo(t *testing.T) {
	s := newStory(t, capacityConfig(leafQueue("q", 1)), "n1")
	ann := s.submit("ann", "q")
	for size := int64(5); size < 5+3*maxIdleShapes; size++ {
		s.ask(ann, 1, size, AnyPlace)
	}
	s.expectPlaced("")
	s.Reset(ann)
	s.expect("shapes kept", len(s.shapes.bySize), maxIdleShapes)
	// This size gets the id of one that fitted nowhere.
	s.ask(ann, 1, 4, AnyPlace)
	s.expectPlaced("ann@n1")
}

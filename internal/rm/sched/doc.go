// Package sched decides which application gets room on which node. One engine does the work of Hadoop's
// CapacityScheduler, FairScheduler and FifoScheduler; a [Style] selects the rules where they differ.
//
// The package is pure. It has no goroutines, locks, I/O, clock or randomness, and no result depends on the order
// of a map, so the same calls always give the same containers. It knows nothing of container ids, tokens or
// attempts, which belong to the package cluster.
//
// # How it is driven
//
// Hadoop looks for work for a node when that node heartbeats. This scheduler places as soon as demand or room
// appears. The caller reports what has changed ([Scheduler.AddNode], [Scheduler.SetAsk], [Scheduler.Release], ...)
// and then calls [Scheduler.Place] until it returns nil. Each call returns one [Grant]: the room for one container.
// [Scheduler.Tick] does the periodic work, such as reserving nodes and preempting.
//
// # Asks
//
// An [Ask] is YARN's ResourceRequest: a number of containers that are wanted at a host, at a rack or anywhere. All
// the ResourceRequests of an application that share a SchedulerRequestKey are kept in one pendingAsk. It holds
// counts, so asking for a million containers costs no more than asking for one.
//
// # Shapes
//
// A cluster has many asks but few container sizes. Each distinct size is a shape, which has a small integer as its
// id, so that a set of sizes is a bitset. Both sides of the scheduler speak in such sets: a node has the shapes that
// fit in its free room, and a queue has the shapes that are wanted below it. One AND of two sets tells whether
// anything can be placed. The tables that are kept by shape are cut into blocks of 512, so that thousands of sizes
// cost no more each than a few.
//
// # The node index
//
// Each partition (node label) has a nodeIndex: a tree whose leaves are the nodes' sets and whose inner rows are the
// unions of the rows below. The top row says which shapes fit anywhere. Finding a node for a shape is one descent,
// and a change to a node updates one path.
//
// # Ledgers
//
// Each queue, application and user has a ledger in each partition that it uses. The ledger holds its usage there (used,
// pending and used by ApplicationMasters, as in Hadoop's ResourceUsage) and its limits there.
//
// Ledgers also keep the order of service. A parent queue's ledger has its children in a rankTree, which finds the
// neediest; a leaf queue's has its applications; an application's has its asks. Every such tree knows the shapes that
// its members want, and a queue leaves out the shapes that would take it past its maximum. So a placement never sorts,
// and looks at a few dozen members of a tree however many it has:
//
//	shapes that fit some node          (the top row of the node index)
//	  -> the neediest child queue that wants one of them, level by level
//	    -> the neediest application that wants one of them
//	      -> its first ask for one of them
//	        -> a node for that ask    (its hosts, then its racks, then the node index)
//
// Whoever changes a ledger must re-rank it, and the path from it to the root, before the next placement.
//
// # Parking
//
// A bitset cannot express everything: an ask may want particular hosts, have blacklisted the only node with room, or
// be for an ApplicationMaster in a queue that has too many. Such an ask would be chosen and refused for ever, so it
// is parked: it leaves its tree and is listed under the event that could help it, such as room on one of its hosts
// or the end of its locality delay. That event puts it back. A user who is past the user limit leaves the queue's
// tree in the same way. The asks at a limit on ApplicationMasters, and the applications at a limit on those that run,
// stand in lines of which only the first is looked at, so one end costs the same however many wait.
//
// # Effort
//
// No call may take long, because the caller holds a lock. With no clock to read, the scheduler counts its work as
// [Effort]. Place stops at the allowance that [Scheduler.Allow] has set. Work that follows the size of one application
// or of the cluster is done at once while that is small, and is otherwise left to Tick: see chores.go and refresh.go.
//
// # Reservations, preemption and gangs
//
// A large ask could starve while small ones take each bit of room that appears. After a while it gets a reservation,
// which closes a node to all others until the container fits. Preemption builds on that: it reserves a node for an
// ask that is owed room, and marks just enough containers on that node as victims. A gang is a set of containers
// that are granted together or not at all, which Hadoop does not have.
//
// # Placement constraints
//
// An ask may have allocation tags and a rule, and an application may have a rule on all its asks. The rule is one more
// test of a node that has room. Tags are counted by node and by rack in every namespace that has them, so each term of
// a rule is one look-up. An ask that no node suits is parked, until room appears, a node's attributes change, or a
// count comes within the bounds of one of its terms. An application that uses none pays one test for nil.
//
// # The parts
//
// [Scheduler] is the entry point, and carries out the changes that touch several parts. The parts own their state,
// and none of them calls back into the Scheduler:
//
//	shapeTable       the shapes, and which of them fit in some room
//	nodeTracker      partitions, hosts and racks; finds a node for an ask    ClusterNodeTracker
//	queueManager     the hierarchy of queues                                 QueueManager
//	queueLedger      one queue's usage, limits and order in one partition    ResourceUsage, QueueCapacities
//	usersManager     the users of a leaf queue                               UsersManager
//	runningApps      limits on the number of running applications            MaxRunningAppsEnforcer
//	parking          the asks that wait for an event
//	reservations     the reserved nodes, and the victims on them
//	preemptor        chooses victims                                         ProportionalCapacityPreemptionPolicy,
//	                                                                         FSPreemptionThread
//	promises         what users' reservations are given, kept and cleared    ReservationQueue
//	gangQueue        the gangs that are not complete
//	tagCounts        allocation tags, and the rules that test them           AllocationTagsManager
//	Loans            the room that nodes lend, and who has borrowed it
//	explainer        says why an ask waits                                   ActivitiesManager
package sched

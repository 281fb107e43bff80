// Package cluster is the ResourceManager's core: the state of its applications, attempts, containers and nodes, and
// the rules by which that changes.
//
// It is pure. It has no goroutines, locks, I/O, clock or randomness, and nothing depends on the order of a map. A
// method that needs the time is told it, and what must happen outside is left as [Effects] for a driver to drain.
// Package rm is the real driver, and package sim another. Where Hadoop sends an event to a state machine, this package
// calls a function.
//
// Hadoop's classes are found here:
//
//	RMApp, RMAppManager                  app.go, apptable.go, submit.go, modify.go, lifetimes.go, ending.go
//	RMAppAttempt, the rules of retrying  attempt.go, retry.go, neverran.go
//	AMLauncher (what to launch)          launch.go
//	ApplicationMasterService             master.go, allocate*.go, completions.go
//	ResourceRequest (checks, rounding)   sizes.go, profiles.go
//	SchedulingRequest                    scheduling.go, constraints.go
//	RMContainer                          container*.go, offer.go, update.go, abandoned.go, logaggregation.go
//	RMNode, NodesListManager             node*.go, hosts.go, decommission.go
//	ResourceTrackerService               resourcetracker.go
//	AdminService                         admin.go, queuechecks.go
//	NMLivelinessMonitor and its like     deadlines.go
//	OpportunisticContainerAllocator      opportunistic.go
//	RMStateStore (what to store)         save.go, held*.go, restore.go, recovery.go, awaited.go
//	(Hadoop stores none of this)         history.go, nodestore.go, costs.go
//	RMApplicationHistoryWriter           archive.go, archiveruns.go
//	ReservationSystem, PlanFollower      reservations.go, planfollower.go, reservedapps.go
//	ApplicationACLsManager               access.go
//	The reports of ClientRMService       *reports.go and the other files of [Reports]
//
// Gangs are in gang.go, overcommit in loans.go, and the reasons for waiting in why*.go. The bounds on the work of one
// call are in budget.go.
//
// Package sched places containers, package queues chooses an application's queue, and package labels keeps the node
// labels. An ask is a ResourceRequest, a launch spec is a ContainerLaunchContext, and a master is an ApplicationMaster.
package cluster

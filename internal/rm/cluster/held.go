package cluster

import (
	"slices"
	"time"

	"github.com/spindle-yarn/spindle/internal/wire/rmstate"
	"github.com/spindle-yarn/spindle/yarn"
)

// heldContainers is an application's part in the record of what its ApplicationMaster holds: the containers that it has
// acquired, until it has confirmed their ends. Nothing waits for that record, so it is a little behind.
type heldContainers struct {
	// any says that a master of the application has been given a container.
	any bool
	// inStore says that the store has a record, or has been sent one, and queued that it is in heldSaver.changed.
	inStore, queued bool
	// newest is the last container that has been acquired in this run, and newestAtSave what that was at the last save.
	newest, newestAtSave yarn.ContainerID
	// savedUpTo is the last container of this run that the record speaks of. It never goes back.
	savedUpTo yarn.ContainerID
	// earlier is the CompleteUpTo of earlier runs.
	earlier []yarn.ContainerID
	// awaited are the containers of the restored record, by node.
	awaited []*awaitedContainers
	// confirmed are ends that their nodes must go on reporting until the record is without them. Otherwise a restart
	// would follow a true exit status with a false one.
	confirmed []containerOnNode
}

type containerOnNode struct {
	id   yarn.ContainerID
	node *node
}

// mayBeStored reports whether the record in the store may list a container.
func (h *heldContainers) mayBeStored(id *yarn.ContainerID, epoch int64) bool {
	return h.inStore && (id.Number>>epochShift != epoch || slotKey(id) <= slotKey(&h.savedUpTo))
}

// covers reports whether the restored record would have listed a container of an earlier run, had it been held.
func (h *heldContainers) covers(id yarn.ContainerID) bool {
	return slices.ContainsFunc(h.earlier, func(last yarn.ContainerID) bool {
		return last.Number>>epochShift == id.Number>>epochShift && slotKey(&id) <= slotKey(&last)
	})
}

// heldSaver stores the records that have changed, in rounds.
type heldSaver struct {
	c *Cluster
	// changed is in the order of the first change since each one's last save.
	changed []*app
	// roundSeq is the last save of the latest round, and confirmed what nodes may forget once that is durable.
	roundSeq  uint64
	confirmed []containerOnNode
	budget    heldBudget
}

// noteChange notes that an application's record is out of date.
func (s *heldSaver) noteChange(a *app) {
	if s.c.saves.enabled && !a.held.queued && a.held.any {
		a.held.queued = true
		s.changed = append(s.changed, a)
	}
}

// noteAcquired takes the containers of a reply, which are in the order of their allocation.
func (s *heldSaver) noteAcquired(a *app, offers []Offer) {
	if len(offers) == 0 {
		return
	}
	a.held.any = true
	a.held.newest = offers[len(offers)-1].ID()
	if a.gangState.owed > 0 {
		a.gangState.noteGiven(offers)
	}
	s.noteChange(a)
}

// confirmEnds lets the nodes forget the containers whose ends an ApplicationMaster has heard.
func (s *heldSaver) confirmEnds(a *app, ends completions) {
	for i := range ends {
		id := &ends[i].status.ID
		n := ends[i].node
		mayBeStored := a.held.mayBeStored(id, s.c.recovery.epoch)
		if mayBeStored {
			s.noteChange(a)
		}
		switch {
		case n == nil:
		case mayBeStored:
			a.held.confirmed = append(a.held.confirmed, containerOnNode{*id, n})
		default:
			n.mayForget(*id)
		}
	}
}

// tick begins a round if the last one is durable, so that nothing piles up before a slow store.
func (s *heldSaver) tick(now time.Time) {
	if s.roundSeq > s.c.saves.durable {
		return
	}
	for _, ct := range s.confirmed {
		ct.node.mayForget(ct.id)
	}
	s.confirmed = nil
	if len(s.changed) == 0 || now.Before(s.budget.nextRound) {
		return
	}
	// An application that a save puts back in the queue waits for the next round.
	work := 0
	for left := len(s.changed); left > 0 && work < roundWork; left-- {
		work += s.saveNext(s.budget.isSpent)
	}
	s.budget.spend(now, work, s.c.nodes.live)
}

// SaveContainers brings every record of what an ApplicationMaster holds up to date. It is for the end of a term.
func (c *Cluster) SaveContainers() {
	for len(c.held.changed) > 0 {
		c.held.saveNext(false)
	}
}

// saveNext stores or deletes the record that has waited longest, and returns the work that this took.
//
// With onlyLasting it leaves the containers that are new since the last save for the next one. Under heavy churn most
// have ended by then, so they are never written, and their nodes need not go on reporting them.
func (s *heldSaver) saveNext(onlyLasting bool) (work int) {
	a := s.changed[0]
	s.changed[0] = nil
	s.changed = s.changed[1:]
	h := &a.held
	h.queued = false
	s.confirmed = append(s.confirmed, h.confirmed...)
	h.confirmed = nil
	if a.state.Ended() {
		if h.inStore {
			s.roundSeq = s.c.saves.save(rmstate.Delete(&rmstate.Containers{App: a.id}))
			work = recordWork
		}
		*h = heldContainers{}
		return work
	}
	h.inStore = true
	h.savedUpTo = h.newest
	if onlyLasting && h.newestAtSave != h.newest {
		h.savedUpTo = h.newestAtSave
		s.noteChange(a)
	}
	h.newestAtSave = h.newest
	stored := heldRecord(a, s.c.recovery.epoch)
	s.roundSeq = s.c.saves.save(rmstate.Put(stored))
	return recordWork + len(stored.Running) + len(stored.Ended)
}

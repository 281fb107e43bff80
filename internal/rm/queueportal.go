package rm

import (
	"errors"
	"slices"
	"time"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/rm/cluster"
	"github.com/spindle-yarn/spindle/internal/rm/confstore"
	"github.com/spindle-yarn/spindle/internal/rm/impact"
	"github.com/spindle-yarn/spindle/internal/rm/queueconf"
	"github.com/spindle-yarn/spindle/internal/wire/clientrm"
	"github.com/spindle-yarn/spindle/internal/wire/schedconf"
	"github.com/spindle-yarn/spindle/yarn"
)

// QueueConf is the queues that are changed over REST, as the web port sees them. Its methods check the caller.
type QueueConf struct{ daemon *resourceManager }

// QueueConf returns the queues that are changed over REST.
func (p Portal) QueueConf() QueueConf { return QueueConf(p) }

// Counts returns nil unless the queues could be changed over REST when the daemon started.
func (p QueueConf) Counts() *QueueChangeCounts {
	if !p.daemon.config.QueueStore.Mutable {
		return nil
	}
	return &p.daemon.queueChanges
}

// IsMutable reports whether this is the leader, and takes changes.
func (p QueueConf) IsMutable() bool {
	rm := p.daemon.active.Load()
	return rm != nil && rm.queueChanger != nil
}

func (p QueueConf) changer() (*queueChanger, error) {
	rm, err := p.daemon.leader()
	if err != nil {
		return nil, err
	}
	if rm.queueChanger == nil {
		return nil, yarn.Errorf(yarn.ErrRefused, "Configuration change only supported by mutable configuration store. "+
			"Set %s to zk, fs or leveldb, or edit the file and run rmadmin -refreshQueues", confstore.ClassKey)
	}
	return rm.queueChanger, nil
}

// read is only for administrators, as in Hadoop, since the settings say who may do what.
func (p QueueConf) read(caller acl.Caller, look func(*queueChanger) error) error {
	if err := p.daemon.checkAdmin(caller); err != nil {
		return p.daemon.options.Guard.Record(caller, "Get Scheduler Configuration", "WebServices", err)
	}
	q, err := p.changer()
	if err != nil {
		return err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	// A change may have stopped waiting for its write because the term has ended.
	if err := q.rm.checkActive(); err != nil {
		return err
	}
	return look(q)
}

// Settings returns those of a version, or the current ones for version 0.
func (p QueueConf) Settings(caller acl.Caller, version int64) (snapshot schedconf.Snapshot, err error) {
	err = p.read(caller, func(q *queueChanger) error {
		snapshot = q.log.Current()
		if version == 0 {
			return nil
		}
		snapshot.Version = version
		snapshot.Settings, err = q.log.At(version)
		if err != nil {
			return yarn.Errorf(yarn.ErrRefused, "%v", err)
		}
		return nil
	})
	return snapshot, err
}

// File returns the scheduler's file that would give the settings.
func (QueueConf) File(snapshot schedconf.Snapshot) ([]byte, error) { return queueconf.ToFile(snapshot) }

// History returns at most so many of the latest revisions.
func (p QueueConf) History(caller acl.Caller, most int) (history schedconf.History, err error) {
	err = p.read(caller, func(q *queueChanger) error {
		history = q.log.History(most)
		return nil
	})
	return history, err
}

// Change carries out a request whole or not at all, and writes it to the audit log.
func (p QueueConf) Change(caller acl.Caller, request schedconf.Request) (outcome schedconf.Outcome, err error) {
	notAdmin := p.daemon.checkAdmin(caller)
	q, err := p.changer()
	switch {
	case err != nil && notAdmin != nil:
		return outcome, p.daemon.options.Guard.Record(caller, changeOperation, "WebServices", notAdmin)
	case err != nil:
		return outcome, err
	case notAdmin == nil:
		outcome, err = q.change(caller, true, request)
	case q.config.QueueAdmins && errors.Is(notAdmin, acl.ErrForbidden):
		outcome, err = q.change(q.rm.guard.WithGroups(caller), false, request)
	default:
		err = notAdmin
	}
	q.audit(caller, request, outcome, err)
	return outcome, err
}

// rehearse fails if the cluster would refuse the queues now. It otherwise adds to outcome what they would mean for the
// reservations, and for the applications that the caller may view.
func (q *queueChanger) rehearse(caller acl.Caller, step checkedStep, outcome *schedconf.Outcome) error {
	rm := q.rm
	next := rm.config.Cluster
	// The model is given only nodes that have been let in already.
	next.Hosts = cluster.Hosts{}
	var ids []yarn.AppID
	var err error
	rm.withLock(func(c *cluster.Cluster, now time.Time) {
		next.Scheduling = step.forCluster(c)
		err = c.Reports.CheckQueues(now, next.Scheduling)
		ids = c.Reports.SelectApps(acl.Caller{}, clientrm.AllApps(yarn.AppAccepted, yarn.AppRunning))
	})
	if err != nil {
		return refuseChange(err)
	}
	live := impact.Live{Queues: map[string]clientrm.QueueReport{}, Sched: &q.sched}
	root, _ := rm.surveyQueue(cluster.AllQueues())
	for queue := range root.All() {
		live.Queues[queue.Path] = queue
	}
	for _, node := range (clientRMService{rm: rm}).nodes(rm.selectNodes([]yarn.NodeState{yarn.NodeRunning})) {
		live.Nodes = append(live.Nodes, node.NodeReport)
	}
	caller = rm.guard.WithGroups(caller)
	isHidden := map[string]bool{}
	visitInBatches(rm, ids, func(c *cluster.Cluster, now time.Time, id yarn.AppID) {
		if app, err := c.Reports.Detail(now, id); err == nil {
			live.Apps = append(live.Apps, app.AppReport)
			isHidden[id.String()] = c.Reports.MayView(caller, id) != nil
		}
	})
	model := live.Model(time.Now(), next)
	rm.withLock(func(c *cluster.Cluster, now time.Time) {
		outcome.Warnings = append(outcome.Warnings, c.Reports.OverbookedIn(now, model)...)
	})
	// Whether the queues would be refused has been asked of the core itself.
	all, _ := live.Compare(model, next)
	all.Changed = slices.DeleteFunc(all.Changed, func(app schedconf.TouchedApp) bool { return isHidden[app.ID] })
	outcome.Impact = all
	return nil
}

package rm

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/rm/cluster"
	"github.com/spindle-yarn/spindle/internal/rm/confstore"
	"github.com/spindle-yarn/spindle/internal/rm/mutation"
	"github.com/spindle-yarn/spindle/internal/rm/queueconf"
	"github.com/spindle-yarn/spindle/internal/rm/sched"
	"github.com/spindle-yarn/spindle/internal/wire/schedconf"
	"github.com/spindle-yarn/spindle/yarn"
)

const (
	// inChange is the origin, in messages, of a setting that the change at hand has made.
	inChange = "this change"
	// changeOperation names a change in the audit log.
	changeOperation = "Update Scheduler Configuration"
	// maxWarnings bounds those of one change, and maxAudited the bytes of its edits in the audit log.
	maxWarnings = 100
	maxAudited  = 4000
)

var errQueuesAreStored = fmt.Errorf("Scheduler configuration is mutable (%s), so the queues' file is not read again; "+
	"change them with spindle schedulerconf, or go back to the file with its -format", confstore.ClassKey)

// QueueChangeCounts are the metrics of changes to the queues. They outlast the terms.
type QueueChangeCounts struct {
	Applied, Refused atomic.Int64
	// Version is the one in force, and Uncopied is 1 while Hadoop's store lacks it.
	Version, Uncopied atomic.Int64
}

// queueChanger changes the queues over REST during one term. It stands for Hadoop's MutableCSConfigurationProvider.
type queueChanger struct {
	rm     *activeRM
	config confstore.Config
	counts *QueueChangeCounts

	// mu lets one change run at a time, and keeps readers from one that is not stored yet. It is held while the stores
	// are written, and so comes before the cluster's lock.
	mu  sync.Mutex
	log *mutation.Log
	// sched has the queues in force, for their access lists and for dry runs.
	sched sched.Config
	// copied is the version that Hadoop's store is known to hold.
	copied int64
	// isOnlyInHadoops says that there is no state store, so that a change is not kept until it is copied.
	isOnlyInHadoops bool
}

// newQueueChanger returns nil if the queues change only with their file.
func (d *resourceManager) newQueueChanger(rm *activeRM) *queueChanger {
	if !rm.config.QueueStore.Mutable {
		return nil
	}
	return &queueChanger{rm: rm, config: rm.config.QueueStore, counts: &d.queueChanges}
}

// checkedStep is a version that has been read without a problem.
type checkedStep struct {
	mutation.Step
	scheduling cluster.Scheduling
	warnings   []string
}

// change carries out a request whole or not at all, and returns once the new version is stored.
func (q *queueChanger) change(caller acl.Caller, isAdmin bool, request schedconf.Request) (schedconf.Outcome, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !isAdmin {
		if err := q.checkQueueAdmin(caller, request); err != nil {
			return schedconf.Outcome{}, err
		}
	}
	step, err := q.check(caller, request)
	if err != nil {
		return schedconf.Outcome{}, refuseChange(err)
	}
	outcome := schedconf.Outcome{
		Edits: step.Revision.Edits, Warnings: step.warnings, Settings: step.Next.Settings, DryRun: request.DryRun,
	}
	if request.DryRun {
		err = q.rehearse(caller, step, &outcome)
	} else {
		err = q.enact(step, &outcome)
	}
	outcome.Version = q.log.Current().Version
	return outcome, err
}

func refuseChange(cause error) error {
	if errors.Is(cause, schedconf.ErrConflict) {
		return fmt.Errorf("The change is refused, since %w", cause)
	}
	// Only the settings that the change has not touched need their origin.
	reason := strings.ReplaceAll(cause.Error(), inChange+": ", "")
	return yarn.Errorf(yarn.ErrRefused, "The change is refused, and nothing has changed: %s", reason)
}

// checkQueueAdmin is Hadoop's QueueAdminConfigurationMutationACLPolicy, for one who does not administer the cluster.
func (q *queueChanger) checkQueueAdmin(caller acl.Caller, request schedconf.Request) error {
	update := request.Update
	if request.Action != schedconf.Change || len(update.Global) > 0 {
		return acl.Forbidden("User %s doesn't have permission to administer the cluster (yarn.admin.acl), "+
			"which global settings, a rollback and a format need", caller.User)
	}
	for _, path := range update.Queues() {
		if !administers(caller, &q.sched.Root, path) {
			return caller.Verdict(acl.Forbidden("User %s is not admin of all modified queues: not of %.200s",
				caller.User, path))
		}
	}
	for _, queue := range slices.Concat(update.Add, update.Update) {
		for _, value := range queue.Params {
			// A message about the value could give away what the reference stands for.
			if len(conf.References(value)) > 0 {
				return acl.Forbidden("Only those who administer the cluster may use ${...} in a value")
			}
		}
	}
	return nil
}

// administers reports whether the caller is in the administer ACL of a configured queue on the way to a path. As in
// Hadoop, that counts even if ACLs are off.
func administers(caller acl.Caller, queue *sched.QueueSpec, path string) bool {
	for _, name := range strings.Split(path, ".")[1:] {
		i := slices.IndexFunc(queue.Children, func(child sched.QueueSpec) bool { return child.Name == name })
		if i < 0 || queue.Administer.Admits(caller.User, caller.Groups) {
			break
		}
		queue = &queue.Children[i]
	}
	return queue.Administer.Admits(caller.User, caller.Groups)
}

// check reads the version that a request would make, with the code of a start and of "spindle check". As in Hadoop,
// the rest of the configuration is read afresh.
func (q *queueChanger) check(caller acl.Caller, request schedconf.Request) (step checkedStep, err error) {
	var fresh Config
	err = q.rm.files.reread(func(config Config) error {
		fresh = config
		return nil
	})
	if err != nil {
		return step, err
	}
	var file schedconf.Snapshot
	if request.Action == schedconf.Format {
		file, err = queueconf.FromFile(fresh.Source)
		if err != nil {
			return step, err
		}
	}
	author := mutation.Author{Time: time.Now(), User: caller.User, RealUser: caller.RealUser}
	step.Step, err = q.log.Propose(author, request, file.Settings)
	if err != nil {
		return step, err
	}
	before := q.log.Current().Settings
	origin := func(key string) string {
		if before[key] != step.Next.Settings[key] {
			return inChange
		}
		return queueconf.InStore
	}
	r := queueconf.WithStored(fresh.Source, step.Next.Snapshot, origin).Reader()
	step.scheduling, _ = queueconf.Read(r, fresh.Cluster.HeartbeatInterval)
	if err := r.Err(); err != nil {
		return step, err
	}
	if fresh.ReviewKeys != nil {
		fresh.ReviewKeys(r, &step.scheduling.Sched.Root)
	}
	step.warnings, err = judgeFindings(r.Findings(), step.Step)
	return step, err
}

// judgeFindings returns the findings that a change has brought about. A setting that it would lose to a slip is an
// error, since whoever makes the change is there to put it right.
func judgeFindings(findings []conf.Finding, step mutation.Step) (warnings []string, err error) {
	for _, finding := range findings {
		if !strings.HasPrefix(finding.Text, inChange) || len(warnings) == maxWarnings {
			continue
		}
		// An allocation file may have elements for other programs, but none of those reads the store.
		isForeign := step.Next.Fair && finding.Consequence == conf.Harmless
		isLost := isForeign || finding.Topic == conf.Misspelt || finding.Topic == conf.Slips
		if isLost && step.Revision.Action == schedconf.Change {
			err = errors.Join(err, errors.New(finding.Text))
		}
		warnings = append(warnings, strings.TrimPrefix(finding.Text, inChange+": "))
	}
	return warnings, err
}

// forCluster returns the queues to give the cluster. A rollback may delete a queue that runs, if it is empty: it could
// otherwise never undo the adding of one.
func (s checkedStep) forCluster(c *cluster.Cluster) cluster.Scheduling {
	scheduling := s.scheduling
	if s.Revision.Action == schedconf.Rollback {
		scheduling.Retired = slices.Concat(scheduling.Retired, c.Reports.EmptyQueues())
	}
	return scheduling
}

// enact returns once a version is in force and stored, or has been taken back.
func (q *queueChanger) enact(step checkedStep, outcome *schedconf.Outcome) error {
	if err := q.rm.storeHealth.check(); err != nil {
		return fmt.Errorf("The change is refused, since it could not be stored: %w", err)
	}
	before := q.log.Current().Version
	err := q.apply(step, outcome)()
	if err == nil {
		err = q.finishStoring(outcome)
	}
	failure, isUnstored := errors.AsType[writeFailure](err)
	if !isUnstored {
		return err
	}
	if cause := q.takeBack(before); cause != nil {
		return fmt.Errorf("%w. It could not be taken back: %w", failure, cause)
	}
	return fmt.Errorf("The change is refused and has been taken back, since it could not be stored: %w", failure.cause)
}

// takeBack rolls back to the version before one whose write has failed. That is a version of its own, since the write
// is tried again, and may even have arrived.
func (q *queueChanger) takeBack(to int64) error {
	request := schedconf.Request{Action: schedconf.Rollback, To: to, Comment: "the store could not be written"}
	step, err := q.check(acl.Caller{User: q.rm.guard.User}, request)
	if err != nil {
		return err
	}
	wait := q.apply(step, &schedconf.Outcome{})
	if q.log.Current().Version == step.Next.Version {
		// Its write has to wait for the store.
		return nil
	}
	return wait()
}

// apply hands the queues to the cluster and to its store in one step, so that no application is stored in a queue that
// is not.
func (q *queueChanger) apply(step checkedStep, outcome *schedconf.Outcome) (wait func() error) {
	return q.rm.beginChange(func(c *cluster.Cluster, now time.Time) (uint64, error) {
		if err := c.RefreshQueues(now, step.forCluster(c)); err != nil {
			return 0, refuseChange(err)
		}
		outcome.Warnings = append(outcome.Warnings, c.Reports.OverbookedIn(now, c)...)
		q.sched = step.scheduling.Sched
		q.counts.Version.Store(step.Next.Version)
		changes := q.log.Commit(step.Step)
		if q.config.Volatile {
			return 0, nil
		}
		for _, change := range changes {
			c.Save(change)
		}
		return c.LastSave(), nil
	})
}

// finishStoring copies a version that is in the state store to Hadoop's, and confirms that this is still the leader.
func (q *queueChanger) finishStoring(outcome *schedconf.Outcome) error {
	err := q.copyToHadoops()
	switch {
	case err != nil && q.isOnlyInHadoops:
		return writeFailure{cause: err}
	case err != nil:
		outcome.Warnings = append(outcome.Warnings,
			fmt.Sprintf("the change is stored, but Hadoop would not find it yet: %v", err))
	}
	return q.rm.checkActive()
}

// audit writes a line about a request that was no dry run, or that the caller was not allowed.
func (q *queueChanger) audit(caller acl.Caller, request schedconf.Request, outcome schedconf.Outcome, err error) {
	if request.DryRun && !errors.Is(err, acl.ErrForbidden) {
		return
	}
	details := []any{"ACTION", request.Action}
	if err == nil {
		q.counts.Applied.Add(1)
		details = append(details, "VERSION", outcome.Version, "EDITS", fmt.Sprintf("%.*v", maxAudited,
			fmt.Sprint(outcome.Edits)))
		q.rm.log.Info("the queues were changed", "version", outcome.Version, "action", request.Action,
			"user", caller.User, "edits", len(outcome.Edits))
	} else {
		q.counts.Refused.Add(1)
	}
	_ = q.rm.guard.Record(caller, changeOperation, "WebServices", err, details...)
}

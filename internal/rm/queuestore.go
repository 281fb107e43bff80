package rm

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/spindle-yarn/spindle/internal/dfs"
	"github.com/spindle-yarn/spindle/internal/rm/confstore"
	"github.com/spindle-yarn/spindle/internal/rm/mutation"
	"github.com/spindle-yarn/spindle/internal/rm/queueconf"
	"github.com/spindle-yarn/spindle/internal/rm/store"
	"github.com/spindle-yarn/spindle/internal/wire/rmstate"
	"github.com/spindle-yarn/spindle/internal/wire/schedconf"
)

const (
	// hadoopsStoreTimeout bounds one use of Hadoop's store of queues.
	hadoopsStoreTimeout = 20 * time.Second
	// copyInterval is how often a copy to it is tried again.
	copyInterval = time.Minute
)

// loadQueues puts the stored queues into the term's configuration, before there is a cluster. records may be nil.
func (rm *activeRM) loadQueues(state rmstate.State, records store.Store) error {
	q := rm.queueChanger
	if state.QueueConf != nil && (q == nil || q.config.Volatile) {
		rm.log.Warn("the store has queues that were changed over REST, but those of the file are used",
			"key", confstore.ClassKey, "storedVersion", state.QueueConf.Version)
	}
	if q == nil {
		return nil
	}
	if q.config.Volatile {
		state = rmstate.State{}
		records = nil
	}
	q.isOnlyInHadoops = records == nil
	changes, err := q.begin(state)
	if err != nil || records == nil || len(changes) == 0 {
		return err
	}
	return records.Write(changes)
}

// begin chooses among the log, Hadoop's store and the file, and returns the changes for the state store.
func (q *queueChanger) begin(state rmstate.State) ([]rmstate.Change, error) {
	config := &q.rm.config
	q.log = mutation.Restore(state, q.config.MaxLogs)
	file, err := queueconf.FromFile(config.Source)
	if err != nil && !q.log.Has(file.Fair) {
		return nil, err
	}
	hadoops, err := q.readHadoops()
	if err != nil && !q.log.Has(file.Fair) {
		// To go on from the file would drop every change that was made under Hadoop.
		return nil, fmt.Errorf("%w; to start from the file instead, run spindle resourcemanager -format-conf-store",
			err)
	}
	if err != nil {
		q.rm.log.Warn("the queues of the state store stand", "error", err)
	}
	changes, err := q.log.Begin(mutation.Author{Time: time.Now(), User: q.rm.guard.User}, file, hadoops)
	if err != nil {
		return nil, fmt.Errorf("the queues cannot be stored: %w", err)
	}
	current := q.log.Current()
	config.Cluster.Scheduling, err = queueconf.ReadStored(config.Source, current, config.Cluster.HeartbeatInterval)
	if err != nil {
		return nil, fmt.Errorf("%w\nThese queues are from the store (%s); "+
			"spindle resourcemanager -format-conf-store drops them for those of the file", err, confstore.ClassKey)
	}
	if config.QueueWarnings != nil && !q.config.Volatile {
		for _, warning := range config.QueueWarnings(queueconf.WithStored(config.Source, current, nil), *config) {
			q.rm.log.Warn(warning)
		}
	}
	q.sched = config.Cluster.Sched
	q.counts.Version.Store(current.Version)
	if hadoops != nil && q.holdsCurrent(*hadoops) {
		q.copied = current.Version
		q.log.Copied()
	}
	if latest := q.log.History(1).Revisions; len(latest) > 0 {
		q.rm.log.Info("the queues are those of the store", "version", current.Version, "from", latest[0].What(),
			"differencesFromFile", len(file.Settings.EditsTo(current.Settings)))
	}
	return changes, nil
}

func (q *queueChanger) holdsCurrent(hadoops schedconf.Snapshot) bool {
	current := q.log.Current()
	return hadoops.Version == current.Version && hadoops.Settings.Digest() == current.Settings.Digest()
}

func (q *queueChanger) access() confstore.Access {
	rm := q.rm
	return confstore.Access{
		Files: dfs.Access{Config: rm.config.Files, User: rm.config.User},
		Dial: func(config store.ZooKeeperConfig) (*store.Session, error) {
			return rm.env.dialZooKeeper(config, rm.log)
		},
	}
}

// readHadoops returns nil if Hadoop's store is empty, or if there is none.
func (q *queueChanger) readHadoops() (*schedconf.Snapshot, error) {
	if q.config.Hadoops == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(q.rm.life, hadoopsStoreTimeout)
	defer cancel()
	found, err := q.config.Hadoops.Read(ctx, q.access())
	if err != nil {
		return nil, fmt.Errorf("cannot read the queues in %v: %w", q.config.Hadoops, err)
	}
	return found, nil
}

// copyToHadoops writes the current version to Hadoop's store, unless that has it. The version must be durable.
func (q *queueChanger) copyToHadoops() error {
	current := q.log.Current()
	if !q.config.Copies || q.copied == current.Version {
		return nil
	}
	q.counts.Uncopied.Store(1)
	found, err := q.readHadoops()
	if err != nil {
		return err
	}
	if found != nil && q.log.IsForeign(*found) {
		return fmt.Errorf("something else has changed the queues in %v, which the next leader will take over",
			q.config.Hadoops)
	}
	if err := q.rm.checkActive(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(q.rm.life, hadoopsStoreTimeout)
	defer cancel()
	if err := q.config.Hadoops.Write(ctx, q.access(), current); err != nil {
		return fmt.Errorf("cannot write the queues to %v: %w", q.config.Hadoops, err)
	}
	q.copied = current.Version
	q.log.Copied()
	q.counts.Uncopied.Store(0)
	return nil
}

// keepCopying brings Hadoop's store up to date at the start of a term, and after a failure.
func (q *queueChanger) keepCopying() {
	if q == nil || !q.config.Copies {
		return
	}
	q.counts.Uncopied.Store(0)
	q.rm.every(copyInterval, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if q.copied == q.log.Current().Version {
			return
		}
		waitUntilDurable := q.rm.save()
		err := waitUntilDurable()
		if err == nil {
			err = q.copyToHadoops()
		}
		if err != nil && q.rm.life.Err() == nil {
			q.rm.log.Warn("Hadoop's store lacks the latest queues", "error", err)
		}
	})
}

// FormatQueueStore is the option -format-conf-store. The next start then reads the queues from their file.
func FormatQueueStore(ctx context.Context, config Config, log *slog.Logger) error {
	queues := config.QueueStore
	if !queues.Mutable {
		return fmt.Errorf("there is no store of queues, since %s is file", confstore.ClassKey)
	}
	// This comes first, since it fails if a ResourceManager is running.
	if err := store.RemoveQueues(ctx, config.Recovery, log); err != nil || queues.Hadoops == nil {
		return err
	}
	access := confstore.Access{
		Files: dfs.Access{Config: config.Files, User: config.User},
		Dial:  func(config store.ZooKeeperConfig) (*store.Session, error) { return store.Dial(config, log) },
	}
	if err := queues.Hadoops.Format(ctx, access); err != nil {
		return fmt.Errorf("%v: %w", queues.Hadoops, err)
	}
	log.Info("emptied Hadoop's store of queues", "store", queues.Hadoops.String())
	return nil
}

// PeekQueues returns the queues that a start would put in force, if this machine's disks tell. It changes nothing.
// isStored is false if they would come from their file.
func PeekQueues(ctx context.Context, config Config) (queues schedconf.Snapshot, isStored bool, err error) {
	hadoopsStore := config.QueueStore.Hadoops
	if config.Recovery.InZooKeeper || hadoopsStore != nil && !hadoopsStore.IsLocal() {
		return queues, false, errors.New("their store is not on this machine")
	}
	var state rmstate.State
	if config.Recovery.File != "" {
		state, err = store.PeekQueues(config.Recovery.File)
		if err != nil {
			return queues, false, fmt.Errorf("%s: %w", config.Recovery.File, err)
		}
	}
	var hadoops *schedconf.Snapshot
	if hadoopsStore != nil {
		files := dfs.Access{Config: config.Files, User: config.User}
		hadoops, err = hadoopsStore.Read(ctx, confstore.Access{Files: files})
		if err != nil {
			return queues, false, fmt.Errorf("%v: %w", hadoopsStore, err)
		}
	}
	file, err := queueconf.FromFile(config.Source)
	if err != nil {
		return queues, false, err
	}
	log := mutation.Restore(state, config.QueueStore.MaxLogs)
	isStored = hadoops != nil || log.Has(file.Fair)
	_, err = log.Begin(mutation.Author{}, file, hadoops)
	return log.Current(), isStored, err
}

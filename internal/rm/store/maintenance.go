package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-zookeeper/zk"

	"github.com/spindle-yarn/spindle/internal/rpcconf"
	"github.com/spindle-yarn/spindle/internal/wire/rmstate"
	"github.com/spindle-yarn/spindle/yarn"
)

// This file changes a store while no ResourceManager uses it. Nothing here loads the store, since a record that cannot
// be loaded is the usual reason to come here.

var (
	errNoStore = fmt.Errorf("there is no state store; see %s and %s", recoveryEnabledKey, rpcconf.StoreClassKey)
	errNoApp   = errors.New("the store has no such application")
)

// Format empties the store. It keeps node labels, attributes and queues, which in Hadoop are no part of it.
func Format(ctx context.Context, config Config, log *slog.Logger) error {
	return maintain(ctx, config, log, func() error { return formatFile(config.File, log) }, (*Session).format)
}

// RemoveApp takes one application out of the store, with its attempts.
func RemoveApp(ctx context.Context, config Config, id yarn.AppID, log *slog.Logger) error {
	inFile := func() error { return removeFromFile(config.File, id) }
	return maintain(ctx, config, log, inFile, func(s *Session) error { return s.removeApp(id) })
}

func maintain(
	ctx context.Context, config Config, log *slog.Logger, inFile func() error, inZooKeeper func(*Session) error,
) (err error) {
	switch {
	case config.File != "":
		err = inFile()
	case config.InZooKeeper:
		err = withIdleStore(ctx, config.ZooKeeper, log, inZooKeeper)
	default:
		return errNoStore
	}
	if err != nil {
		return fmt.Errorf("%s: %w", config.Where, err)
	}
	log.Info("changed the state store", "store", config.Where)
	return nil
}

func formatFile(name string, log *slog.Logger) error {
	if _, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	kept := map[string][]byte{}
	file, err := OpenFile(name)
	if err == nil {
		// The lock is held until the file has lost its name.
		defer file.Close()
		kept, err = selectEntries(file.db, isKeptByFormat)
	}
	if errors.Is(err, ErrUnusable) {
		log.Warn("the store cannot be read, so any node labels, attributes and queues in it are lost too")
	} else if err != nil {
		return err
	}
	if err := os.Remove(name); err != nil || len(kept) == 0 {
		return err
	}
	return createFile(name, func(draft *summedBucket) error {
		err := draft.put(versionKey, ownVersion.Encode())
		for key, data := range kept {
			err = errors.Join(err, draft.put(key, data))
		}
		return err
	})
}

// keptByFormat stands for the records that outlast a Format.
func keptByFormat() []rmstate.Record {
	return []rmstate.Record{&rmstate.Labels{}, &rmstate.Attributes{}}
}

func isKeptByFormat(key string) bool {
	hasKey := func(record rmstate.Record) bool { return fileKey(record.Key()) == key }
	return isOfQueues(key) || slices.ContainsFunc(keptByFormat(), hasKey)
}

func removeFromFile(name string, id yarn.AppID) error {
	if _, err := os.Stat(name); err != nil {
		return err
	}
	file, err := OpenFile(name)
	if err != nil {
		return err
	}
	defer file.Close()
	appKey := fileKey(rmstate.AppWithID(id).Key())
	found, err := selectEntries(file.db, func(key string) bool { return key == appKey })
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return errNoApp
	}
	heldKey := fileKey((&rmstate.Containers{App: id}).Key())
	return file.update(func(bucket *summedBucket) error {
		return bucket.apply([]edit{{key: appKey, isRemoval: true}, {key: heldKey, isRemoval: true}})
	})
}

// withIdleStore waits for a connection, and calls change unless a ResourceManager has won the election.
func withIdleStore(ctx context.Context, config ZooKeeperConfig, log *slog.Logger, change func(*Session) error) error {
	const retryInterval = 100 * time.Millisecond
	session, err := Dial(config, log)
	if err != nil {
		return err
	}
	defer session.Close()
	_, err = backoff.Retry(ctx, func() (struct{}, error) {
		err := session.checkIdle()
		if err != nil && !IsOutage(err) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(retryInterval)), backoff.WithMaxElapsedTime(config.Timeout))
	if err != nil {
		return err
	}
	return change(session)
}

// checkIdle fails if a ResourceManager leads, under either elector. Without an election it cannot tell.
func (s *Session) checkIdle() error {
	if err := s.authenticate(); err != nil || !s.hasElection() {
		return err
	}
	isLocked, _, err := s.conn.Exists(s.lockPath())
	if err != nil {
		return znodeError(s.lockPath(), err)
	}
	candidates, err := s.candidates()
	if err != nil && !errors.Is(err, zk.ErrNoNode) {
		return znodeError(s.config.ElectionPath, err)
	}
	if isLocked || len(candidates) > 0 {
		return fmt.Errorf("a resource manager is using the store; stop them all, and after a kill wait %v",
			s.config.Timeout)
	}
	return nil
}

func (s *Session) format() error {
	// The last leader has kept the right to delete under the root for itself.
	_, err := s.conn.SetACL(s.rootPath(), s.config.ACL, anyVersion)
	if err != nil && !errors.Is(err, zk.ErrNoNode) {
		return znodeError(s.rootPath(), err)
	}
	if err := s.removeTree(s.rootPath()); err != nil {
		return err
	}
	var spared []string
	for _, record := range keptByFormat() {
		spared = append(spared, s.storePath(record.Kind().ZNode))
	}
	for _, kind := range rmstate.QueueKinds() {
		spared = append(spared, s.storePath(kind.ZNode))
	}
	return s.removeChildren(s.storePath(rmstate.SpindleRoot), spared...)
}

func (s *Session) removeApp(id yarn.AppID) error {
	store := s.Store()
	if err := store.checkVersions(); err != nil {
		return err
	}
	app := rmstate.AppWithID(id)
	name := app.Key().Name
	// It is where the split index of its day has put it.
	for splitIndex := range maxSplitIndex + 1 {
		cut := len(name) - splitIndex
		znode := path.Join(store.directory(app.Kind(), splitIndex), name[:cut], name[cut:])
		exists, _, err := s.conn.Exists(znode)
		if err != nil {
			return znodeError(znode, err)
		}
		if exists {
			held := &rmstate.Containers{App: id}
			heldZNode := path.Join(store.directory(held.Kind(), 0), held.Key().Name)
			return errors.Join(s.removeTree(znode), s.removeTree(heldZNode))
		}
	}
	return errNoApp
}

// removeTree does nothing if there is no such znode.
func (s *Session) removeTree(znode string) error {
	err := s.conn.Delete(znode, anyVersion)
	if errors.Is(err, zk.ErrNotEmpty) {
		if err := s.removeChildren(znode); err != nil {
			return err
		}
		err = s.conn.Delete(znode, anyVersion)
	}
	if errors.Is(err, zk.ErrNoNode) {
		return nil
	}
	return znodeError(znode, err)
}

// removeChildren removes all below a znode, but for the children whose paths are spared.
func (s *Session) removeChildren(znode string, spared ...string) error {
	names, _, err := s.conn.Children(znode)
	if err != nil && !errors.Is(err, zk.ErrNoNode) {
		return znodeError(znode, err)
	}
	for _, name := range names {
		child := path.Join(znode, name)
		if slices.Contains(spared, child) {
			continue
		}
		if err := s.removeTree(child); err != nil {
			return err
		}
	}
	return nil
}

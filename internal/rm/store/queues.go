package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path"
	"runtime/debug"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-zookeeper/zk"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/wire/rmstate"
	"github.com/spindle-yarn/spindle/internal/zookeeper"
)

// This file serves queues that are changed over REST: it reaches their records while no ResourceManager does, and the
// znodes of Hadoop's own store for them.

// ErrInUse says that a ResourceManager has the file open.
var ErrInUse = errors.New("a resource manager is using it")

func isOfQueues(key string) bool {
	return slices.Contains(rmstate.QueueKinds(), rmstate.KindOf(parseFileKey(key)))
}

// PeekQueues returns a state that has only the records of queues in a file, which may be missing. It changes nothing.
func PeekQueues(file string) (state rmstate.State, err error) {
	defer reportPanic(&err, debug.SetPanicOnFault(true))
	db, err := bbolt.Open(file, 0, &bbolt.Options{ReadOnly: true, PreLoadFreelist: true, Timeout: time.Millisecond})
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return state, nil
	case errors.Is(err, bolterrors.ErrTimeout):
		return state, ErrInUse
	case err != nil:
		return state, err
	}
	defer db.Close()
	entries, err := selectEntries(db, isOfQueues)
	for key, data := range entries {
		record, err := rmstate.KindOf(parseFileKey(key)).Decode(data)
		if err != nil {
			return state, damaged(key, err)
		}
		record.AddTo(&state)
	}
	return state, err
}

// RemoveQueues takes the records of queues out of the store, if there is one.
func RemoveQueues(ctx context.Context, config Config, log *slog.Logger) error {
	inFile := func() error { return removeQueuesFromFile(config.File) }
	err := maintain(ctx, config, log, inFile, func(s *Session) error {
		for _, kind := range rmstate.QueueKinds() {
			if err := s.removeTree(s.storePath(kind.ZNode)); err != nil {
				return err
			}
		}
		return nil
	})
	if errors.Is(err, errNoStore) {
		return nil
	}
	return err
}

func removeQueuesFromFile(name string) error {
	if _, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	file, err := OpenFile(name)
	if err != nil {
		return err
	}
	defer file.Close()
	entries, err := selectEntries(file.db, isOfQueues)
	if err != nil {
		return err
	}
	return file.update(func(bucket *summedBucket) (err error) {
		for key := range entries {
			err = errors.Join(err, bucket.remove([]byte(key)))
		}
		return err
	})
}

// ZooKeeperConnection returns what a session needs that has no part in the store or the election.
func (c Config) ZooKeeperConnection(r *conf.Reader) ZooKeeperConfig {
	if len(c.ZooKeeper.Servers) > 0 {
		return ZooKeeperConfig{Config: c.ZooKeeper.Config}
	}
	addressKey := r.FirstSet(rmZooKeeperAddressKey, zookeeper.AddressKey)
	return ZooKeeperConfig{Config: zookeeper.ReadConfig(r, addressKey, zookeeper.ResourceManager())}
}

// AwaitConnection returns once a new session can be used, and gives up after the session's time-out.
func (s *Session) AwaitConnection(ctx context.Context) error {
	const retryInterval = 20 * time.Millisecond
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := s.authenticate()
		if err != nil && !IsOutage(err) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(retryInterval)), backoff.WithMaxElapsedTime(s.config.Timeout))
	return err
}

// ReadZNodes returns the data of those of a znode's children that exist, by their names.
func (s *Session) ReadZNodes(parent string, names ...string) (map[string][]byte, error) {
	found := map[string][]byte{}
	for _, name := range names {
		znode := path.Join(parent, name)
		data, _, err := s.conn.Get(znode)
		if err == nil {
			found[name] = data
		} else if !errors.Is(err, zk.ErrNoNode) {
			return nil, znodeError(znode, err)
		}
	}
	return found, nil
}

// WriteZNodes makes or replaces children of a znode, in one transaction.
func (s *Session) WriteZNodes(parent string, children map[string][]byte) error {
	if err := s.ensureExists(parent); err != nil {
		return err
	}
	var operations []any
	for _, name := range slices.Sorted(maps.Keys(children)) {
		znode := path.Join(parent, name)
		data := children[name]
		exists, _, err := s.conn.Exists(znode)
		switch {
		case err != nil:
			return znodeError(znode, err)
		case len(data) > maxTransaction:
			return fmt.Errorf("%s would have %d bytes, over the limit of %d", znode, len(data), maxTransaction)
		case exists:
			operations = append(operations, &zk.SetDataRequest{Path: znode, Data: data, Version: anyVersion})
		default:
			operations = append(operations, &zk.CreateRequest{Path: znode, Data: data, Acl: s.config.ACL})
		}
	}
	_, err := s.conn.Multi(operations...)
	return znodeError(parent, err)
}

// RemoveZNodes removes those of a znode's children that exist.
func (s *Session) RemoveZNodes(parent string, names ...string) error {
	for _, name := range names {
		if err := s.removeTree(path.Join(parent, name)); err != nil {
			return err
		}
	}
	return nil
}

package store

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/go-zookeeper/zk"
	"golang.org/x/sync/errgroup"

	"github.com/spindle-yarn/spindle/internal/wire/rmstate"
	"github.com/spindle-yarn/spindle/internal/zookeeper"
)

const (
	// recordsPerRead is how many znodes one request reads. It is modest, since the server builds the whole reply in its
	// memory, and a record may have a megabyte.
	recordsPerRead = 32
	// batchesInFlight is how many such batches are read and decoded at a time, which hides the round trips.
	batchesInFlight = 4
)

// recordZNode is where a record is expected.
type recordZNode struct {
	kind       *rmstate.Kind
	name, path string
}

// foundRecord is what such a znode holds. The record is nil if there is none.
type foundRecord struct {
	record rmstate.Record
	zookeeper.ZNode
}

// loader reads all the records of a ZooKeeper store, and learns on the way which znodes there are.
type loader struct {
	store *ZooKeeper
	reads errgroup.Group
	// batch has the records that no read has been started for yet.
	batch []recordZNode

	// mu guards the fields below.
	mu    sync.Mutex
	known knownZNodes
	loaded
}

// loaded is what a store holds.
type loaded struct {
	state rmstate.State
	// contents has the data of each znode that was read.
	contents map[string][]byte
}

// readAll returns every record, and replaces what the store knows of the znodes.
func (z *ZooKeeper) readAll() (loaded, error) {
	l := &loader{store: z, loaded: loaded{contents: map[string][]byte{}}}
	l.known = knownZNodes{children: map[string]map[string]bool{}, locations: map[string]string{}}
	l.known.add(z.session.rootPath())
	l.reads.SetLimit(batchesInFlight)
	z.known = nil
	startErr := l.startReads()
	if err := errors.Join(startErr, l.reads.Wait()); err != nil {
		return loaded{}, err
	}
	z.known = new(l.known)
	return l.loaded, nil
}

// startReads lists the directories in this goroutine, and leaves the records to l.reads.
func (l *loader) startReads() error {
	if _, err := l.get(slices.Sorted(maps.Keys(l.store.structuralZNodes()))); err != nil {
		return err
	}
	if err := l.readEpoch(); err != nil {
		return err
	}
	for _, kind := range rmstate.Kinds() {
		if err := l.startKind(kind); err != nil {
			return err
		}
	}
	l.startBatch()
	return nil
}

// structuralZNodes returns the set of znodes that hold no record, but of which a write must know whether they exist:
// those of the versions, and the ancestors of each kind's own.
func (z *ZooKeeper) structuralZNodes() map[string]bool {
	znodes := map[string]bool{}
	for _, versioned := range z.versionedZNodes() {
		znodes[versioned.path] = true
	}
	for _, kind := range rmstate.Kinds() {
		for _, ancestor := range []string{path.Dir(kind.ZNode), path.Clean(kind.SplitZNode)} {
			for ; ancestor != "."; ancestor = path.Dir(ancestor) {
				znodes[z.session.storePath(ancestor)] = true
			}
		}
	}
	return znodes
}

func (l *loader) readEpoch() error {
	znode := l.store.session.storePath(epochZNode)
	found, err := l.get([]string{znode})
	if err != nil {
		return err
	}
	l.state.Epoch, err = rmstate.DecodeEpoch(found[0].Data)
	if err != nil {
		return damaged(znode, err)
	}
	return nil
}

// startKind starts reading the records of one kind. Those that have a parent are read with it.
func (l *loader) startKind(kind *rmstate.Kind) error {
	if kind.Parent != nil {
		return nil
	}
	if kind.Single {
		l.startRecord(kind, kind.Prefix, l.store.session.storePath(kind.ZNode))
		return nil
	}
	lastSplitIndex := 0
	if kind.SplitZNode != "" {
		lastSplitIndex = maxSplitIndex
	}
	for splitIndex := 0; splitIndex <= lastSplitIndex; splitIndex++ {
		if err := l.startDirectory(kind, splitIndex); err != nil {
			return err
		}
	}
	return nil
}

// startDirectory starts reading the records of a kind that were written with one split index.
func (l *loader) startDirectory(kind *rmstate.Kind, splitIndex int) error {
	directory := l.store.directory(kind, splitIndex)
	names, err := l.list(directory)
	if err != nil {
		return err
	}
	for _, name := range names {
		if !kind.Names(name) {
			continue
		}
		znode := path.Join(directory, name)
		if splitIndex == 0 {
			l.startRecord(kind, name, znode)
			continue
		}
		endings, err := l.list(znode)
		if err != nil {
			return err
		}
		for _, lastDigits := range endings {
			l.startRecord(kind, name+lastDigits, path.Join(znode, lastDigits))
		}
	}
	return nil
}

// startRecord sees to the reading of a record that has no parent, and of the records that belong to it.
func (l *loader) startRecord(kind *rmstate.Kind, name, znode string) {
	l.batch = append(l.batch, recordZNode{kind: kind, name: name, path: znode})
	if len(l.batch) == recordsPerRead {
		l.startBatch()
	}
}

func (l *loader) startBatch() {
	batch := l.batch
	l.batch = nil
	l.reads.Go(func() error { return l.readBatch(batch) })
}

// readBatch reads records and their children. It lists the children only where it cannot guess their names.
func (l *loader) readBatch(batch []recordZNode) error {
	parents, err := l.readRecords(batch)
	if err != nil {
		return err
	}
	var guessed []recordZNode
	// unlisted has the names of the parents whose children are not known yet, by their znodes.
	unlisted := map[string]string{}
	for i, parent := range parents {
		znode := batch[i]
		childKinds := znode.kind.Children()
		if parent.record == nil || len(childKinds) == 0 {
			continue
		}
		if name := parent.record.Key().Name; name != znode.name {
			// The children under this znode would be taken for those of another record.
			return damaged(znode.path, fmt.Errorf("it holds %v", name))
		}
		if parent.NumChildren > 0 {
			unlisted[znode.path] = znode.name
		}
		if parent.NumChildren == 1 && childKinds[0].LikelyName != nil {
			name := childKinds[0].LikelyName(parent.record)
			guessed = append(guessed, recordZNode{kind: childKinds[0], name: name, path: znode.path + "/" + name})
		}
	}
	children, err := l.readRecords(guessed)
	if err != nil {
		return err
	}
	for i, child := range children {
		if child.Exists {
			delete(unlisted, path.Dir(guessed[i].path))
		}
	}
	return l.readChildren(unlisted)
}

// readChildren lists and reads the records that belong to parents, whose names are given by their znodes.
func (l *loader) readChildren(parents map[string]string) error {
	znodes := slices.Sorted(maps.Keys(parents))
	names := make([][]string, len(znodes))
	var listings errgroup.Group
	for i, znode := range znodes {
		listings.Go(func() (err error) {
			names[i], err = l.list(znode)
			return err
		})
	}
	if err := listings.Wait(); err != nil {
		return err
	}
	var children []recordZNode
	for i, znode := range znodes {
		for _, name := range names[i] {
			if kind := rmstate.KindOf(rmstate.Key{Parent: parents[znode], Name: name}); kind != nil {
				children = append(children, recordZNode{kind: kind, name: name, path: path.Join(znode, name)})
			}
		}
	}
	for batch := range slices.Chunk(children, recordsPerRead) {
		if _, err := l.readRecords(batch); err != nil {
			return err
		}
	}
	return nil
}

// readRecords adds the records in the znodes to the state.
func (l *loader) readRecords(batch []recordZNode) ([]foundRecord, error) {
	paths := make([]string, len(batch))
	for i, znode := range batch {
		paths[i] = znode.path
	}
	znodes, err := l.get(paths)
	if err != nil {
		return nil, err
	}
	found := make([]foundRecord, len(batch))
	for i, znode := range znodes {
		found[i].ZNode = znode
		if !znode.Exists {
			continue
		}
		found[i].record, err = l.addRecord(batch[i].kind, paths[i], znode.Data)
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// addRecord decodes a znode's data, and adds the record to the state. It returns nil if the data stands for none.
func (l *loader) addRecord(kind *rmstate.Kind, znode string, data []byte) (rmstate.Record, error) {
	key := rmstate.Key{Name: path.Base(znode)}
	if kind.Parent != nil {
		key.Parent = path.Base(path.Dir(znode))
	}
	record, err := kind.Read(key, data)
	if err != nil {
		return nil, damaged(znode, err)
	}
	if record == nil {
		return nil, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	record.AddTo(&l.state)
	if kind.SplitZNode != "" {
		// The name comes from the record and not from the path, where Hadoop may have padded a number with zeros.
		l.known.locations[record.Key().Name] = znode
	}
	return record, nil
}

// get reads znodes, and notes those that exist.
func (l *loader) get(paths []string) ([]zookeeper.ZNode, error) {
	znodes := l.store.session.conn.GetMany(paths)
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, znode := range znodes {
		if znode.Err != nil {
			return nil, znodeError(paths[i], znode.Err)
		}
		if znode.Exists {
			l.known.add(paths[i])
			l.contents[paths[i]] = znode.Data
		}
	}
	return znodes, nil
}

// list returns the names of a znode's children, and notes that they exist. A missing znode has none.
func (l *loader) list(znode string) ([]string, error) {
	names, _, err := l.store.session.conn.Children(znode)
	if errors.Is(err, zk.ErrNoNode) {
		return nil, nil
	}
	if err != nil {
		return nil, znodeError(znode, err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.known.add(znode)
	_, wasRead := l.contents[znode]
	if !wasRead {
		l.contents[znode] = nil
	}
	for _, name := range names {
		l.known.add(path.Join(znode, name))
	}
	return names, nil
}

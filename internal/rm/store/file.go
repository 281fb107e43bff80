package store

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/spindle-yarn/spindle/internal/wire/rmstate"
)

// The file is a bbolt database with one bucket of records, and one for the journal. A record's key is its name or, if
// it has a parent, PARENT/NAME. Three more keys describe the file itself.
const (
	bucketName = "records"
	versionKey = "version"
	epochKey   = "epoch"
	// sumKey has the sum of the checksums of all other entries, since bbolt checks none of its data pages.
	sumKey = "sum"

	parentSeparator = "/"
)

// lockWait is how long to wait for the file's lock. It lets a daemon that was just killed finish dying.
const lockWait = 2 * time.Second

// File is the store on a local disk.
type File struct {
	// Epochs may be set before Load.
	Epochs Epochs

	db *bbolt.DB
	// handle is the descriptor that db has opened at path, in a folder on device.
	handle *os.File
	path   string
	device uint64

	// These tell whether something else has written to the file. After a write that has failed, it may have either sum.
	size                       int64
	committedSum, attemptedSum uint64
	// isRuined says that something has. db is then left alone, since it may have panicked with its locks held.
	isRuined bool
	rewrites int

	// journal is nil unless this run has made one live. journalSize is the space that a file gets for its first.
	journal     *journal
	journalSize int
	// recentWrites counts the writes since the last call of Verify, and earlierWrites those between the last two.
	recentWrites, earlierWrites int
}

// OpenFile opens the store, and makes it if there is none. A file that is there is never replaced.
func OpenFile(path string) (_ *File, err error) {
	defer reportPanic(&err, debug.SetPanicOnFault(true))
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = createFile(path, func(draft *summedBucket) error { return draft.put(versionKey, ownVersion.Encode()) })
	} else if err == nil && info.Size() == 0 {
		err = damaged("the file", errors.New("it is empty"))
	}
	if err != nil {
		return nil, err
	}
	file := &File{path: path, device: deviceOf(filepath.Dir(path)), journalSize: defaultJournalSize}
	open := func(name string, flags int, mode os.FileMode) (_ *os.File, err error) {
		file.handle, err = os.OpenFile(name, flags, mode)
		return file.handle, err
	}
	file.db, err = bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockWait, OpenFile: open})
	_, isSystemError := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil:
		return file, nil
	case isSystemError:
		return nil, err
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, errors.New("another resource manager is using the store")
	default:
		return nil, damaged("the file", err)
	}
}

// createFile gives the file its name only once it is whole, so that one without a version is known to be damaged.
func createFile(path string, fill func(*summedBucket) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	draft := fmt.Sprintf("%s.%d.new", path, os.Getpid())
	defer os.Remove(draft)
	db, err := bbolt.Open(draft, 0o600, nil)
	if err != nil {
		return err
	}
	err = (&File{db: db}).update(fill)
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	// Unlike a rename, a link fails if another daemon has made the file meanwhile.
	if err := os.Link(draft, path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// reportPanic is deferred, to turn into an error the panic or the memory fault with which bbolt meets a bad page. It
// also restores the goroutine's setting for faults.
func reportPanic(err *error, panickedOnFault bool) {
	debug.SetPanicOnFault(panickedOnFault)
	fault := recover()
	if fault != nil {
		*err = damaged("a page of the file", fmt.Errorf("%v", fault))
	}
}

// Close releases the file, and leaves it without a live journal if it can.
func (f *File) Close() error {
	var err error
	if f.journal != nil && f.checkContent() == nil {
		err = f.closeJournal()
	}
	f.journal = nil
	if f.isRuined {
		return errors.Join(syscall.Flock(int(f.handle.Fd()), syscall.LOCK_UN), f.handle.Close())
	}
	return errors.Join(err, f.db.Close())
}

// Load implements Store.
func (f *File) Load() (state rmstate.State, err error) {
	defer reportPanic(&err, debug.SetPanicOnFault(true))
	err = f.db.View(func(tx *bbolt.Tx) error { return checkFile(tx, tx.Bucket([]byte(bucketName))) })
	if err != nil {
		return state, err
	}
	if err := f.closeJournal(); err != nil {
		return state, err
	}
	var hasEarlierVersion bool
	err = f.db.View(func(tx *bbolt.Tx) error {
		bucket := tx.Bucket([]byte(bucketName))
		hasEarlierVersion = isEarlier(bucket.Get([]byte(versionKey)), ownVersion)
		return readBucket(bucket, &state)
	})
	if err == nil && hasEarlierVersion {
		err = f.put(versionKey, ownVersion.Encode())
	}
	if err != nil {
		return state, err
	}
	state.Epoch = f.Epochs.within(state.Epoch)
	return state, f.put(epochKey, rmstate.EncodeEpoch(f.Epochs.within(state.Epoch+1)))
}

// readBucket adds every record to the state. It passes over the kinds that a later release has added.
func readBucket(bucket *bbolt.Bucket, state *rmstate.State) error {
	epoch, err := rmstate.DecodeEpoch(bucket.Get([]byte(epochKey)))
	if err != nil {
		return damaged(epochKey, err)
	}
	state.Epoch = epoch
	return bucket.ForEach(func(key, data []byte) error {
		kind := rmstate.KindOf(parseFileKey(string(key)))
		if kind == nil {
			return nil
		}
		record, err := kind.Read(parseFileKey(string(key)), data)
		if err != nil {
			return damaged(string(key), err)
		}
		if record != nil {
			record.AddTo(state)
		}
		return nil
	})
}

// selectEntries returns the wanted entries of a file that is whole, as its journal leaves them. It writes nothing.
func selectEntries(db *bbolt.DB, isWanted func(key string) bool) (entries map[string][]byte, err error) {
	defer reportPanic(&err, debug.SetPanicOnFault(true))
	entries = map[string][]byte{}
	err = db.View(func(tx *bbolt.Tx) error {
		bucket := tx.Bucket([]byte(bucketName))
		if err := checkFile(tx, bucket); err != nil {
			return err
		}
		_ = bucket.ForEach(func(key, data []byte) error {
			if isWanted(string(key)) {
				entries[string(key)] = slices.Clone(data)
			}
			return nil
		})
		writes, err := readJournal(bucket)
		for _, each := range slices.Concat(writes...) {
			if each.isRemoval {
				maps.DeleteFunc(entries, func(key string, _ []byte) bool {
					return key == each.key || parseFileKey(key).Parent == each.key
				})
			} else if isWanted(each.key) {
				entries[each.key] = each.data
			}
		}
		return err
	})
	return entries, err
}

func fileKey(key rmstate.Key) string {
	if key.Parent == "" {
		return key.Name
	}
	return key.Parent + parentSeparator + key.Name
}

func parseFileKey(key string) rmstate.Key {
	parent, name, hasParent := strings.Cut(key, parentSeparator)
	if !hasParent {
		return rmstate.Key{Name: key}
	}
	return rmstate.Key{Parent: parent, Name: name}
}

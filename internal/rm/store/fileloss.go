package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"syscall"

	"go.etcd.io/bbolt"
)

// A file that has been deleted or moved can still be written through its descriptor, and no write fails. But the next
// run looks for it by its name. So each write is followed by a look at that name.

var errOverwritten = errors.New("something else has written over the file, so its records are lost; " +
	"stop the resource manager, put a good copy there or remove it, and start again")

// Verify implements Store. It also ends the journal if there have been few writes since the last call.
func (f *File) Verify() error {
	if err := f.checkContent(); err != nil {
		return err
	}
	if err := f.closeJournalIfQuiet(); err != nil {
		return err
	}
	return f.checkName()
}

// Rewrites implements Store.
func (f *File) Rewrites() int { return f.rewrites }

// checkContent fails once the file has been changed in place. bbolt would read what is there as its own pages.
func (f *File) checkContent() error {
	if f.isRuined {
		return errOverwritten
	}
	info, err := f.handle.Stat()
	if err != nil {
		return err
	}
	// bbolt never shortens a file.
	if info.Size() < f.size {
		f.isRuined = true
		return errOverwritten
	}
	f.size = info.Size()
	sum, err := f.storedSum()
	if err != nil || (sum != f.committedSum && sum != f.attemptedSum) {
		f.isRuined = true
		return errOverwritten
	}
	if f.journal == nil {
		return nil
	}
	isIntact, err := f.journal.isIntact(f.handle)
	if err == nil && !isIntact {
		f.isRuined = true
		return errOverwritten
	}
	return err
}

func (f *File) storedSum() (sum uint64, err error) {
	defer reportPanic(&err, debug.SetPanicOnFault(true))
	err = f.db.View(func(tx *bbolt.Tx) error {
		sum = sumOf(tx.Bucket([]byte(bucketName)))
		return nil
	})
	return sum, err
}

// checkName writes the file anew if nothing has its name. It never replaces what has.
func (f *File) checkName() error {
	own, err := f.handle.Stat()
	if err != nil {
		return err
	}
	named, err := os.Stat(f.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if err := f.rewrite(); err != nil {
			return fmt.Errorf("%s has been deleted or moved, and cannot be written anew: %w", f.path, err)
		}
		return nil
	case err != nil:
		return err
	case !os.SameFile(own, named):
		return fmt.Errorf("%s has been replaced by another file; move that away, and the store is written anew", f.path)
	}
	return nil
}

// rewrite copies the open file's entries to a new one under its name, and goes on with that.
func (f *File) rewrite() (err error) {
	defer reportPanic(&err, debug.SetPanicOnFault(true))
	// A file that is written under a mount point would be hidden by an older one when the disk comes back.
	if deviceOf(filepath.Dir(f.path)) != f.device {
		return errors.New("the file system that had it is not mounted there")
	}
	if err := f.closeJournal(); err != nil {
		return err
	}
	err = f.db.View(func(tx *bbolt.Tx) error {
		return createFile(f.path, func(draft *summedBucket) error {
			return tx.Bucket([]byte(bucketName)).ForEach(func(key, data []byte) error {
				if string(key) == sumKey {
					return nil
				}
				return draft.put(string(key), data)
			})
		})
	})
	if err != nil {
		return err
	}
	fresh, err := OpenFile(f.path)
	if err != nil {
		// It would otherwise be taken for somebody else's file at the next try.
		return errors.Join(err, os.Remove(f.path))
	}
	fresh.committedSum = f.committedSum
	fresh.attemptedSum = f.attemptedSum
	fresh.rewrites = f.rewrites + 1
	_ = f.Close()
	*f = *fresh
	return nil
}

// deviceOf returns the file system that a folder is on, or would be on if it were made.
func deviceOf(folder string) uint64 {
	var stat syscall.Stat_t
	for syscall.Stat(folder, &stat) != nil && folder != filepath.Dir(folder) {
		folder = filepath.Dir(folder)
	}
	return stat.Dev
}

package store

import (
	"runtime/debug"

	"go.etcd.io/bbolt"

	"github.com/spindle-yarn/spindle/internal/wire/rmstate"
)

// busyWrites is how many writes between two calls of Verify make the file busy. Only a busy one has a journal, so that
// most crashes leave a file that earlier releases can open.
const busyWrites = 64

// Write implements Store, in one frame of the journal or one transaction.
func (f *File) Write(changes []rmstate.Change) (err error) {
	defer reportPanic(&err, debug.SetPanicOnFault(true))
	if err := f.checkContent(); err != nil {
		return err
	}
	edits, err := editsOf(changes)
	if err != nil {
		return err
	}
	f.recentWrites++
	isBusy := max(f.recentWrites, f.earlierWrites) >= busyWrites
	if isBusy && f.journal == nil && f.openJournal() != nil {
		// The disk may have room for the write, though not for a journal.
		f.recentWrites = 0
		f.earlierWrites = 0
	}
	if f.journal == nil || !f.journal.append(f.handle, edits) {
		if err := f.update(func(bucket *summedBucket) error { return bucket.apply(edits) }); err != nil {
			return err
		}
	}
	return f.checkName()
}

// closeJournalIfQuiet begins a new count of writes.
func (f *File) closeJournalIfQuiet() error {
	f.earlierWrites = f.recentWrites
	f.recentWrites = 0
	if f.earlierWrites >= busyWrites {
		return nil
	}
	return f.closeJournal()
}

func (f *File) openJournal() error {
	opened := &journal{}
	err := f.update(func(bucket *summedBucket) (err error) {
		opened.stamp, err = beginJournal(bucket, f.journalSize)
		return err
	})
	if err != nil {
		return err
	}
	// bbolt goes back by one transaction if the first pages of the file are damaged. That must not lose the stamp.
	if err := f.db.Update(func(*bbolt.Tx) error { return nil }); err != nil {
		return err
	}
	return f.db.View(func(tx *bbolt.Tx) error {
		space, offset, err := journalSpace(tx)
		if err != nil {
			return err
		}
		opened.next = offset
		opened.end = offset + int64(len(space))
		f.journal = opened
		return nil
	})
}

// closeJournal ends the live journal, if there is one. It may be this run's, or one that a crash has left.
func (f *File) closeJournal() (err error) {
	defer reportPanic(&err, debug.SetPanicOnFault(true))
	var isLive bool
	err = f.db.View(func(tx *bbolt.Tx) error {
		isLive = tx.Bucket([]byte(bucketName)).Get([]byte(journalKey)) != nil
		return nil
	})
	if err != nil || !isLive {
		return err
	}
	return f.update(func(*summedBucket) error { return nil })
}

// put writes one entry in a transaction of its own.
func (f *File) put(key string, data []byte) error {
	return f.update(func(bucket *summedBucket) error { return bucket.put(key, data) })
}

// update runs a transaction that ends the journal, calls change, and stores the new sum.
func (f *File) update(change func(*summedBucket) error) error {
	frames := 0
	if f.journal != nil {
		frames = f.journal.frames
		// Even a transaction that fails may have ended the journal, so that is given no more room.
		f.journal.end = 0
	}
	err := f.db.Update(func(tx *bbolt.Tx) error {
		bucket, err := openSummedBucket(tx)
		if err != nil {
			return err
		}
		f.committedSum = bucket.sum
		if err := endJournal(bucket, frames); err != nil {
			return err
		}
		if err := change(bucket); err != nil {
			return err
		}
		f.attemptedSum = bucket.sum
		return bucket.storeSum()
	})
	if err == nil {
		f.committedSum = f.attemptedSum
		f.journal = nil
	}
	return err
}

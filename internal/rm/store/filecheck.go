package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"go.etcd.io/bbolt"
)

// checkFile refuses a file that is damaged, too new or not a store at all. bucket is nil if the file has none.
func checkFile(tx *bbolt.Tx, bucket *bbolt.Bucket) error {
	if bucket == nil {
		return damaged("the file", errors.New("it is not one of Spindle's"))
	}
	known := ownVersion
	if bucket.Get([]byte(journalKey)) != nil {
		known = journalVersion
	}
	versionErr := checkVersion(versionKey, bucket.Get([]byte(versionKey)), known)
	if err := errors.Join(versionErr, checkSum(bucket)); err != nil {
		return err
	}
	if err := checkPages(tx); err != nil {
		return damaged("the file", err)
	}
	return nil
}

// checksum is that of one entry.
func checksum(key, data []byte) uint64 {
	return uint64(crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, data))
}

// checkSum compares the stored sum with that of the entries.
func checkSum(bucket *bbolt.Bucket) error {
	var sum uint64
	_ = bucket.ForEach(func(key, data []byte) error {
		if string(key) != sumKey {
			sum += checksum(key, data)
		}
		return nil
	})
	if !bytes.Equal(bucket.Get([]byte(sumKey)), binary.BigEndian.AppendUint64(nil, sum)) {
		return damaged("the file", errors.New("its records do not match their checksum"))
	}
	return nil
}

// checkPages finds a damaged list of free pages, which would have the next write destroy records.
func checkPages(tx *bbolt.Tx) error {
	// The lengths come first, because bbolt's own check would walk a page that claims to be billions long.
	pageCount := int(tx.Size()) / tx.DB().Info().PageSize
	for id := 0; id < pageCount; id++ {
		page, err := tx.Page(id)
		if err != nil {
			return err
		}
		if page.Type == "free" {
			continue
		}
		id += page.OverflowCount
		if id >= pageCount {
			return fmt.Errorf("page %d runs past the end", page.ID)
		}
	}
	// The channel has to be drained, since the check runs in a goroutine that uses the transaction.
	var first error
	for fault := range tx.Check() {
		first = cmp.Or(first, fault)
	}
	return first
}

// summedBucket is the bucket during a write. It keeps the sum of the checksums up to date, without reading the entries
// that do not change.
type summedBucket struct {
	bucket *bbolt.Bucket
	sum    uint64
}

func openSummedBucket(tx *bbolt.Tx) (*summedBucket, error) {
	bucket, err := tx.CreateBucketIfNotExists([]byte(bucketName))
	if err != nil {
		return nil, err
	}
	return &summedBucket{bucket: bucket, sum: sumOf(bucket)}, nil
}

// sumOf returns the sum that is stored, and 0 for a new bucket.
func sumOf(bucket *bbolt.Bucket) uint64 {
	stored := bucket.Get([]byte(sumKey))
	if stored == nil {
		return 0
	}
	return binary.BigEndian.Uint64(stored)
}

func (b *summedBucket) storeSum() error {
	return b.bucket.Put([]byte(sumKey), binary.BigEndian.AppendUint64(nil, b.sum))
}

func (b *summedBucket) apply(edits []edit) error {
	for _, each := range edits {
		var err error
		if each.isRemoval {
			err = errors.Join(b.removeAll(each.key+parentSeparator), b.remove([]byte(each.key)))
		} else {
			err = b.put(each.key, each.data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *summedBucket) put(name string, data []byte) error {
	key := []byte(name)
	b.subtract(key)
	b.sum += checksum(key, data)
	return b.bucket.Put(key, data)
}

func (b *summedBucket) remove(key []byte) error {
	b.subtract(key)
	return b.bucket.Delete(key)
}

// removeAll removes the entries whose keys begin with prefix.
func (b *summedBucket) removeAll(prefix string) error {
	for {
		// A deletion invalidates a cursor, so each round takes a new one.
		key, _ := b.bucket.Cursor().Seek([]byte(prefix))
		if !bytes.HasPrefix(key, []byte(prefix)) {
			return nil
		}
		if err := b.remove(key); err != nil {
			return err
		}
	}
}

// subtract takes an entry that is about to be replaced or removed out of the sum.
func (b *summedBucket) subtract(key []byte) {
	old := b.bucket.Get(key)
	if old != nil {
		b.sum -= checksum(key, old)
	}
}

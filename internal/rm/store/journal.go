package store

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"reflect"
	"slices"
	"syscall"

	"go.etcd.io/bbolt"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/spindle-yarn/spindle/internal/wire/rmstate"
)

// A transaction of bbolt writes pages all over the file, and syncs twice. So while writes come thick and fast, each is
// only appended to a journal, with one sync. The next transaction moves the journal's edits into the records, and ends
// it. That is the same after a crash as when the journal is full.
//
// The journal's space is the one value of a second bucket, which is written in place. bbolt gives no meaning to a
// value's bytes, and moves none between transactions. Thus the store is still one file to lock, copy or lose, and a
// sync has no new blocks to record.
//
// A journal is live while the records have the entry journalKey. It holds a random stamp, which tells this journal's
// frames from what earlier ones have left, and then the version that the file had. Meanwhile the file has
// journalVersion, so that a release which would overlook the journal refuses it.
//
//	frame: stamp (8) | CRC-32 of the rest (4) | length of the edits (4) | edits
//	edit:  1 to remove, else 0 (1) | length (varint) | key | length (varint) | data
const (
	journalBucket = "journal"
	spaceKey      = "space"
	journalKey    = "journal"

	stampSize   = 8
	lengthStart = 12
	editsStart  = 16
	// frameAlignment starts each frame in a block of its own, so that a torn write cannot harm the one before.
	frameAlignment = 4096

	defaultJournalSize = 4 << 20
)

var journalVersion = rmstate.Version{Major: 2}

// edit is a change in the file's terms. A removal takes the entries that belong to the key with it.
type edit struct {
	key       string
	data      []byte
	isRemoval bool
}

func editsOf(changes []rmstate.Change) ([]edit, error) {
	edits := make([]edit, len(changes))
	for i, change := range changes {
		edits[i] = edit{key: fileKey(change.Record.Key()), isRemoval: change.Delete}
		if change.Delete {
			continue
		}
		var err error
		edits[i].data, err = change.Record.Encode()
		if err != nil {
			return nil, err
		}
	}
	return edits, nil
}

// journal is the writer's side of a live journal.
type journal struct {
	stamp []byte
	// The next frame goes to the offset next in the file, and must not pass end.
	next, end int64
	// frames counts those that have been synced. The last one begins with lastHead, at lastOffset.
	frames     int
	lastHead   []byte
	lastOffset int64
}

// beginJournal makes a journal live, in a transaction that has ended the one before. It returns the stamp.
func beginJournal(records *summedBucket, size int) ([]byte, error) {
	tx := records.bucket.Tx()
	if tx.Bucket([]byte(journalBucket)) == nil {
		bucket, err := tx.CreateBucket([]byte(journalBucket))
		if err != nil {
			return nil, err
		}
		if err := bucket.Put([]byte(spaceKey), make([]byte, size)); err != nil {
			return nil, err
		}
	}
	stamp := make([]byte, stampSize)
	_, _ = rand.Read(stamp)
	entry := slices.Concat(stamp, records.bucket.Get([]byte(versionKey)))
	return stamp, errors.Join(records.put(journalKey, entry), records.put(versionKey, journalVersion.Encode()))
}

// endJournal moves the edits of a live journal into the records, if there is one. The journal must have at least so
// many frames.
func endJournal(records *summedBucket, frames int) error {
	entry := bytes.Clone(records.bucket.Get([]byte(journalKey)))
	if entry == nil {
		return nil
	}
	writes, err := readJournal(records.bucket)
	if err != nil {
		return err
	}
	if len(writes) < frames {
		return errOverwritten
	}
	if err := records.apply(slices.Concat(writes...)); err != nil {
		return err
	}
	return errors.Join(records.remove([]byte(journalKey)), records.put(versionKey, entry[stampSize:]))
}

// journalSpace returns the part of the value that begins at a block's start, and its offset in the file.
func journalSpace(tx *bbolt.Tx) (space []byte, offset int64, err error) {
	if bucket := tx.Bucket([]byte(journalBucket)); bucket != nil {
		space = bucket.Get([]byte(spaceKey))
	}
	// A value is a part of bbolt's map of the file.
	offset = int64(reflect.ValueOf(space).Pointer() - tx.DB().Info().Data)
	if len(space) < frameAlignment || offset < 0 || offset+int64(len(space)) > tx.Size() {
		return nil, 0, damaged("the journal", errors.New("its space is missing"))
	}
	return space[aligned(offset)-offset:], aligned(offset), nil
}

func aligned(offset int64) int64 {
	return (offset + frameAlignment - 1) / frameAlignment * frameAlignment
}

// append makes the edits durable, and reports false if it cannot. Nothing more may be appended then, since the frame
// may be there in part.
func (j *journal) append(file *os.File, edits []edit) bool {
	frame := encodeFrame(j.stamp, edits)
	if j.next+int64(len(frame)) > j.end {
		return false
	}
	if _, err := file.WriteAt(frame, j.next); err != nil {
		return false
	}
	if err := syscall.Fdatasync(int(file.Fd())); err != nil {
		return false
	}
	j.frames++
	j.lastHead = append(j.lastHead[:0], frame[:editsStart]...)
	j.lastOffset = j.next
	j.next = aligned(j.next + int64(len(frame)))
	return true
}

// isIntact reports whether the last frame is still in the file, as it would not be in an earlier copy.
func (j *journal) isIntact(file *os.File) (bool, error) {
	head := make([]byte, len(j.lastHead))
	_, err := file.ReadAt(head, j.lastOffset)
	return bytes.Equal(head, j.lastHead), err
}

func encodeFrame(stamp []byte, edits []edit) []byte {
	size := editsStart
	for _, each := range edits {
		size += 1 + protowire.SizeBytes(len(each.key)) + protowire.SizeBytes(len(each.data))
	}
	frame := make([]byte, editsStart, size)
	for _, each := range edits {
		frame = append(frame, byte(protowire.EncodeBool(each.isRemoval)))
		frame = protowire.AppendString(frame, each.key)
		frame = protowire.AppendBytes(frame, each.data)
	}
	copy(frame, stamp)
	binary.BigEndian.PutUint32(frame[lengthStart:], uint32(len(frame)-editsStart))
	binary.BigEndian.PutUint32(frame[stampSize:], crc32.ChecksumIEEE(frame[lengthStart:]))
	return frame
}

// readJournal returns the edits of each write in the live journal, if there is one. A last frame that is not whole was
// cut short by a crash, and so never acknowledged. One that has a whole frame after it has been damaged since.
func readJournal(records *bbolt.Bucket) (writes [][]edit, err error) {
	entry := records.Get([]byte(journalKey))
	if entry == nil {
		return nil, nil
	}
	if len(entry) < stampSize {
		return nil, damaged("the journal", errors.New("it has no stamp"))
	}
	space, _, err := journalSpace(records.Tx())
	if err != nil {
		return nil, err
	}
	hasEnded := false
	for offset := int64(0); offset < int64(len(space)); {
		body, isWhole := frameBody(space[offset:], entry[:stampSize])
		offset = aligned(offset + editsStart + int64(len(body)))
		if !isWhole {
			hasEnded = true
			continue
		}
		edits, isSound := decodeEdits(bytes.Clone(body))
		if hasEnded || !isSound {
			return nil, damaged("the journal", fmt.Errorf("its write number %d cannot be read", len(writes)+1))
		}
		writes = append(writes, edits)
	}
	return writes, nil
}

// frameBody returns the edits of the frame that space begins with, if that is a whole one with the stamp.
func frameBody(space, stamp []byte) (body []byte, isWhole bool) {
	if len(space) < editsStart || !bytes.HasPrefix(space, stamp) {
		return nil, false
	}
	end := editsStart + int(binary.BigEndian.Uint32(space[lengthStart:]))
	if end > len(space) || crc32.ChecksumIEEE(space[lengthStart:end]) != binary.BigEndian.Uint32(space[stampSize:]) {
		return nil, false
	}
	return space[editsStart:end], true
}

func decodeEdits(body []byte) (edits []edit, isSound bool) {
	for len(body) > 0 {
		key, keySize := protowire.ConsumeString(body[1:])
		if keySize < 0 {
			return nil, false
		}
		data, dataSize := protowire.ConsumeBytes(body[1+keySize:])
		if dataSize < 0 {
			return nil, false
		}
		edits = append(edits, edit{key: key, data: data, isRemoval: body[0] != 0})
		body = body[1+keySize+dataSize:]
	}
	return edits, true
}

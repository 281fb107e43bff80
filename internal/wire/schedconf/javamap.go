package schedconf

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"

	"github.com/spindle-yarn/spindle/internal/wire/javautf"
)

// Hadoop keeps the settings in ZooKeeper as Java's serialization of a HashMap<String, String>:
//
//	mapHeader | load factor, threshold | tagBlock 8 buckets size | key value key value ... | tagEndBlock
//
// Each key and value is a string, or a reference to an earlier one. No other object is read, so nothing is ever run.

// mapHeader is the stream's magic and version, and the description of the class with its two fields.
const mapHeader = "\xac\xed\x00\x05sr\x00\x11java.util.HashMap\x05\x07\xda\xc1\xc3\x16\x60\xd1\x03\x00\x02" +
	"F\x00\x0aloadFactorI\x00\x09thresholdxp"

// The tags of Java's object serialization stream.
const (
	tagNull       = 0x70
	tagReference  = 0x71
	tagString     = 0x74
	tagBlock      = 0x77
	tagEndBlock   = 0x78
	tagLongString = 0x7c
	// firstStringHandle follows the handles of the class and of the map.
	firstStringHandle = 0x7e0002
)

var errCutShort = errors.New("it is cut short")

// EncodeJavaMap returns what Java's ObjectOutputStream writes for a HashMap.
func EncodeJavaMap(settings Settings) []byte {
	const loadFactor = 0.75
	buckets := uint32(16) << bits.Len(uint(len(settings)/12))
	data := binary.BigEndian.AppendUint32([]byte(mapHeader), math.Float32bits(loadFactor))
	data = binary.BigEndian.AppendUint32(data, buckets/4*3)
	data = append(data, tagBlock, 8)
	data = binary.BigEndian.AppendUint32(data, buckets)
	data = binary.BigEndian.AppendUint32(data, uint32(len(settings)))
	for _, key := range settings.Keys() {
		data = appendJavaString(data, key)
		data = appendJavaString(data, settings[key])
	}
	return append(data, tagEndBlock)
}

// appendJavaString writes a string with the tag that its length calls for.
func appendJavaString(data []byte, text string) []byte {
	encoded := javautf.Encode(text)
	if len(encoded) > math.MaxUint16 {
		data = binary.BigEndian.AppendUint64(append(data, tagLongString), uint64(len(encoded)))
	} else {
		data = binary.BigEndian.AppendUint16(append(data, tagString), uint16(len(encoded)))
	}
	return append(data, encoded...)
}

// DecodeJavaMap reads a HashMap of strings. It leaves out the keys whose values are null or empty.
func DecodeJavaMap(data []byte) (Settings, error) {
	rest, isMap := bytes.CutPrefix(data, []byte(mapHeader))
	if !isMap {
		return nil, errors.New("it is not a serialized java.util.HashMap")
	}
	const fieldsAndBuckets = 4 + 4 + 2 + 4
	r := &javaReader{rest: rest}
	r.take(fieldsAndBuckets)
	settings := Settings{}
	for left := r.number(4); left > 0 && r.err == nil; left-- {
		key := r.text()
		settings.Set(key, r.text())
	}
	if r.number(1) != tagEndBlock && r.err == nil {
		return nil, errors.New("it goes on after its last entry")
	}
	return settings, r.err
}

// javaReader keeps its first error, and reads only zeros after that.
type javaReader struct {
	rest    []byte
	strings []string
	err     error
}

func (r *javaReader) take(n uint64) []byte {
	if r.err == nil && n > uint64(len(r.rest)) {
		r.err = errCutShort
	}
	if r.err != nil {
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *javaReader) number(size uint64) (n uint64) {
	for _, b := range r.take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (r *javaReader) text() string {
	var encoded []byte
	switch tag := r.number(1); {
	case r.err != nil, tag == tagNull:
		return ""
	case tag == tagString:
		encoded = r.take(r.number(2))
	case tag == tagLongString:
		encoded = r.take(r.number(8))
	case tag == tagReference:
		index := r.number(4) - firstStringHandle
		if index < uint64(len(r.strings)) {
			return r.strings[index]
		}
		r.err = errors.New("it refers to a string that it does not have")
	default:
		r.err = fmt.Errorf("it holds something other than a string (tag %#x)", tag)
	}
	text := javautf.Decode(encoded)
	r.strings = append(r.strings, text)
	return text
}

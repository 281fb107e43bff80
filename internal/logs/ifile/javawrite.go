package ifile

import (
	"encoding/binary"
	"math"

	"github.com/spindle-yarn/spindle/internal/wire/javautf"
)

// javaWriter writes values in Java's serialization.
type javaWriter struct {
	stream []byte
	// handles has the classes and strings that have been written, each of which is written only once.
	handles    map[any]int64
	nextHandle int64
}

func serialize(value any) []byte {
	w := &javaWriter{stream: []byte(streamHeader), handles: map[any]int64{}, nextHandle: firstHandle}
	w.value(value)
	return w.stream
}

func (w *javaWriter) tag(tag byte) { w.stream = append(w.stream, tag) }

func (w *javaWriter) number(number int64, size int) {
	whole := binary.BigEndian.AppendUint64(nil, uint64(number))
	w.stream = append(w.stream, whole[len(whole)-size:]...)
}

func (w *javaWriter) sized(content []byte, lengthSize int) {
	w.number(int64(len(content)), lengthSize)
	w.stream = append(w.stream, content...)
}

func (w *javaWriter) value(value any) {
	if handle, written := w.handles[value]; written {
		w.tag(tagReference)
		w.number(handle, 4)
		return
	}
	switch value := value.(type) {
	case string:
		w.string(value)
	case *class:
		w.class(value)
	case *object:
		w.object(value)
	default:
		w.tag(tagNull)
	}
}

func (w *javaWriter) remember(value any) {
	w.handles[value] = w.nextHandle
	w.nextHandle++
}

func (w *javaWriter) string(text string) {
	w.remember(text)
	encoded := javautf.Encode(text)
	if len(encoded) > math.MaxUint16 {
		w.tag(tagLongString)
		w.sized(encoded, 8)
		return
	}
	w.tag(tagString)
	w.sized(encoded, 2)
}

func (w *javaWriter) class(c *class) {
	if c == nil {
		w.tag(tagNull)
		return
	}
	w.remember(c)
	w.tag(tagClass)
	w.sized(javautf.Encode(c.name), 2)
	w.number(c.version, 8)
	w.tag(c.flags)
	w.number(int64(len(c.fields)), 2)
	for _, f := range c.fields {
		w.tag(f.kind[0])
		w.sized(javautf.Encode(f.name), 2)
		if primitiveSize(f.kind) == 0 {
			w.value(f.kind)
		}
	}
	w.tag(tagEndOfBlock)
	w.value(c.parent)
}

// object writes an object whose class's parents, if any, have no state.
func (w *javaWriter) object(o *object) {
	if o.class.flags&flagEnum != 0 {
		w.tag(tagEnum)
		w.value(o.class)
		w.remember(o)
		// Java wants the name spelt out here, and takes no reference.
		w.string(o.constant)
		return
	}
	w.tag(tagObject)
	w.value(o.class)
	w.remember(o)
	for i, f := range o.class.fields {
		if number, ok := o.values[i].(int64); ok {
			w.number(number, primitiveSize(f.kind))
		} else {
			w.value(o.values[i])
		}
	}
	if o.class.flags&flagWriteMethod == 0 {
		return
	}
	w.tag(tagBlock)
	w.sized(o.block, 1)
	for _, element := range o.elements {
		w.value(element)
	}
	w.tag(tagEndOfBlock)
}

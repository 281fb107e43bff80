package ifile

import (
	"bytes"
	"fmt"

	"github.com/spindle-yarn/spindle/internal/wire/javautf"
)

// These bound the time, the memory and the stack that a stream can cost. An index is 6 objects deep, and its widest
// class has 6 fields.
const (
	maxValues = 4_000_000
	maxDepth  = 32
	maxFields = 64
)

// javaReader reads Java's serialization as plain data. After its first error it returns only zero values.
type javaReader struct {
	rest []byte
	// handles are the classes, objects and strings that a later part of the stream may refer to. A class is nil until
	// it has been read whole, so that it cannot be its own parent.
	handles       []any
	values, depth int
	err           error
}

func deserialize(stream []byte) (any, error) {
	rest, ok := bytes.CutPrefix(stream, []byte(streamHeader))
	if !ok {
		return nil, ErrDamaged
	}
	r := &javaReader{rest: rest}
	value := r.value()
	return value, r.err
}

func (r *javaReader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.rest = nil
}

// within fails unless a number keeps to its bound, and reports whether all is still well.
func (r *javaReader) within(number, bound int, what string) bool {
	if number > bound {
		r.fail(overBound(bound, what))
	}
	return r.err == nil
}

func overBound(bound int, what string) error {
	return fmt.Errorf("its index has more than %d %s, which is Spindle's bound", bound, what)
}

func (r *javaReader) take(size int64) []byte {
	if size < 0 || size > int64(len(r.rest)) {
		r.fail(ErrDamaged)
		return nil
	}
	taken := r.rest[:size]
	r.rest = r.rest[size:]
	return taken
}

// number reads a big-endian number. Only one of 8 bytes can be negative.
func (r *javaReader) number(size int) (number int64) {
	for _, b := range r.take(int64(size)) {
		number = number<<8 | int64(b)
	}
	return number
}

func (r *javaReader) text(lengthSize int) string { return javautf.Decode(r.take(r.number(lengthSize))) }

// count notes one more value, and reports whether it may be read.
func (r *javaReader) count() bool {
	r.values++
	return r.within(r.values, maxValues, "values")
}

func (r *javaReader) remember(value any) any {
	r.handles = append(r.handles, value)
	return value
}

func (r *javaReader) value() any {
	r.depth++
	defer func() { r.depth-- }()
	if !r.count() || !r.within(r.depth, maxDepth, "levels") {
		return nil
	}
	switch r.number(1) {
	case tagNull:
		return nil
	case tagReference:
		return r.reference()
	case tagString:
		return r.remember(r.text(2))
	case tagLongString:
		return r.remember(r.text(8))
	case tagClass:
		return r.newClass()
	case tagObject:
		o := r.newObject()
		r.readState(o, o.class)
		return o
	case tagEnum:
		o := r.newObject()
		o.constant, _ = r.value().(string)
		return o
	case tagArray:
		return r.array()
	}
	r.fail(ErrDamaged)
	return nil
}

func (r *javaReader) reference() any {
	handle := r.number(4) - firstHandle
	if handle < 0 || handle >= int64(len(r.handles)) || r.handles[handle] == nil {
		r.fail(ErrDamaged)
		return nil
	}
	return r.handles[handle]
}

func (r *javaReader) newClass() *class {
	c := &class{name: r.text(2)}
	c.version = r.number(8)
	handle := len(r.handles)
	r.remember(nil)
	c.flags = byte(r.number(1))
	fields := int(r.number(2))
	r.within(fields, maxFields, "fields in a class")
	for len(c.fields) < fields && r.count() {
		f := field{kind: string(r.take(1))}
		f.name = r.text(2)
		if primitiveSize(f.kind) == 0 {
			r.value() // The name of the field's class is not needed.
		}
		c.fields = append(c.fields, f)
	}
	r.annotation()
	c.parent, _ = r.value().(*class)
	r.handles[handle] = c
	return c
}

// newObject reads the class with which an object begins. Even after an error, the object has one.
func (r *javaReader) newObject() *object {
	c, ok := r.value().(*class)
	if !ok || c.flags&flagSerializable == 0 {
		r.fail(ErrDamaged)
		c = new(class)
	}
	o := &object{class: c}
	r.remember(o)
	return o
}

// readState reads what one of an object's classes has stored, after what that class's parents have.
func (r *javaReader) readState(o *object, c *class) {
	if c.parent != nil {
		r.depth++
		if r.count() && r.within(r.depth, maxDepth, "levels") {
			r.readState(o, c.parent)
		}
		r.depth--
	}
	var values []any
	for _, f := range c.fields {
		size := primitiveSize(f.kind)
		if size > 0 && r.count() {
			values = append(values, r.number(size))
		} else {
			values = append(values, r.value())
		}
	}
	o.values = values
	if c.flags&flagWriteMethod != 0 {
		o.elements = append(o.elements, r.annotation()...)
	}
}

// annotation reads what a writeObject method has added, and returns the values among that.
func (r *javaReader) annotation() (values []any) {
	for len(r.rest) > 0 {
		switch r.rest[0] {
		case tagEndOfBlock:
			r.take(1)
			return values
		case tagBlock:
			r.take(1)
			r.take(r.number(1))
		case tagLongBlock:
			r.take(1)
			r.take(r.number(4))
		default:
			values = append(values, r.value())
		}
	}
	r.fail(ErrDamaged)
	return nil
}

// array passes over an array. An index has none of its own, but some kinds of map do.
func (r *javaReader) array() *object {
	o := r.newObject()
	length := r.number(4)
	if len(o.class.name) == len("[I") {
		r.take(length * int64(primitiveSize(o.class.name[1:])))
		return o
	}
	for ; length > 0 && r.err == nil; length-- {
		r.value()
	}
	return o
}

package ifile

// These are the constants of the Java Object Serialization Specification, chapter 6.
const (
	streamHeader = "\xac\xed\x00\x05"
	firstHandle  = 0x7e0000

	tagNull       = 0x70
	tagReference  = 0x71
	tagClass      = 0x72
	tagObject     = 0x73
	tagString     = 0x74
	tagArray      = 0x75
	tagBlock      = 0x77
	tagEndOfBlock = 0x78
	tagLongBlock  = 0x7a
	tagLongString = 0x7c
	tagEnum       = 0x7e

	flagWriteMethod  = 0x01
	flagSerializable = 0x02
	flagEnum         = 0x10
)

// class is what a stream says about a Java class. Nothing is ever loaded or run by its name.
type class struct {
	name    string
	version int64
	flags   byte
	fields  []field
	parent  *class
}

// field has a type as the JVM writes it, such as J or Ljava/lang/String;. A reader keeps only the first letter.
type field struct{ name, kind string }

// object is an instance of a class. A value is nil, an int64 for any primitive, a string, or an *object.
type object struct {
	class *class
	// values are those of class.fields. Those of a parent's fields are not kept.
	values []any
	// block and elements are what a writeObject method has added: for a collection its size, and its content. A map's
	// elements are its keys and values in turn. A reader keeps no block.
	block    []byte
	elements []any
	// constant is the name of an enum's constant.
	constant string
}

// primitiveSize returns 0 for a type that is not primitive.
func primitiveSize(kind string) int {
	switch kind {
	case "B", "Z":
		return 1
	case "C", "S":
		return 2
	case "F", "I":
		return 4
	case "D", "J":
		return 8
	}
	return 0
}

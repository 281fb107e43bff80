// Package javautf has Java's modified UTF-8, in which a serialized object holds its strings.
package javautf

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Encode writes each half of a surrogate pair by itself, and NUL in two bytes.
func Encode(text string) []byte {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		switch {
		case unit != 0 && unit < 0x80:
			encoded = append(encoded, byte(unit))
		case unit < 0x800:
			encoded = append(encoded, 0xc0|byte(unit>>6), 0x80|byte(unit&0x3f))
		default:
			encoded = append(encoded, 0xe0|byte(unit>>12), 0x80|byte(unit>>6&0x3f), 0x80|byte(unit&0x3f))
		}
	}
	return encoded
}

// Decode reverses Encode, and replaces what that cannot have written.
func Decode(encoded []byte) string {
	if utf8.Valid(encoded) {
		return string(encoded)
	}
	var text strings.Builder
	for len(encoded) > 0 {
		r, size := utf8.DecodeRune(encoded)
		switch {
		case len(encoded) >= 2 && encoded[0] == 0xc0 && encoded[1] == 0x80:
			r, size = 0, 2
		case size == 1 && len(encoded) >= 6 && encoded[0] == 0xed && encoded[3] == 0xed:
			r, size = utf16.DecodeRune(surrogateAt(encoded), surrogateAt(encoded[3:])), 6
		}
		text.WriteRune(r)
		encoded = encoded[size:]
	}
	return text.String()
}

func surrogateAt(encoded []byte) rune {
	return 0xd000 | rune(encoded[1]&0x3f)<<6 | rune(encoded[2]&0x3f)
}

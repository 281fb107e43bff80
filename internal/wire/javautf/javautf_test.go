package javautf

import "testing"

func TestTextsAreJavasModifiedUTF8(t *testing.T) {
	const text, encoded = "a\x00é€\U0001F600", "a\xc0\x80é€\xed\xa0\xbd\xed\xb8\x80"
	if got := string(Encode(text)); got != encoded {
		t.Errorf("encoded as %q", got)
	}
	if got := Decode([]byte(encoded + "\xff")); got != text+"\uFFFD" {
		t.Errorf("decoded as %q", got)
	}
}

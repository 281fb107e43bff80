package sasl

import (
	"maps"
	"testing"
)

// The values are those of the first example in RFC 2831.
func TestProofs(t *testing.T) {
	e := exchange{
		user: "chris", realm: "elwood.innosoft.com", password: "secret",
		nonce: "OA6MG9tEQGm2hh", clientNonce: "OA6MHXh6VqTrRk", uri: "imap/elwood.innosoft.com",
	}
	if got := e.proof("AUTHENTICATE") + " " + e.proof(""); got != "d388dad90d4bbd760a152321f2143af7 ea40f60335c427b5527b84dbabcdfffd" {
		t.Error(got)
	}
}

func TestAResponseCannotBeReplayed(t *testing.T) {
	lookup := func([]byte) ([]byte, error) { return []byte("secret"), nil }
	server := NewServer()
	client, response, _ := Respond(server.Challenge(), []byte("id"), []byte("secret"))
	identifier, proof, err := server.Verify(response, lookup)
	if err != nil || string(identifier) != "id" || client.Verify(proof) != nil {
		t.Fatalf("got %q, %v", identifier, err)
	}
	if _, _, err := NewServer().Verify(response, lookup); err == nil {
		t.Error("another exchange accepted the response")
	}
	if client.Verify([]byte("rspauth=0")) == nil {
		t.Error("the client accepted a wrong proof")
	}
}

func TestDirectives(t *testing.T) {
	got, err := parseDirectives(` Realm = "a,\"b\"" ,, nc=1`)
	if want := map[string]string{"realm": `a,"b"`, "nc": "1"}; err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, bad := range []string{"a", `a="b`, `a="b\`, "a=1,a=2"} {
		if _, err := parseDirectives(bad); err == nil {
			t.Errorf("%s was accepted", bad)
		}
	}
}

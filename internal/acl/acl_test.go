package acl

import (
	"net/netip"
	"testing"
)

func TestProxy(t *testing.T) {
	proxy := Proxy{Users: []string{"alice"}, Groups: []string{"staff"}, Hosts: []string{"gateway", "10.1.0.0/16", "10.2.0.1"}}
	for _, c := range []struct {
		proxy             Proxy
		from, user, group string
		allowed           bool
	}{
		{proxy, "10.1.9.9", "alice", "", true},
		{proxy, "10.2.0.1", "bob", "staff", true},
		{proxy, "10.2.0.1", "bob", "guests", false},
		{proxy, "10.2.0.2", "alice", "", false},
		{Proxy{Groups: []string{"*"}, Hosts: []string{"*"}}, "::1", "bob", "", true},
		{Proxy{Users: []string{"*"}}, "::1", "bob", "", false},
		{Proxy{}, "::1", "bob", "", false},
	} {
		if err := c.proxy.Allows("hue", netip.MustParseAddr(c.from), c.user, []string{c.group}); (err == nil) != c.allowed {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

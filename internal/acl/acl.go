// Package acl decides who may do what. It is pure.
package acl

import (
	"fmt"
	"net/netip"
	"slices"
)

// Everyone matches all, as an entry of a list.
const Everyone = "*"

// Proxy is what one user may do in the name of others.
type Proxy struct {
	Users, Groups []string
	// Hosts holds addresses and CIDR ranges. Names must be resolved first.
	Hosts []string
}

// Allows returns nil if proxyUser, calling from the address, may act as user, who is in the groups.
func (p Proxy) Allows(proxyUser string, from netip.Addr, user string, groups []string) error {
	inGroup := slices.ContainsFunc(groups, func(group string) bool { return slices.Contains(p.Groups, group) })
	if !inGroup && !slices.Contains(p.Users, user) && !slices.Contains(p.Users, Everyone) && !slices.Contains(p.Groups, Everyone) {
		return fmt.Errorf("User: %s is not allowed to impersonate %s", proxyUser, user)
	}
	if !slices.ContainsFunc(p.Hosts, func(host string) bool { return covers(host, from) }) {
		return fmt.Errorf("Unauthorized connection for super-user: %s from IP %s", proxyUser, from)
	}
	return nil
}

func covers(host string, addr netip.Addr) bool {
	if prefix, err := netip.ParsePrefix(host); err == nil {
		return prefix.Contains(addr)
	}
	listed, _ := netip.ParseAddr(host)
	return host == Everyone || listed.IsValid() && listed.Unmap() == addr
}

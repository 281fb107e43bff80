package rm

import (
	"errors"
	"net"
	"os/user"
	"slices"
	"strings"

	"github.com/spindle-yarn/spindle/internal/wire/hrpc"
)

// Admit reduces a client's names to short ones, and checks that a proxy user may act as the user it names.
func (m *manager) Admit(peer *hrpc.Peer) error {
	peer.User, peer.RealUser = shortName(peer.User), shortName(peer.RealUser)
	if peer.User == "" {
		return errors.New("the connection names no user")
	}
	if peer.RealUser == "" {
		return nil
	}
	proxy := m.config.Proxies[peer.RealUser]
	proxy.Hosts = slices.Clone(proxy.Hosts)
	for _, host := range proxy.Hosts {
		// Entries that are no host names, such as ranges, fail at once.
		addrs, _ := net.DefaultResolver.LookupHost(m.life, host)
		proxy.Hosts = append(proxy.Hosts, addrs...)
	}
	return proxy.Allows(peer.RealUser, peer.Addr, peer.User, m.groups(peer.User))
}

// shortName cuts a principal such as spark/host@REALM down to spark, as Hadoop does with Kerberos off.
func shortName(name string) string {
	if i := strings.IndexAny(name, "/@"); i >= 0 {
		return name[:i]
	}
	return name
}

// groups gives a user's groups by the static mapping, or else by this machine's. An unknown user has none.
func (m *manager) groups(name string) []string {
	if groups, mapped := m.config.StaticGroups[name]; mapped {
		return groups
	}
	account, err := user.Lookup(name)
	if err != nil {
		return nil
	}
	ids, _ := account.GroupIds()
	var groups []string
	for _, id := range ids {
		if group, err := user.LookupGroupId(id); err == nil {
			groups = append(groups, group.Name)
		}
	}
	return groups
}

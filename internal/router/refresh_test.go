package router

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/conf/conftest"
	"github.com/spindle-yarn/spindle/internal/wire/admin"
	"github.com/spindle-yarn/spindle/internal/wire/hrpc"
)

func TestARouterRereadsWhoMayDoWhat(t *testing.T) {
	f := newFederation(t, map[string]string{"hadoop.security.authorization": "true"})
	f.confDir = t.TempDir()
	write := func(name string, pairs ...string) {
		must(t, os.WriteFile(filepath.Join(f.confDir, name), []byte(conftest.Site(pairs...)), 0o600))
	}
	write("yarn-site.xml", "yarn.admin.acl=boss")
	write("core-site.xml", "hadoop.proxyuser.gateway.hosts=*", "hadoop.proxyuser.gateway.users=alice")
	write("hadoop-policy.xml", "security.applicationclient.protocol.acl=*")
	r := f.startRouter()
	refresh := func(user string, part admin.Refresh) error {
		_, err := r.adminAs(user).Refresh(t.Context(), acl.Caller{}, admin.RefreshRequest{Part: part})
		return err
	}
	call := func(identity hrpc.Identity) error {
		_, err := r.dial(identity).NewApp(t.Context())
		return err
	}
	// With no cluster, this is as far as any call gets.
	const passed = "no active cluster"
	proxied := hrpc.Identity{User: "alice", RealUser: "gateway"}

	write("core-site.xml", "hadoop.proxyuser.gateway.hosts=*", "hadoop.proxyuser.gateway.users=bob")
	failsWith(t, refresh("alice", admin.RefreshProxyUsers), "yarn.admin.acl")
	failsWith(t, call(proxied), passed)
	failsWith(t, refresh("boss", admin.RefreshProxyUsers), passed)
	failsWith(t, call(proxied), "impersonate")

	write("hadoop-policy.xml", "security.applicationclient.protocol.acl=bob")
	failsWith(t, refresh("boss", admin.RefreshServices), passed)
	failsWith(t, call(hrpc.Identity{User: "alice"}), "not authorized")

	write("yarn-site.xml", "yarn.admin.acl=heir")
	failsWith(t, refresh("boss", admin.RefreshAdmins), passed)
	failsWith(t, refresh("boss", admin.RefreshAdmins), "yarn.admin.acl")
	must(t, os.Remove(filepath.Join(f.confDir, "yarn-site.xml")))
	failsWith(t, refresh("heir", admin.RefreshAdmins), "yarn-site.xml is missing")
	failsWith(t, refresh("boss", admin.RefreshAdmins), "yarn.admin.acl")
}

package site_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/web/site"
	"github.com/spindle-yarn/spindle/internal/web/webtest"
	"github.com/spindle-yarn/spindle/internal/wire/krb/krbtest"
)

// kerberosSettings returns those that turn Kerberos on for RPC, and those that turn it on for the web port.
func kerberosSettings(t *testing.T) (forRPC, forWeb []string) {
	keytab := krbtest.NewRealm(t).Keytab("HTTP/localhost")
	forRPC = []string{
		"hadoop.security.authentication=kerberos", "yarn.nodemanager.principal=" + keytab.Principal,
		"yarn.resourcemanager.principal=" + keytab.Principal, "yarn.resourcemanager.keytab=" + keytab.Path,
	}
	forWeb = []string{
		"hadoop.http.authentication.type=kerberos",
		"hadoop.http.authentication.kerberos.principal=" + keytab.Principal,
		"hadoop.http.authentication.kerberos.keytab=" + keytab.Path,
		"hadoop.http.authentication.kerberos.endpoint.whitelist=/open",
	}
	return forRPC, forWeb
}

func annsCookie(key, kind string) string { return madeCookie("ann", key, kind) }

// madeCookie is one that anyone can make who knows the key.
func madeCookie(user, key, kind string) string {
	claim := fmt.Sprintf("u=%s&p=%s&t=%s&e=%d", user, user, kind, time.Now().Add(time.Hour).UnixMilli())
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(claim))
	return fmt.Sprintf(`hadoop.auth="%s&s=%s"`, claim, base64.StdEncoding.EncodeToString(mac.Sum(nil)))
}

func TestTheCookiesPublicKeyCountsOnlyWhereAnyNameIsBelieved(t *testing.T) {
	const publicKey = "taken at their word"
	open := whoAmI(webtest.NewPort(t))
	webtest.Expect(t, webtest.Call(open, "GET /open", "Cookie", annsCookie(publicKey, "simple")), 200, "user=ann")
	noName := madeCookie("ann%0Aboss", publicKey, "simple")
	webtest.Expect(t, webtest.Call(open, "GET /open", "Cookie", noName), 200, "user=dr.who")

	secretFile := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(secretFile, []byte("hush"), 0o600); err != nil {
		t.Fatal(err)
	}
	const secretKey = "hadoop.http.authentication.signature.secret.file="
	forRPC, forWeb := kerberosSettings(t)
	for name, settings := range map[string][]string{
		"Kerberos for RPC alone":     forRPC,
		"Kerberos for the web alone": forWeb,
		"Kerberos for both":          slices.Concat(forRPC, forWeb),
		"Kerberos and a lost secret": slices.Concat(forRPC, forWeb, []string{secretKey + secretFile + ".lost"}),
		"a secret":                   {secretKey + secretFile},
	} {
		t.Run(name, func(t *testing.T) {
			handler := whoAmI(webtest.NewPort(t, settings...))
			for _, key := range []string{publicKey, ""} {
				for _, kind := range []string{"simple", "kerberos"} {
					answer := webtest.Call(handler, "GET /open", "Cookie", annsCookie(key, kind))
					webtest.Expect(t, answer, 200, "user=dr.who", "anonymous=true")
				}
			}
		})
	}
}

func TestOnlyANamedCallerBorrowsTheDaemonsLogin(t *testing.T) {
	forRPC, forWeb := kerberosSettings(t)
	nodePort := webtest.NewPort(t, slices.Concat(forRPC, forWeb)...)
	node := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		nodePort.Gate.Challenge(w)
		whoAmI(nodePort).ServeHTTP(w, r)
	}))
	defer node.Close()

	manager := webtest.NewPort(t, forRPC...).Gate
	for user, want := range map[string]int{"ann": http.StatusOK, "": http.StatusUnauthorized} {
		request := manager.With(webtest.Request("GET /"), acl.Caller{User: user})
		transport, name := manager.ToNodes(request, &http.Transport{DisableKeepAlives: true})
		client := http.Client{Transport: transport}
		response, err := client.Get(strings.Replace(node.URL, "127.0.0.1", "localhost", 1))
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		if response.StatusCode != want || name != site.CallerOf(request).User {
			t.Errorf("for %q the node was called as %s, and answered %s", user, name, response.Status)
		}
	}
}

package site

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spindle-yarn/spindle/internal/acl"
)

// The cookie is Hadoop's, so that daemons of both kinds that share a secret know each other's callers.
const cookieName = "hadoop.auth"

// Sign gives proof that this daemon has vouched for a text.
func (g *Gate) Sign(text string) string { return sign(g.secret, text) }

// signCookie uses no secret where anyone may claim any name, unless one is configured. A browser has one cookie for
// all ports of a host, so daemons with secrets of their own would each undo the other's, and forget it at a restart.
func (g *Gate) signCookie(claim string) string {
	if g.UsesSimpleAuth() && g.config.CookieSecret == "" {
		return sign("taken at their word", claim)
	}
	return g.Sign(claim)
}

func sign(secret, text string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(text))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

func (g *Gate) cookieKind() string {
	if g.UsesSimpleAuth() {
		return "simple"
	}
	return "kerberos"
}

// setCookie signs the user, the principal, the type of authentication and the time of expiry.
func (g *Gate) setCookie(w http.ResponseWriter, r *http.Request, caller acl.Caller) {
	principal := cmp.Or(caller.Principal, caller.User)
	expires := time.Now().Add(g.config.CookieLife).UnixMilli()
	claim := fmt.Sprintf("u=%s&p=%s&t=%s&e=%d", escapeName(caller.User), escapeName(principal), g.cookieKind(), expires)
	http.SetCookie(w, &http.Cookie{
		Name:     cookieName,
		Value:    claim + "&s=" + g.signCookie(claim),
		Quoted:   true,
		Path:     "/",
		Domain:   g.config.CookieDomain,
		HttpOnly: true,
		Secure:   r.TLS != nil,
		SameSite: http.SameSiteLaxMode,
	})
}

// escapeName leaves the / and @ of a principal as they are, because Hadoop does not unescape.
func escapeName(name string) string {
	return strings.ReplaceAll(strings.ReplaceAll(url.QueryEscape(name), "%2F", "/"), "%40", "@")
}

// byCookie passes over a cookie that is forged, has expired, or is from another type of authentication.
func (g *Gate) byCookie(r *http.Request) (caller acl.Caller) {
	for _, cookie := range r.CookiesNamed(cookieName) {
		claim, signature, _ := strings.Cut(cookie.Value, "&s=")
		fields, _ := url.ParseQuery(claim)
		expires, _ := strconv.ParseInt(fields.Get("e"), 10, 64)
		genuine := hmac.Equal([]byte(signature), []byte(g.signCookie(claim)))
		if !genuine || time.Now().UnixMilli() >= expires || fields.Get("t") != g.cookieKind() {
			continue
		}
		// Anyone can sign with the public key, so a cookie may claim no more than ?user.name= could.
		if g.UsesSimpleAuth() && !isUserName(fields.Get("u")) {
			continue
		}
		caller.User = fields.Get("u")
		if !g.UsesSimpleAuth() {
			caller.Principal = fields.Get("p")
		}
	}
	return caller
}

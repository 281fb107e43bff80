package tokens

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spindle-yarn/spindle/internal/auth"
	"github.com/spindle-yarn/spindle/internal/crash"
	"github.com/spindle-yarn/spindle/internal/wire/token"
	"github.com/spindle-yarn/spindle/internal/wire/tracker"
	"github.com/spindle-yarn/spindle/yarn"
)

const (
	// maxRenewedTokens is how many tokens of one application are renewed.
	maxRenewedTokens = 1000
	// maxNamedTokens is how many of the tokens that cannot be renewed a remark names.
	maxNamedTokens = 10
	// keepAliveTime is how long one mention in a node's keepAliveApplications lasts. Hadoop's nodes count on it.
	keepAliveTime = 10 * time.Minute
)

// TimelineServer is the cluster's own, as an issuer of tokens.
type TimelineServer interface {
	Renew(context.Context, yarn.Token) (expires time.Time, err error)
	Cancel(context.Context, yarn.Token) error
}

// RenewerOptions are what a DelegationTokenRenewer needs.
type RenewerOptions struct {
	Config
	Guard *auth.Guard
	Log   *slog.Logger
	// Own issued the ResourceManager's tokens, and Issuers those of HDFS, the KMS, MapReduce and routers.
	Own     *SecretManager
	Issuers Issuers
	// Timeline is nil unless the cluster has a timeline service.
	Timeline TimelineServer
	// Remark adds a sentence to the diagnostics of applications. It is never called with the renewer's lock held.
	Remark func(apps []yarn.AppID, text string)
	// Tasks counts the renewer's goroutines.
	Tasks *sync.WaitGroup
}

// DelegationTokenRenewer keeps the tokens of applications alive, and cancels them afterwards, as Hadoop's class of that
// name does. It does nothing on a cluster without Kerberos.
type DelegationTokenRenewer struct {
	options RenewerOptions
	// life ends the renewals and any call under way.
	life context.Context
	// version is that of the SystemCredentials. It changes with mu held, and heartbeats read it without.
	version atomic.Int64

	// mu may be taken under the ResourceManager's lock, and never the other way round.
	mu crash.Mutex
	// renewals are by the whole of their tokens, which applications may share.
	renewals map[string]*renewal
	apps     map[yarn.AppID]*appRenewals
	// ended has those of apps that have ended, and whose logs may still need their tokens.
	ended map[yarn.AppID]bool
	// files has the SystemCredentials of each application. forNodes lists them, and is nil from a change until a node
	// asks.
	files    map[yarn.AppID][]byte
	forNodes *SystemCredentials
}

// SystemCredentials are the tokens that the ResourceManager has got for applications, for their NodeManagers to use.
// They go to each node once for each version. Hadoop's NodeManager forgets what a version does not repeat.
type SystemCredentials struct {
	Version int64
	Apps    []tracker.AppCredentials
}

// heldToken is a token of an application's. It has no identifier if it stands for one that the application lacks.
type heldToken struct {
	yarn.Token
	// issuers know of the application's tokensConf.
	issuers Issuers
	// expires is zero if it is not known.
	expires time.Time
	// fetched says that the ResourceManager got the token, and not the submitter.
	fetched bool
	// isOwn says that this ResourceManager issued it. Another of that kind may be a router's.
	isOwn bool
}

// renewal is one token that is being kept alive.
type renewal struct {
	heldToken
	key  string
	stop context.CancelFunc

	// The renewer's lock guards the rest. apps are those that have the token.
	apps map[yarn.AppID]*appRenewals
	// keepAtEnd says that one of the applications that have had the token did not want it cancelled.
	keepAtEnd bool
}

// appRenewals is what the renewer knows of one application.
type appRenewals struct {
	user     string
	renewals []*renewal
	// fetched has the newest token that the ResourceManager has got for each service.
	fetched token.Credentials
	// keptUntil is until when a node has asked for the tokens to be kept.
	keptUntil time.Time
}

// AppTokens are the tokens of one submission, ready for [DelegationTokenRenewer.Add].
type AppTokens struct {
	// Remark tells the user of the tokens that cannot be renewed, and is empty if there are none.
	Remark string

	user      string
	keepAtEnd bool
	held      []heldToken
}

// NewRenewer returns a renewer that works until ctx ends.
func NewRenewer(ctx context.Context, options RenewerOptions) *DelegationTokenRenewer {
	r := &DelegationTokenRenewer{
		options:  options,
		life:     ctx,
		renewals: map[string]*renewal{},
		apps:     map[yarn.AppID]*appRenewals{},
		ended:    map[yarn.AppID]bool{},
		files:    map[yarn.AppID][]byte{},
	}
	// Versions start at the time, so that no node takes this term's for one that it has from an earlier term.
	r.version.Store(time.Now().UnixMicro())
	return r
}

// Inspect picks out the tokens of a submission that are to be renewed, and calls no issuer. It is for an application
// that was found in the store.
func (r *DelegationTokenRenewer) Inspect(user string, spec yarn.Submission) AppTokens {
	app := AppTokens{user: user, keepAtEnd: spec.KeepTokens}
	if !r.options.Guard.Kerberos {
		return app
	}
	credentials, _ := token.ParseCredentials(spec.Master.Credentials)
	issuers := r.options.Issuers
	tokensConf, _ := token.ParseTokensConf(spec.Master.TokensConf)
	if len(tokensConf) > 0 {
		issuers = issuers.With(tokensConf)
	}
	var others []string
	kinds := map[string]bool{}
	for _, t := range credentials.List() {
		kinds[t.Kind] = true
		held := heldToken{Token: t, issuers: issuers, isOwn: r.hasIssued(t)}
		if r.canRenew(held) {
			app.held = append(app.held, held)
		} else if t.Kind != token.KindMaster && len(others) < maxNamedTokens {
			others = append(others, fmt.Sprintf("%.100s for %.100s", t.Kind, t.Service))
		}
	}
	if r.options.AsProxy && !kinds[token.KindHDFS] {
		for _, lacking := range r.options.Issuers.Defaults(r.life) {
			if !kinds[lacking.Kind] {
				app.held = append(app.held, heldToken{Token: lacking, issuers: r.options.Issuers})
			}
		}
	}
	if others != nil {
		app.Remark = "These tokens are passed on, but Spindle cannot renew them: " + strings.Join(others, ", ") + "."
	}
	return app
}

// Prepare is Inspect for a new submission. It also renews each token once, and refuses the submission if it cannot. It
// runs in the submitter's call, and so delays no one else.
func (r *DelegationTokenRenewer) Prepare(user string, spec yarn.Submission) (AppTokens, error) {
	if err := r.checkTokensConf(spec.Master.TokensConf); err != nil {
		return AppTokens{}, err
	}
	app := r.Inspect(user, spec)
	if len(app.held) > maxRenewedTokens {
		return AppTokens{}, yarn.Errorf(yarn.ErrRefused, "An application may have at most %d tokens to renew",
			maxRenewedTokens)
	}
	for i, t := range app.held {
		var err error
		app.held[i].expires, err = r.renew(t)
		if errors.Is(err, yarn.ErrInvalidToken) && r.mayReplace(t.Token) {
			app.held[i], err = r.fetch(t, user)
		}
		isOthers := t.Kind == token.KindManager && !t.isOwn
		if err != nil && (t.Kind == token.KindTimeline || t.Kind == token.KindJobHistory || isOthers) {
			// A job runs well without its history, and what looks like a router's token may be a foreign cluster's.
			// The renewal is tried again, and its failure is in the diagnostics.
			app.held[i].expires = time.Time{}
			continue
		}
		if err != nil {
			return AppTokens{}, yarn.Errorf(yarn.ErrRefused, "Failed to renew token: Kind: %s, Service: %.200s: %v",
				t.Kind, t.Service, err)
		}
	}
	return app, nil
}

func (r *DelegationTokenRenewer) checkTokensConf(tokensConf []byte) error {
	if len(tokensConf) > r.options.MaxConfSize {
		return yarn.Errorf(yarn.ErrRefused, "Exceed %s = %d bytes, current conf size = %d bytes.",
			maxConfSizeKey, r.options.MaxConfSize, len(tokensConf))
	}
	if _, err := token.ParseTokensConf(tokensConf); err != nil {
		return yarn.Errorf(yarn.ErrRefused, "The submission is refused, since %v", err)
	}
	return nil
}

// Add starts keeping an application's tokens alive. It does not block, and may be called under the ResourceManager's
// lock, so that the tokens are there before the ApplicationMaster is launched.
func (r *DelegationTokenRenewer) Add(id yarn.AppID, app AppTokens) {
	if len(app.held) == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.apps[id] = &appRenewals{user: app.user, fetched: token.Credentials{Tokens: map[string]yarn.Token{}}}
	for _, t := range app.held {
		r.addToken(id, t, app.keepAtEnd)
	}
}

// addToken joins an application to a token's renewal, which it starts if there is none. It needs the lock.
func (r *DelegationTokenRenewer) addToken(id yarn.AppID, t heldToken, keepAtEnd bool) {
	key := token.InURL(t.Token)
	shared := r.renewals[key]
	if t.Identifier == nil {
		// A token that is yet to be fetched is the application's own, and there is nothing to cancel.
		key = id.String() + " " + t.Kind
		shared = nil
		keepAtEnd = true
	}
	if shared == nil {
		ctx, stop := context.WithCancel(r.life)
		shared = &renewal{heldToken: t, key: key, stop: stop, apps: map[yarn.AppID]*appRenewals{}}
		r.renewals[key] = shared
		r.options.Tasks.Go(func() { r.keepAlive(ctx, shared) })
	}
	app := r.apps[id]
	shared.apps[id] = app
	shared.keepAtEnd = shared.keepAtEnd || keepAtEnd
	app.renewals = append(app.renewals, shared)
	if t.fetched {
		app.fetched.Put(t.Token)
		r.setSystemCredentials(id, app.fetched.Encode())
	}
}

// setSystemCredentials replaces an application's entry. A nil file removes it, which is no news to the nodes and so
// makes no new version. It needs the lock.
func (r *DelegationTokenRenewer) setSystemCredentials(id yarn.AppID, file []byte) {
	r.forNodes = nil
	if file == nil {
		delete(r.files, id)
		return
	}
	r.files[id] = file
	r.version.Add(1)
}

// CredentialsVersion returns the Version of the SystemCredentials. It takes no lock.
func (r *DelegationTokenRenewer) CredentialsVersion() int64 { return r.version.Load() }

// SystemCredentials returns what the nodes should have, which must not be modified.
func (r *DelegationTokenRenewer) SystemCredentials() *SystemCredentials {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.forNodes == nil {
		r.forNodes = &SystemCredentials{Version: r.version.Load()}
		for id, file := range r.files {
			r.forNodes.Apps = append(r.forNodes.Apps, tracker.AppCredentials{App: id, File: file})
		}
	}
	return r.forNodes
}

// Fetched returns the newest tokens that the ResourceManager has got for an application.
func (r *DelegationTokenRenewer) Fetched(id yarn.AppID) []yarn.Token {
	r.mu.Lock()
	defer r.mu.Unlock()
	app := r.apps[id]
	if app == nil {
		return nil
	}
	return app.fetched.List()
}

// NoteEnd says that an application has ended.
func (r *DelegationTokenRenewer) NoteEnd(id yarn.AppID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.apps[id] != nil {
		r.ended[id] = true
	}
}

// Ended lists the applications that have ended, and whose tokens are still being kept alive.
func (r *DelegationTokenRenewer) Ended() []yarn.AppID {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.ended))
}

// KeepAlive takes a node's keepAliveApplications, which have logs that it has yet to upload.
func (r *DelegationTokenRenewer) KeepAlive(ids []yarn.AppID) {
	until := time.Now().Add(keepAliveTime)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range ids {
		app := r.apps[id]
		if app != nil {
			app.keptUntil = until
		}
	}
}

// IsKeptAlive reports whether a node has lately asked for an application's tokens to be kept.
func (r *DelegationTokenRenewer) IsKeptAlive(id yarn.AppID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	app := r.apps[id]
	return app != nil && time.Now().Before(app.keptUntil)
}

// Release says that an application needs its tokens no more. Those that no other application has are cancelled.
func (r *DelegationTokenRenewer) Release(id yarn.AppID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	app := r.apps[id]
	if app == nil {
		return
	}
	for _, shared := range app.renewals {
		delete(shared.apps, id)
		if len(shared.apps) == 0 && r.renewals[shared.key] == shared {
			r.endRenewal(shared)
		}
	}
	if len(app.fetched.Tokens) > 0 {
		r.setSystemCredentials(id, nil)
	}
	delete(r.apps, id)
	delete(r.ended, id)
}

// endRenewal needs the lock.
func (r *DelegationTokenRenewer) endRenewal(ended *renewal) {
	delete(r.renewals, ended.key)
	ended.stop()
	if ended.keepAtEnd {
		return
	}
	r.options.Tasks.Go(func() {
		err := r.cancel(ended.heldToken)
		if err != nil && !errors.Is(err, yarn.ErrInvalidToken) {
			r.options.Log.Warn("cannot cancel a token, which will expire by itself",
				"kind", ended.Kind, "service", ended.Service, "error", err)
		}
	})
}

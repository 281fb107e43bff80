package tokens

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/pause"
	"github.com/spindle-yarn/spindle/internal/wire/token"
	"github.com/spindle-yarn/spindle/yarn"
)

// The bounds of the pause after a failed renewal.
const (
	quickestRetry = time.Second
	slowestRetry  = time.Minute
)

// timelineTimeout is how long a timeline server that hangs can hold up a submission.
const timelineTimeout = 10 * time.Second

// keepAlive renews a token whenever half of its time has passed, and has it replaced when it nears its last date.
func (r *DelegationTokenRenewer) keepAlive(ctx context.Context, t *renewal) {
	id, _ := token.ParseDelegation(t.Kind, t.Identifier)
	maxDate := time.UnixMilli(id.MaxDate)
	expires := cmp.Or(t.expires, time.Now())
	replacedFor := map[yarn.AppID]bool{}
	wait := time.Until(expires) / 2
	for pause.For(ctx, wait) {
		renewed, err := r.renew(t.heldToken)
		if err == nil {
			expires = renewed
		}
		// No further renewal can extend a token that is spent.
		spent := errors.Is(err, yarn.ErrInvalidToken) || !expires.Before(maxDate) || time.Now().After(maxDate)
		nearlySpent := err == nil && maxDate.Sub(expires) < r.options.ReplaceWithin
		if r.mayReplace(t.Token) && (spent || nearlySpent) {
			err = r.replace(t, replacedFor)
			if err == nil && spent {
				return
			}
		} else if spent {
			r.reportProblem(t, cmp.Or(err, fmt.Errorf("it ends for good at %s", maxDate.Format(time.RFC3339))))
			return
		}
		wait = time.Until(expires) / 2
		if err != nil {
			r.reportProblem(t, err)
			wait = retryPause(expires)
		}
	}
}

// retryPause is a quarter of the time to the expiry, or since it, so that tries are most frequent around that moment.
func retryPause(expires time.Time) time.Duration {
	return min(max(time.Until(expires).Abs()/4, quickestRetry), slowestRetry)
}

func (r *DelegationTokenRenewer) mayReplace(t yarn.Token) bool {
	return r.options.AsProxy && (t.Kind == token.KindHDFS || t.Kind == token.KindKMS)
}

// replace gets a new token for each application that has the old one and is not in done yet, and adds it to done.
func (r *DelegationTokenRenewer) replace(old *renewal, done map[yarn.AppID]bool) error {
	for id, app := range r.appsOf(old) {
		if done[id] {
			continue
		}
		fresh, err := r.fetch(old.heldToken, app.user)
		if err != nil {
			return err
		}
		done[id] = true
		r.mu.Lock()
		// The application may have been released during the call.
		if r.apps[id] == app {
			r.addToken(id, fresh, false)
		}
		r.mu.Unlock()
	}
	return nil
}

func (r *DelegationTokenRenewer) appsOf(t *renewal) map[yarn.AppID]*appRenewals {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(t.apps)
}

func (r *DelegationTokenRenewer) reportProblem(t *renewal, problem error) {
	apps := slices.Collect(maps.Keys(r.appsOf(t)))
	r.options.Remark(apps, fmt.Sprintf("The %s for %.200s cannot be renewed: %v.", t.Kind, t.Service, problem))
}

// canRenew is false for a token that has no renewer, or whose issuer Spindle cannot call.
func (r *DelegationTokenRenewer) canRenew(t heldToken) bool {
	id, err := token.ParseDelegation(t.Kind, t.Identifier)
	isKnown := t.isOwn || t.issuers.Knows(t.Token) || (t.Kind == token.KindTimeline && r.options.Timeline != nil)
	return err == nil && id.Renewer != "" && isKnown
}

func (r *DelegationTokenRenewer) hasIssued(t yarn.Token) bool {
	if t.Kind != token.KindManager {
		return false
	}
	_, err := r.options.Own.Verify(t)
	return err == nil
}

// self is the ResourceManager as a caller of its own SecretManager.
func (r *DelegationTokenRenewer) self() acl.Caller {
	return acl.Caller{User: r.options.Guard.User, Principal: r.options.Guard.Acceptor.Name.String()}
}

func (r *DelegationTokenRenewer) renew(t heldToken) (expires time.Time, err error) {
	switch {
	case t.isOwn:
		return r.options.Own.Renew(r.self(), t.Token)
	case t.Kind == token.KindTimeline:
		ctx, cancel := context.WithTimeout(r.life, min(r.options.Timeout, timelineTimeout))
		defer cancel()
		return r.options.Timeline.Renew(ctx, t.Token)
	case t.Identifier == nil:
		return time.Time{}, yarn.Errorf(yarn.ErrInvalidToken, "the application has none")
	default:
		return t.issuers.Renew(r.life, t.Token)
	}
}

func (r *DelegationTokenRenewer) cancel(t heldToken) error {
	if t.isOwn {
		return r.options.Own.Cancel(r.self(), t.Token)
	}
	if t.Kind == token.KindTimeline {
		return r.options.Timeline.Cancel(r.life, t.Token)
	}
	return t.issuers.Cancel(r.life, t.Token)
}

// fetch gets a token like another, in a user's name. It renews that too, since only a renewal tells when it expires.
func (r *DelegationTokenRenewer) fetch(like heldToken, user string) (heldToken, error) {
	fresh := heldToken{issuers: like.issuers, fetched: true}
	var err error
	fresh.Token, err = like.issuers.Fetch(r.life, like.Token, user)
	if err == nil {
		fresh.expires, err = r.renew(fresh)
	}
	caller := acl.Caller{User: user, RealUser: r.options.Guard.User}
	return fresh, r.options.Guard.Record(caller, "Get Delegation Token", like.Service, err)
}

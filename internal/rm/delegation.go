package rm

import (
	"context"
	"time"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/rm/cluster"
	"github.com/spindle-yarn/spindle/internal/rm/event"
	"github.com/spindle-yarn/spindle/internal/rm/tokens"
	"github.com/spindle-yarn/spindle/internal/wire/binding"
	"github.com/spindle-yarn/spindle/internal/wire/delegation"
	"github.com/spindle-yarn/spindle/internal/wire/rmstate"
	"github.com/spindle-yarn/spindle/yarn"
)

// startTokens makes the two parts that deal in delegation tokens, and resumes the renewals of live applications.
func (rm *activeRM) startTokens(state rmstate.State) {
	config := rm.config.Delegation
	rm.secrets = tokens.NewSecretManager(config, rm.guard, state, rm.save)
	issuers := rm.env.issuers(rm.config.Files, rm.guard.User, config.Timeout)
	if rm.config.Federation.Enabled {
		issuers = tokens.WithRouters(issuers, config, rm.guard.Identity())
	}
	rm.renewer = tokens.NewRenewer(rm.life, tokens.RenewerOptions{
		Config:  config,
		Guard:   rm.guard,
		Log:     rm.log,
		Own:     rm.secrets,
		Issuers: tokens.WithHistoryServer(issuers, config, rm.guard.Identity()),
		Remark:  rm.remark,
		Tasks:   &rm.tasks,

		Timeline: rm.timeline.issuer(),
	})
	if !rm.guard.Kerberos {
		return
	}
	for _, app := range state.Apps {
		if app.State == 0 {
			appTokens := rm.renewer.Inspect(app.User, app.Spec)
			rm.withLock(func(c *cluster.Cluster, _ time.Time) {
				rm.startRenewals(c, app.ID, appTokens)
				// The event of an application that ended as it was restored may have gone by already.
				if !c.Reports.Live(app.ID) {
					rm.renewer.NoteEnd(app.ID)
				}
			})
		}
	}
}

// startRenewals needs the lock, so that the ApplicationMaster cannot be launched without the tokens.
func (rm *activeRM) startRenewals(c *cluster.Cluster, id yarn.AppID, appTokens tokens.AppTokens) {
	c.Remark(id, appTokens.Remark)
	rm.renewer.Add(id, appTokens)
}

func (rm *activeRM) remark(apps []yarn.AppID, text string) {
	visitInBatches(rm, apps, func(c *cluster.Cluster, _ time.Time, id yarn.AppID) { c.Remark(id, text) })
}

// noteEnd tells the renewer if an event is the end of an application, so that it need not ask about those that run.
func (rm *activeRM) noteEnd(happened event.Event) {
	app, isApp := happened.(event.Application)
	if isApp && app.To.Ended() && rm.guard.Kerberos {
		rm.renewer.NoteEnd(app.ID)
		rm.timeline.noteEnd(app.ID)
	}
}

// releaseTokens lets go of the tokens of the applications that have ended, and have had their logs uploaded.
func (rm *activeRM) releaseTokens() {
	var done []yarn.AppID
	visitInBatches(rm, rm.renewer.Ended(), func(c *cluster.Cluster, now time.Time, id yarn.AppID) {
		if !c.Reports.NeedsTokens(now, id, rm.renewer.IsKeptAlive(id)) {
			done = append(done, id)
		}
	})
	for _, id := range done {
		rm.renewer.Release(id)
	}
}

func (s clientRMService) GetDelegationToken(
	_ context.Context, caller acl.Caller, request delegation.GetRequest,
) (delegation.GetResponse, error) {
	signed, _, err := s.rm.secrets.Issue(caller, request.Renewer)
	return delegation.GetResponse{Token: &signed}, err
}

func (s clientRMService) RenewDelegationToken(
	_ context.Context, caller acl.Caller, request delegation.TokenRequest,
) (delegation.RenewResponse, error) {
	expires, err := s.rm.secrets.Renew(caller, request.Token)
	return delegation.RenewResponse{Expires: expires}, err
}

func (s clientRMService) CancelDelegationToken(
	_ context.Context, caller acl.Caller, request delegation.TokenRequest,
) (binding.Empty, error) {
	return binding.Empty{}, s.rm.secrets.Cancel(caller, request.Token)
}

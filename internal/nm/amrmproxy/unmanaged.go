package amrmproxy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/federation"
	"github.com/spindle-yarn/spindle/internal/federation/split"
	"github.com/spindle-yarn/spindle/internal/pause"
	"github.com/spindle-yarn/spindle/internal/wire/amrm"
	"github.com/spindle-yarn/spindle/internal/wire/clientrm"
	"github.com/spindle-yarn/spindle/yarn"
)

const (
	// Hadoop gives out an unmanaged master's token some time after the submission. It is looked for this often.
	tokenLooks    = 100
	tokenInterval = 50 * time.Millisecond
	finishPause   = time.Second
)

// dialAsUser returns a client of a cluster that calls as the application's user, who so gets there no more than their
// own rights. Under Kerberos the node is that user's proxy, which the cluster must allow.
func (m *master) dialAsUser(cluster string) (clientrm.Stub, error) {
	member, err := m.proxy.directory.member(cluster)
	if err != nil {
		return clientrm.Stub{}, err
	}
	guard := m.proxy.options.Guard
	identity := guard.Identity()
	if guard.Kerberos && m.user != guard.User {
		identity.RealUser = guard.User
	}
	identity.User = m.user
	return clientrm.Dial(member.Client, identity, timing()), nil
}

func (m *master) reportOf(ctx context.Context, client clientrm.Stub) (yarn.AppReport, error) {
	response, err := client.GetApplicationReport(ctx, acl.Caller{}, clientrm.AppRequest{ID: m.app()})
	return response.Report.AppReport, err
}

// findMaster gets the token of the application's unmanaged master. If there is none and the cluster has asks waiting,
// it starts one, unless mayStart is false.
func (r *remote) findMaster(ctx context.Context, mayStart bool) error {
	s := r.span
	client, err := s.dialAsUser(r.cluster)
	if err != nil {
		return err
	}
	defer client.Close()
	for range tokenLooks {
		report, err := s.reportOf(ctx, client)
		if errors.Is(err, yarn.ErrAppNotFound) {
			err = r.submit(ctx, client, mayStart)
		} else if err == nil {
			err = r.adopt(ctx, client, report)
		}
		switch {
		case isVerdict(err):
			return unusable("has refused the application: " + err.Error())
		case err != nil || r.stage != tokenless:
			return err
		case report.State != 0 && !pause.For(ctx, tokenInterval):
			return ctx.Err()
		}
	}
	return errors.New("it has not launched the unmanaged master yet")
}

// submit takes the queue and the access lists from the home's own answer, and not from the store.
func (r *remote) submit(ctx context.Context, client clientrm.Stub, mayStart bool) error {
	s := r.span
	if r.hasMaster {
		// It would give out the same ids of containers again.
		return unusable("has forgotten the application")
	}
	spec := yarn.Submission{
		Name: "UnmanagedAM-" + s.home.cluster, Unmanaged: true, KeepContainers: true,
		Type: s.submission.Type, Tags: s.submission.Tags, Priority: s.submission.Priority,
		Label: s.submission.Label, Logs: s.submission.Logs,
		// Hadoop wants a size even where it launches nothing.
		MasterSize: yarn.Resources{MemoryMB: 1024, VCores: 1},
	}
	s.withLedger(func(l *split.Ledger) {
		mayStart = mayStart && !s.isFinishing && l.Needs(r.cluster)
		spec.Queue = s.response.Queue
		spec.Master = yarn.LaunchSpec{ViewACL: s.response.ViewACL, ModifyACL: s.response.ModifyACL}
	})
	if !mayStart {
		return errAbsent
	}
	r.mayHaveMaster = true
	_, err := client.SubmitApplication(ctx, acl.Caller{}, clientrm.SubmitRequest{ID: s.app(), Spec: spec})
	if err == nil {
		s.proxy.Counts.UnmanagedMasters.Add(1)
		s.log.Info("started an unmanaged master", "cluster", r.cluster)
	}
	return err
}

// adopt takes the token, if the report is of this application's unmanaged master and there is one by now.
func (r *remote) adopt(ctx context.Context, client clientrm.Stub, report yarn.AppReport) error {
	found := report.MasterToken
	switch {
	case report.User != r.span.user || !report.Unmanaged:
		return unusable("has another application under this one's id")
	case report.State.Ended():
		return unusable(fmt.Sprintf("has ended the application as %v", report.State))
	case found == nil && report.State != yarn.AppRunning:
		return nil
	case found == nil:
		// Hadoop gives no token once a master has registered.
		shared, err := r.sharedToken()
		if err != nil {
			return err
		}
		found = shared
	}
	if found == nil {
		const why = "does not give out the token of an earlier attempt's master (see " +
			"yarn.nodemanager.amrmproxy.ha.enable)"
		kill := clientrm.KillRequest{ID: report.ID, Diagnostics: "Given up by AMRMProxy: this cluster " + why}
		// If this fails, the master expires.
		_, _ = client.ForceKillApplication(ctx, acl.Caller{}, kill)
		return unusable(why)
	}
	r.hasMaster = true
	r.stage = unregistered
	r.hangUp()
	r.takeToken(found)
	r.span.proxy.options.Journal.Await()
	r.shareToken()
	return nil
}

// sharedTokens is the record, in the federation's store, of an application's unmanaged masters.
type sharedTokens struct {
	Version int
	User    string
	Tokens  map[string]yarn.Token
}

const sharedTokensVersion = 1

func (s *span) decodeSharedTokens(data []byte) sharedTokens {
	var shared sharedTokens
	err := json.Unmarshal(data, &shared)
	if err != nil || shared.Version != sharedTokensVersion || shared.User != s.user || shared.Tokens == nil {
		return sharedTokens{Version: sharedTokensVersion, User: s.user, Tokens: map[string]yarn.Token{}}
	}
	return shared
}

// sharedToken returns nil if the store has none that is not known to be useless.
func (r *remote) sharedToken() (*yarn.Token, error) {
	if !r.span.proxy.config.SharesTokens {
		return nil, nil
	}
	store, _, err := r.span.proxy.directory.open()
	if err != nil {
		return nil, err
	}
	data, err := store.Records().Get(federation.MastersPath(r.span.app()))
	if err != nil && !errors.Is(err, federation.ErrNotFound) {
		return nil, err
	}
	shared, isShared := r.span.decodeSharedTokens(data).Tokens[r.cluster]
	if !isShared || string(shared.Identifier) == string(r.currentToken().Identifier) {
		return nil, nil
	}
	return &shared, nil
}

func (r *remote) shareToken() {
	r.span.changeSharedTokens(func(old []byte) ([]byte, error) {
		shared := r.span.decodeSharedTokens(old)
		shared.Tokens[r.cluster] = r.currentToken()
		return json.Marshal(shared)
	})
}

func (s *span) changeSharedTokens(change func(old []byte) ([]byte, error)) {
	if !s.proxy.config.SharesTokens {
		return
	}
	store, _, err := s.proxy.directory.open()
	if err == nil {
		err = store.Records().Update(federation.MastersPath(s.app()), change)
	}
	if err != nil {
		s.log.Warn("cannot store the tokens of unmanaged masters for the next attempt", "error", err)
	}
}

// finishElsewhere begins to end the application in other clusters, and returns a channel that is closed once it has.
// Without a verdict of the master's, it takes that of the home.
func (s *span) finishElsewhere(request *amrm.FinishRequest) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isFinishing {
		return s.finished
	}
	s.isFinishing = true
	var others []*remote
	for _, r := range s.remotes {
		if !r.isHome() {
			others = append(others, r)
		}
	}
	s.proxy.spawn(func() {
		defer close(s.finished)
		if len(others) == 0 {
			return
		}
		if request == nil {
			request = s.verdictOfHome()
		}
		var finishing sync.WaitGroup
		for _, r := range others {
			finishing.Go(func() { r.finish(*request) })
		}
		finishing.Wait()
		s.changeSharedTokens(func([]byte) ([]byte, error) { return nil, nil })
	})
	return s.finished
}

func (s *span) verdictOfHome() *amrm.FinishRequest {
	verdict := &amrm.FinishRequest{Status: yarn.Killed, Diagnostics: "The application has ended in " + s.home.cluster}
	client, err := s.dialAsUser(s.home.cluster)
	if err != nil {
		return verdict
	}
	defer client.Close()
	if report, err := s.reportOf(s.proxy.life, client); err == nil && report.State.Ended() {
		verdict.Status = report.FinalStatus
	}
	return verdict
}

// finish ends the unmanaged master. It tries for as long as that could take to expire by itself.
func (r *remote) finish(request amrm.FinishRequest) {
	r.busy.Lock()
	defer r.busy.Unlock()
	defer r.hangUp()
	ctx, cancel := context.WithTimeout(r.span.proxy.life, r.span.proxy.config.MasterExpiry)
	defer cancel()
	if r.isFinished || !r.hasMaster && !r.mayHaveMaster {
		r.isFinished = true
		return
	}
	r.isFinished = true
	for failures := 0; ; {
		isDone, err := r.stepTowardsEnd(ctx, request)
		_, isUnusable := errors.AsType[unusable](err)
		if isDone || isUnusable || errors.Is(err, errAbsent) {
			return
		}
		if err == nil {
			continue
		}
		r.stepBack(err)
		failures++
		if !pause.For(ctx, min(time.Duration(failures-1)*finishPause, 10*finishPause)) {
			r.span.log.Warn("an unmanaged master is left to expire", "cluster", r.cluster, "error", err)
			return
		}
	}
}

func (r *remote) stepTowardsEnd(ctx context.Context, request amrm.FinishRequest) (isDone bool, err error) {
	switch r.stage {
	case tokenless:
		return false, r.findMaster(ctx, false)
	case unregistered:
		return false, r.register(ctx)
	}
	// Either ResourceManager ends an unmanaged master at the first call, whatever it answers.
	_, err = call(ctx, r.link, amrm.Stub.FinishApplicationMaster, request)
	return err == nil, err
}

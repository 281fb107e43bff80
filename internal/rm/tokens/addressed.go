package tokens

import (
	"context"
	"time"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/wire/binding"
	"github.com/spindle-yarn/spindle/internal/wire/clientrm"
	"github.com/spindle-yarn/spindle/internal/wire/delegation"
	"github.com/spindle-yarn/spindle/internal/wire/hrpc"
	"github.com/spindle-yarn/spindle/internal/wire/token"
	"github.com/spindle-yarn/spindle/yarn"
)

// WithRouters adds a federation's routers to the issuers. Their tokens are of the ResourceManager's kind, and own
// expects the ResourceManager's principal of them, as their clients do.
func WithRouters(others Issuers, config Config, own hrpc.Identity) Issuers {
	dial := func(addrs string, timing hrpc.Timing) delegation.Stub {
		return delegation.Stub{Conn: binding.Dial(addrs, clientrm.ProtocolName, own, timing)}
	}
	return addressedIssuers{Issuers: others, kind: token.KindManager, dial: dial, timeout: config.Timeout}
}

// addressedIssuers adds one kind of token, whose service is the address of its issuer.
type addressedIssuers struct {
	Issuers
	kind    string
	dial    func(service string, timing hrpc.Timing) delegation.Stub
	timeout time.Duration
}

func (a addressedIssuers) With(tokensConf map[string]string) Issuers {
	a.Issuers = a.Issuers.With(tokensConf)
	return a
}

func (a addressedIssuers) Knows(t yarn.Token) bool {
	return (t.Kind == a.kind && t.Service != "") || a.Issuers.Knows(t)
}

func (a addressedIssuers) Renew(ctx context.Context, t yarn.Token) (expires time.Time, err error) {
	if t.Kind != a.kind {
		return a.Issuers.Renew(ctx, t)
	}
	ctx, server, done := a.connect(ctx, t)
	defer done()
	response, err := server.RenewDelegationToken(ctx, acl.Caller{}, delegation.TokenRequest{Token: t})
	return response.Expires, err
}

func (a addressedIssuers) Cancel(ctx context.Context, t yarn.Token) error {
	if t.Kind != a.kind {
		return a.Issuers.Cancel(ctx, t)
	}
	ctx, server, done := a.connect(ctx, t)
	defer done()
	_, err := server.CancelDelegationToken(ctx, acl.Caller{}, delegation.TokenRequest{Token: t})
	return err
}

// connect dials a token's issuer for one call.
func (a addressedIssuers) connect(
	ctx context.Context, t yarn.Token,
) (_ context.Context, _ delegation.Stub, done func()) {
	ctx, cancel := context.WithTimeout(ctx, a.timeout)
	// Trying for a part of the time rides out a restart.
	stub := a.dial(t.Service, hrpc.Timing{RetryFor: a.timeout / 4, RetryInterval: time.Second})
	return ctx, stub, func() {
		cancel()
		stub.Close()
	}
}

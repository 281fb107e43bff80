package tokens

import (
	"context"
	"testing"
	"time"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/wire/clientrm"
	"github.com/spindle-yarn/spindle/internal/wire/delegation"
	"github.com/spindle-yarn/spindle/internal/wire/hrpc"
	"github.com/spindle-yarn/spindle/internal/wire/wiretest"
)

type fakeRouter struct{ clientrm.Protocol }

func (fakeRouter) RenewDelegationToken(
	context.Context, acl.Caller, delegation.TokenRequest,
) (delegation.RenewResponse, error) {
	return delegation.RenewResponse{Expires: time.UnixMilli(7)}, nil
}

func TestARoutersTokenIsRenewedAtTheRouter(t *testing.T) {
	r, hdfs, _ := newRenewer(t, false)
	routers := issue(t, memoryStore{}.newManager(t), "yarn")
	routers.Service = wiretest.Serve(t, clientrm.NewServer(fakeRouter{}, nil, new(wiretest.Guard).Options()))
	outside, err := r.Prepare("ann", withTokens(routers))
	must(t, err)
	wantText(t, outside.Remark, "Spindle cannot renew them: RM_DELEGATION_TOKEN")

	r.options.Issuers = WithRouters(hdfs, r.options.Config, hrpc.Identity{User: "yarn"})
	member, err := r.Prepare("ann", withTokens(routers))
	must(t, err)
	wantEqual(t, "the remark", member.Remark, "")
	wantEqual(t, "the expiry", member.held[0].expires.UnixMilli(), 7)

	own := issue(t, r.options.Own, "yarn")
	own.Service = routers.Service
	member, err = r.Prepare("ann", withTokens(own))
	must(t, err)
	wantEqual(t, "its own is renewed at home", member.held[0].expires.UnixMilli() != 7, true)
}

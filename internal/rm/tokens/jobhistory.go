package tokens

import (
	"github.com/spindle-yarn/spindle/internal/auth"
	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/rpcconf"
	"github.com/spindle-yarn/spindle/internal/wire/delegation"
	"github.com/spindle-yarn/spindle/internal/wire/hrpc"
	"github.com/spindle-yarn/spindle/internal/wire/hsclient"
	"github.com/spindle-yarn/spindle/internal/wire/krb"
	"github.com/spindle-yarn/spindle/internal/wire/token"
)

// readHistoryServer reads the principal of MapReduce's history server. What is wrong with MapReduce's file must not
// keep a ResourceManager from starting.
func readHistoryServer(r *conf.Reader) krb.Server {
	if !auth.UsesKerberos(r) {
		return krb.Server{}
	}
	unheard := r.Reader().WithFile(rpcconf.MapReduceFile)
	return krb.Server{
		Principal: unheard.Text(rpcconf.JobHistoryPrincipalKey),
		Pattern:   unheard.Text(rpcconf.JobHistoryPrincipalKey + auth.PatternSuffix),
	}
}

// WithHistoryServer adds MapReduce's history server to the issuers, if its principal is known. It is called as own.
func WithHistoryServer(others Issuers, config Config, own hrpc.Identity) Issuers {
	if config.HistoryServer == (krb.Server{}) {
		return others
	}
	own.Server = config.HistoryServer
	dial := func(addr string, timing hrpc.Timing) delegation.Stub { return hsclient.DialIssuer(addr, own, timing) }
	return addressedIssuers{Issuers: others, kind: token.KindJobHistory, dial: dial, timeout: config.Timeout}
}

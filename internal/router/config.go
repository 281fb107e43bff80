package router

import (
	"path/filepath"
	"time"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/auth"
	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/federation"
	"github.com/spindle-yarn/spindle/internal/federation/policy"
	"github.com/spindle-yarn/spindle/internal/rm/tokens"
	"github.com/spindle-yarn/spindle/internal/rpcconf"
	"github.com/spindle-yarn/spindle/internal/zookeeper"
)

// The keys of a router.
var (
	bindHostKey      = conf.Declare("yarn.router.bind-host", "")
	principalHostKey = conf.Declare("yarn.router.kerberos.principal.hostname", "")
	partialKey       = conf.Declare("yarn.router.interceptor.allow-partial-result.enable", "false")
	deregisterKey    = conf.Declare("yarn.router.deregister.subcluster.enabled", "true")
	expiryKey        = conf.Declare("yarn.router.subcluster.heartbeat.expiration.time", "30m")
	surveyKey        = conf.Declare("spindle.router.survey-interval", "2s")
	silenceKey       = conf.Declare("spindle.router.silent-after", "10s")

	clientPipelineKey = conf.Declare("yarn.router.clientrm.interceptor-class.pipeline", "")
	adminPipelineKey  = conf.Declare("yarn.router.rmadmin.interceptor-class.pipeline", "")
	webPipelineKey    = conf.Declare("yarn.router.webapp.interceptor-class.pipeline", "")
)

// Config is a router's settings.
type Config struct {
	Client, Admin, Web conf.Endpoint
	Federation         federation.Config
	Machines           federation.Machines

	Security auth.Config
	// PrincipalHost, if set, stands for _HOST in the router's principal.
	PrincipalHost string
	User          string
	Admins        acl.List
	Tokens        tokens.Config

	MaxFrame int
	Calls    rpcconf.Calls
	// SurveyInterval is how often the members are read and called. One that takes longer than SilentAfter is silent.
	SurveyInterval, SilentAfter time.Duration
	// Partial lets lists leave out the clusters that give none.
	Partial bool
	// A member whose last heartbeat is older than Expiry is marked as lost, if Deregister is set.
	Deregister bool
	Expiry     time.Duration

	// Source is what all this was read from, and Sources has the files that access may depend on.
	Source  *conf.Config
	Sources conf.Sources
}

// ReadConfig reads a router's keys.
func ReadConfig(r *conf.Reader) Config {
	daemon := zookeeper.Daemon{
		Name: "router", Options: "YARN_ROUTER_OPTS",
		PrincipalKey: auth.RouterPrincipalKey, KeytabKey: auth.RouterKeytabKey,
	}
	c := Config{
		Client:     r.Endpoint(rpcconf.RouterClientAddressKey, bindHostKey),
		Admin:      r.Endpoint(rpcconf.RouterAdminAddressKey, bindHostKey),
		Web:        r.Endpoint(rpcconf.WebAddressKey(r, rpcconf.RouterWebAddressKey), bindHostKey),
		Federation: federation.ReadConfig(r, daemon),
		Machines:   federation.ReadMachines(r),
		Security: auth.ReadDaemonConfig(r, auth.RouterPrincipalKey, auth.RouterKeytabKey,
			acl.ClientProtocol, acl.AdminProtocol),
		PrincipalHost:  r.Text(principalHostKey),
		User:           conf.LoginName(),
		Admins:         auth.ReadAdmins(r),
		Tokens:         tokens.ReadConfig(r),
		MaxFrame:       int(r.Int(rpcconf.MaxFrameKey, 1)),
		Calls:          rpcconf.ReadCalls(r, rpcconf.RMConnectWaitKey, rpcconf.RMConnectIntervalKey),
		SurveyInterval: r.Duration(surveyKey, time.Millisecond, 1),
		SilentAfter:    r.Duration(silenceKey, time.Millisecond, 1),
		Partial:        r.Bool(partialKey),
		Deregister:     r.Bool(deregisterKey),
		Expiry:         r.Duration(expiryKey, time.Millisecond, 1),
	}
	c.Source = r.Config
	c.Sources = r.Sources()
	// A router has no queues.
	delete(c.Sources, filepath.Join(r.Dir, conf.CapacityFile))
	// Whichever of Hadoop's interceptors are named, this router routes by the federation's store.
	r.Classes(clientPipelineKey, "FederationClientInterceptor", "DefaultClientRequestInterceptor",
		"PassThroughClientRequestInterceptor", "ApplicationSubmissionContextInterceptor")
	r.Classes(adminPipelineKey, "FederationRMAdminInterceptor", "DefaultRMAdminRequestInterceptor")
	r.Classes(webPipelineKey, "FederationInterceptorREST", "DefaultRequestInterceptorREST")
	if !c.Federation.Enabled {
		r.Failf(federation.EnabledKey, "a router needs this to be true, and the clusters' store in %s",
			federation.StoreClassKey)
		return c
	}
	c.review(r)
	return c
}

func (c Config) review(r *conf.Reader) {
	fallback := c.Federation.DefaultPolicy
	if manager, err := policy.ParseManager(fallback.Type); err != nil {
		r.Failf(federation.PolicyKey, "%v", err)
	} else if _, err := policy.Parse(fallback.Type, fallback.Params); err != nil && len(fallback.Params) > 0 {
		r.Failf(federation.PolicyParamsKey, "%v", err)
	} else if err != nil {
		// Hadoop's routeradmin needs such a manager in this key, so it is common.
		r.Remarkf(federation.PolicyKey, "%s has no weights in %s, so a queue without a stored policy takes nothing; "+
			"store one for the queue *", manager, federation.PolicyParamsKey)
	}
	if !c.Partial {
		r.Remarkf(partialKey, "while one cluster is down, lists fail, and with them the submissions of Spark "+
			"and of the distributed shell; set this to true to leave that cluster out")
	}
	isOpen := false
	for _, entry := range c.Federation.ZooKeeper.ACL {
		isOpen = isOpen || entry.Scheme == "world"
	}
	if c.Security.Kerberos && isOpen {
		r.Warnf(conf.Unsafe, zookeeper.ACLKey, "whoever can reach ZooKeeper can read the passwords of the routers' "+
			"delegation tokens; give the federation's znodes to the daemons alone")
	}
}

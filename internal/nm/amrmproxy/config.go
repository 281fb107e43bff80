package amrmproxy

import (
	"slices"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/spindle-yarn/spindle/internal/auth"
	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/federation"
	"github.com/spindle-yarn/spindle/internal/federation/policy"
	"github.com/spindle-yarn/spindle/internal/rpcconf"
	"github.com/spindle-yarn/spindle/internal/zookeeper"
)

// The keys of a proxy.
var (
	EnabledKey  = conf.Declare("yarn.nodemanager.amrmproxy.enabled", "false")
	AddressKey  = conf.Declare("yarn.nodemanager.amrmproxy.address", "0.0.0.0:8049")
	PipelineKey = conf.Declare("yarn.nodemanager.amrmproxy.interceptor-class.pipeline",
		"org.apache.hadoop.yarn.server.nodemanager.amrmproxy.DefaultRequestInterceptor")
	sharesTokensKey = conf.Declare("yarn.nodemanager.amrmproxy.ha.enable", "false")

	maxWaitKey     = conf.Declare("yarn.federation.amrmproxy.hb.maximum.wait.ms", "5000")
	silentAfterKey = conf.Declare("yarn.federation.amrmproxy.subcluster.timeout.ms", "60000")
	lostAfterKey   = conf.Declare("spindle.amrmproxy.cluster-expiry-ms", "${"+rpcconf.NodeExpiryKey+"}")
)

// FederationInterceptor is the part of a pipeline that lets applications span clusters.
const FederationInterceptor = "FederationInterceptor"

// Config is zero on a node that has no proxy.
type Config struct {
	Enabled bool
	Address conf.Endpoint
	// Scheduler is the configured address of the ResourceManager. It is empty if that key leads to the proxy itself.
	Scheduler string
	// RetryFor is how long a call waits for that ResourceManager, and is negative for no limit.
	RetryFor time.Duration
	// KeyPeriod is how often the key of a master's local token rolls, and MasterExpiry how long a master may be silent.
	KeyPeriod, MasterExpiry time.Duration

	// The rest is for a node in a federation. Splits says that the pipeline has the federation interceptor.
	Federation federation.Config
	Cluster    string
	Splits     bool
	Machines   federation.Machines
	// MaxWait bounds a master's wait for the first answer.
	MaxWait time.Duration
	// A cluster that has not answered for SilentAfter loses its asks, and after LostAfter its containers.
	SilentAfter, LostAfter time.Duration
	// SharesTokens keeps the tokens of unmanaged masters in the federation's store, for the next attempt.
	SharesTokens bool
}

// ReadConfig takes the key that says where the node listens.
func ReadConfig(r *conf.Reader, bindHostKey string) Config {
	isDistributed := r.Bool(rpcconf.DistributedSchedulingKey)
	if !r.Bool(EnabledKey) && !isDistributed {
		return Config{}
	}
	pipeline := r.Classes(PipelineKey, "DefaultRequestInterceptor", FederationInterceptor, "DistributedScheduler")
	c := Config{
		Enabled:      true,
		Address:      r.Endpoint(AddressKey, bindHostKey),
		RetryFor:     r.Duration(rpcconf.RMConnectWaitKey, time.Millisecond, -1),
		KeyPeriod:    r.Duration(rpcconf.MasterKeyPeriodKey, time.Second, 1),
		MasterExpiry: r.Duration(rpcconf.MasterExpiryKey, time.Millisecond, 1),
		Federation:   federation.ReadConfig(r, zookeeper.NodeManager()),
		Splits:       slices.Contains(pipeline, FederationInterceptor),
	}
	if c.Federation.Enabled {
		c.Cluster = federation.ReadClusterID(r)
	}
	c.readScheduler(r)
	if c.Splits {
		c.readSplitting(r)
	}
	return c
}

func (c *Config) readScheduler(r *conf.Reader) {
	schedulers := rpcconf.ReadManagerEndpoints(r, rpcconf.RMSchedulerAddressKey)
	isProxy := slices.ContainsFunc(schedulers, func(e conf.Endpoint) bool { return e.Port == c.Address.Port })
	if !isProxy {
		c.Scheduler = schedulers.Addr()
	}
	switch {
	case c.Federation.Enabled:
		// The store has the address, and clients have a folder of their own.
	case !isProxy:
		r.Remarkf(PipelineKey, "the ResourceManager refuses the tokens that AMRMProxy gives to masters, so Java's "+
			"need %s=localhost:%d in their own configuration", rpcconf.RMSchedulerAddressKey, c.Address.Port)
	default:
		r.Failf(rpcconf.RMSchedulerAddressKey, "it has the port of %s, so the proxy would call itself; "+
			"outside a federation, set that only in the configuration of jobs", AddressKey)
	}
}

func (c *Config) readSplitting(r *conf.Reader) {
	c.Machines = federation.ReadMachines(r)
	c.MaxWait = r.Duration(maxWaitKey, time.Millisecond, 1)
	c.SilentAfter = r.Duration(silentAfterKey, time.Millisecond, 1)
	c.LostAfter = r.Duration(lostAfterKey, time.Millisecond, 1)
	c.SharesTokens = r.Bool(sharesTokensKey)
	if !c.Federation.Enabled {
		r.Failf(PipelineKey, "%s needs %s", FederationInterceptor, federation.EnabledKey)
		return
	}
	if _, err := policy.Parse(c.Federation.DefaultPolicy.Type, c.Federation.DefaultPolicy.Params); err != nil {
		r.Failf(federation.PolicyKey, "%v", err)
	}
	isReadable := func(entry zk.ACL) bool { return entry.Scheme == "world" && entry.Perms&zk.PermRead != 0 }
	isSecure := strings.EqualFold(r.Text(auth.AuthenticationKey), "kerberos")
	if c.SharesTokens && isSecure && slices.ContainsFunc(c.Federation.ZooKeeper.ACL, isReadable) {
		r.Failf(sharesTokensKey, "it puts users' tokens in ZooKeeper, where %s lets anyone read them", zookeeper.ACLKey)
	}
}

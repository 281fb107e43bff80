// Package timelineclient is how the ResourceManager and the NodeManagers call a timeline server, Spindle's or Hadoop's.
// [Client] stands for Hadoop's TimelineClient and TimelineV2Client, and [Queue] keeps a slow server from holding up a
// daemon.
package timelineclient

import (
	"net"
	"net/netip"

	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/rpcconf"
)

// PublisherKey turns on the system metrics publisher, in the ResourceManager and on the nodes.
var PublisherKey = conf.Declare("yarn.system-metrics-publisher.enabled", "false")

// Config is which versions of the timeline service a daemon deals with. It is zero while the service is not enabled.
type Config struct {
	rpcconf.Timeline
	// Publishes says that the system metrics publisher is on.
	Publishes bool
}

// ReadConfig reads what a daemon needs to call the timeline service.
func ReadConfig(r *conf.Reader) Config {
	publishes := r.Bool(PublisherKey)
	if !r.Bool(rpcconf.TimelineEnabledKey) {
		return Config{}
	}
	config := Config{Timeline: rpcconf.ReadTimeline(r), Publishes: publishes}
	if config.V2 && net.ParseIP(config.Reader.Host).IsUnspecified() && !isLocal(r.Loose(rpcconf.RMHostnameKey)) {
		r.Warnf(conf.Differs, rpcconf.TimelineEnabledKey, "the timeline server's host is %s, so nodes and "+
			"ApplicationMasters look for the collector on their own machines; set %s",
			config.Reader.Host, rpcconf.TimelineHostKey)
	}
	return config
}

// isLocal reports whether a ResourceManager on the host makes a cluster of one machine.
func isLocal(host string) bool {
	addr, err := netip.ParseAddr(host)
	return host == "localhost" || (err == nil && (addr.IsUnspecified() || addr.IsLoopback()))
}

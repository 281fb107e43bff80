package daemon

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/federation"
	"github.com/spindle-yarn/spindle/internal/nm/amrmproxy"
	"github.com/spindle-yarn/spindle/internal/router"
	"github.com/spindle-yarn/spindle/internal/rpcconf"
	"github.com/spindle-yarn/spindle/internal/settings"
)

const (
	maxLocalClusters = 10
	// schedulerVariable tells an ApplicationMaster the address of its own cluster, which its client cannot know.
	schedulerVariable = "YARN_SCHEDULER_ADDRESS"
	// epochsPerCluster keeps the ids of the clusters' containers apart.
	epochsPerCluster = 100
)

// StartLocalFederation is StartLocal for several clusters behind a router, each of which has so many nodes. ConfDir
// leads to the router.
func StartLocalFederation(clusters, nodes int, overrides map[string]string, log *slog.Logger) (*Local, error) {
	if clusters < 2 || clusters > maxLocalClusters || nodes < 1 || nodes > maxLocalNodes/clusters {
		return nil, fmt.Errorf("a local federation has from 2 to %d clusters, and from 1 to %d nodes in all",
			maxLocalClusters, maxLocalNodes)
	}
	start := func(l *Local) error { return l.startFederation(clusters, nodes, overrides, log) }
	return newLocal(clusters*(nodes+1), start)
}

func (l *Local) startFederation(clusters, nodes int, overrides map[string]string, log *slog.Logger) error {
	l.store = federation.NewMemoryStore()
	keysUnder := func(dir string) (map[string]string, error) {
		keys, err := keysOfLocal(dir, clusters*nodes, overrides)
		keys[federation.EnabledKey] = "true"
		// Java's clients would otherwise look for a pair of ResourceManagers.
		keys["yarn.federation.failover.enabled"] = "false"
		if hasProxies(keys) {
			keys[amrmproxy.AddressKey] = cmp.Or(keys[amrmproxy.AddressKey], loopback+":0")
			keys[amrmproxy.PipelineKey] = cmp.Or(keys[amrmproxy.PipelineKey], amrmproxy.FederationInterceptor)
		}
		return keys, err
	}
	for number := 1; number <= clusters; number++ {
		id := "cluster" + strconv.Itoa(number)
		dir := filepath.Join(l.Dir, id)
		keys, err := keysUnder(dir)
		if err != nil {
			return err
		}
		keys[rpcconf.ClusterIDKey] = id
		keys["yarn.resourcemanager.epoch"] = strconv.Itoa(number * epochsPerCluster)
		keys["yarn.resourcemanager.epoch.range"] = strconv.Itoa(epochsPerCluster)
		keys["yarn.federation.state-store.heartbeat.initial-delay"] = "0"
		log := log.With("cluster", id)
		if err := l.startManager(keys, log); err != nil {
			return err
		}
		if !hasProxies(keys) {
			keys["yarn.nodemanager.admin-env."+schedulerVariable] = keys[rpcconf.RMSchedulerAddressKey]
		}
		if err := writeLocalConf(dir, keys); err != nil {
			return err
		}
		if err := l.startNodes(dir, nodes, overrides, log); err != nil {
			return err
		}
	}
	// Here the daemons do share a store in memory.
	isAboutStore := func(warning string) bool { return strings.Contains(warning, federation.StoreClassKey) }
	l.Warnings = slices.DeleteFunc(l.Warnings, isAboutStore)

	keys, err := keysUnder(l.Dir)
	if err == nil {
		err = l.startRouter(keys, log)
	}
	if err != nil {
		return err
	}
	return l.serveClients(keys, overrides, log)
}

func hasProxies(keys map[string]string) bool {
	return strings.EqualFold(keys[amrmproxy.EnabledKey], "true")
}

// startRouter returns once the router knows the clusters, and puts its addresses in keys as the ResourceManager's.
func (l *Local) startRouter(keys map[string]string, log *slog.Logger) error {
	const anyPort = loopback + ":0"
	own := map[string]string{
		rpcconf.RouterClientAddressKey:     anyPort,
		rpcconf.RouterAdminAddressKey:      anyPort,
		rpcconf.RouterWebAddressKey:        anyPort,
		"yarn.router.webapp.https.address": anyPort,
		"spindle.router.survey-interval":   "200ms",
	}
	maps.Copy(own, keys)
	raw, err := conf.Load("", own)
	if err != nil {
		return err
	}
	config, err := settings.ReadRouter(raw)
	if err != nil {
		return err
	}
	variable := schedulerVariable
	if hasProxies(keys) {
		variable = amrmproxy.SchedulerVariable
	}
	return l.run(&l.manager, func(ready func()) error {
		return runRouter(l.manager.ctx, config, l.store, log, func(bound router.Config, server *router.Router) {
			maps.Copy(keys, addressKeys(rpcconf.Addresses{Client: bound.Client, Admin: bound.Admin, Web: bound.Web}))
			keys[rpcconf.RMSchedulerAddressKey] = "${env." + variable + ":-0.0.0.0:8030}"
			delete(keys, rpcconf.RMTrackerAddressKey)
			l.PagesURL = config.Site.Scheme + "://" + bound.Web.Addr() + "/"
			l.manager.running.Go(func() {
				server.AwaitReady(l.manager.ctx)
				ready()
			})
		})
	})
}

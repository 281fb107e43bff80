package nm

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/spindle-yarn/spindle/internal/logs"
	"github.com/spindle-yarn/spindle/internal/nm/amrmproxy"
	"github.com/spindle-yarn/spindle/internal/nm/nodestatus"
	"github.com/spindle-yarn/spindle/internal/timelineclient"
	"github.com/spindle-yarn/spindle/yarn"
)

// Portal is the node as its web port sees it.
type Portal struct{ node *node }

func (n *node) webAddr() string { return net.JoinHostPort(n.ID.Host, strconv.Itoa(n.WebPort)) }

// TimelineCounts returns nil unless the node publishes to the timeline service.
func (p Portal) TimelineCounts() *timelineclient.Counts {
	if p.node.publisher == nil {
		return nil
	}
	return &p.node.publisher.Counts
}

// Status describes the node, and what is on it in the order of the ids.
func (p Portal) Status() nodestatus.Status {
	n := p.node
	disks := n.health.Disks()
	status := nodestatus.Status{
		ID:               n.ID,
		WebAddr:          n.webAddr(),
		Started:          n.started,
		Outage:           n.updater.Outage(),
		Health:           n.healthStatus(),
		RecordsUnsaved:   n.State.trouble() != "",
		VirtualRatio:     n.config.Monitor.VirtualRatio,
		HoldsToGrant:     n.config.Monitor.HoldToGrant || n.isolator.LimitsMemory(),
		BadLocalDirs:     len(n.config.Dirs.Local) - len(disks.Good.Local),
		BadLogDirs:       len(n.config.Dirs.Log) - len(disks.Good.Log),
		LocalDirsPercent: disks.LocalPercent,
		LogDirsPercent:   disks.LogPercent,
		Cache:            n.cache.Counts(),
		Devices:          n.devices.Status(),
		DeniesDevices:    n.isolator.DeniesDevices(),
	}
	status.Machine, status.ContainersLoad = n.monitor.Load()
	status.MonitorTook = n.monitor.LastCheckTook()
	p.addContents(&status)
	slices.SortFunc(status.Apps, func(a, b nodestatus.App) int { return compareApps(a.ID, b.ID) })
	slices.SortFunc(status.Containers, func(a, b nodestatus.Container) int {
		return cmp.Or(compareApps(a.ID.Attempt.App, b.ID.Attempt.App), logs.CompareContainers(a.ID, b.ID))
	})
	return status
}

// addContents fills in the part of the status that the node's lock guards.
func (p Portal) addContents(status *nodestatus.Status) {
	n := p.node
	n.mu.Lock()
	defer n.mu.Unlock()
	status.Registered = n.isRegistered()
	status.Capacity = n.offer()
	status.Counts = n.counts
	status.Lending = n.lender.status()
	for _, a := range n.apps {
		status.Apps = append(status.Apps, nodestatus.App{ID: a.id, User: a.user, Ending: a.hasEnded()})
	}
	for _, c := range n.containers {
		if c.launches.replacing && !c.hasEnded() {
			status.Reinitializing++
		}
		status.Containers = append(status.Containers, nodestatus.Container{
			NMContainerStatus: c.report(),
			User:              c.app.user,
			Queued:            !c.ticket.HasRoom() && c.process == nil,
		})
	}
}

func compareApps(a, b yarn.AppID) int { return strings.Compare(a.String(), b.String()) }

// App lists an application's containers that have logs here. The user is empty once the application has ended.
func (p Portal) App(id yarn.AppID) (user string, withLogs []yarn.ContainerID) {
	n := p.node
	withLogs, _ = n.localLogs.Containers(id)
	n.mu.Lock()
	defer n.mu.Unlock()
	a := n.apps[id]
	if a == nil {
		return "", withLogs
	}
	return a.user, withLogs
}

// ProxyCounts returns nil unless the node runs AMRMProxy.
func (p Portal) ProxyCounts() *amrmproxy.Counts {
	if p.node.proxy == nil {
		return nil
	}
	return &p.node.proxy.Counts
}

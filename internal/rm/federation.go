package rm

import (
	"time"

	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/rm/cluster"
	"github.com/spindle-yarn/spindle/internal/rm/member"
	"github.com/spindle-yarn/spindle/internal/rm/report"
	"github.com/spindle-yarn/spindle/internal/rm/store"
	"github.com/spindle-yarn/spindle/internal/rpcconf"
	"github.com/spindle-yarn/spindle/internal/wire/fedstate"
	"github.com/spindle-yarn/spindle/yarn"
)

// Membership is what a member of a federation needs besides its configuration.
type Membership struct {
	// Ports has only the addresses.
	Ports fedstate.Member
	// Capability describes the cluster for the routers.
	Capability func(report.Overview) string
	Counts     *member.Counts
}

// readFederation comes after the store's keys.
func readFederation(r *conf.Reader, config *Config) {
	config.Federation = member.ReadConfig(r)
	c := &config.Cluster
	c.Federated = config.Federation.Enabled
	c.FirstEpoch = config.Recovery.Epochs.First
	c.EpochsWrap = config.Recovery.Epochs.Count > 0
	if !c.Federated {
		return
	}
	if !r.IsSet(store.EpochKey) {
		r.Warnf(conf.JobsFail, store.EpochKey, "a job cannot span clusters that give out the same ids of containers; "+
			"give each its own range, such as 1000, 2000 and so on, with %s.range at 1000", store.EpochKey)
	}
	if c.MasterExpiry < c.NodeExpiry {
		r.Warnf(conf.JobsFail, rpcconf.MasterExpiryKey, "it is below the expiry of nodes, so when a master's node "+
			"dies, its masters in other clusters expire before the next attempt can take them over")
	}
}

// newMember returns nil outside a federation, which a daemon joins or leaves only by a restart.
func (d *resourceManager) newMember(rm *activeRM) *member.Member {
	rm.config.Federation = d.config.Federation
	rm.config.Cluster.Federated = d.config.Cluster.Federated
	rm.config.Cluster.EpochsWrap = d.config.Cluster.EpochsWrap
	if !d.config.Federation.Enabled {
		return nil
	}
	membership := d.options.Membership
	return member.New(d.config.Federation, memberView{rm, membership}, membership.Counts, rm.log)
}

// joinFederation keeps the cluster in the federation's store for the rest of the term.
func (d *resourceManager) joinFederation(rm *activeRM) {
	if rm.member != nil {
		rm.tasks.Go(func() { rm.member.Run(rm.life) })
	}
}

// memberView is a term as package member sees it.
type memberView struct {
	rm         *activeRM
	membership Membership
}

func (v memberView) CheckActive() error { return v.rm.checkActive() }

func (v memberView) Describe() (record fedstate.Member, hasNodes bool) {
	overview := Leader{rm: v.rm}.Overview()
	record = v.membership.Ports
	record.Started = overview.Started
	record.Capability = v.membership.Capability(overview)
	return record, overview.Nodes[yarn.NodeRunning] > 0
}

func (v memberView) Knows(id yarn.AppID) (knows bool) {
	v.rm.withLock(func(c *cluster.Cluster, _ time.Time) { knows = c.Reports.Has(id) })
	return knows
}

func (v memberView) KnowsReservation(id yarn.ReservationID) (knows bool) {
	v.rm.withLock(func(c *cluster.Cluster, _ time.Time) { knows = c.Reservations.Has(id) })
	return knows
}

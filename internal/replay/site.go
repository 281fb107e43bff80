package replay

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spindle-yarn/spindle/internal/clientconf"
	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/overcommit"
	"github.com/spindle-yarn/spindle/internal/replay/model"
	"github.com/spindle-yarn/spindle/internal/rm"
	"github.com/spindle-yarn/spindle/internal/rm/confstore"
	"github.com/spindle-yarn/spindle/internal/rm/queueconf"
	"github.com/spindle-yarn/spindle/internal/rmclient"
	"github.com/spindle-yarn/spindle/internal/wire/hrpc"
	"github.com/spindle-yarn/spindle/internal/wire/schedconf"
)

// patience outlasts a failover, and the minute that the ResourceManager allows a page of work.
func patience(config clientconf.Config) hrpc.Timing {
	timing := hrpc.Timing{Connect: 5 * time.Second, Call: 90 * time.Second, RetryInterval: time.Second / 2}
	if len(config.Manager) > 1 {
		timing.RetryFor = 15 * time.Second
	}
	return timing
}

// site reads the clusters that are compared.
type site struct {
	Options
	// client is not read if nothing is asked of the cluster, so that a copy of its queue files is enough.
	client clientconf.Config
	// stored has the queues in force, if they are changed over REST.
	stored  *schedconf.Snapshot
	present *conf.Config
	remarks remarks
}

func openSite(options Options) (s *site, err error) {
	s = &site{Options: options}
	s.present, err = conf.Load(options.Dir, options.Overrides)
	if err == nil && s.asksCluster() {
		s.client, err = conf.Read(s.present, clientconf.Read)
	}
	return s, err
}

func (s *site) asksCluster() bool { return len(s.Summaries) == 0 || !s.PresentNodes.isWhole() }

// clusters returns the present one and, if anything is proposed, the proposed one.
func (s *site) clusters(ctx context.Context) ([]*model.Cluster, error) {
	s.findStoredQueues(ctx)
	present, err := readCluster(s.withStored(s.present), nil)
	if err != nil {
		return nil, fmt.Errorf("the present configuration: %w", err)
	}
	var proposed *model.Cluster
	if !s.Proposal.isEmpty() {
		proposed, err = s.readProposed()
		if err != nil {
			return nil, fmt.Errorf("the proposed configuration: %w", err)
		}
	}
	present.Nodes, err = s.presentNodes(ctx)
	if err != nil || proposed == nil {
		return []*model.Cluster{present}, err
	}
	proposed.Moves = s.Proposal.Moves
	// Otherwise the jobs of a queue that has gone since would end on one side only, and never be compared.
	present.Moves = s.Proposal.Moves
	present.MovesOnlyStrays = true
	proposed.Nodes, err = s.Proposal.Nodes.apply(present.Nodes)
	if err != nil {
		return nil, fmt.Errorf("--nodes: %w", err)
	}
	return []*model.Cluster{present, proposed}, nil
}

func (s *site) findStoredQueues(ctx context.Context) {
	if class := s.present.Reader().Text(confstore.ClassKey); class == "" || strings.EqualFold(class, "file") {
		return
	}
	const format = "The present queues are taken from the file, though they are changed over REST (%s): %v."
	if !s.asksCluster() {
		s.remarks.addIf(true, format, confstore.ClassKey, "the cluster was not asked")
		return
	}
	stored, err := rmclient.NewQueueConf(s.client, patience(s.client)).Settings(ctx, 0)
	s.remarks.addIf(err != nil, format, confstore.ClassKey, err)
	if err == nil {
		s.stored = &stored
	}
}

func (s *site) withStored(raw *conf.Config) *conf.Config {
	if s.stored == nil {
		return raw
	}
	return queueconf.WithStored(raw, *s.stored, nil)
}

func (s *site) readProposed() (*model.Cluster, error) {
	overrides := map[string]string{}
	maps.Copy(overrides, s.Overrides)
	maps.Copy(overrides, s.Proposal.Settings)
	raw, err := conf.Load(cmp.Or(s.Proposal.Dir, s.Dir), overrides)
	if err != nil {
		return nil, err
	}
	if s.Proposal.Dir == "" {
		raw = s.withStored(raw)
	} else if err := cmp.Or(s.checkProposedIsWhole(), s.checkOwnAllocationFile(raw)); err != nil {
		return nil, err
	}
	return readCluster(raw, slices.Sorted(maps.Keys(s.Proposal.Settings)))
}

// checkProposedIsWhole refuses a folder that has only the file that was edited, or that is the wrong one. Every other
// key would go back to its default, and the report would put that down to the proposal.
func (s *site) checkProposedIsWhole() error {
	const yarnSite = "yarn-site.xml"
	has := func(dir, name string) bool { return dir != "" && !conf.IsAbsent(filepath.Join(dir, name)) }
	switch {
	case has(s.Proposal.Dir, yarnSite):
		return nil
	case has(s.Dir, yarnSite) || !has(s.Proposal.Dir, conf.CapacityFile):
		return fmt.Errorf("%s has no %s; copy the whole present folder, and change the copy", s.Proposal.Dir, yarnSite)
	}
	return nil
}

// checkOwnAllocationFile refuses a copy of a folder that still names the original's allocation file by its whole path.
// The edits to its own would seem to make no difference.
func (s *site) checkOwnAllocationFile(proposed *conf.Config) error {
	const key = "yarn.scheduler.fair.allocation.file"
	r := proposed.Reader()
	if _, isChosen := s.Proposal.Settings[key]; isChosen || queueconf.SchedulerName(r) != "FairScheduler" {
		return nil
	}
	named := r.Path(key)
	own := filepath.Join(proposed.Dir, filepath.Base(named))
	if named == "" || strings.HasPrefix(named, proposed.Dir+"/") || conf.IsAbsent(own) {
		return nil
	}
	return fmt.Errorf("it names %s, so %s would not be read; choose one with --set %s=PATH", named, own, key)
}

// readCluster reads only the keys of scheduling, so a folder need not be one that Spindle would start from. It refuses
// a proposed key that is not among them, since a slip of the pen would look like a change that makes no difference.
func readCluster(raw *conf.Config, proposedKeys []string) (*model.Cluster, error) {
	r := raw.Reader()
	c := &model.Cluster{}
	c.Scheduling, c.MaxPriority = rm.ReadScheduling(r)
	c.Overcommit = overcommit.ReadConfig(r)
	used := r.Used()
	if err := r.Err(); err != nil {
		return nil, err
	}
	for _, key := range proposedKeys {
		if !used[key] {
			return nil, fmt.Errorf("--set %.200s: a replay does not act on that key, only on those of the scheduler "+
				"in use, of the queues that it lists, and of overcommit if that is enabled; --nodes changes the nodes",
				key)
		}
	}
	return c, nil
}

package check

import (
	"context"
	"errors"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/spindle-yarn/spindle/internal/clientconf"
	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/rm"
	"github.com/spindle-yarn/spindle/internal/rm/confstore"
	"github.com/spindle-yarn/spindle/internal/rm/queueconf"
	"github.com/spindle-yarn/spindle/internal/rmclient"
	"github.com/spindle-yarn/spindle/internal/settings"
	"github.com/spindle-yarn/spindle/internal/wire/hrpc"
	"github.com/spindle-yarn/spindle/internal/wire/schedconf"
)

// askTimeout bounds the call for a cluster's queues.
const askTimeout = 30 * time.Second

// review is settings.Review with the queues that are in force, which are not those of the file once they are changed
// over REST. It uses the network only if askCluster is set.
func review(ctx context.Context, raw *conf.Config, askCluster bool) (settings.ResourceManager, *conf.Reader) {
	manager, r := settings.Review(raw)
	if r.Err() != nil || !manager.QueueStore.Mutable {
		return manager, r
	}
	file, err := queueconf.FromFile(raw)
	r.Fail(err)
	stored, isStored, err := findStored(ctx, manager.Config, askCluster)
	switch {
	case err != nil:
		r.Remarkf(confstore.ClassKey, "the queues shown are those of the file, which only seeds the store; those in "+
			"force could not be read (%v), and --against-cluster asks the resource manager for them", err)
		return manager, r
	case !isStored || stored.Fair != file.Fair:
		return manager, r
	}
	manager, r = settings.Review(queueconf.WithStored(raw, stored, nil))
	if edits := file.Settings.EditsTo(stored.Settings); len(edits) > 0 {
		r.Warnf(conf.Harmless, confstore.ClassKey, "the queues checked are those of the store, which differ from the "+
			"file in %s, such as %s; spindle schedulerconf -format -dry-run shows what the file would change",
			english.Plural(len(edits), "setting", ""), edits[0].Key)
	}
	return manager, r
}

func findStored(ctx context.Context, config rm.Config, askCluster bool) (schedconf.Snapshot, bool, error) {
	var unanswered error
	if askCluster {
		client, err := conf.Read(config.Source, clientconf.Read)
		if err != nil {
			return schedconf.Snapshot{}, false, err
		}
		timing := hrpc.Timing{Connect: askTimeout, Call: askTimeout}
		stored, err := rmclient.NewQueueConf(client, timing).Settings(ctx, 0)
		if err == nil {
			return stored, true, nil
		}
		unanswered = err
	}
	if config.QueueStore.Volatile {
		return schedconf.Snapshot{}, false, unanswered
	}
	stored, isStored, err := rm.PeekQueues(ctx, config)
	if err != nil && unanswered != nil {
		err = errors.New(unanswered.Error() + "; " + err.Error())
	}
	return stored, isStored, err
}

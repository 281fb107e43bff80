package cli

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/daemon"
	"github.com/spindle-yarn/spindle/internal/rm"
	"github.com/spindle-yarn/spindle/internal/rm/store"
	"github.com/spindle-yarn/spindle/internal/settings"
	"github.com/spindle-yarn/spindle/yarn"
)

// resourceManagerCommand is "yarn resourcemanager".
func resourceManagerCommand() *cobra.Command {
	const (
		formatOption = "format-state-store"
		removeOption = "remove-application-from-state-store"
		queuesOption = "format-conf-store"
	)
	var command *cobra.Command
	var format, formatQueues bool
	var removed string
	serve := func(ctx context.Context, raw *conf.Config, log *slog.Logger) error {
		prepareDaemon(ctx, raw, nil, log)
		config, err := settings.ReadResourceManager(raw)
		switch {
		case err != nil:
			return err
		case format:
			return store.Format(ctx, config.Recovery, log)
		case formatQueues:
			return rm.FormatQueueStore(ctx, config.Config, log)
		case command.Flags().Changed(removeOption):
			return removeFromStore(ctx, config.Recovery, removed, log)
		}
		return daemon.RunResourceManager(ctx, config, log, nil)
	}
	command = daemonCommand("resourcemanager", "Run a resource manager in the foreground", serve)
	command.Flags().BoolVar(&format, formatOption, false, "empty the state store but for labels and queues, and exit")
	command.Flags().StringVar(&removed, removeOption, "", "take this `application` out of the store, and exit")
	command.Flags().BoolVar(&formatQueues, queuesOption, false, "drop the queues that were changed over REST, and exit")
	command.MarkFlagsMutuallyExclusive(formatOption, removeOption, queuesOption, "daemon")
	return command
}

// removeFromStore is the option -remove-application-from-state-store.
func removeFromStore(ctx context.Context, config store.Config, app string, log *slog.Logger) error {
	id, err := yarn.ParseAppID(app)
	if err != nil {
		return err
	}
	return store.RemoveApp(ctx, config, id, log)
}

package cli

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/envscript"
	"github.com/spindle-yarn/spindle/internal/logqueue"
	"github.com/spindle-yarn/spindle/internal/settings"
)

// This file has what the commands of all daemons share.

// serveFunc runs a daemon until its context ends.
type serveFunc func(context.Context, *conf.Config, *slog.Logger) error

// daemonCommand returns a command that reads the configuration, and runs serve until a signal.
func daemonCommand(name, summary string, serve serveFunc) *cobra.Command {
	command := &cobra.Command{Use: name, Short: summary, Args: cobra.NoArgs}
	command.Annotations = map[string]string{hadoopStyle: "yes"}
	flags := addConfigFlags(command)
	level := addLogLevel(command, slog.LevelInfo)
	action := command.Flags().String("daemon", "", "`start` it in the background, stop that, or give its status")
	onWorkers := addWorkerOptions(command.Flags())
	command.RunE = func(*cobra.Command, []string) error {
		if *onWorkers {
			return exitError{exitUsage, errWorkers}
		}
		if command.Flags().Changed("daemon") {
			return manageInBackground(name, *action, flags, level)
		}
		ctx, done := untilSignal()
		defer done()
		log, flush := daemonLog(level.Level)
		defer flush()
		config, err := conf.Load(conf.FindDir(flags.dir), flags.overrides)
		if err != nil {
			return err
		}
		if err := serve(ctx, config, log); err != nil {
			return err
		}
		log.Info("stopped")
		return nil
	}
	return command
}

// prepareDaemon runs hadoop-env.sh, yarn-env.sh and any more scripts, and then logs the configuration's warnings. It
// comes before any setting is read, since some depend on the environment. It returns the variables that only containers
// may have.
func prepareDaemon(
	ctx context.Context, raw *conf.Config, forContainers []string, log *slog.Logger, more ...string,
) map[string]string {
	scripts := envscript.Loader{
		Dir: raw.Dir, More: more, ForContainers: forContainers, Timeout: envscript.Timeout, Log: log,
	}
	containersOnly := scripts.Apply(ctx)
	logWarnings(log, settings.Warnings(raw))
	return containersOnly
}

// daemonLog returns a log on standard error that can neither hold up nor end the daemon, and makes it the default.
func daemonLog(level slog.Level) (log *slog.Logger, flush func()) {
	const flushPatience = 2 * time.Second
	// Go ends a program whose standard error is a pipe without a reader, unless it asks for this signal.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	queue := logqueue.New(os.Stderr, 0)
	log = queue.Logger(level)
	slog.SetDefault(log)
	return log, func() { queue.Flush(flushPatience) }
}

// Package cli is the spindle command, with one file for each of its commands. It reads flags and chooses exit codes;
// the work is done by the packages daemon, run, check, replay, bench, logview and operate.
//
// To add a command, write a function that returns its *cobra.Command, and list it in newRootCommand and in the
// README. One that Hadoop's yarn has too starts from newYarnCommand. The scripts in testdata/script test them.
package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/spindle-yarn/spindle/internal/plaintext"
	"github.com/spindle-yarn/spindle/internal/version"
)

const (
	exitFailure = 1
	exitUsage   = 2
	// exitMinusOne is what a shell sees of System.exit(-1), with which Hadoop's commands report most mistakes.
	exitMinusOne = 255
)

// exitError ends the program with a code of a command's choosing. A nil err prints nothing.
type exitError struct {
	code int
	err  error
}

func (e exitError) Error() string { return fmt.Sprintf("exit code %d: %v", e.code, e.err) }

// Main runs the command line and returns the exit code.
func Main(args []string) int {
	root := newRootCommand()
	root.SetArgs(normalizeArgs(root, args))
	// Cobra calls this once the arguments have been accepted, so an earlier error is one of usage.
	accepted := false
	root.PersistentPreRun = func(*cobra.Command, []string) { accepted = true }

	command, err := root.ExecuteC()
	exit, chosen := errors.AsType[exitError](err)
	switch {
	case err == nil:
		return 0
	case chosen:
	case accepted:
		exit = exitError{exitFailure, err}
	default:
		exit = exitError{exitUsage, fmt.Errorf("%w\nSee '%s --help'", err, command.CommandPath())}
	}
	if exit.err != nil {
		complain(exit.err.Error())
	}
	return exit.code
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "spindle",
		Short:         "Apache Hadoop YARN in one binary",
		Version:       version.Spindle,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if filepath.Base(os.Args[0]) == "yarn" {
		root.Use = "yarn"
	}
	// A command that keeps no log passes over it.
	addHadoopLogLevel(root.PersistentFlags(), &logLevel{})
	addGroup(root, "Jobs",
		runCommand(), devCommand(), whyCommand(), logsCommand(), reservationCommand(),
		applicationCommand(), attemptCommand(), containerCommand(),
		passThroughCommand("jar", "Run a jar"), passThroughCommand("classpath", "Print Hadoop's class path"))
	addGroup(root, "Planning", checkCommand(), usageCommand(), replayCommand(), benchCommand())
	addGroup(root, "Administration",
		topCommand(), nodeCommand(), queueCommand(), clusterCommand(), nodeAttributesCommand(),
		rmAdminCommand(), schedulerConfCommand(), routerAdminCommand(), scmAdminCommand())
	addGroup(root, "Daemons",
		resourceManagerCommand(), nodeManagerCommand(), historyServerCommand(),
		timelineServerCommand(), timelineReaderCommand(), routerCommand(), sharedCacheManagerCommand())
	root.AddCommand(versionCommand(), runJanitorCommand(), runMasterCommand(), runTaskCommand())
	return root
}

// addGroup adds commands that the help lists under one title.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, command := range commands {
		command.GroupID = title
	}
	root.AddCommand(commands...)
}

// complain prints a message on stderr, without the control characters that a cluster's answer may hold.
func complain(message string) {
	fmt.Fprintln(os.Stderr, "spindle:", plaintext.Clean(message))
}

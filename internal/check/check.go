// Package check validates a configuration folder with the code that a start and a refresh use,
// and says what it would mean: by itself, or for the applications of a running cluster.
package check

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/rm/cluster"
	"github.com/spindle-yarn/spindle/internal/settings"
)

// Options are the flags of "spindle check".
type Options struct {
	Overrides map[string]string
	// AgainstCluster asks the cluster that the folder names for its nodes and applications.
	AgainstCluster bool
	// Verbose lists the findings that share a line. JSON always does.
	Verbose, JSON bool
}

// Folder prints the folder's findings and, if the daemons would start, its queues. It returns an error if any finding
// is one.
func Folder(ctx context.Context, out io.Writer, dir string, options Options) error {
	v, err := judge(ctx, dir, options)
	if err != nil {
		return err
	}
	if !options.JSON {
		v.print(out, options.Verbose)
	} else if err := v.printJSON(out); err != nil {
		return err
	}
	return v.err()
}

// judge returns an error only if the cluster cannot be asked.
func judge(ctx context.Context, dir string, options Options) (verdict, error) {
	raw, err := conf.Load(dir, options.Overrides)
	if err != nil {
		r := new(conf.Config).Reader()
		r.Fail(err)
		return verdict{lines: settings.Summarize(r.Findings())}, nil
	}
	manager, r := review(ctx, raw, options.AgainstCluster)
	settings.CheckLogins(r)
	wouldStart := r.Err() == nil
	if !wouldStart {
		return verdict{lines: settings.Summarize(r.Findings())}, nil
	}
	if !options.AgainstCluster {
		// The model is a ResourceManager's core with the folder's queues, so the limits shown are those it enforces.
		model := cluster.New(time.Now(), manager.Cluster)
		return verdict{lines: settings.Summarize(r.Findings()), queues: queueRows(model, manager.Cluster, false)}, nil
	}
	live, err := takeSnapshot(ctx, raw)
	if err != nil {
		return verdict{}, err
	}
	model := live.Model(time.Now(), manager.Cluster)
	rows := queueRows(model, manager.Cluster, true)
	changes, refusals := live.Compare(model, manager.Cluster)
	r.Fail(refusals)
	return verdict{lines: settings.Summarize(r.Findings()), queues: rows, changes: changes}, nil
}

// notes is a list of remarks, each of which is made only if it applies.
type notes []string

func (n *notes) addIf(applies bool, format string, args ...any) {
	if applies {
		*n = append(*n, fmt.Sprintf(format, args...))
	}
}

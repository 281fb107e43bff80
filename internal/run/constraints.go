package run

import (
	"context"
	"errors"
	"strconv"

	"github.com/spindle-yarn/spindle/internal/constraint"
	"github.com/spindle-yarn/spindle/internal/overcommit"
)

// tags returns the application tags by which the ResourceManager places the job's containers.
func (j Job) tags() (tags []string) {
	if j.Gang {
		tags = append(tags, "gang="+strconv.Itoa(j.Count))
		// A federation's router then passes over the clusters that are too small for it.
		tags = append(tags, "container-mb="+strconv.FormatInt(j.Size.MemoryMB, 10))
	}
	if j.Borrow {
		tags = append(tags, overcommit.BorrowTag)
	}
	for _, spread := range j.Spread {
		tags = append(tags, "spread="+spread)
	}
	for _, attribute := range j.Attributes {
		tags = append(tags, "attribute="+attribute)
	}
	return tags
}

// CheckConstraints refuses a Spread or an attribute that a ResourceManager would.
func (j Job) CheckConstraints() error {
	_, err := constraint.FromAppTags(j.tags())
	return err
}

// checkKeepsConstraints refuses a job that has constraints on a cluster that would pass them over.
func (j Job) checkKeepsConstraints(ctx context.Context, cluster Cluster) error {
	if len(j.Spread)+len(j.Attributes) == 0 {
		return nil
	}
	isSpindle, err := grantsGangs(ctx, cluster)
	if err == nil && !isSpindle {
		return errors.New("--spread and --attribute need Spindle's ResourceManager, and this cluster has Hadoop's")
	}
	return err
}

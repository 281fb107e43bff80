package check

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/rm/cluster"
	"github.com/spindle-yarn/spindle/internal/rm/sched"
)

const none = "-"

// row describes one queue.
type row struct {
	config   cluster.Config
	queue    *sched.Queue
	standing sched.Standing
	// sized says that the nodes are known, so that fractions can be given as amounts.
	sized bool
}

func printQueues(out io.Writer, model *cluster.Cluster, config cluster.Config, sized bool) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if config.Sched.Style == sched.Fair {
		fmt.Fprintln(table, "QUEUE\tWEIGHT\tMINIMUM\tMAXIMUM\tMASTERS\tRUNNING\tORDER\tALSO")
	} else {
		fmt.Fprintln(table, "QUEUE\tGUARANTEE\tMAXIMUM\tONE USER\tMASTERS\tAPPLICATIONS\tORDER\tALSO")
	}
	model.EachQueue(func(queue *sched.Queue, standing sched.Standing) {
		r := row{config, queue, standing, sized}
		cells := r.fairCells
		if config.Sched.Style == sched.Capacity {
			cells = func() []string { return r.capacityCells(model) }
		}
		fmt.Fprintln(table, strings.Join(slices.Concat([]string{queue.Path}, cells(), []string{r.order(), strings.Join(r.notes(), "; ")}), "\t"))
	})
	_ = table.Flush()
	fmt.Fprintln(out)
}

func percent(fraction float64) string { return fmt.Sprintf("%.4g%%", 100*fraction) }

func limit(n int) string {
	if n >= sched.NoLimit {
		return none
	}
	return fmt.Sprint(n)
}

func (r row) quota(quota sched.Quota) string {
	if quota == sched.Evenly(sched.Fraction, quota[sched.Memory].Value) {
		return percent(quota[sched.Memory].Value)
	}
	var parts []string
	for kind, unit := range slices.Concat([]string{"MB", "vcores"}, r.config.CustomResources) {
		switch amount := quota[kind]; amount.Unit {
		case sched.Absolute:
			parts = append(parts, fmt.Sprintf("%.0f %s", amount.Value, unit))
		case sched.Fraction:
			parts = append(parts, percent(amount.Value)+" of "+unit)
		case sched.Weight:
			parts = append(parts, fmt.Sprintf("%gw of %s", amount.Value, unit))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), none)
}

func (r row) withAmount(text string, amount sched.Resources) string {
	if !r.sized {
		return text
	}
	return fmt.Sprintf("%s (%d MB)", text, amount[sched.Memory])
}

func (r row) masters() string {
	if !r.queue.IsLeaf() || r.standing.Quotas.MasterShare < 0 {
		return none
	}
	return percent(r.standing.Quotas.MasterShare)
}

func (r row) fairCells() []string {
	spec, most := r.queue.Spec, r.quota(r.standing.Quotas.Max)
	for above := r.queue.Parent; most == none && above != nil; above = above.Parent {
		if inherited := r.quota(above.Spec.Quotas.Max); inherited != none {
			most = inherited + ", shared in " + above.Path
		}
	}
	return []string{
		r.withAmount(fmt.Sprint(spec.Weight), r.standing.Steady), r.quota(r.standing.Quotas.Min), r.withAmount(most, r.standing.Limit), r.masters(), limit(spec.MaxRunning),
	}
}

// capacityCells gives percentages of the cluster, not of the parent.
func (r row) capacityCells(model *cluster.Cluster) []string {
	s, spec := r.standing, r.queue.Spec
	guarantee, most, oneUser, apps := percent(s.Absolute), percent(s.AbsoluteMax), none, none
	isAbsolute := s.Quotas.Min[sched.Memory].Unit == sched.Absolute
	if isAbsolute {
		guarantee = r.quota(s.Quotas.Min)
	}
	if s.Quotas.Max[sched.Memory].Unit == sched.Absolute {
		most = r.quota(s.Quotas.Max)
	}
	if r.queue.IsLeaf() {
		all, _ := model.MaxApps(r.queue)
		if apps = limit(all); spec.UserFactor >= 0 && isAbsolute {
			oneUser = r.withAmount(fmt.Sprintf("%g x guarantee", spec.UserFactor), s.UserLimit)
		} else if spec.UserFactor >= 0 && s.Absolute > 0 {
			oneUser = r.withAmount(percent(min(spec.UserFactor*s.Absolute, s.AbsoluteMax)), s.UserLimit)
		}
	}
	if spec.MaxRunning < sched.NoLimit {
		apps += fmt.Sprintf(", %d running", spec.MaxRunning)
	}
	return []string{r.withAmount(guarantee, s.Guarantee), r.withAmount(most, s.Limit), oneUser, r.masters(), apps}
}

func (r row) order() string {
	if r.queue.Spec.Order == sched.FIFO && !r.queue.IsLeaf() {
		return "utilization"
	}
	return [...]string{sched.FIFO: "fifo", sched.ByMemory: "fair", sched.ByDominantShare: "drf", sched.ByPriority: "priority"}[r.queue.Spec.Order]
}

// notes lists what is unusual about a queue.
func (r row) notes() (notes []string) {
	spec := r.queue.Spec
	note := func(when bool, format string, args ...any) {
		if when {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	note(spec.Stopped, "STOPPED")
	note(spec.IsParent && len(r.queue.Children) == 0 || spec.NewLeaf != nil && r.config.Sched.Style == sched.Capacity, "children on demand")
	note(spec.Submit.String() != "", "submit: %s", spec.Submit)
	note(spec.Administer.String() != "", "administer: %s", spec.Administer)
	size := spec.MaxSize.Min(r.config.MaxSize)
	note(size != r.config.MaxSize, "containers up to %d MB, %d vcores", size[sched.Memory], size[sched.VCores])
	note(r.queue.IsLeaf() && spec.UserShare < 1, "users down to %s", percent(spec.UserShare))
	note(spec.MaxLifetime > 0, "lifetime up to %v", spec.MaxLifetime)
	note(r.config.Sched.Preemption.Enabled && !spec.Preemptable, "never preempted")
	note(!slices.Contains(spec.Labels, acl.Everyone) && len(spec.Labels) > 0, "labels: %s", strings.Join(spec.Labels, ","))
	for _, label := range slices.Sorted(maps.Keys(spec.ByLabel)) {
		least := r.quota(spec.ByLabel[label].Min)
		note(least != none && r.queue.Parent != nil, "%s of its parent's %s", least, label)
	}
	return notes
}

package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/spindle-yarn/spindle/internal/clientconf"
	"github.com/spindle-yarn/spindle/internal/history/past"
	"github.com/spindle-yarn/spindle/internal/replay/model"
	"github.com/spindle-yarn/spindle/internal/rmclient"
)

// These bound a replay's memory, to about 2 GiB, and its time.
const (
	maxJobs  = 2_000_000
	maxTasks = 40_000_000
	maxDays  = 366
	maxSpan  = maxDays * 24 * 3_600_000
)

// work gathers the jobs of a period, and counts what had to be left out.
type work struct {
	sizes model.Sizes
	jobs  []model.Job
	tasks int
	// seen has the ids so far, since a job may be logged again after a restart.
	seen map[string]bool

	hidden, running, neverRan int
	// These count the summaries that are outside the period, that have no launchTime, and that cannot be read.
	outside, unlaunched, damaged int
	firstDamage                  string
}

func (w *work) add(record *past.Job) error {
	if w.seen[record.ID] {
		return nil
	}
	if w.seen == nil {
		w.seen = map[string]bool{}
	}
	w.seen[record.ID] = true
	job, err := model.Shape(record, w.sizes)
	if errors.Is(err, model.ErrNeverRan) {
		w.neverRan++
		return nil
	}
	if err != nil {
		return fmt.Errorf("%.100s: %w", record.ID, err)
	}
	w.jobs = append(w.jobs, job)
	w.tasks += len(job.Tasks)
	if len(w.jobs) > maxJobs || w.tasks > maxTasks {
		return fmt.Errorf("a replay takes up to %d jobs and %d containers; choose a shorter period with --since and "+
			"--until", maxJobs, maxTasks)
	}
	return nil
}

func (w *work) readHistory(ctx context.Context, client clientconf.Config, since, until time.Time) error {
	addPage := func(page *past.WorkPage) error {
		w.hidden += page.Hidden
		w.running += page.Running
		for i := range page.Jobs {
			if err := w.add(&page.Jobs[i]); err != nil {
				return err
			}
		}
		return nil
	}
	err := rmclient.ReadWork(ctx, client, patience(client), max(since.UnixMilli(), 0), until.UnixMilli(), addPage)
	if errors.Is(err, rmclient.ErrOnlySpindles) {
		return errors.New("this resource manager has no recorded work to give: it is Hadoop's, or an earlier " +
			"Spindle; --summaries reads its log of ApplicationSummary")
	}
	return err
}

// finish sorts the jobs, and checks that they can be replayed as asked.
func (w *work) finish(moves map[string]string) error {
	if len(w.jobs) == 0 {
		return fmt.Errorf("there is no job to replay: %s", w.whyNone())
	}
	w.seen = nil
	slices.SortFunc(w.jobs, func(a, b model.Job) int {
		return cmp.Or(cmp.Compare(a.Submitted, b.Submitted), cmp.Compare(a.ID, b.ID))
	})
	if from, until := model.Span(w.jobs); until-from > maxSpan {
		return fmt.Errorf("the work lasts from %s until %s, and a replay covers up to %d days; choose a period with "+
			"--since and --until", moment(time.UnixMilli(from)), moment(time.UnixMilli(until)), maxDays)
	}
	for _, queue := range slices.Sorted(maps.Keys(moves)) {
		if w.count(func(job *model.Job) bool { return job.Queue == queue }) == 0 {
			return fmt.Errorf("--move: no job was recorded in a queue %.200q; write its name as the report does, "+
				"such as %.200s", queue, w.jobs[0].Queue)
		}
	}
	return nil
}

func (w *work) whyNone() string {
	var causes remarks
	causes.addIf(w.outside > 0, "%s outside the period", english.Plural(w.outside, "job", ""))
	causes.addIf(w.running > 0, "%s not yet over", english.Plural(w.running, "job", ""))
	causes.addIf(w.neverRan > 0, "%s that never ran", english.Plural(w.neverRan, "job", ""))
	causes.addIf(w.hidden > 0, "%s that you may not view", english.Plural(w.hidden, "job", ""))
	if len(causes) == 0 {
		return "history has none that was submitted in the period; --since chooses a longer one"
	}
	return "there are only " + strings.Join(causes, ", ")
}

func (w *work) count(matches func(*model.Job) bool) (count int) {
	for i := range w.jobs {
		if matches(&w.jobs[i]) {
			count++
		}
	}
	return count
}

func (w *work) remarks(clusters []*model.Cluster) (r remarks) {
	isLabel := map[string]bool{"": true}
	for _, node := range clusters[0].Nodes {
		isLabel[node.Label] = true
	}
	estimated := w.count(func(job *model.Job) bool { return job.IsEstimated })
	strays := w.count(func(job *model.Job) bool { return !isLabel[job.Label] || !isLabel[job.MasterLabel] })
	r.addIf(w.hidden > 0, "Left out, since you may not view them: %s. The cluster looks emptier than it was; an "+
		"administrator's replay has them all.", english.Plural(w.hidden, "job", ""))
	r.addIf(w.running > 0, "Left out, since they are not over: %s.", english.Plural(w.running, "job", ""))
	r.addIf(w.neverRan > 0, "Left out, since they never ran: %s.", english.Plural(w.neverRan, "job", ""))
	r.addIf(w.damaged > 0, "Left out, since they cannot be read: %s. The first is %s.",
		english.Plural(w.damaged, "line", ""), w.firstDamage)
	r.addIf(estimated > 0, "Known only by their totals, so that their containers are estimated: %s.",
		english.Plural(estimated, "job", ""))
	r.addIf(w.unlaunched > 0, "Logged without a launchTime, so that their waits may count as running time: %s.",
		english.Plural(w.unlaunched, "job", ""))
	r.addIf(strays > 0, "Run on nodes without a label, since no node has theirs: %s.",
		english.Plural(strays, "job", ""))
	if slices.ContainsFunc(clusters, func(c *model.Cluster) bool { return c.Overcommit.Enabled }) {
		unmeasured := w.countUnmeasured()
		r.addIf(unmeasured > 0, "Never measured, so that none of their memory is lent: %d of %s.",
			unmeasured, english.Plural(w.tasks, "task", ""))
	}
	return r
}

func (w *work) countUnmeasured() (count int) {
	for i := range w.jobs {
		for _, task := range w.jobs[i].Tasks {
			if task.Use.PeakMB <= 0 {
				count++
			}
		}
	}
	return count
}

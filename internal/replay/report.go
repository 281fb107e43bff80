package replay

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/spindle-yarn/spindle/internal/replay/model"
)

const (
	// tolerance is how far a queue's replayed mean wait may be from its recorded one without a remark, if the two are
	// also noticeable apart.
	tolerance  = 0.15
	noticeable = 2.0
	// mostProblems is how many reasons for not ending are listed of a run, and mostStrays how many queues are named.
	mostProblems = 10
	mostStrays   = 5

	mbMillisPerGiBHour = 1024 * 3_600_000
)

// Report is the result of a replay. Lengths of time are in seconds.
type Report struct {
	// From is the first submission, and Until the last recorded end.
	From       time.Time `json:"from"`
	Until      time.Time `json:"until"`
	Jobs       int       `json:"jobs"`
	Containers int       `json:"containers"`

	Present  ClusterRun  `json:"present"`
	Proposed *ClusterRun `json:"proposed,omitempty"`

	// The groups have only the jobs that end in every run, so that like is compared with like.
	Total  Group   `json:"total"`
	Queues []Group `json:"queues"`
	Users  []Group `json:"users"`
	// Gains and Losses have the jobs whose duration changes most.
	Gains  []JobChange `json:"gains"`
	Losses []JobChange `json:"losses"`

	Remarks     []string `json:"remarks"`
	Assumptions []string `json:"assumptions"`
}

// ClusterRun is how one cluster fared as a whole.
type ClusterRun struct {
	Nodes    int        `json:"nodes"`
	Capacity model.Size `json:"capacity"`
	// MemoryUse and VCoreUse are the fractions that were granted, on average from the report's From until its Until.
	MemoryUse float64 `json:"memoryUse"`
	VCoreUse  float64 `json:"vcoreUse"`
	// End is when the last job ended.
	End          time.Time `json:"end"`
	Preempted    int64     `json:"preempted"`
	LostGiBHours float64   `json:"lostGiBHours"`
	// Evicted is the part of Preempted that is due to overcommit.
	Overcommit   bool    `json:"overcommit"`
	Evicted      int64   `json:"evicted"`
	LentGiBHours float64 `json:"lentGiBHours"`
	// Unfinished counts the jobs that were refused or never ended, and Problems has the commonest reasons.
	Unfinished int       `json:"unfinished"`
	Problems   []Problem `json:"problems"`
	// UsedMB and PendingMB are means over steps that begin at the report's From.
	Step      float64 `json:"stepSeconds"`
	UsedMB    []int64 `json:"usedMB"`
	PendingMB []int64 `json:"pendingMB"`
}

// Problem is one reason for which jobs did not end.
type Problem struct {
	Reason  string `json:"reason"`
	Jobs    int    `json:"jobs"`
	Example string `json:"example"`
}

// Group is the jobs of a queue, of a user, or all of them.
type Group struct {
	Name     string `json:"name"`
	Jobs     int    `json:"jobs"`
	Recorded Waits  `json:"recorded"`
	Present  Waits  `json:"present"`
	Proposed *Waits `json:"proposed,omitempty"`
}

// Waits is how a group's jobs fared. A job waits until its master has a container, and lasts from its submission.
type Waits struct {
	MeanWait     float64 `json:"meanWaitSeconds"`
	P95Wait      float64 `json:"p95WaitSeconds"`
	MeanTaskWait float64 `json:"meanTaskWaitSeconds"`
	MeanDuration float64 `json:"meanDurationSeconds"`
	Preempted    int64   `json:"preempted"`
}

// JobChange has a job's duration in both runs.
type JobChange struct {
	ID       string  `json:"id"`
	Name     string  `json:"name"`
	User     string  `json:"user"`
	Queue    string  `json:"queue"`
	Present  float64 `json:"presentSeconds"`
	Proposed float64 `json:"proposedSeconds"`
}

func seconds(millis int64) float64 { return float64(millis) / 1000 }

// comparison has the jobs and their runs, the present one first.
type comparison struct {
	jobs []model.Job
	runs []played
	// ended has the indexes of the jobs that end in every run.
	ended []int
}

func compare(jobs []model.Job, runs []played, top int) *Report {
	from, until := model.Span(jobs)
	report := &Report{From: time.UnixMilli(from), Until: time.UnixMilli(until), Jobs: len(jobs)}
	c := comparison{jobs: jobs, runs: runs}
	for i := range jobs {
		report.Containers += len(jobs[i].Tasks) + int(min(jobs[i].Master.MemoryMB, 1))
		if !slices.ContainsFunc(runs, func(run played) bool { return run.Fates[i].Problem != "" }) {
			c.ended = append(c.ended, i)
		}
	}
	c.alignSteps()
	report.Present = c.clusterRun(&runs[0])
	if len(runs) > 1 {
		report.Proposed = new(c.clusterRun(&runs[1]))
	}
	report.Total = c.group("all", c.ended)
	report.Queues = c.groupsBy(func(job *model.Job) string { return job.Queue })
	report.Users = c.groupsBy(func(job *model.Job) string { return job.User })
	report.Gains, report.Losses = c.changes(top)
	report.Remarks = report.doubts()
	hasEstimates := slices.ContainsFunc(jobs, func(job model.Job) bool { return job.IsEstimated })
	report.Assumptions = assumptions(hasEstimates, report.lends())
	return report
}

// alignSteps gives the runs' series one step, so that they can share a chart.
func (c *comparison) alignSteps() {
	longest := max(c.runs[0].Use.Step, c.runs[len(c.runs)-1].Use.Step)
	for i := range c.runs {
		for c.runs[i].Use.Step < longest {
			c.runs[i].Use.Coarsen()
		}
	}
}

func (c *comparison) clusterRun(p *played) ClusterRun {
	capacity := p.Total()
	period := float64(p.Use.Until - p.Use.From)
	run := ClusterRun{
		Nodes: len(p.Nodes), Capacity: capacity, End: time.UnixMilli(p.End),
		MemoryUse:    p.Use.MBMillis / period / float64(capacity.MemoryMB),
		VCoreUse:     p.Use.VCoreMillis / period / float64(max(capacity.VCores, 1)),
		LostGiBHours: p.LostMBMillis / mbMillisPerGiBHour, Step: seconds(p.Use.Step),
		Overcommit: p.Overcommit.Enabled, Evicted: p.Evicted, LentGiBHours: p.LentMBMillis / mbMillisPerGiBHour,
		Problems: []Problem{}, UsedMB: []int64{}, PendingMB: []int64{},
	}
	for _, step := range p.Use.Steps {
		run.UsedMB = append(run.UsedMB, int64(math.Round(step.Used/float64(p.Use.Step))))
		run.PendingMB = append(run.PendingMB, int64(math.Round(step.Pending/float64(p.Use.Step))))
	}
	indexOf := map[string]int{}
	for i, fate := range p.Fates {
		run.Preempted += fate.Preempted
		if fate.Problem == "" {
			continue
		}
		run.Unfinished++
		if _, isKnown := indexOf[fate.Problem]; !isKnown {
			indexOf[fate.Problem] = len(run.Problems)
			run.Problems = append(run.Problems, Problem{Reason: fate.Problem, Example: c.jobs[i].ID})
		}
		run.Problems[indexOf[fate.Problem]].Jobs++
	}
	slices.SortStableFunc(run.Problems, func(a, b Problem) int { return cmp.Compare(b.Jobs, a.Jobs) })
	run.Problems = run.Problems[:min(len(run.Problems), mostProblems)]
	return run
}

// groupsBy puts the groups with most jobs first.
func (c *comparison) groupsBy(nameOf func(*model.Job) string) []Group {
	members := map[string][]int{}
	for _, i := range c.ended {
		name := nameOf(&c.jobs[i])
		members[name] = append(members[name], i)
	}
	groups := []Group{}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		groups = append(groups, c.group(name, members[name]))
	}
	slices.SortStableFunc(groups, func(a, b Group) int { return cmp.Compare(b.Jobs, a.Jobs) })
	return groups
}

func (c *comparison) group(name string, members []int) Group {
	group := Group{Name: name, Jobs: len(members)}
	group.Recorded = c.waits(members, func(i int) *model.Fate { return &c.jobs[i].Recorded })
	group.Present = c.waits(members, func(i int) *model.Fate { return &c.runs[0].Fates[i] })
	if len(c.runs) > 1 {
		group.Proposed = new(c.waits(members, func(i int) *model.Fate { return &c.runs[1].Fates[i] }))
	}
	return group
}

func (c *comparison) waits(members []int, fateOf func(int) *model.Fate) Waits {
	if len(members) == 0 {
		return Waits{}
	}
	var sum model.Fate
	var tasks int64
	waits := make([]int64, 0, len(members))
	for _, i := range members {
		fate := fateOf(i)
		waits = append(waits, fate.Wait)
		sum.Wait += fate.Wait
		sum.Duration += fate.Duration
		sum.TaskWait += fate.TaskWait
		sum.Preempted += fate.Preempted
		tasks += int64(len(c.jobs[i].Tasks))
	}
	slices.Sort(waits)
	jobs := int64(len(members))
	return Waits{
		MeanWait: seconds(sum.Wait / jobs), P95Wait: seconds(waits[(95*jobs+99)/100-1]),
		MeanTaskWait: seconds(sum.TaskWait / max(tasks, 1)), MeanDuration: seconds(sum.Duration / jobs),
		Preempted: sum.Preempted,
	}
}

// changes lists up to top jobs that end sooner under the proposal, and as many that end later.
func (c *comparison) changes(top int) (gains, losses []JobChange) {
	present := c.runs[0].Fates
	proposed := c.runs[len(c.runs)-1].Fates
	extremes := func(sign int64) []JobChange {
		amount := func(i int) int64 { return sign * (proposed[i].Duration - present[i].Duration) }
		changed := slices.DeleteFunc(slices.Clone(c.ended), func(i int) bool { return amount(i) <= 0 })
		slices.SortFunc(changed, func(a, b int) int { return cmp.Or(cmp.Compare(amount(b), amount(a)), a-b) })
		list := []JobChange{}
		for _, i := range changed[:min(len(changed), top)] {
			job := &c.jobs[i]
			list = append(list, JobChange{
				ID: job.ID, Name: job.Name, User: job.User, Queue: job.Queue,
				Present: seconds(present[i].Duration), Proposed: seconds(proposed[i].Duration),
			})
		}
		return list
	}
	return extremes(-1), extremes(1)
}

// doubts says which jobs the tables lack, and where the replay of the present does not match the record.
func (r *Report) doubts() (doubts remarks) {
	addProblems := func(name string, run *ClusterRun) {
		for _, p := range run.Problems {
			doubts.addIf(true, "Not finished on the %s cluster, and so not compared: %s, such as %s: %s.",
				name, english.Plural(p.Jobs, "job", ""), p.Example, p.Reason)
		}
	}
	addProblems("present", &r.Present)
	if r.Proposed != nil {
		addProblems("proposed", r.Proposed)
	}
	strays := slices.DeleteFunc(slices.Clone(r.Queues), func(g Group) bool {
		return math.Abs(g.Present.MeanWait-g.Recorded.MeanWait) <= max(tolerance*g.Recorded.MeanWait, noticeable)
	})
	for _, g := range strays[:min(len(strays), mostStrays)] {
		doubts.addIf(true, "The jobs of %s really waited %s on average, and %s in the replay of the present. "+
			"Trust its figures less: the queues or nodes were different then, or an assumption does not hold.",
			g.Name, length(g.Recorded.MeanWait), length(g.Present.MeanWait))
	}
	doubts.addIf(len(strays) > mostStrays, "The same goes for %s more.",
		english.Plural(len(strays)-mostStrays, "queue", ""))
	return doubts
}

func (r *Report) lends() bool {
	return r.Present.Overcommit || r.Proposed != nil && r.Proposed.Overcommit
}

func assumptions(hasEstimates, lends bool) []string {
	all := []string{
		"Jobs come when they did, to the queue that they ran in, even if an earlier one now ends later.",
		"The cluster begins empty, and its nodes are there all the time.",
		"A container has the size and the length that it had, wherever and whenever it runs.",
		"A job asks for a container as soon after its own earlier ones have ended as it did. It is taken to have " +
			"asked when it was granted, unless it was seen to wait.",
		"A preempted container begins again, and so does a job whose master is preempted.",
		"Locality, placement constraints, reservations, lifetimes, access lists, opportunistic containers, and " +
			"resources other than memory and cores play no part.",
	}
	if hasEstimates {
		all = append(all, "A job that is known only by its totals holds them evenly, in containers of one size, from "+
			"its launch to its end. So it has no peaks, and more room does not make it run faster.")
	}
	if lends {
		all = append(all, "A container uses its recorded peak of memory all the time, and sharing a node does not "+
			"slow it. So real nodes may lend more, and evict more when use comes in bursts.")
	}
	return all
}

package operate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/cost"
	"github.com/spindle-yarn/spindle/internal/wire/clientrm"
	"github.com/spindle-yarn/spindle/yarn"
)

// ShowUsage prints what applications have cost. It returns the report's remarks, which are no part of the output.
func (s *Session) ShowUsage(ctx context.Context, query cost.Query, asCSV bool) (remarks []string, _ error) {
	response, err := s.manager.Usage(ctx, acl.Caller{}, clientrm.UsageRequest{Query: query})
	if errors.Is(err, yarn.ErrNotEnabled) {
		return nil, errors.New("this resource manager keeps no account of usage: it is Hadoop's, or an earlier Spindle")
	}
	if err != nil {
		return nil, err
	}
	var report cost.Report
	if err := json.Unmarshal(response.JSON, &report); err != nil {
		return nil, fmt.Errorf("the resource manager's report cannot be read: %w", err)
	}
	return report.Remarks, s.show(report, func() {
		switch {
		case asCSV:
			s.printf("%s", report.CSV())
		case query.Waste:
			s.printWaste(&report)
		default:
			s.printGroups(&report)
		}
	})
}

func (s *Session) printGroups(report *cost.Report) {
	rows := [][]any{{
		strings.ToUpper(string(report.By)), "JOBS", "FAILED", "KILLED", "MEAN-WAIT",
		"GiB-HOURS", "USED", "USED%", "CORE-HOURS", "USED", "USED%",
	}}
	for _, group := range report.Groups {
		w := group.InWords()
		rows = append(rows, []any{
			report.Label(group.Name), group.Jobs, group.Failed, group.Killed, w.MeanWait,
			w.Memory, w.UsedMemory, w.MemoryShare, w.Cores, w.UsedCores, w.CoresShare,
		})
	}
	alignments := "<>>>>>>>>>>"
	if report.Total.GPUSeconds > 0 {
		alignments += ">"
		rows[0] = append(rows[0], "GPU-HOURS")
		for i, group := range report.Groups {
			rows[i+1] = append(rows[i+1], group.InWords().GPUs)
		}
	}
	if report.Total.HasLoans() {
		alignments += ">>>"
		rows[0] = append(rows[0], "BORROWED", "LOST", "EVICTED")
		for i, group := range report.Groups {
			w := group.InWords()
			rows[i+1] = append(rows[i+1], w.Borrowed, w.Lost, group.Evicted)
		}
	}
	s.printColumns(alignments, rows)
	total := report.Total.InWords()
	jobs := english.PluralWord(int(report.Total.Jobs), "job", "")
	s.printf("\nIn all, %s: %d %s (%d still running), granted %s GiB-hours and %s core-hours.\n",
		spanOf(report), report.Total.Jobs, jobs, report.Total.Running, total.Memory, total.Cores)
	if report.Total.HasLoans() {
		s.printf("Nodes lent %s of those GiB-hours. Evictions (%d) lost %s, so overcommit gained %s.\n",
			total.Borrowed, report.Total.Evicted, total.Lost, total.Gained)
	}
}

func (s *Session) printWaste(report *cost.Report) {
	s.printf("Memory that was asked for and never used, %s:\n", spanOf(report))
	s.printRanking(report, report.Waste, "UNUSED-GiB-HOURS", func(f cost.Fit) any {
		return cost.GiBHours(f.UnusedMemorySeconds)
	})
	s.printf("\nKilled for memory:\n")
	s.printRanking(report, report.KilledForMemory, "KILLED", func(f cost.Fit) any { return f.KilledForMemory })
}

func (s *Session) printRanking(report *cost.Report, jobs []cost.JobFit, heading string, weight func(cost.Fit) any) {
	if len(jobs) == 0 {
		s.printf("None.\n")
		return
	}
	rows := [][]any{{"NAME", "RUNS", "CONTAINER", heading, "SIZE-MiB", "PEAK-MiB", "ASK FOR"}}
	for _, job := range jobs {
		for _, f := range job.Containers {
			name := report.Label(job.Name)
			rows = append(rows, []any{name, job.Runs, f.Kind, weight(f), f.SizeMB, f.PeakMB, f.Advice()})
		}
	}
	s.printColumns("<><>>><", rows)
}

func spanOf(report *cost.Report) string {
	const layout = "2006-01-02 15:04"
	return "from " + report.Since.Local().Format(layout) + " until " + report.Until.Local().Format(layout+" MST")
}

// printColumns lines up a table. sides has < for each column that keeps to the left, and > for the others.
func (s *Session) printColumns(sides string, rows [][]any) {
	// A longer cell pushes its own row aside, and not all of them.
	const widest = 60
	widths := make([]int, len(sides))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], min(width(fmt.Sprint(cell)), widest))
		}
	}
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			text := oneLine(fmt.Sprint(cell))
			padding := strings.Repeat(" ", max(widths[i]-width(text), 0))
			cells[i] = padding + text
			if sides[i] == '<' {
				cells[i] = text + padding
			}
		}
		s.printf("%s\n", strings.TrimRight(strings.Join(cells, "  "), " "))
	}
}

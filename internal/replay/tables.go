package replay

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/spindle-yarn/spindle/internal/plaintext"
)

// mostRows is how many queues and users a table or a chart has. JSON has them all.
const mostRows = 40

// table is a part of the report in words, for the terminal and for the page.
type table struct {
	Title    string
	Headings []string
	Rows     [][]string
}

func moment(t time.Time) string { return t.Format("2006-01-02 15:04:05") }

// length gives seconds in the two largest units.
func length(seconds float64) string {
	whole := int64(seconds + 0.5)
	switch {
	case seconds < 9.95:
		return strconv.FormatFloat(seconds, 'f', 1, 64) + "s"
	case whole < 60:
		return fmt.Sprintf("%ds", whole)
	case whole < 3600:
		return fmt.Sprintf("%dm%02ds", whole/60, whole%60)
	}
	return fmt.Sprintf("%dh%02dm", whole/3600, whole%3600/60)
}

func memory(mb float64) string {
	if mb >= 1<<20 {
		return fmt.Sprintf("%.1f TiB", mb/(1<<20))
	}
	return fmt.Sprintf("%.1f GiB", mb/(1<<10))
}

func (r *Report) headline() string {
	return fmt.Sprintf("Replayed %s with %s, from %s until %s.",
		english.Plural(r.Jobs, "job", ""), english.Plural(r.Containers, "container", ""),
		moment(r.From), moment(r.Until))
}

func (r *Report) tables() []table {
	tables := []table{r.clusterTable(), groupTable("Queues", "QUEUE", r.Queues), groupTable("Users", "USER", r.Users)}
	if r.Proposed != nil {
		tables[1].Title += " (present → proposed)"
		tables[2].Title += " (present → proposed)"
		tables = append(tables, changeTable("Jobs that gain most", r.Gains))
		tables = append(tables, changeTable("Jobs that lose most", r.Losses))
	}
	return tables
}

func (r *Report) clusterTable() table {
	t := table{Title: "Cluster", Headings: []string{""}}
	for _, name := range []string{
		"Nodes", "Memory", "Cores", "Memory granted", "Cores granted", "Mean wait", "Mean duration",
		"Containers preempted", "GiB-hours lost to that", "Jobs not finished", "Last job ends",
		"GiB-hours lent", "Borrowers evicted",
	} {
		t.Rows = append(t.Rows, []string{name})
	}
	mean := length
	if r.Total.Jobs == 0 {
		// A wait of 0.0s would read as the best of results.
		mean = func(float64) string { return "-" }
	}
	addColumn := func(heading string, run *ClusterRun, waits *Waits) {
		t.Headings = append(t.Headings, heading)
		for i, cell := range []any{
			run.Nodes, memory(float64(run.Capacity.MemoryMB)), run.Capacity.VCores,
			fmt.Sprintf("%.0f%%", 100*run.MemoryUse), fmt.Sprintf("%.0f%%", 100*run.VCoreUse),
			mean(waits.MeanWait), mean(waits.MeanDuration),
			run.Preempted, fmt.Sprintf("%.1f", run.LostGiBHours), run.Unfinished, moment(run.End),
			fmt.Sprintf("%.1f", run.LentGiBHours), run.Evicted,
		} {
			t.Rows[i] = append(t.Rows[i], fmt.Sprint(cell))
		}
	}
	addColumn("PRESENT", &r.Present, &r.Total.Present)
	if r.Proposed != nil {
		addColumn("PROPOSED", r.Proposed, r.Total.Proposed)
	}
	if !r.lends() {
		const ofLending = 2
		t.Rows = t.Rows[:len(t.Rows)-ofLending]
	}
	return t
}

func (w *Waits) cells() []string {
	return []string{
		length(w.MeanWait), length(w.P95Wait), length(w.MeanTaskWait), length(w.MeanDuration), fmt.Sprint(w.Preempted),
	}
}

func groupTable(title, heading string, groups []Group) table {
	t := table{Title: title, Headings: []string{
		heading, "JOBS", "RECORDED-WAIT", "MEAN-WAIT", "P95-WAIT", "TASK-WAIT", "DURATION", "PREEMPTED",
	}}
	if len(groups) > mostRows {
		t.Title += fmt.Sprintf(", the %d of %d with most jobs", mostRows, len(groups))
	}
	for _, g := range groups[:min(len(groups), mostRows)] {
		cells := g.Present.cells()
		if g.Proposed != nil {
			for i, proposed := range g.Proposed.cells() {
				cells[i] += " → " + proposed
			}
		}
		t.Rows = append(t.Rows, append([]string{g.Name, fmt.Sprint(g.Jobs), length(g.Recorded.MeanWait)}, cells...))
	}
	return t
}

func changeTable(title string, jobs []JobChange) table {
	t := table{Title: title, Headings: []string{"APPLICATION", "NAME", "USER", "QUEUE", "DURATION"}}
	for _, j := range jobs {
		t.Rows = append(t.Rows, []string{j.ID, j.Name, j.User, j.Queue, length(j.Present) + " → " + length(j.Proposed)})
	}
	return t
}

// oneLine keeps a user's text from breaking a table, or steering the terminal.
func oneLine(text string) string { return strings.Join(strings.Fields(plaintext.Clean(text)), " ") }

// WriteText prints the report for a terminal.
func (r *Report) WriteText(out io.Writer) error {
	const widestCell = 60
	text := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(text, r.headline())
	for _, t := range r.tables() {
		fmt.Fprintf(text, "\n%s:\n", t.Title)
		if len(t.Rows) == 0 {
			fmt.Fprintln(text, "None.")
			continue
		}
		for _, row := range append([][]string{t.Headings}, t.Rows...) {
			cells := make([]string, len(row))
			for i, cell := range row {
				cells[i] = fmt.Sprintf("%.*s", widestCell, oneLine(cell))
			}
			fmt.Fprintln(text, strings.Join(cells, "\t"))
		}
	}
	writeList(text, "Note", r.Remarks)
	writeList(text, "The model assumes", r.Assumptions)
	return text.Flush()
}

func writeList(out io.Writer, title string, items []string) {
	if len(items) > 0 {
		fmt.Fprintf(out, "\n%s:\n", title)
	}
	for _, item := range items {
		fmt.Fprintln(out, "-", oneLine(item))
	}
}

// WriteJSON prints the whole report.
func (r *Report) WriteJSON(out io.Writer) error {
	whole := *r
	whole.Remarks = append([]string{}, r.Remarks...)
	text, err := json.MarshalIndent(whole, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(out, plaintext.EscapeJSON(string(text)))
	return err
}

package check

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/spindle-yarn/spindle/internal/settings"
	"github.com/spindle-yarn/spindle/internal/wire/schedconf"
)

// verdict is all that "spindle check" has to say.
type verdict struct {
	lines []settings.Line
	// queues is empty if the daemons would not start.
	queues []queueRow
	// changes is nil unless the folder was compared with a cluster.
	changes *schedconf.Impact
}

func severity(line settings.Line) string {
	if line.IsError {
		return "error"
	}
	return "warning"
}

// count goes by lines, so that it is the same in every form of the output.
func (v verdict) count() (errors, warnings int) {
	for _, line := range v.lines {
		if line.IsError {
			errors++
		}
	}
	return errors, len(v.lines) - errors
}

func (v verdict) err() error {
	errors, warnings := v.count()
	if errors == 0 {
		return nil
	}
	return fmt.Errorf("%s and %s", english.Plural(errors, "error", ""), english.Plural(warnings, "warning", ""))
}

func (v verdict) print(out io.Writer, verbose bool) {
	if len(v.queues) > 0 {
		printQueues(out, v.queues)
	}
	if v.changes != nil {
		fmt.Fprintln(out, strings.Join(v.changes.Lines(), "\n"))
	}
	findings := 0
	for _, line := range v.lines {
		fmt.Fprintf(out, "%s: %v\n", severity(line), line)
		findings += len(line.Findings)
		if verbose && len(line.Findings) > 1 {
			for _, finding := range line.Findings {
				fmt.Fprintln(out, "  "+finding.Text)
			}
		}
	}
	if !verbose && findings > len(v.lines) {
		fmt.Fprintf(out, "--verbose lists all %d findings, each with its file and line.\n", findings)
	}
	if errors, warnings := v.count(); errors == 0 {
		fmt.Fprintf(out, "No errors, and %s.\n", english.Plural(warnings, "warning", ""))
	}
}

// verdictJSON is the output of --json. Programs read it, so fields may be added and not changed.
type verdictJSON struct {
	Errors   int                 `json:"errors"`
	Warnings int                 `json:"warnings"`
	Findings []lineJSON          `json:"findings"`
	Queues   []map[string]string `json:"queues"`
	Cluster  *schedconf.Impact   `json:"cluster,omitempty"`
}

type lineJSON struct {
	Severity    string       `json:"severity"`
	Consequence string       `json:"consequence"`
	Summary     string       `json:"summary"`
	Details     []detailJSON `json:"details"`
}

type detailJSON struct {
	Key  string `json:"key,omitempty"`
	Text string `json:"text"`
}

func (v verdict) printJSON(out io.Writer) error {
	document := verdictJSON{Findings: []lineJSON{}, Queues: []map[string]string{}, Cluster: v.changes}
	document.Errors, document.Warnings = v.count()
	for _, line := range v.lines {
		entry := lineJSON{Severity: severity(line), Consequence: line.Consequence.String(), Summary: line.Summary()}
		for _, finding := range line.Findings {
			entry.Details = append(entry.Details, detailJSON{Key: finding.Key, Text: finding.Text})
		}
		document.Findings = append(document.Findings, entry)
	}
	for _, row := range v.queues {
		queue := map[string]string{}
		titles := row.titles()
		for i, cell := range row.cells() {
			queue[strings.ToLower(titles[i])] = cell
		}
		document.Queues = append(document.Queues, queue)
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}

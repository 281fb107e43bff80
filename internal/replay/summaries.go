package replay

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/history/past"
)

// This file reads the lines of Hadoop's RMAppManager.ApplicationSummary, in a log of their own or among others.

const (
	// maxLine is several times what the longest name and diagnostics come to.
	maxLine      = 1 << 20
	summaryStart = "appId=application_"
	gzipMagic    = "\x1f\x8b"
)

func (w *work) readSummaries(paths []string, since, until time.Time) error {
	for _, path := range paths {
		if err := w.readSummaryFile(path, since.UnixMilli(), until.UnixMilli()); err != nil {
			return err
		}
	}
	switch {
	case len(w.seen)+w.outside > 0:
		return nil
	case w.damaged > 0:
		return fmt.Errorf("no summary can be read; the first is %s", w.firstDamage)
	}
	return fmt.Errorf("%.500s: no line is an ApplicationSummary", strings.Join(paths, ", "))
}

func (w *work) readSummaryFile(path string, since, until int64) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewReaderSize(file, maxLine)
	if start, _ := lines.Peek(len(gzipMagic)); string(start) == gzipMagic {
		text, err := gzip.NewReader(lines)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		lines = bufio.NewReaderSize(text, maxLine)
	}
	for number := 1; ; number++ {
		text, isCut, err := nextSummary(lines)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if text == "" {
			continue
		}
		job, isGuessed, damage := parseSummary(text)
		if isCut {
			damage = fmt.Errorf("it has over %d bytes", maxLine)
		}
		switch {
		case damage != nil:
			w.damaged++
			w.firstDamage = cmp.Or(w.firstDamage, fmt.Sprintf("%s:%d: %v", path, number, damage))
		case job.Submitted < since || job.Submitted > until:
			w.outside++
		default:
			if isGuessed && !w.seen[job.ID] {
				w.unlaunched++
			}
			if err := w.add(&job); err != nil {
				return err
			}
		}
	}
}

// nextSummary reads a line, and returns the summary in it if it has one.
func nextSummary(lines *bufio.Reader) (summary string, isCut bool, _ error) {
	line, isCut, err := lines.ReadLine()
	start := bytes.Index(line, []byte(summaryStart))
	if start >= 0 && (bytes.Contains(line[:start], []byte("Summary")) || bytes.Contains(line, []byte(",finishTime="))) {
		summary = string(bytes.TrimSpace(line[start:]))
	}
	for goesOn := isCut; goesOn && err == nil; {
		_, goesOn, err = lines.ReadLine()
	}
	return summary, isCut, err
}

// splitFields reads name=value,name=value, where a backslash escapes the next character.
func splitFields(text string) map[string]string {
	fields := map[string]string{}
	var name string
	var part []byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text):
			i++
			part = append(part, unescape(text[i]))
		case c == '=' && name == "":
			name = string(part)
			part = part[:0]
		case c == ',':
			fields[name] = string(part)
			name = ""
			part = part[:0]
		default:
			part = append(part, c)
		}
	}
	fields[name] = string(part)
	return fields
}

func unescape(c byte) byte {
	switch c {
	case 'n':
		return '\n'
	case 'r':
		return '\r'
	}
	return c
}

// summaryFields keeps the first problem, so that a whole summary can be read in one statement.
type summaryFields struct {
	values  map[string]string
	problem error
}

func (f *summaryFields) text(name string) string {
	if f.values[name] == "" {
		f.problem = cmp.Or(f.problem, fmt.Errorf("it has no %s", name))
	}
	return f.values[name]
}

func (f *summaryFields) number(name string) int64 {
	// This is far above any total, and leaves room for sums.
	const most = 1 << 56
	number, err := strconv.ParseInt(f.text(name), 10, 64)
	if err != nil || number < 0 || number > most {
		f.problem = cmp.Or(f.problem, fmt.Errorf("its %s is %.40q", name, f.values[name]))
	}
	return number
}

// optional is for a number that earlier releases of Hadoop lack, and gives 0 then.
func (f *summaryFields) optional(name string) int64 {
	if _, has := f.values[name]; !has {
		return 0
	}
	return f.number(name)
}

func parseSummary(text string) (job past.Job, isGuessed bool, _ error) {
	const longestName = 1024
	f := &summaryFields{values: splitFields(text)}
	started := f.number("startTime")
	job = past.Job{
		ID: f.text("appId"), Name: fmt.Sprintf("%.*s", longestName, f.values["name"]),
		User: f.text("user"), Queue: f.text("queue"), Tags: conf.SplitList(f.values["applicationTags"]),
		Type:      f.values["applicationType"],
		Submitted: cmp.Or(f.optional("submitTime"), started), Launched: f.optional("launchTime"),
		Finished:      f.number("finishTime"),
		MemorySeconds: max(f.number("memorySeconds")-f.optional("preemptedMemorySeconds"), 0),
		VCoreSeconds:  max(f.number("vcoreSeconds")-f.optional("preemptedVcoreSeconds"), 0),
		Preempted:     f.optional("preemptedAMContainers") + f.optional("preemptedNonAMContainers"),
	}
	job.Containers = max(f.optional("totalAllocatedContainers")-job.Preempted, 0)
	// Hadoop's words for no label are in angle brackets.
	if label := f.values["applicationNodeLabel"]; !strings.HasPrefix(label, "<") {
		job.Label = label
	}
	// Early releases have no launchTime, and some later ones lose it in a restart.
	isGuessed = job.Launched == 0 && job.MemorySeconds > 0
	if isGuessed {
		job.Launched = earliestLaunch(started, job.Finished, f.number("vcoreSeconds"))
	}
	isInOrder := job.Submitted <= job.Finished && (job.Launched == 0 || job.Submitted <= job.Launched)
	if f.problem == nil && (!isInOrder || job.Finished-job.Submitted > maxSpan) {
		return job, isGuessed, fmt.Errorf("its times are out of order, or over %d days apart", maxDays)
	}
	return job, isGuessed, f.problem
}

// earliestLaunch goes by this: a master has a core at least, so a job has not run for longer than its vcore-seconds.
func earliestLaunch(started, finished, vcoreSeconds int64) int64 {
	if vcoreSeconds >= (finished-started)/1000 {
		return started
	}
	// The total is rounded down.
	return finished - (vcoreSeconds+1)*1000
}

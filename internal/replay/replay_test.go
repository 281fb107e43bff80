package replay

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spindle-yarn/spindle/internal/conf/conftest"
	"github.com/spindle-yarn/spindle/internal/history/past"
	"github.com/spindle-yarn/spindle/internal/replay/model"
	"github.com/spindle-yarn/spindle/internal/rm/event"
	"github.com/spindle-yarn/spindle/yarn"
)

const (
	epoch    = 1_700_000_000_000
	capacity = "yarn.scheduler.capacity."
)

// summary is the line of a job that held four containers of 1 GiB for 100 seconds, from a second after its submission.
func summary(number int32, name, user, queue string) string {
	s := event.Summary{Containers: 4}
	s.AppReport = yarn.AppReport{ID: yarn.AppID{Cluster: 1, Number: number}, Name: name, User: user, Queue: queue}
	s.Submitted = time.UnixMilli(epoch + int64(number)*1000)
	s.Launched = s.Submitted.Add(time.Second)
	s.Finished = s.Launched.Add(100 * time.Second)
	s.Usage = yarn.Usage{MemorySeconds: 4 * 1024 * 100, VCoreSeconds: 4 * 100}
	return "2023-11-14 22:13:20,000 INFO RMAppManager$ApplicationSummary: " + s.String() + "\n"
}

// optionsFor replays logs on two nodes of 4 GiB, with the queues etl and adhoc.
func optionsFor(t *testing.T, logs ...string) Options {
	files := conftest.Files{"capacity-scheduler.xml": conftest.Site(
		capacity+"root.queues=etl,adhoc", capacity+"root.etl.capacity=50", capacity+"root.adhoc.capacity=50",
		capacity+"maximum-am-resource-percent=1")}
	for i, log := range logs {
		files[fmt.Sprint("log", i)] = log
	}
	options := Options{Dir: conftest.Folder(t, files), Until: time.Now(), Top: 10}
	options.PresentNodes = Nodes{Count: 2, Size: model.Size{MemoryMB: 4096, VCores: 8}}
	for i := range logs {
		options.Summaries = append(options.Summaries, filepath.Join(options.Dir, fmt.Sprint("log", i)))
	}
	return options
}

func mustRun(t *testing.T, options Options) *Report {
	t.Helper()
	report, err := Run(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func wantText(t *testing.T, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("%q is not in:\n%v", part, got)
		}
	}
}

var twoJobs = summary(1, "load", "ann", "etl") + summary(2, "query", "bob", "adhoc")

func TestAProposalIsSetBesideThePresent(t *testing.T) {
	options := optionsFor(t, twoJobs)
	options.Proposal.Moves = map[string]string{"adhoc": "etl"}
	options.Proposal.Settings = map[string]string{capacity + "root.etl.maximum-capacity": "50"}
	report := mustRun(t, options)
	var text, asJSON bytes.Buffer
	if report.WriteText(&text) != nil || report.WriteJSON(&asJSON) != nil {
		t.Fatal("the report cannot be written")
	}
	wantText(t, strings.Join(strings.Fields(text.String()), " "),
		"Replayed 2 jobs with 8 containers", "Memory granted 98% 50%",
		"adhoc 1 1.0s 0.0s → 1m39s 0.0s → 1m39s 0.0s → 0.0s 1m40s → 3m19s 0 → 0",
		"gain most: None.", "application_1_0002 query bob adhoc 1m40s → 3m19s", "The model assumes:", "has no peaks")
	var read Report
	if err := json.Unmarshal(asJSON.Bytes(), &read); err != nil {
		t.Fatal(err)
	}
	wantText(t, read.Users[1].Proposed.MeanWait, "99")
	if read.Present.Step != read.Proposed.Step || slices.Max(read.Proposed.UsedMB) != 4096 {
		t.Errorf("the series are %+v and %+v", read.Present, read.Proposed)
	}
}

func TestOvercommitNeedsMeasurements(t *testing.T) {
	options := optionsFor(t, twoJobs)
	options.Proposal.Settings = map[string]string{
		"spindle.overcommit.enabled": "true", "spindle.overcommit.max-ratio": "1.5",
	}
	var text bytes.Buffer
	if err := mustRun(t, options).WriteText(&text); err != nil {
		t.Fatal(err)
	}
	wantText(t, &text, "GiB-hours lent", "none of their memory is lent: 6 of 6 tasks", "its recorded peak")
}

func TestTheReportSaysWhereNotToTrustIt(t *testing.T) {
	options := optionsFor(t, twoJobs+summary(3, "", "ann", "gone")+summary(4, "", "ann", "etl"))
	report := mustRun(t, options)
	wantText(t, report.Remarks, "1 job, such as application_1_0003: there is no leaf queue gone",
		"The jobs of etl really waited 1.0s on average, and 49s")
	wantText(t, fmt.Sprint(report.Jobs, report.Total.Jobs, report.Present.Unfinished), "4 3 1")
}

func TestUsersTextStaysText(t *testing.T) {
	options := optionsFor(t, summary(1, "<script>\x1b[2J\t,user=root\u009b", `"><b>`, "etl"))
	options.Proposal.Nodes = Nodes{Count: 1}
	report := mustRun(t, options)
	wantText(t, report.Losses[0].Name+report.Losses[0].User, ",user=root\u009b\"><b>")
	var terminal, page bytes.Buffer
	if report.WriteText(&terminal) != nil || report.WriteJSON(&terminal) != nil || report.WritePage(&page) != nil {
		t.Fatal("the report cannot be written")
	}
	if strings.ContainsAny(terminal.String(), "\x1b\u009b\t") {
		t.Errorf("the terminal gets %q", &terminal)
	}
	wantText(t, &page, "&lt;script&gt;", "&lt;b&gt;", `<polyline class="proposed capacity" points="0.0,100.0 `)
	for _, bad := range []string{"<script", "<b>", "Zgotmpl", "NaN"} {
		if strings.Contains(page.String(), bad) {
			t.Errorf("the page has %s", bad)
		}
	}
}

func TestLogsMayBeZippedRepeatedOldAndDamaged(t *testing.T) {
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	fmt.Fprint(zipper, twoJobs)
	zipper.Close()
	const ofHadoop2 = "INFO resourcemanager.RMAppManager$ApplicationSummary: appId=application_1_0009," +
		"name=old,user=cy,queue=etl,state=FINISHED,startTime=1700000500000,finishTime=1700000510000," +
		"memorySeconds=20480,vcoreSeconds=10,preemptedResources=<memory:0\\, vCores:0>\r\n"
	neverRan := strings.NewReplacer("launchTime=1700000006000", "launchTime=0", "memorySeconds=409600",
		"memorySeconds=0").Replace(summary(5, "", "ann", "etl"))
	log := "another line with appId=application_1_0001\n" + summary(7, "", "ann", "etl")[:120] + "\n" +
		summary(8, strings.Repeat("x", maxLine), "ann", "etl") + ofHadoop2 + neverRan + twoJobs
	options := optionsFor(t, zipped.String(), log)
	report := mustRun(t, options)
	wantText(t, fmt.Sprint(report.Jobs, report.Containers), "3 9")
	wantText(t, report.Remarks, "cannot be read: 2 lines", "log1:2: it has no startTime", "never ran: 1 job",
		"without a launchTime, so that their waits may count as running time: 1 job")

	options.Since = time.UnixMilli(epoch + 2000)
	options.Until = options.Since
	wantText(t, mustRun(t, options).Users, "[{bob 1 ")
}

func TestEachReleasesSummaryIsRead(t *testing.T) {
	const (
		start = `RMAppManager$ApplicationSummary: appId=application_1_0001,name=select a\, b\r\nfrom t\\n,user=cy,` +
			"queue=etl,state=FINISHED,trackingUrl=N/A,appMasterHost=N/A,"
		end    = "finishTime=1000000,finalStatus=SUCCEEDED"
		totals = end + ",memorySeconds=40960,vcoreSeconds="
		tail   = `,preemptedAMContainers=0,preemptedNonAMContainers=2,preemptedResources=<memory:0\, vCores:0>`
	)
	// Each has the submission, the launch, whether that is a guess, the containers and the problem.
	for line, want := range map[string]string{
		"startTime=5000," + end:                    "it has no memorySeconds",
		"startTime=5000," + totals + "2000" + tail: "5000 5000 true 0 <nil>",
		// It cannot have run for all of its 995 seconds.
		"startTime=5000," + totals + "39" + tail:                                   "5000 960000 true 0 <nil>",
		"submitTime=4000,startTime=5000,launchTime=0," + totals + "39" + tail:      "4000 960000 true 0 <nil>",
		"submitTime=4000,startTime=5000,launchTime=7000," + totals + "2000" + tail: "4000 7000 false 0 <nil>",
		"submitTime=4000,startTime=5000,launchTime=7000," + totals + "2000" + tail +
			`,applicationTags=a\,b,applicationNodeLabel=,diagnostics=x\=1\n,totalAllocatedContainers=10 ` +
			"\r\r\n": "4000 7000 false 8 <nil>",
	} {
		text, _, _ := nextSummary(bufio.NewReader(strings.NewReader(start + line)))
		job, isGuessed, err := parseSummary(text)
		wantText(t, fmt.Sprint(job.Submitted, job.Launched, isGuessed, job.Containers, err), want)
		wantText(t, job.Name, "select a, b\r\nfrom t\\n")
	}
}

func TestAFolderWithOnlyTheEditedFileIsRefused(t *testing.T) {
	options := optionsFor(t, twoJobs)
	options.Proposal.Dir = options.Dir
	mustRun(t, options)
	options.Dir = conftest.Folder(t, conftest.Files{"yarn-site.xml": conftest.Site()})
	_, err := Run(t.Context(), options)
	wantText(t, err, "has no yarn-site.xml")
}

func TestACopyThatNamesTheOriginalsAllocationFileIsRefused(t *testing.T) {
	const key = "yarn.scheduler.fair.allocation.file"
	original := conftest.Folder(t, conftest.Files{"fair-scheduler.xml": "<allocations/>"})
	options := optionsFor(t, twoJobs)
	options.Proposal.Dir = conftest.Folder(t, conftest.Files{
		"yarn-site.xml": conftest.Site(key+"="+original+"/fair-scheduler.xml", "yarn.resourcemanager.scheduler.class="+
			"org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler"),
		"fair-scheduler.xml": `<allocations><queue name="etl"><maxResources>2048 mb, 8 vcores</maxResources></queue>` +
			"</allocations>",
	})
	_, err := Run(t.Context(), options)
	wantText(t, err, "fair-scheduler.xml would not be read; choose one with --set "+key)
	options.Proposal.Settings = map[string]string{key: "fair-scheduler.xml"}
	wantText(t, mustRun(t, options).Losses, "load ann etl 100 300")
}

func TestTheJobsOfAQueueThatHasGoneMoveOnBothSides(t *testing.T) {
	options := optionsFor(t, summary(1, "", "ann", "gone"))
	options.Proposal.Moves = map[string]string{"gone": "etl"}
	wantText(t, mustRun(t, options).Queues, "[{gone 1 ")
}

func TestAUsersOwnQueueIsKnownByItsShortName(t *testing.T) {
	options := optionsFor(t, summary(1, "", "ann", "ann")+summary(2, "", "bob", "gone")+summary(3, "", "ann", "ann"))
	options.Overrides = map[string]string{
		capacity + "root.adhoc.auto-create-child-queue.enabled": "true",
		capacity + "root.adhoc.leaf-queue-template.capacity":    "100",
	}
	report := mustRun(t, options)
	wantText(t, report.Queues, "[{ann 2 ")
	wantText(t, report.Remarks, "there is no leaf queue gone")
}

func TestNoMeanIsGivenOfNoJobs(t *testing.T) {
	var text bytes.Buffer
	if err := mustRun(t, optionsFor(t, summary(1, "", "ann", "gone"))).WriteText(&text); err != nil {
		t.Fatal(err)
	}
	wantText(t, strings.Join(strings.Fields(text.String()), " "), "Mean wait - Mean duration - ")
}

func TestMistakesAreNamed(t *testing.T) {
	setting := func(key, value string) func(*Options) {
		return func(o *Options) { o.Proposal.Settings = map[string]string{key: value} }
	}
	logOf := func(text string) func(*Options) { return func(o *Options) { *o = optionsFor(t, text) } }
	twoFewer := Nodes{Count: -2, IsChange: true}
	twoYearsLater := strings.ReplaceAll(summary(3, "", "ann", "etl"), "Time=170", "Time=176")
	for want, change := range map[string]func(*Options){
		"the proposed configuration: ":          setting(capacity+"root.etl.capacity", "70"),
		"root.elt.capacity: a replay does not":  setting(capacity+"root.elt.capacity", "70"),
		"--nodes changes the nodes":             setting("yarn.nodemanager.resource.memory-mb", "1"),
		"of overcommit if that is enabled":      setting("spindle.overcommit.max-ratio", "3"),
		"no job was recorded in a queue \"el\"": func(o *Options) { o.Proposal.Moves = map[string]string{"el": "etl"} },
		"that makes 0 nodes":                    func(o *Options) { o.Proposal.Nodes = twoFewer },
		"only 2 jobs outside the period":        func(o *Options) { o.Since = time.Now() },
		"has no yarn-site.xml; copy the whole":  func(o *Options) { o.Proposal.Dir = t.TempDir() },
		"no such file":                          func(o *Options) { o.Summaries[0] += "x" },
		"is a directory":                        func(o *Options) { o.Summaries[0] = o.Dir },
		"no line is an ApplicationSummary":      logOf("hello\n"),
		"its memorySeconds is \"-409600\"":      logOf(strings.ReplaceAll(twoJobs, "ySeconds=4", "ySeconds=-4")),
		"out of order":                          logOf(strings.ReplaceAll(twoJobs, "finishTime=17", "finishTime=16")),
		"covers up to 366 days":                 logOf(twoJobs + twoYearsLater),
	} {
		options := optionsFor(t, twoJobs)
		change(&options)
		options.Until = time.UnixMilli(2 * epoch)
		_, err := Run(t.Context(), options)
		wantText(t, err, want)
	}
}

func TestHistoryIsReadPageByPage(t *testing.T) {
	job := func(id string) []past.Job {
		tasks := []past.Task{{Created: epoch, Ended: epoch + 5000, MemoryMB: 1024, VCores: 1, IsMaster: true}}
		return []past.Job{{ID: id, User: "ann", Queue: "root.etl", Submitted: epoch, Tasks: past.PackTasks(tasks)}}
	}
	pages := map[string]past.WorkPage{
		"9 0": {Jobs: job("a"), Hidden: 2, Next: &past.NextPage{Until: 7, Skip: 1}},
		"7 1": {Jobs: job("b"), Hidden: 1, Running: 1},
	}
	manager := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, exists := pages[r.FormValue("until")+" "+r.FormValue("skip")]
		if !exists {
			w.WriteHeader(http.StatusNotFound)
		}
		_ = json.NewEncoder(w).Encode(page)
	}))
	defer manager.Close()
	options := optionsFor(t)
	options.Overrides = map[string]string{"yarn.resourcemanager.webapp.address": manager.Listener.Addr().String()}
	options.Until = time.UnixMilli(9)
	report := mustRun(t, options)
	wantText(t, fmt.Sprint(report.Jobs, report.Total.Present.MeanDuration), "2 5")
	wantText(t, report.Remarks, "may not view them: 3 jobs", "not over: 1 job")

	options.Until = time.UnixMilli(8)
	_, err := Run(t.Context(), options)
	wantText(t, err, "it is Hadoop's, or an earlier Spindle; --summaries")
}

func TestNodesKeepTheirMixAndTheirLabels(t *testing.T) {
	node := func(mb int64, label string) model.Node {
		return model.Node{Size: model.Size{MemoryMB: mb}, Label: label}
	}
	nodes := []model.Node{node(1, ""), node(1, ""), node(2, ""), node(2, ""), node(7, "gpu")}
	nine := model.Size{MemoryMB: 9}
	for change, want := range map[Nodes]string{
		{}:                                      "[1 1 2 2 7]",
		{Count: 3}:                              "[7 1 2]",
		{Count: 2, IsChange: true}:              "[7 1 1 1 2 2 2]",
		{Count: -4, IsChange: true}:             "[7]",
		{Count: 1, IsChange: true, Size: nine}:  "[7 1 1 2 2 9]",
		{Count: 3, Size: nine}:                  "[7 9 9]",
		{Count: -1, IsChange: true, Size: nine}: "have no size",
		{Count: MaxNodes, IsChange: true}:       "from 1 to 100000",
	} {
		changed, err := change.apply(nodes)
		var sizes []int64
		for _, n := range changed {
			sizes = append(sizes, n.MemoryMB)
		}
		wantText(t, fmt.Sprint(sizes, err), want)
	}
}

func FuzzSummary(f *testing.F) {
	f.Add(twoJobs)
	f.Fuzz(func(t *testing.T, log string) {
		text, _, _ := nextSummary(bufio.NewReader(strings.NewReader(log)))
		record, _, err := parseSummary(text)
		if err != nil {
			return
		}
		sizes := model.Sizes{LeastMB: 1024, StepMB: 1024, Most: model.Size{MemoryMB: 8192, VCores: 4}}
		job, err := model.Shape(&record, sizes)
		if err == nil && (job.Recorded.Duration < 0 || len(job.Tasks) > past.MaxTasks) {
			t.Errorf("%+v has %d tasks, and lasts %d", record, len(job.Tasks), job.Recorded.Duration)
		}
	})
}

package run

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/spindle-yarn/spindle/client"
	"github.com/spindle-yarn/spindle/spindletest"
	"github.com/spindle-yarn/spindle/yarn"
)

// TestMain lets the test's binary, which is what a job stages, play the parts that run in containers.
func TestMain(m *testing.M) {
	var code int
	var err error
	switch os.Args[len(os.Args)-1] {
	case MasterCommand:
		if os.Getenv(handOverVariable) != "" {
			err = handOverCredentials(os.Getenv(handOverVariable))
		} else {
			err = Master(context.Background())
		}
	case TaskCommand:
		code, err = Task(context.Background())
	case JanitorCommand:
		err = Janitor(context.Background(), os.Stdin)
	default:
		code = m.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "spindle:", err)
		code = ExitTaskBroken
	}
	os.Exit(code)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func says(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

// tempFile returns an empty file, and a function that gives what has been written to it.
func tempFile(t *testing.T) (*os.File, func() string) {
	file, err := os.Create(filepath.Join(t.TempDir(), "output"))
	must(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return file, func() string {
		content, err := os.ReadFile(file.Name())
		must(t, err)
		return string(content)
	}
}

func startCluster(t *testing.T, overrides map[string]string) Cluster {
	options := spindletest.Start(t, 1, overrides)
	t.Setenv("HADOOP_CONF_DIR", options.ConfDir)
	return Cluster{Options: options}
}

func connect(t *testing.T, cluster Cluster) *client.Client {
	connected, err := client.New(cluster.Options)
	must(t, err)
	t.Cleanup(func() { _ = connected.Close() })
	return connected
}

func shellJob(count int, script string) Job {
	return Job{Command: []string{"sh", "-c", script}, Count: count, Size: yarn.Resources{MemoryMB: 128, VCores: 1}}
}

func onlyApp(t *testing.T, cluster Cluster) yarn.AppReport {
	apps, err := connect(t, cluster).Apps(t.Context())
	must(t, err)
	if len(apps) != 1 {
		t.Fatalf("there are %d applications", len(apps))
	}
	return apps[0]
}

// writerFunc calls itself for each write.
type writerFunc func([]byte) error

func (w writerFunc) Write(output []byte) (int, error) { return len(output), w(output) }

func TestAJobRunsToItsEnd(t *testing.T) {
	// The ApplicationMaster's container only hands its credentials over, so that this process can play that part.
	t.Setenv(handOverVariable, t.TempDir())
	cluster := startCluster(t, map[string]string{"yarn.nodemanager.env-whitelist": "PATH," + handOverVariable})
	masterDone := make(chan error, 1)
	t.Setenv("NM_HOST", "127.0.0.1")
	credentials := filepath.Join(os.Getenv(handOverVariable), "credentials")
	t.Setenv("HADOOP_TOKEN_FILE_LOCATION", credentials)
	go func() { masterDone <- playMaster(t.Context(), credentials) }()

	data := filepath.Join(t.TempDir(), "data")
	must(t, os.WriteFile(data, []byte("staged"), 0o644))
	job := shellJob(2, `echo $SPINDLE_TASK_INDEX of $SPINDLE_TASK_COUNT $WORD $(cat input)
		[ $SPINDLE_TASK_INDEX = 0 ] || { echo broken >&2; exit 7; }`)
	job.Env = []string{"WORD=a=b"}
	job.Files = []string{data + "#input"}
	job.Gang = true
	var stdout strings.Builder
	stderr, written := tempFile(t)
	code, err := Submit(t.Context(), cluster, job, NewScreen(&stdout, stderr, job.Count))
	must(t, err)
	must(t, <-masterDone)

	equal(t, code, 7)
	equal(t, slices.Sorted(strings.Lines(stdout.String())), []string{"0 of 2 a=b staged\n", "1 of 2 a=b staged\n"})
	if !strings.Contains(written(), "broken\n") {
		t.Errorf("stderr has %q", written())
	}
	app := onlyApp(t, cluster)
	equal(t, fmt.Sprintln(app.Name, app.Tags, app.FinalStatus, app.Diagnostics),
		fmt.Sprintf("sh [container-mb=%d gang=2] FAILED The command ended with exit code 7.\n", job.Size.MemoryMB))
}

func TestAJobWhoseOutputCannotBePrintedIsKilled(t *testing.T) {
	cluster := startCluster(t, nil)
	stderr, _ := tempFile(t)
	closedPipe := writerFunc(func([]byte) error { return syscall.EPIPE })
	job := shellJob(1, "echo started; exec sleep 600")
	_, err := Submit(t.Context(), cluster, job, NewScreen(closedPipe, stderr, 1))
	if !errors.Is(err, syscall.EPIPE) {
		t.Errorf("got %v", err)
	}
	app := onlyApp(t, cluster)
	equal(t, app.State, yarn.AppKilled)
	says(t, errors.New(app.Diagnostics), "spindle run: broken pipe")
}

func TestAJobThatTheClusterRefusesSaysWhy(t *testing.T) {
	cluster := startCluster(t, nil)
	stderr, _ := tempFile(t)
	job := shellJob(1, "true")
	job.Queue = "absent"
	_, err := Submit(t.Context(), cluster, job, NewScreen(io.Discard, stderr, 1))
	says(t, err, "absent")
}

func TestAJobWhoseMastersNeverStartIsSubmittedThreeTimes(t *testing.T) {
	// The stand-in for the ApplicationMaster fails, since it cannot write there.
	t.Setenv(handOverVariable, "/dev/null")
	cluster := startCluster(t, map[string]string{"yarn.nodemanager.env-whitelist": "PATH," + handOverVariable})
	stderr, written := tempFile(t)
	_, err := Submit(t.Context(), cluster, shellJob(1, "true"), NewScreen(io.Discard, stderr, 1))
	says(t, err, "_0003 is FAILED")
	equal(t, strings.Count(written(), "spindle: No task has begun, so the job is submitted again."), 2)
	staged, _ := filepath.Glob(cluster.Options.StagingDir + "/spindle-staging-*")
	equal(t, staged, nil)
}

func TestTheJanitorRemovesWhatItWasToldOf(t *testing.T) {
	cluster := startCluster(t, nil)
	var pipe bytes.Buffer
	told := &janitor{encoder: gob.NewEncoder(&pipe)}
	told.tell(chore{Cluster: &cluster})
	submission := yarn.Submission{MasterSize: yarn.Resources{MemoryMB: 128, VCores: 1}}
	submission.Master.Command = []string{"sleep 600"}
	file := client.File{Path: "run_test.go", NotForMaster: true}
	_, err := connect(t, cluster).SubmitFiles(told.watch(t.Context()), submission, file)
	must(t, err)
	// The submitter may be killed before it has made what it has announced.
	told.tell(chore{App: &yarn.AppID{Cluster: 1, Number: 1}})
	told.tell(chore{Folder: &url.URL{Scheme: "file", Path: t.TempDir() + "/never made"}})

	must(t, Janitor(t.Context(), &pipe))
	staged, _ := filepath.Glob(cluster.Options.StagingDir + "/spindle-staging-*")
	equal(t, staged, nil)
	equal(t, onlyApp(t, cluster).State, yarn.AppKilled)
	says(t, Janitor(t.Context(), &pipe), "only as a part of spindle run")
}

func TestThePartsRunOnlyInContainers(t *testing.T) {
	t.Setenv("HADOOP_TOKEN_FILE_LOCATION", "")
	says(t, Master(t.Context()), "runs only in a container of spindle run")
	_, err := Task(t.Context())
	says(t, err, "runs only in a container of spindle run")
}

func TestAHashNamesTheLinkUnlessTheFileHasOne(t *testing.T) {
	odd := filepath.Join(t.TempDir(), "take#2")
	must(t, os.WriteFile(odd, nil, 0o644))
	equal(t, Job{Files: []string{odd, "lib/a.py"}, Archives: []string{"env.tgz#env"}}.files(false), []client.File{
		{Path: "/proc/self/exe", Name: ".spindle"},
		{Path: odd, Name: "take#2", NotForMaster: true},
		{Path: "lib/a.py", Name: "a.py", NotForMaster: true},
		{Path: "env.tgz", Name: "env", Archive: true, NotForMaster: true},
	})
}

// handOverVariable names a folder. If it is set, the ApplicationMaster's container puts its credentials there.
const handOverVariable = "SPINDLE_TEST_HAND_OVER"

// handOverCredentials stands in for the ApplicationMaster's process, and ends when the credentials are deleted.
func handOverCredentials(dir string) error {
	const script = `cd "$0" || exit; cp $HADOOP_TOKEN_FILE_LOCATION new; mv new credentials
		while [ -e credentials ]; do sleep 0.01; done`
	return syscall.Exec("/bin/sh", []string{"sh", "-c", script, dir}, os.Environ())
}

// playMaster runs the ApplicationMaster in this process, once its container has handed the credentials over.
func playMaster(ctx context.Context, credentials string) error {
	for ctx.Err() == nil {
		if _, err := os.Stat(credentials); err == nil {
			break
		}
		time.Sleep(time.Millisecond)
	}
	defer os.Remove(credentials)
	return Master(ctx)
}

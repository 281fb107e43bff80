// Package harness is the machinery of the tests that drive the installed spindle binary as users do: processes,
// clusters of daemons on loopback, applications to run on them, and assertions.
//
// The packages test/e2e, test/peers and test/bench use it. Its subpackage peer adds Hadoop and the other real peers.
package harness

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"time"
)

// binaryVariable names the spindle binary under test. Main builds one unless the variable is already set, as it is by
// test/all and in the guest of test/cgroup2, which has no Go.
const binaryVariable = "SPINDLE_UNDER_TEST"

var patience = flag.Duration("patience", 4*time.Minute, "how long to wait for anything")

// Patience bounds every wait. No wait is expected to come near it.
func Patience() time.Duration { return *patience }

// Main is the body of a TestMain. It builds the spindle binary, calls run, and exits with the code that run returns.
// Under -short it builds and runs nothing.
func Main(run func() int) {
	flag.Parse()
	if testing.Short() {
		fmt.Println("skipped under -short, because these tests start real daemons")
		return
	}
	code, err := buildAndRun(run)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func buildAndRun(run func() int) (int, error) {
	// No test may reach a cluster that the developer has configured.
	for _, name := range []string{"HADOOP_CONF_DIR", "YARN_CONF_DIR", "HADOOP_USER_NAME", "HADOOP_PROXY_USER"} {
		_ = os.Unsetenv(name)
	}
	if RaceDetectorOn() {
		_ = os.Setenv("GORACE", "halt_on_error=1 atexit_sleep_ms=0")
	}
	if os.Getenv(binaryVariable) != "" {
		return run(), nil
	}
	dir, err := os.MkdirTemp("", "spindle-test-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	if err := installSpindle(SourcePath("."), dir, buildFlags()...); err != nil {
		return 0, err
	}
	_ = os.Setenv(binaryVariable, filepath.Join(dir, "spindle"))
	return run(), nil
}

// buildFlags gives benchmarks the build that the packages have. Tests do without its profile, which has every package
// compiled a second time.
func buildFlags() []string {
	switch {
	case RaceDetectorOn():
		return []string{"-race"}
	case flag.Lookup("test.bench").Value.String() != "":
		return []string{"-trimpath", "-pgo=deploy/spindle.pgo"}
	}
	return nil
}

// installSpindle builds the command from a source tree into binDir.
func installSpindle(sourceDir, binDir string, flags ...string) error {
	install := exec.Command("go", slices.Concat([]string{"install"}, flags, []string{"./cmd/spindle"})...)
	cgo := "CGO_ENABLED=0"
	if slices.Contains(flags, "-race") {
		cgo = "CGO_ENABLED=1"
	}
	install.Dir = sourceDir
	install.Env = append(os.Environ(), "GOBIN="+binDir, cgo)
	if output, err := install.CombinedOutput(); err != nil {
		return fmt.Errorf("building spindle in %s: %w\n%s", sourceDir, err, output)
	}
	return nil
}

// Binary is the path of the spindle binary under test.
func Binary() string {
	dependOnSources()
	return os.Getenv(binaryVariable)
}

// dependOnSources lists the folders from which the binary is built. The go command notes what a test opens, and so
// does not reuse a cached result once one of their files has changed.
var dependOnSources = sync.OnceFunc(func() {
	for _, dir := range []string{"client", "cmd", "internal", "yarn"} {
		_ = filepath.WalkDir(SourcePath(dir), func(string, fs.DirEntry, error) error { return nil })
	}
})

// SourcePath turns a path that is relative to the root of the checkout into an absolute one.
func SourcePath(path string) string {
	workDir, _ := os.Getwd()
	for dir := workDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if Exists(filepath.Join(dir, "go.mod")) {
			return filepath.Join(dir, path)
		}
	}
	return path
}

// RaceDetectorOn reports whether the tests were built with -race. If so, the binary under test was too.
func RaceDetectorOn() bool {
	build, _ := debug.ReadBuildInfo()
	return slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// NeedsRoot skips the test unless it runs as root. The argument says what only root can do.
func NeedsRoot(t testing.TB, to string) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("only root can " + to)
	}
}

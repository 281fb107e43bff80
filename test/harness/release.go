package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// ReleasedCommits lists the commits of test/releases.txt, oldest first.
func ReleasedCommits(t testing.TB) []string {
	t.Helper()
	var commits []string
	for line := range strings.Lines(Read(t, SourcePath("test/releases.txt"))) {
		fields := strings.Fields(line)
		if len(fields) > 0 && !strings.HasPrefix(fields[0], "#") {
			commits = append(commits, fields[0])
		}
	}
	if len(commits) == 0 {
		t.Fatal("test/releases.txt names no commit")
	}
	return commits
}

// Release is Spindle as it was at a commit of this repository. Its binary is built once, and kept in the cache.
func Release(t testing.TB, commit string) Product {
	t.Helper()
	dir, err := Cached("releases/"+commit, func(dir string) error { return buildRelease(commit, dir) })
	Must(t, err)
	return Product{
		Name:           "release " + commit,
		Command:        func(testing.TB) (string, []string) { return filepath.Join(dir, "spindle"), nil },
		RegisteredLine: NodeRegistered,
	}
}

func buildRelease(commit, binDir string) error {
	sourceDir, err := os.MkdirTemp("", "spindle-release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(sourceDir)
	archive := filepath.Join(sourceDir, "source.tar")
	output, err := exec.Command("git", "-C", SourcePath("."), "archive", "-o", archive, commit).CombinedOutput()
	if err != nil {
		return fmt.Errorf("the released commit %s is not in this checkout's history. "+
			"Use a full clone, or run \"git fetch --unshallow\": %w\n%s", commit, err, output)
	}
	if output, err := exec.Command("tar", "-C", sourceDir, "-xf", archive).CombinedOutput(); err != nil {
		return fmt.Errorf("unpacking commit %s: %w\n%s", commit, err, output)
	}
	return installSpindle(sourceDir, binDir)
}

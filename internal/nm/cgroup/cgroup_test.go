package cgroup

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/spindle-yarn/spindle/internal/conf/conftest"
	"github.com/spindle-yarn/spindle/yarn"
)

// files maps paths below a fake mount to their contents.
type files = map[string]string

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, dir string, contents files) {
	t.Helper()
	for name, content := range contents {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(content), 0o644))
	}
}

// expectWrites makes empty control files, as the kernel would have them, and checks what act writes to them.
func expectWrites(t *testing.T, dir string, want files, act func() error) {
	t.Helper()
	for name := range want {
		put(t, dir, files{name: ""})
	}
	must(t, act())
	for name, content := range want {
		got, _ := os.ReadFile(filepath.Join(dir, name))
		if string(got) != content {
			t.Errorf("%s holds %q, want %q", name, got, content)
		}
	}
}

func fakeHost(mounts ...*procfs.MountInfo) host {
	return host{
		mounts: func() ([]*procfs.MountInfo, error) { return mounts, nil },
		probe:  func(folder) error { return nil },
	}
}

func v1Mount(dir, controller string) *procfs.MountInfo {
	options := map[string]string{controller: ""}
	return &procfs.MountInfo{MountPoint: filepath.Join(dir, controller), FSType: "cgroup", SuperOptions: options}
}

// quota is the quota for a share of this machine.
func quota(share float64) string {
	return strconv.Itoa(int(share * float64(runtime.NumCPU()) * 100_000))
}

func TestVersion1HasAFolderForEachController(t *testing.T) {
	dir := t.TempDir()
	config := Config{Memory: true, CPU: true, Hierarchy: "/yarn", SoftLimit: 0.5, CPUShare: 0.5, Strict: true}
	var tree *Tree
	expectWrites(t, dir+"/cpu/yarn", files{"cpu.cfs_quota_us": quota(0.5), "cpu.cfs_period_us": "100000"},
		func() (err error) {
			tree, err = fakeHost(v1Mount(dir, "cpuset"), v1Mount(dir, "cpu"), v1Mount(dir, "memory")).open(config, 4)
			return err
		})
	if tree.DescribeCPU() != "held to vcores, within 50% of the machine, by cgroup v1 at "+dir+"/cpu/yarn" {
		t.Errorf("got %s", tree.DescribeCPU())
	}

	group := tree.Group("c")
	size := yarn.Resources{MemoryMB: 2, VCores: 2}
	want := files{
		"memory/yarn/c/memory.limit_in_bytes":      "2097152",
		"memory/yarn/c/memory.soft_limit_in_bytes": "1048576",
		"memory/yarn/c/memory.swappiness":          "0",
		"cpu/yarn/c/cpu.shares":                    "2048",
		"cpu/yarn/c/cpu.cfs_period_us":             "100000",
		"cpu/yarn/c/cpu.cfs_quota_us":              quota(0.25),
	}
	expectWrites(t, dir, want, func() error { return group.Limit(size, false) })
	want["memory/yarn/c/memory.soft_limit_in_bytes"] = "0"
	want["memory/yarn/c/memory.swappiness"] = "100"
	want["cpu/yarn/c/cpu.shares"] = "2"
	expectWrites(t, dir, want, func() error { return group.Limit(size, true) })
	expectWrites(t, dir, files{"memory/yarn/c/cgroup.procs": "42", "cpu/yarn/c/cgroup.procs": "42"},
		func() error { return group.Add(42) })
}

func TestVersion2EnablesTheControllersOnTheWayDown(t *testing.T) {
	dir := t.TempDir()
	put(t, dir, files{controllersFile: "cpu memory", subtreeControlFile: "cpu memory"})
	put(t, dir+"/a", files{subtreeControlFile: "cpu"})
	put(t, dir+"/a/b", files{subtreeControlFile: "memory"})
	config := Config{Memory: true, CPU: true, Hierarchy: "a/b/", SoftLimit: 0.5, CPUShare: 1}
	var tree *Tree
	expectWrites(t, dir, files{"a/b/cpu.max": "max 100000"}, func() (err error) {
		tree, err = fakeHost(&procfs.MountInfo{MountPoint: dir, FSType: "cgroup2"}).open(config, 4)
		return err
	})
	for level, want := range map[string]string{"": "cpu memory", "a/b": "+cpu"} {
		got, _ := os.ReadFile(filepath.Join(dir, level, subtreeControlFile))
		if !strings.HasPrefix(string(got), want) {
			t.Errorf("at %q: got %q, want %q", level, got, want)
		}
	}

	group := tree.Group("c")
	size := yarn.Resources{MemoryMB: 2, VCores: 500}
	expectWrites(t, dir+"/a/b/c",
		files{"memory.max": "2097152", "memory.low": "1048576", "memory.swap.max": "0", "cpu.weight": "10000"},
		func() error { return group.Limit(size, false) })
	expectWrites(t, dir+"/a/b/c",
		files{"memory.max": "2097152", "memory.low": "0", "memory.swap.max": "max", "cpu.weight": "1"},
		func() error { return group.Limit(size, true) })
}

func TestAMissingControllerCostsNoOther(t *testing.T) {
	dir := t.TempDir()
	h := fakeHost(v1Mount(dir+"/first", "memory"), v1Mount(dir+"/chosen", "memory"), v1Mount(dir+"/last", "memory"))
	tree, err := h.open(Config{Memory: true, CPU: true, Hierarchy: "/yarn", MountPath: dir + "/chosen"}, 4)
	if fmt.Sprint(err) != "no cpu cgroup: the controller is not mounted" || tree.DescribeCPU() != "not limited" {
		t.Errorf("got %v, %s", err, tree.DescribeCPU())
	}
	if !tree.LimitsMemory() || tree.DescribeMemory() != "cgroup v1 at "+dir+"/chosen/memory/yarn" {
		t.Errorf("got %s", tree.DescribeMemory())
	}

	group := tree.Group("c")
	must(t, group.Make())
	must(t, syscall.Access(dir+"/chosen/memory/yarn/c", 0))
	must(t, group.Remove())
	must(t, group.Remove())
	if _, err := os.Stat(dir + "/chosen/memory/yarn/c"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("after its removal: %v", err)
	}
}

func TestAFolderThatTakesNoProcessIsNotUsed(t *testing.T) {
	dir := t.TempDir()
	h := fakeHost(v1Mount(dir, "memory"))
	h.probe = probe
	tree, err := h.open(Config{Memory: true, Hierarchy: "/yarn"}, 4)
	left, _ := filepath.Glob(dir + "/memory/yarn/*")
	if !strings.Contains(fmt.Sprint(err), procsFile) || tree.LimitsMemory() || len(left) > 0 {
		t.Errorf("got %v, and %v is left", err, left)
	}
}

func TestWithNoControllerAGroupDoesNothing(t *testing.T) {
	tree, err := Open(Config{}, 4)
	must(t, err)
	group := tree.Group("c")
	must(t, errors.Join(group.Make(), group.Add(42), group.Limit(yarn.Resources{MemoryMB: 1}, false)))
	must(t, errors.Join(group.WatchMemory(t.Context(), nil), group.Remove()))
	if group.Peak() != 0 || group.RanOutOfMemory() || group.Processes() != nil {
		t.Error("it reports use")
	}
}

func TestWhatTheKernelReportsIsRead(t *testing.T) {
	for v2, peakFile := range map[bool]string{false: "memory.max_usage_in_bytes", true: "memory.peak"} {
		group := Group{memory: folder{path: t.TempDir(), v2: v2}}
		events := group.memory.eventsFile()
		put(t, group.memory.path,
			files{peakFile: "4096\n", procsFile: "7\n0\n9\n", events: "oom_kill_disable 1\noom_kill 0\n"})
		if group.Peak() != 4096 || !slices.Equal(group.Processes(), []int{7, 9}) || group.RanOutOfMemory() {
			t.Errorf("got %d, %v, %v", group.Peak(), group.Processes(), group.RanOutOfMemory())
		}
		put(t, group.memory.path, files{events: "oom_kill 2\n"})
		if !group.RanOutOfMemory() {
			t.Error("a kill went unnoticed")
		}
	}
}

func TestHeldMemoryHasFilesInTmpfsAndNotIdleCache(t *testing.T) {
	for v2, stat := range map[bool]string{
		false: "rss 9\ntotal_rss 100\ntotal_shmem 20\ntotal_inactive_file 7\ntotal_active_file 3\n",
		true:  "anon 100\nfile 30\nshmem 20\ninactive_file 7\nactive_file 3\n",
	} {
		group := Group{memory: folder{path: t.TempDir(), v2: v2}}
		put(t, group.memory.path, files{"memory.stat": stat})
		if pinned, cached := group.Held(); pinned != 120 || cached != 3 {
			t.Errorf("got %d and %d from %q", pinned, cached, stat)
		}
	}
}

func TestAShortageOfMemoryIsNoticed(t *testing.T) {
	group := Group{memory: folder{path: t.TempDir()}}
	put(t, group.memory.path, files{"memory.oom_control": "", "cgroup.event_control": ""})
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	ended := make(chan error)
	go func() { ended <- group.WatchMemory(ctx, stop) }()

	// The test plays the kernel: it waits for an eventfd to be registered, and signals it.
	var registered []string
	for len(registered) == 0 && ctx.Err() == nil {
		time.Sleep(time.Millisecond)
		registered = group.memory.words("cgroup.event_control")
	}
	fd, err := strconv.Atoi(registered[0])
	must(t, err)
	if ctx.Err() != nil {
		t.Fatal("a shortage was reported before there was one")
	}
	_, err = syscall.Write(fd, binary.NativeEndian.AppendUint64(nil, 1))
	must(t, err)
	must(t, <-ended)
	if !errors.Is(ctx.Err(), context.Canceled) {
		t.Error("the shortage was not reported")
	}
}

func TestTheKeysOfCgroups(t *testing.T) {
	r := conftest.Load(t, nil, MemoryCgroupKey+"=true", cpuPercentKey+"=250", strictKey+"=true",
		resourcesHandlerKey+"=org.apache.hadoop.yarn.server.nodemanager.util.CgroupsLCEResourcesHandler").Reader()
	want := Config{Memory: true, CPU: true, Hierarchy: "/hadoop-yarn", SoftLimit: 0.9, CPUShare: 1, Strict: true}
	got := ReadConfig(r, true, false)
	if got != want || r.Err() != nil || ReadConfig(r, false, false).Memory {
		t.Errorf("got %+v, %v", got, r.Err())
	}
	for setting, problem := range map[string]string{
		hierarchyKey + "=/":     "names no cgroup below the top one",
		hierarchyKey + "=/../x": "names no cgroup below the top one",
		softLimitKey + "=150":   "150 is not from 0 to 100",
	} {
		r := conftest.Load(t, nil, cpuCgroupKey+"=true", setting).Reader()
		ReadConfig(r, true, false)
		if !strings.Contains(fmt.Sprint(r.Err()), problem) {
			t.Errorf("%s: got %v", setting, r.Err())
		}
	}
}

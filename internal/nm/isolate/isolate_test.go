package isolate

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/spindle-yarn/spindle/internal/account"
	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/conf/conftest"
	"github.com/spindle-yarn/spindle/internal/nm/cgroup"
	"github.com/spindle-yarn/spindle/internal/nm/executorcfg"
	"github.com/spindle-yarn/spindle/yarn"
)

func readLinuxExecutor(t *testing.T, file string, settings ...string) (Config, error) {
	settings = append(settings, executorClassKey+"=org.apache.hadoop.yarn.server.nodemanager.LinuxContainerExecutor")
	return conf.Read(conftest.Load(t, conftest.Files{executorcfg.File: file}, settings...), withoutDevices)
}

func TestTheExecutorsFile(t *testing.T) {
	for _, c := range []struct{ file, want string }{
		{"min.user.id=500\nbanned.users=a,b\nallowed.system.users=c\n", "500 [a b] [c]"},
		{
			"\uFEFF# note\r\n  Min.User.ID = 500 # ours\r\nbanned.users= a , b\r\n[docker]\r\n  min.user.id=1\r\n",
			"500 [a b] []",
		},
		{"banned.users=#a list of users\nmin.user.id=1000#Prevent others\n", "1000 [yarn mapred hdfs bin] []"},
		{"\nmin.user.id=many", `/container-executor.cfg:2: min.user.id: "many" is not a whole number`},
		{"banned.users a", `/container-executor.cfg:1: "banned.users a" is not name=value`},
	} {
		config, err := readLinuxExecutor(t, c.file)
		got := fmt.Sprint(config.Users.MinUID, config.Users.Banned, config.Users.Allowed)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasSuffix(got, c.want) {
			t.Errorf("%q: got %s", c.file, got)
		}
	}
}

func lookUpFake(_ context.Context, name string) (*account.Account, error) {
	uids := map[string]int{"root": 0, "mail": 8, "backup": 34, "ann": 1001, "eve": 1002, "nobody": 65534}
	uid, known := uids[name]
	if !known {
		return nil, errors.New("no such user")
	}
	return &account.Account{UID: uid}, nil
}

func TestWhoMayRunContainers(t *testing.T) {
	config, err := readLinuxExecutor(t, "banned.users=eve\nallowed.system.users=backup,root", limitUsersKey+"=false")
	if err != nil {
		t.Fatal(err)
	}
	isolator := &Isolator{users: config.Users, lookUp: lookUpFake}
	for submitter, want := range map[string]string{
		"ann":    "uid 1001",
		"backup": "uid 34",
		"root":   "Running as root is not allowed",
		"mail":   "Requested user mail is not whitelisted and has id 8",
		"eve":    "Requested user eve is banned",
		"-ann":   `Invalid user name "-ann"`,
		"bob":    "no such user",
	} {
		found, err := isolator.Account(t.Context(), submitter)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint("uid ", found.UID)
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %q", submitter, got, want)
		}
	}
	if owner, _ := isolator.OwnerOf(t.TempDir()); owner.UID != os.Geteuid() {
		t.Errorf("a new folder belongs to %v", owner)
	}
}

func TestWithoutKerberosOneLocalUserRunsEverything(t *testing.T) {
	config, _ := readLinuxExecutor(t, "")
	isolator := &Isolator{users: config.Users, lookUp: lookUpFake}
	found, err := isolator.Account(t.Context(), "ann")
	if err != nil || found.UID != 65534 || isolator.DescribeUsers() != "nobody" {
		t.Errorf("got %v, %v, described as %s", found, err, isolator.DescribeUsers())
	}
}

func TestADaemonThatIsNotRootDoesNotPretendToSeparateUsers(t *testing.T) {
	if _, err := usableUsers(&Users{Local: "nobody"}, "yarn", false); err == nil {
		t.Error("yarn may run containers as nobody")
	}
	if users, err := usableUsers(&Users{Local: "yarn"}, "yarn", false); users != nil || err != nil {
		t.Errorf("to run them as itself: %v, %v", users, err)
	}
}

func TestByDefaultNothingIsIsolated(t *testing.T) {
	config, _ := conf.Read(conftest.Load(t, nil, "yarn.nodemanager.resource.memory.enabled=true"), withoutDevices)
	isolator, err := Open(config, "yarn", 1, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	if isolator.SeparatesUsers() || isolator.DescribeUsers() != "yarn" || isolator.DescribeMemory() != "" {
		t.Errorf("containers run as %s, limited by %q", isolator.DescribeUsers(), isolator.DescribeMemory())
	}
	if owner, exists := isolator.OwnerOf(t.TempDir()); owner != nil || !exists {
		t.Errorf("a new folder has the owner %v, and exists: %t", owner, exists)
	}
	sandbox := isolator.Sandbox("container")
	if err := errors.Join(sandbox.Create(Limits{}), sandbox.Add(1), sandbox.Remove()); err != nil {
		t.Error(err)
	}
}

// fakeGroup refuses a limit below what it uses, as the kernel does.
type fakeGroup struct {
	group
	usedMB    int64
	writtenMB []int64
	killsAt   time.Time
}

func (*fakeGroup) Make() error                { return nil }
func (*fakeGroup) Deny([]cgroup.Device) error { return nil }
func (*fakeGroup) Remove() error              { return nil }
func (g *fakeGroup) RanOutOfMemory() bool     { return !time.Now().Before(g.killsAt) }

func (g *fakeGroup) YieldMemory() {}

func (*fakeGroup) CountShortages() *cgroup.Shortages { return nil }
func (*fakeGroup) Held() (pinned, cached int64)      { return 0, 0 }

func (g *fakeGroup) Limit(size yarn.Resources, _ bool) error {
	if size.MemoryMB < g.usedMB {
		return errors.New("busy")
	}
	g.writtenMB = append(g.writtenMB, size.MemoryMB)
	return nil
}

func TestTheNewestLimitsWinInWhateverOrderTheyCome(t *testing.T) {
	kernel := &fakeGroup{usedMB: 50}
	sandbox := &Sandbox{group: kernel, limitsMemory: true, log: slog.New(slog.DiscardHandler)}
	limits := func(version int32, memoryMB int64) Limits {
		return Limits{Size: yarn.Resources{MemoryMB: memoryMB}, Version: version}
	}
	sandbox.Limit(limits(1, 200))
	if err := sandbox.Create(limits(0, 100)); err != nil {
		t.Fatal(err)
	}
	sandbox.Limit(limits(3, 400))
	sandbox.Limit(limits(2, 300))
	if !sandbox.MemoryIsLimited() {
		t.Error("the kernel took the limit, and the sandbox does not say so")
	}
	sandbox.Limit(limits(4, 10))
	if sandbox.MemoryIsLimited() {
		t.Error("the kernel refused the limit, and the sandbox says that it holds")
	}
	_ = sandbox.Remove()
	sandbox.Limit(limits(5, 500))
	if !cmp.Equal(kernel.writtenMB, []int64{200, 400, 400}) {
		t.Errorf("the kernel was given %v", kernel.writtenMB)
	}
}

func TestTheKernelHasASecondToKill(t *testing.T) {
	for after, want := range map[time.Duration]bool{500 * time.Millisecond: true, 2 * time.Second: false} {
		synctest.Test(t, func(t *testing.T) {
			sandbox := &Sandbox{group: &fakeGroup{killsAt: time.Now().Add(after)}}
			if got := sandbox.AwaitKernelKill(t.Context()); got != want {
				t.Errorf("a kill after %v was seen: %t", after, got)
			}
		})
	}
}

func withoutDevices(r *conf.Reader) Config { return ReadConfig(r, false) }

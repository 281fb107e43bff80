package nm

import (
	"testing"
	"time"

	"github.com/spindle-yarn/spindle/internal/nm/runtime"
	"github.com/spindle-yarn/spindle/internal/overcommit"
)

func TestWhatCountsAsAContainersUse(t *testing.T) {
	config := overcommit.Default()
	processes := []runtime.Usage{{Resident: 60 * megabyte}, {Resident: 40 * megabyte}}
	for name, test := range map[string]struct {
		found            measurement
		usedMB, cachedMB int64
	}{
		"without cgroups":    {measurement{}, 100, 0},
		"files in /dev/shm":  {measurement{pinned: 500 * megabyte, isBorrowed: true}, 500, 0},
		"an owner's cache":   {measurement{pinned: 80 * megabyte, cached: 220 * megabyte}, 300, 200},
		"a borrower's cache": {measurement{pinned: 80 * megabyte, cached: 220 * megabyte, isBorrowed: true}, 100, 0},
	} {
		var loan containerLoan
		test.found.processes = processes
		loan.measure(&config, time.Now(), &test.found)
		if usedMB := loan.history.Latest().MemoryMB; usedMB != test.usedMB || loan.cachedMB != test.cachedMB {
			t.Errorf("%s: it uses %d MiB, of which %d are cache", name, usedMB, loan.cachedMB)
		}
	}
}

func TestOnlyARecentKillForMemoryExplainsAFailure(t *testing.T) {
	loan := containerLoan{kernelKills: 7}
	now := time.Now()
	for _, step := range []struct {
		after    time.Duration
		kills    int64
		explains bool
	}{{0, 7, false}, {time.Second, 8, true}, {time.Second, 8, true}, {kernelKillShadow, 8, false}} {
		now = now.Add(step.after)
		loan.noteKernelKills(now, step.kills)
		if loan.followsKernelKill(now) != step.explains {
			t.Errorf("wrong at %+v", step)
		}
	}
}

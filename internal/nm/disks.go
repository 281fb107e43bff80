package nm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/msg"
)

// disks is the outcome of one check. A healthy node has at least one good folder of each kind.
type disks struct {
	health             msg.Health
	localDirs, logDirs []string
}

func checkDisks(config conf.NodeManager) disks {
	d := disks{health: msg.Health{Healthy: true, Checked: time.Now()}}
	var reports []string
	goodOnes := func(kind string, dirs []string) (good []string) {
		var problems []string
		for _, dir := range dirs {
			if err := checkDir(dir, config.Disks); err != nil {
				problems = append(problems, err.Error())
			} else {
				good = append(good, dir)
			}
		}
		if len(problems) > 0 {
			reports = append(reports, fmt.Sprintf("%d/%d %s are bad: %s", len(problems), len(dirs), kind, strings.Join(problems, ", ")))
		}
		if len(good) == 0 || float64(len(good)) < config.Disks.MinHealthy*float64(len(dirs)) {
			d.health.Healthy = false
		}
		return good
	}
	d.localDirs, d.logDirs = goodOnes("local-dirs", config.LocalDirs), goodOnes("log-dirs", config.LogDirs)
	d.health.Report = strings.Join(reports, "; ")
	return d
}

func checkDir(dir string, check conf.DiskCheck) error {
	const readWriteSearch = 7
	var disk syscall.Statfs_t
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("%s cannot be made: %w", dir, err)
	}
	if err := errors.Join(syscall.Access(dir, readWriteSearch), syscall.Statfs(dir, &disk)); err != nil {
		return fmt.Errorf("%s cannot be used: %w", dir, err)
	}
	if used := 100 * (1 - float64(disk.Bavail)/float64(disk.Blocks)); check.Interval > 0 && used > check.MaxUsePercent {
		return fmt.Errorf("%s is %.1f%% full, over the %g%% of %s", dir, used, check.MaxUsePercent, conf.DiskMaxUseKey)
	}
	return nil
}

func (n *node) watchDisks(ctx context.Context) {
	for ticks := time.Tick(n.config.Disks.Interval); ; {
		n.mu.Lock()
		last := n.disks.health
		n.mu.Unlock()
		if last.Report != "" {
			n.Log.Warn("some folders cannot be used", "healthy", last.Healthy, "report", last.Report)
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		checked := checkDisks(n.config)
		n.mu.Lock()
		n.disks = checked
		n.mu.Unlock()
		if checked.health.Healthy != last.Healthy {
			n.tell()
		}
	}
}

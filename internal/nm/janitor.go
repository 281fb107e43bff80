package nm

import (
	"context"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/spindle-yarn/spindle/internal/nm/proc"
)

// janitor deletes folders, now or later.
type janitor struct {
	log     *slog.Logger
	stopped chan struct{}
	waiting sync.WaitGroup
}

func newJanitor(log *slog.Logger) *janitor { return &janitor{log: log, stopped: make(chan struct{})} }

// remove deletes a folder before it returns if delay is 0, and never if delay is negative.
func (j *janitor) remove(dir string, delay time.Duration) {
	switch {
	case delay == 0:
		if err := RemoveAll(dir); err != nil {
			j.log.Warn("cannot delete a folder", "error", err)
		}
	case delay > 0:
		j.waiting.Go(func() {
			select {
			case <-time.After(delay):
				j.remove(dir, 0)
			case <-j.stopped:
			}
		})
	}
}

// stop leaves in place whatever was to be deleted later.
func (j *janitor) stop() {
	close(j.stopped)
	j.waiting.Wait()
}

// RemoveAll deletes a tree even if a container has made folders in it read-only.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// claimLocalDirs ends the containers, and deletes the files, that a killed node manager left behind.
// It leaves alone a folder that another node manager is using, and holds a shared lock to say the same.
func (n *node) claimLocalDirs(ctx context.Context) (release func()) {
	var held []*os.File
	for _, dir := range n.disks.localDirs {
		lock, err := os.Open(dir)
		if err != nil {
			continue
		}
		held = append(held, lock)
		if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
			n.sweep(ctx, dir)
		}
		_ = syscall.Flock(int(lock.Fd()), syscall.LOCK_SH)
	}
	return func() {
		for _, lock := range held {
			_ = lock.Close()
		}
	}
}

func (n *node) sweep(ctx context.Context, localDir string) {
	leftovers, _ := fs.Glob(os.DirFS(localDir), privateRoot+"/application_*/container_*")
	var stops sync.WaitGroup
	for _, dir := range leftovers {
		n.Log.Info("ending a container that an earlier node manager left", "container", filepath.Base(dir))
		stops.Go(func() { proc.StopLeftover(ctx, filepath.Join(localDir, dir)) })
	}
	if stops.Wait(); ctx.Err() == nil {
		n.janitor.remove(filepath.Join(localDir, privateRoot), 0)
		n.janitor.remove(filepath.Join(localDir, userCache), 0)
	}
}

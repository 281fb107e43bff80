package localize

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spindle-yarn/spindle/internal/account"
	"github.com/spindle-yarn/spindle/internal/dfs"
	"github.com/spindle-yarn/spindle/internal/javafmt"
	"github.com/spindle-yarn/spindle/internal/limit"
	"github.com/spindle-yarn/spindle/yarn"
)

const (
	// The pause before another try doubles from the first of these to the second.
	firstRetryPause   = 250 * time.Millisecond
	longestRetryPause = 5 * time.Second

	othersRead               = 0o004
	othersSearch             = 0o001
	regularFile  fs.FileMode = 0

	noLimit = -1
)

// stored is a finished download: a file or a folder at Path, alone in the folder home.
type stored struct {
	Path, home     string
	bytes, entries int64
}

// intact reports whether no file has been taken away, as by a cleaner of old files. Containers may add files.
func (s stored) intact(owner *account.Account) (intact bool) {
	_ = owner.Do(func() error {
		count, err := countEntries(s.Path, s.entries)
		intact = count == s.entries || limit.IsShortage(err)
		return nil
	})
	return intact
}

// countEntries counts the files and folders in a tree, and stops at the most or at an error.
func countEntries(path string, most int64) (count int64, err error) {
	err = filepath.WalkDir(path, func(_ string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if count == most {
			return fs.SkipAll
		}
		count++
		return nil
	})
	return count, err
}

// fetch downloads a resource with its owner's rights. While the source is unavailable it tries again, for as
// long as that file system's patience lasts.
func fetch(ctx context.Context, r Request, owner *account.Account, progress *atomic.Int64) (s stored, err error) {
	if r.Unpack != nil {
		return fetchUnpacked(ctx, r, progress)
	}
	began := time.Now()
	for pause := firstRetryPause; ; pause = min(2*pause, longestRetryPause) {
		err = owner.Do(func() (err error) {
			s, err = fetchOnce(ctx, r, owner, progress)
			return err
		})
		_, temporary := errors.AsType[dfs.Unavailable](err)
		if !temporary || time.Since(began) > r.Access.RetryFor(r.URL) {
			break
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return s, ctx.Err()
		}
	}
	if _, refused := errors.AsType[refusal](err); refused {
		return s, fmt.Errorf("%s %w", dfs.Describe(r.URL), err)
	}
	if err != nil {
		return s, fmt.Errorf("%s: %w", dfs.Describe(r.URL), err)
	}
	// A child forked during the copy holds the file open for writing until it execs, and
	// the kernel would refuse to run the file meanwhile. This waits for such children.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return s, nil
}

// fetchOnce downloads into a new folder below r.Dir, and leaves nothing behind if it fails.
func fetchOnce(ctx context.Context, r Request, owner *account.Account, progress *atomic.Int64) (stored, error) {
	ctx, done := context.WithCancel(ctx)
	defer done()
	files, err := r.Access.Connect(ctx, r.URL)
	if err != nil {
		return stored{}, err
	}
	d := download{
		Request: r, owner: owner, files: files, name: path.Base(r.URL.Path),
		quota: &quota{ctx: ctx, progress: progress},
	}
	if err := d.check(); err != nil {
		return stored{}, explainMissing(err)
	}
	if err := os.MkdirAll(r.Dir, folderMode); err != nil {
		return stored{}, err
	}
	if err := d.checkFits(); err != nil {
		return stored{}, err
	}
	home, err := os.MkdirTemp(r.Dir, "")
	if err != nil {
		return stored{}, err
	}
	if err := errors.Join(d.copyInto(home), os.Chmod(home, folderMode)); err != nil {
		_ = os.RemoveAll(home)
		return stored{}, err
	}
	s := stored{Path: filepath.Join(home, d.name), home: home, bytes: d.quota.bytes.Load()}
	s.entries, _ = countEntries(s.Path, noLimit)
	return s, nil
}

// refusal is an error whose text continues the resource's name, in Hadoop's words, which tools look for.
type refusal struct{ error }

func explainMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return refusal{fmt.Errorf("does not exist (%w)", err)}
	}
	return err
}

// download is one attempt to copy and unpack a resource. It stands for Hadoop's FSDownload.
type download struct {
	Request
	owner *account.Account
	files dfs.FS
	name  string
	info  dfs.Info
	quota *quota
}

// check refuses a resource that has changed since it was submitted, or that is PUBLIC but not open to all.
func (d *download) check() (err error) {
	if d.name == "/" {
		return errors.New("it names no file")
	}
	d.info, err = d.files.Stat(d.URL.Path)
	if err != nil {
		return err
	}
	expected := d.Modified.Truncate(time.Millisecond)
	actual := d.info.Modified.Truncate(time.Millisecond)
	apart := actual.Sub(expected).Abs()
	if apart > 0 && apart > d.info.Precision {
		return refusal{fmt.Errorf("changed on src filesystem: expected %s, was %s",
			expected.Format(javafmt.ISOTime), actual.Format(javafmt.ISOTime))}
	}
	if d.Visibility != yarn.Public {
		return nil
	}
	for dir := d.URL.Path; dir != "/"; {
		dir = path.Dir(dir)
		info, err := d.files.Stat(dir)
		if err != nil {
			return err
		}
		if info.Mode&othersSearch == 0 {
			return notPublic(dir, info)
		}
	}
	return d.checkPublic(d.URL.Path, d.info)
}

// checkFits spares the disk, and the containers that use it, a file that would fill it before it failed.
func (d *download) checkFits() error {
	var disk syscall.Statfs_t
	err := syscall.Statfs(d.Dir, &disk)
	free := int64(disk.Bavail) * disk.Bsize
	if err == nil && disk.Blocks > 0 && d.info.Mode.IsRegular() && d.info.Size > free {
		return fmt.Errorf("it has %d bytes, and %s has %d free: %w", d.info.Size, d.Dir, free, syscall.ENOSPC)
	}
	return nil
}

func (d *download) checkPublic(name string, info dfs.Info) error {
	if d.Visibility == yarn.Public && (info.Mode&othersRead == 0 || info.Mode.IsDir() && info.Mode&othersSearch == 0) {
		return notPublic(name, info)
	}
	return nil
}

func notPublic(name string, info dfs.Info) error {
	const reason = "is not publicly accessible, and so cannot be in the public cache"
	return refusal{fmt.Errorf("%s: %s has the mode %v", reason, name, info.Mode)}
}

// copyInto copies the resource into a folder, and unpacks it if it is an archive.
func (d *download) copyInto(home string) error {
	root, err := os.OpenRoot(home)
	if err != nil {
		return err
	}
	defer root.Close()
	top := &writer{root: root, quota: d.quota, owner: d.owner}
	if d.info.Mode.IsDir() && d.Checksum == "" {
		return top.inFolder(d.name, func(out *writer) error { return d.copyFolder(".", out) })
	}
	content, err := d.files.Open(d.URL.Path, 0)
	if err != nil {
		return explainMissing(err)
	}
	defer content.Close()
	return readChecked(content, d.Checksum, func(content io.Reader) error {
		if unpack := unpackerFor(d.name, d.LocalResource); unpack != nil {
			return top.inFolder(d.name, func(out *writer) error { return unpack(content, out) })
		}
		return top.file(d.name, content)
	})
}

func (d *download) copyFolder(dir string, out *writer) error {
	entries, err := d.files.List(path.Join(d.URL.Path, dir))
	for i := 0; i < len(entries) && err == nil; i++ {
		err = d.copyEntry(path.Join(dir, entries[i].Name), entries[i], out)
	}
	return err
}

// copyEntry passes over devices and pipes.
func (d *download) copyEntry(name string, info dfs.Info, out *writer) error {
	from := path.Join(d.URL.Path, name)
	if err := d.checkPublic(from, info); err != nil {
		return err
	}
	switch info.Mode.Type() {
	case fs.ModeDir:
		if err := out.folder(name); err != nil {
			return err
		}
		return d.copyFolder(name, out)
	case fs.ModeSymlink:
		return out.symlink(name, info.Target)
	case regularFile:
		content, err := d.files.Open(from, 0)
		if err != nil {
			return err
		}
		defer content.Close()
		return out.file(name, content)
	}
	return nil
}

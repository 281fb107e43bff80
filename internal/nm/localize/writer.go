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
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/spindle-yarn/spindle/internal/account"
)

const (
	// Every file becomes executable and read-only, as in Hadoop. Folders stay writable: Samza's scripts need that.
	fileMode   = 0o555
	folderMode = 0o755

	// maxEntries and maxBytes are per resource, once unpacked.
	maxEntries = 2_000_000
	maxBytes   = 256 << 30
	// copyStep is how much is copied between looks at the context. It is also the least that counts as progress.
	copyStep = 1 << 20
)

// quota counts the entries and bytes of one resource against the limits, and notices cancellation.
type quota struct {
	ctx     context.Context
	entries int64
	// bytes is shared with the files that are filled in the background.
	bytes atomic.Int64
	// progress rises with each entry and each step of a copy.
	progress *atomic.Int64
}

func (a *quota) count() error {
	a.entries++
	a.progress.Add(1)
	if a.entries > maxEntries {
		return fmt.Errorf("it has more than %d entries", maxEntries)
	}
	return a.ctx.Err()
}

func (a *quota) copy(to *os.File, from io.Reader) error {
	for a.ctx.Err() == nil {
		n, err := io.CopyN(to, from, copyStep)
		total := a.bytes.Add(n)
		a.progress.Add(1)
		if total > maxBytes {
			return fmt.Errorf("it holds more than %d GiB", maxBytes>>30)
		}
		if err == io.EOF { //nolint:errorlint // Only a bare EOF is the end; a wrapped one is a failure.
			return nil
		}
		if err != nil {
			return err
		}
	}
	return a.ctx.Err()
}

// writer makes files under one folder and nowhere else, whatever their names and links say.
type writer struct {
	*quota
	root *os.Root
	// owner's rights are those of the writer's goroutine. The goroutines in background must take them too.
	owner      *account.Account
	background errgroup.Group
	hasFailed  atomic.Bool
	// lastFolder is known to exist. Archives list a folder's files together.
	lastFolder string
}

// inFolder makes a folder, and has fill write inside it and nowhere else.
func (w *writer) inFolder(name string, fill func(*writer) error) error {
	if err := w.root.Mkdir(name, folderMode); err != nil {
		return err
	}
	root, err := w.root.OpenRoot(name)
	if err != nil {
		return err
	}
	defer root.Close()
	return fill(&writer{quota: w.quota, root: root, owner: w.owner})
}

// fillInBackground has a file written while further entries are made, and closes it. background.Wait gives its error.
func (w *writer) fillInBackground(file *os.File, fill func() error) {
	w.background.Go(func() error {
		err := errors.Join(w.owner.Do(fill), file.Close())
		if err != nil {
			w.hasFailed.Store(true)
		}
		return err
	})
}

// relative drops leading slashes, as tar does.
func relative(name string) string { return path.Clean(strings.TrimLeft(name, "/")) }

// create makes an entry's folder and calls build. A later entry replaces an earlier one of the same name.
func (w *writer) create(name string, build func(name string) error) error {
	if err := w.count(); err != nil {
		return err
	}
	if !filepath.IsLocal(relative(name)) {
		return fmt.Errorf("the entry %q would land outside its folder", name)
	}
	name = relative(name)
	if folder := path.Dir(name); folder != w.lastFolder {
		if err := w.root.MkdirAll(folder, folderMode); err != nil {
			return err
		}
		w.lastFolder = folder
	}
	err := build(name)
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	// The earlier entry may not be complete yet.
	if err := w.background.Wait(); err != nil {
		return err
	}
	if w.root.Remove(name) != nil {
		return err
	}
	return build(name)
}

func (w *writer) folder(name string) error {
	return w.create(name, func(name string) error { return w.root.MkdirAll(name, folderMode) })
}

// symlink may point anywhere, as the links of a Python environment do. Nothing is written through one that
// leaves the folder.
func (w *writer) symlink(name, target string) error {
	return w.create(name, func(name string) error { return w.root.Symlink(target, name) })
}

func (w *writer) link(name, existing string) error {
	return w.create(name, func(name string) error { return w.root.Link(relative(existing), name) })
}

func (w *writer) file(name string, content io.Reader) error {
	file, err := w.emptyFile(name)
	if err != nil {
		return err
	}
	return errors.Join(w.copy(file, content), file.Close())
}

func (w *writer) emptyFile(name string) (file *os.File, err error) {
	err = w.create(name, func(name string) (err error) {
		file, err = w.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
		return err
	})
	return file, err
}

// setModified keeps an archived file's time, by which Python judges its compiled files.
func (w *writer) setModified(name string, modified time.Time) error {
	return w.root.Chtimes(relative(name), time.Time{}, modified)
}

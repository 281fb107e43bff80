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
	"time"
)

const (
	// Every file becomes executable and read-only, as in Hadoop. Folders stay writable: Samza's scripts need that.
	fileMode   = 0o555
	folderMode = 0o755

	// maxEntries and maxBytes are per resource, once unpacked.
	maxEntries = 2_000_000
	maxBytes   = 256 << 30
	// copyStep is how much is copied between looks at the context.
	copyStep = 8 << 20
)

// writer makes files under one folder and nowhere else, whatever their names and links say.
type writer struct {
	ctx                    context.Context
	root                   *os.Root
	entriesLeft, bytesLeft int64
	// lastFolder is known to exist. Archives list a folder's files together.
	lastFolder string
}

func newWriter(ctx context.Context, root *os.Root) *writer {
	return &writer{ctx: ctx, root: root, entriesLeft: maxEntries, bytesLeft: maxBytes}
}

func (w *writer) count() error {
	if w.entriesLeft--; w.entriesLeft < 0 {
		return fmt.Errorf("it has more than %d entries", maxEntries)
	}
	return w.ctx.Err()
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
	if errors.Is(err, fs.ErrExist) && w.root.Remove(name) == nil {
		err = build(name)
	}
	return err
}

func (w *writer) folder(name string) error {
	return w.create(name, func(name string) error { return w.root.MkdirAll(name, folderMode) })
}

// symlink may point anywhere, as those of a Python environment do. Nothing is written through one that leaves the folder.
func (w *writer) symlink(name, target string) error {
	return w.create(name, func(name string) error { return w.root.Symlink(target, name) })
}

func (w *writer) link(name, existing string) error {
	return w.create(name, func(name string) error { return w.root.Link(relative(existing), name) })
}

func (w *writer) file(name string, content io.Reader) error {
	return w.create(name, func(name string) error {
		file, err := w.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
		if err != nil {
			return err
		}
		return errors.Join(w.copy(file, content), file.Close())
	})
}

func (w *writer) copy(to *os.File, from io.Reader) error {
	for w.ctx.Err() == nil {
		n, err := io.CopyN(to, from, copyStep)
		if w.bytesLeft -= n; w.bytesLeft < 0 {
			return fmt.Errorf("it holds more than %d GiB", maxBytes>>30)
		}
		if err == io.EOF { //nolint:errorlint // Only a bare EOF is the end; a wrapped one is a failure.
			return nil
		}
		if err != nil {
			return err
		}
	}
	return w.ctx.Err()
}

// setModified keeps an archived file's time, by which Python judges its compiled files.
func (w *writer) setModified(name string, modified time.Time) error {
	return w.root.Chtimes(relative(name), time.Time{}, modified)
}

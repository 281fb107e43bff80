package localize

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/spindle-yarn/spindle/internal/dfs"
	"github.com/spindle-yarn/spindle/internal/msg"
	"github.com/spindle-yarn/spindle/yarn"
)

// download puts a resource into the empty folder home, under its own name, which it returns.
func download(ctx context.Context, resource yarn.LocalResource, home string) (string, error) {
	if resource.Type == yarn.Pattern {
		return "", errors.New("PATTERN resources are not supported by Spindle yet")
	}
	from, err := dfs.Locate(resource.URL)
	if err != nil {
		return "", err
	}
	info, err := check(from, resource)
	if err != nil {
		return "", err
	}
	root, err := os.OpenRoot(home)
	if err != nil {
		return "", err
	}
	defer root.Close()
	if info.IsDir() {
		return from.Name, intoFolder(ctx, root, from.Name, func(out *writer) error { return copyFolder(from, out) })
	}
	file, err := from.Open()
	if err != nil {
		return "", err
	}
	defer file.Close()
	if unpack := unpackerFor(from.Name); unpack != nil && resource.Type == yarn.Archive {
		if err := intoFolder(ctx, root, from.Name, func(out *writer) error { return unpack(file, info.Size(), out) }); err != nil {
			return "", fmt.Errorf("unpacking %s: %w", describe(resource), err)
		}
		return from.Name, nil
	}
	return from.Name, newWriter(ctx, root).file(from.Name, file)
}

// describe names a resource without escapes, so that its path can be searched for as it was written.
func describe(resource yarn.LocalResource) string {
	return strings.TrimPrefix(resource.URL.Scheme+":"+resource.URL.Path, ":")
}

func check(from dfs.Location, resource yarn.LocalResource) (fs.FileInfo, error) {
	info, err := fs.Stat(from.FS, from.Name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s does not exist", describe(resource))
	case err != nil:
		return nil, fmt.Errorf("%s: %w", describe(resource), err)
	case !info.IsDir() && !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is neither a file nor a folder", describe(resource))
	case info.ModTime().UnixMilli() != resource.Modified.UnixMilli():
		return nil, fmt.Errorf("%s changed on src filesystem: expected %s, was %s", describe(resource), iso(resource.Modified), iso(info.ModTime()))
	}
	return info, nil
}

func iso(t time.Time) string { return t.Format(msg.ISOTime) }

// intoFolder makes a folder, and has fill write inside it and nowhere else.
func intoFolder(ctx context.Context, parent *os.Root, name string, fill func(*writer) error) error {
	if err := parent.Mkdir(name, folderMode); err != nil {
		return err
	}
	root, err := parent.OpenRoot(name)
	if err != nil {
		return err
	}
	defer root.Close()
	return fill(newWriter(ctx, root))
}

func copyFolder(from dfs.Location, out *writer) error {
	folder, err := fs.Sub(from.FS, from.Name)
	if err != nil {
		return err
	}
	return fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return out.folder(name)
		case entry.Type() == fs.ModeSymlink:
			target, err := fs.ReadLink(folder, name)
			if err != nil {
				return err
			}
			return out.symlink(name, target)
		case !entry.Type().IsRegular():
			return nil
		}
		file, err := folder.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		return out.file(name, file)
	})
}

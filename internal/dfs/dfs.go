// Package dfs opens files by URL.
package dfs

import (
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"strings"
)

// File can be read in order, or at any offset as a zip archive needs.
type File interface {
	fs.File
	io.ReaderAt
}

// Location is a file or a folder within a file system.
type Location struct {
	FS   fs.FS
	Name string
}

// Locate finds the file system of a URL. It does not check that anything is there.
func Locate(u *url.URL) (Location, error) {
	if u.Scheme != "" && !strings.EqualFold(u.Scheme, "file") {
		return Location{}, fmt.Errorf("%s:// is not supported by Spindle yet, only file:// is", u.Scheme)
	}
	if !path.IsAbs(u.Path) {
		return Location{}, fmt.Errorf("the path %q is not absolute", u.Path)
	}
	dir, name := path.Split(path.Clean(u.Path))
	if name == "" {
		return Location{}, fmt.Errorf("the path %q names no file", u.Path)
	}
	return Location{FS: os.DirFS(dir), Name: name}, nil
}

// Open opens the file for reading.
func (l Location) Open() (File, error) {
	file, err := l.FS.Open(l.Name)
	if err != nil {
		return nil, err
	}
	return file.(File), nil
}

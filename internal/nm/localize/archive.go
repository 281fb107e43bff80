package localize

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/spindle-yarn/spindle/internal/dfs"
)

const maxLinkTarget = 4096

type unpacker func(archive dfs.File, size int64, out *writer) error

// unpackerFor goes by the name alone, as Hadoop does. It returns nil for a name that is no archive's.
func unpackerFor(name string) unpacker {
	switch name = strings.ToLower(name); {
	case strings.HasSuffix(name, ".zip"), strings.HasSuffix(name, ".jar"):
		return unzip
	case strings.HasSuffix(name, ".tar.gz"), strings.HasSuffix(name, ".tgz"):
		return func(archive dfs.File, _ int64, out *writer) error {
			plain, err := gzip.NewReader(archive)
			if err != nil {
				return err
			}
			return untar(plain, out)
		}
	case strings.HasSuffix(name, ".tar"):
		return func(archive dfs.File, _ int64, out *writer) error { return untar(bufio.NewReader(archive), out) }
	}
	return nil
}

// untar passes over devices and pipes.
func untar(archive io.Reader, out *writer) error {
	entries := tar.NewReader(archive)
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		switch header.Typeflag {
		case tar.TypeDir:
			err = out.folder(header.Name)
		case tar.TypeSymlink:
			err = out.symlink(header.Name, header.Linkname)
		case tar.TypeLink:
			err = out.link(header.Name, header.Linkname)
		case tar.TypeReg, tar.TypeGNUSparse, tar.TypeCont:
			if err = out.file(header.Name, entries); err == nil {
				err = out.setModified(header.Name, header.ModTime)
			}
		default:
			err = out.count()
		}
		if err != nil {
			return err
		}
	}
}

func unzip(archive dfs.File, size int64, out *writer) error {
	entries, err := zip.NewReader(archive, size)
	if err != nil {
		return err
	}
	for _, entry := range entries.File {
		if err := unzipEntry(entry, out); err != nil {
			return err
		}
	}
	return nil
}

func unzipEntry(entry *zip.File, out *writer) error {
	if entry.Mode().IsDir() {
		return out.folder(entry.Name)
	}
	content, err := entry.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	if entry.Mode().Type() == fs.ModeSymlink {
		target, err := io.ReadAll(io.LimitReader(content, maxLinkTarget))
		if err != nil {
			return err
		}
		return out.symlink(entry.Name, string(target))
	}
	if err := out.file(entry.Name, content); err != nil {
		return err
	}
	return out.setModified(entry.Name, entry.Modified)
}

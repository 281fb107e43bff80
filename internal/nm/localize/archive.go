package localize

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/spindle-yarn/spindle/yarn"
)

const (
	maxLinkTarget = 4096
	readSize      = 64 << 10
	// maxZipIndex bounds the one part of an archive that is held in memory. It is room for about a million entries.
	maxZipIndex = 128 << 20
	// A zip's files of at least largeEntry bytes are unpacked in the background, so many at a time.
	largeEntry    = 64 << 10
	entriesAtOnce = 4
)

// unpacker writes the entries of an archive.
type unpacker func(archive io.Reader, out *writer) error

// unpackerFor goes by the name alone, as Hadoop does. It returns nil for what is to stay as it is.
func unpackerFor(name string, resource yarn.LocalResource) unpacker {
	lower := strings.ToLower(name)
	switch {
	case resource.Type == yarn.File:
		return nil
	case resource.Type == yarn.Pattern && strings.HasSuffix(lower, ".jar"):
		return func(archive io.Reader, out *writer) error { return unjar(archive, name, resource.Pattern, out) }
	case strings.HasSuffix(lower, ".zip"), strings.HasSuffix(lower, ".jar"):
		return func(archive io.Reader, out *writer) error { return unzip(archive, name, out) }
	case strings.HasSuffix(lower, ".tar.gz"), strings.HasSuffix(lower, ".tgz"):
		return func(archive io.Reader, out *writer) error {
			plain, err := gzip.NewReader(bufio.NewReaderSize(archive, readSize))
			if err != nil {
				return err
			}
			return untar(plain, out)
		}
	case strings.HasSuffix(lower, ".tar"):
		return func(archive io.Reader, out *writer) error { return untar(bufio.NewReaderSize(archive, readSize), out) }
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
			err = out.file(header.Name, entries)
			if err == nil {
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

// unzip reads the end of the archive first, so an archive that is not local is saved to a temporary file.
func unzip(archive io.Reader, name string, out *writer) error {
	file, local := archive.(*os.File)
	if !local {
		var err error
		file, err = save(archive, name, out)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := out.root.Remove(name); err != nil {
			return err
		}
		// The archive itself does not count towards the size of the copy.
		out.bytes.Store(0)
	}
	return unzipFile(file, func(string) bool { return true }, out)
}

// unjar unpacks the entries that match, beside a copy of the jar.
func unjar(archive io.Reader, name, pattern string, out *writer) error {
	wanted, err := regexp.Compile("^(?:" + cmp.Or(pattern, ".*") + ")$")
	if err != nil {
		return fmt.Errorf("its pattern cannot be used: %w", err)
	}
	file, err := save(archive, name, out)
	if err != nil {
		return err
	}
	defer file.Close()
	return unzipFile(file, wanted.MatchString, out)
}

// save stores the archive itself, and opens it for reading.
func save(archive io.Reader, name string, out *writer) (*os.File, error) {
	if err := out.file(name, archive); err != nil {
		return nil, err
	}
	return out.root.Open(name)
}

// limitedReaderAt fails once so many bytes have been read. Several goroutines may use it.
type limitedReaderAt struct {
	io.ReaderAt
	left atomic.Int64
}

func (r *limitedReaderAt) ReadAt(p []byte, offset int64) (int, error) {
	if r.left.Add(-int64(len(p))) < 0 {
		return 0, fmt.Errorf("its list of entries has more than %d MiB", maxZipIndex>>20)
	}
	return r.ReaderAt.ReadAt(p, offset)
}

func unzipFile(file *os.File, wanted func(name string) bool, out *writer) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	archive := &limitedReaderAt{ReaderAt: file}
	archive.left.Store(maxZipIndex)
	entries, err := zip.NewReader(archive, info.Size())
	if err != nil {
		return err
	}
	archive.left.Store(math.MaxInt64)
	out.background.SetLimit(entriesAtOnce)
	for i := 0; i < len(entries.File) && err == nil && !out.hasFailed.Load(); i++ {
		if wanted(entries.File[i].Name) {
			err = unzipEntry(entries.File[i], out)
		}
	}
	return cmp.Or(out.background.Wait(), err)
}

func unzipEntry(entry *zip.File, out *writer) error {
	if entry.Mode().IsDir() {
		return out.folder(entry.Name)
	}
	if entry.Mode().Type() == fs.ModeSymlink {
		return unzipLink(entry, out)
	}
	// Names are made in the archive's order, since one may replace another or lead through a link.
	file, err := out.emptyFile(entry.Name)
	if err != nil {
		return err
	}
	fill := func() error { return unzipContent(entry, file, out) }
	if entry.UncompressedSize64 < largeEntry {
		return errors.Join(fill(), file.Close())
	}
	out.fillInBackground(file, fill)
	return nil
}

func unzipLink(entry *zip.File, out *writer) error {
	content, err := entry.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	target, err := io.ReadAll(io.LimitReader(content, maxLinkTarget))
	if err != nil {
		return err
	}
	return out.symlink(entry.Name, string(target))
}

func unzipContent(entry *zip.File, file *os.File, out *writer) error {
	content, err := entry.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	if err := out.copy(file, content); err != nil {
		return err
	}
	return out.setModified(entry.Name, entry.Modified)
}

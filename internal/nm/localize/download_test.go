package localize

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spindle-yarn/spindle/yarn"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectTree(t *testing.T, held *Copy, want string) {
	t.Helper()
	var names []string
	must(t, fs.WalkDir(os.DirFS(held.Path), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	}))
	if strings.Join(names, " ") != want {
		t.Errorf("got %q, want %q", names, want)
	}
}

func TestEachKindOfResourceIsUnpacked(t *testing.T) {
	cache := newCache(t, 0)
	jar := local(t, "job.jar", zipOf("lib/a", "other/b"), yarn.Pattern)
	jar.Pattern = "lib/.*"
	expectTree(t, acquire(t, cache, jar), ". job.jar lib lib/a")

	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(tarOf(tar.Header{Name: "d", Typeflag: tar.TypeDir}, tar.Header{Name: "d/a"}))
	must(t, w.Close())
	expectTree(t, acquire(t, cache, local(t, "a.tgz", packed.Bytes(), yarn.Archive)), ". d d/a")

	folder := local(t, "file", nil, yarn.File)
	dir := filepath.Dir(folder.URL.Path)
	must(t, os.Mkdir(dir+"/sub", 0o755))
	must(t, os.Symlink("../file", dir+"/sub/link"))
	info, err := os.Stat(dir)
	must(t, err)
	folder.URL.Path = dir
	folder.Modified = info.ModTime()
	expectTree(t, acquire(t, cache, folder), ". file sub sub/link")
}

func TestARefusalIsInHadoopsWords(t *testing.T) {
	for want, spoil := range map[string]func(*Request){
		"a changed on src filesystem": func(r *Request) { r.Modified = r.Modified.Add(time.Hour) },
		"a does not exist":            func(r *Request) { must(t, os.Remove(r.URL.Path)) },
		"a is not publicly accessible": func(r *Request) {
			r.Visibility = yarn.Public
			must(t, os.Chmod(r.URL.Path, 0o600))
		},
	} {
		r := local(t, "a", nil, yarn.File)
		spoil(&r)
		_, err := newCache(t, 0).Acquire(t.Context(), r)
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestARestoredCopyServesAgainAndStaysWhileItIsHeld(t *testing.T) {
	r := local(t, "a", []byte("12345"), yarn.File)
	r.Visibility = yarn.Private
	before := acquire(t, newCache(t, 0), r)

	cache := NewCache(0, noJournal{}, slog.New(slog.DiscardHandler))
	hold, settle := cache.Restore([]Entry{before.entry()})
	held := hold(before.Path)
	settle()
	cache.Release(acquire(t, cache, r))
	cache.Trim()
	cache.Wait()
	counts := cache.Counts()
	if counts.Hits != 1 || counts.Misses != 0 || counts.Bytes != 5 || !there(before.Path) || hold("/other") != nil {
		t.Errorf("got %+v", counts)
	}
	cache.Release(held)
	cache.Trim()
	cache.Wait()
	if there(before.Path) {
		t.Error("the unused copy was not evicted")
	}
}

func TestLargeEntriesOfAZipAreWholeOrFailIt(t *testing.T) {
	modified := time.Date(2020, 1, 2, 3, 4, 6, 0, time.UTC)
	contentOf := func(entry int) []byte { return bytes.Repeat([]byte{byte('A' + entry)}, largeEntry+entry) }
	// Each name comes twice, and the later entry counts.
	const names = 2 * entriesAtOnce
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for entry := range 2 * names {
		file, err := w.CreateHeader(&zip.FileHeader{Name: fmt.Sprint(entry / 2), Modified: modified})
		must(t, err)
		_, _ = file.Write(contentOf(entry))
	}
	must(t, w.Close())

	cache := newCache(t, 0)
	held := acquire(t, cache, local(t, "a.zip", archive.Bytes(), yarn.Archive))
	for name := range names {
		path := fmt.Sprint(held.Path, "/", name)
		content, err := os.ReadFile(path)
		must(t, err)
		info, err := os.Stat(path)
		must(t, err)
		if !bytes.Equal(content, contentOf(2*name+1)) || !info.ModTime().Equal(modified) {
			t.Errorf("%s has %d bytes of %.1q, from %v", path, len(content), content, info.ModTime())
		}
	}
	for _, entry := range []int{0, 2*names - 1} {
		damaged := bytes.Replace(archive.Bytes(), contentOf(entry)[:100], make([]byte, 100), 1)
		_, err := cache.Acquire(t.Context(), local(t, "b.zip", damaged, yarn.Archive))
		if !errors.Is(err, zip.ErrChecksum) {
			t.Errorf("with entry %d damaged: %v", entry, err)
		}
	}
}

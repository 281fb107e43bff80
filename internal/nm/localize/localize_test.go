package localize

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spindle-yarn/spindle/internal/dfs"
	"github.com/spindle-yarn/spindle/yarn"
)

func newCache(t *testing.T, target int64) *Cache {
	cache := NewCache(target, noJournal{}, slog.New(slog.DiscardHandler))
	t.Cleanup(cache.Wait)
	return cache
}

func app(number int32) yarn.AppID { return yarn.AppID{Cluster: 1, Number: number} }

func requestFor(t *testing.T, resource yarn.LocalResource) Request {
	return Request{
		LocalResource: resource,
		App:           app(1),
		Access:        dfs.Access{Config: &dfs.Config{}, User: "u"},
		Dir:           filepath.Join(t.TempDir(), "cache"),
	}
}

func local(t *testing.T, name string, content []byte, kind yarn.ResourceType) Request {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o644); err != nil {
		t.Fatal(err)
	}
	info, _ := os.Stat(path)
	return requestFor(
		t,
		yarn.LocalResource{
			URL:        &url.URL{Scheme: "file", Path: path},
			Modified:   info.ModTime(),
			Type:       kind,
			Visibility: yarn.Application,
		},
	)
}

// served is a resource on a web server.
func served(t *testing.T, name string, visibility yarn.Visibility, handle http.HandlerFunc) Request {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	u, _ := url.Parse(server.URL + "/" + name)
	return requestFor(
		t,
		yarn.LocalResource{URL: u, Modified: time.UnixMilli(0), Type: yarn.Archive, Visibility: visibility},
	)
}

func acquire(t *testing.T, cache *Cache, r Request) *Copy {
	t.Helper()
	held, err := cache.Acquire(t.Context(), r)
	if err != nil {
		t.Fatal(err)
	}
	return held
}

func there(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func tarOf(headers ...tar.Header) []byte {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, header := range headers {
		_ = w.WriteHeader(&header)
	}
	_ = w.Close()
	return archive.Bytes()
}

func zipOf(names ...string) []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, name := range names {
		_, _ = w.Create(name)
	}
	_ = w.Close()
	return archive.Bytes()
}

func TestNoArchiveWritesOutsideItsFolder(t *testing.T) {
	outside := t.TempDir()
	for name, archive := range map[string][]byte{
		"dots.tar": tarOf(tar.Header{Name: "../../../escaped"}),
		"dots.zip": zipOf("../../../escaped"),
		"soft link.tar": tarOf(
			tar.Header{Name: "out", Typeflag: tar.TypeSymlink, Linkname: outside},
			tar.Header{Name: "out/escaped"}),
		"hard link.tar": tarOf(
			tar.Header{Name: "in", Typeflag: tar.TypeLink, Linkname: "../../../../../../../../etc/hosts"}),
		"cut short.tar": tarOf(tar.Header{Name: "a", Size: 10}),
	} {
		r := local(t, name, archive, yarn.Archive)
		r.Dir = filepath.Join(outside, "cache")
		_, err := newCache(t, 0).Acquire(t.Context(), r)
		// Removing the cache works only if the failed copy is gone.
		if err == nil || !strings.Contains(err.Error(), name) || os.Remove(r.Dir) != nil {
			t.Errorf("%s: got %v", name, err)
		}
		if left, _ := os.ReadDir(outside); len(left) > 0 {
			t.Errorf("%s: left %v", name, left)
		}
	}
}

func TestLaterEntriesReplaceEarlierOnesAndDevicesAreDropped(t *testing.T) {
	victim := filepath.Join(t.TempDir(), "victim")
	archive := tarOf(
		tar.Header{Name: "a", Typeflag: tar.TypeSymlink, Linkname: victim},
		tar.Header{Name: "/a", Mode: 0o4777},
		tar.Header{Name: "null", Typeflag: tar.TypeChar},
	)
	entries, _ := os.ReadDir(acquire(t, newCache(t, 0), local(t, "A.TAR", archive, yarn.Archive)).Path)
	if len(entries) != 1 {
		t.Fatalf("got %v", entries)
	}
	if info, _ := entries[0].Info(); info.Mode()&^0o055 != 0o500 {
		t.Errorf("the mode is %v", info.Mode())
	}
	if there(victim) {
		t.Error("the link was written through")
	}
}

func TestLimitsStopAnArchive(t *testing.T) {
	root, _ := os.OpenRoot(t.TempDir())
	defer root.Close()
	nearlySpent := func(entries, bytes int64) *writer {
		spent := &quota{ctx: t.Context(), entries: entries, progress: new(atomic.Int64)}
		spent.bytes.Store(bytes)
		return &writer{root: root, quota: spent}
	}
	if err := untar(
		bytes.NewReader(tarOf(tar.Header{Name: "a"}, tar.Header{Name: "b"})),
		nearlySpent(maxEntries-1, 0),
	); err == nil ||
		there(root.Name()+"/b") {
		t.Errorf("past the entries: %v", err)
	}
	if err := nearlySpent(
		0,
		maxBytes-1,
	).file("c", strings.NewReader("12")); err == nil ||
		!strings.Contains(err.Error(), "256 GiB") {
		t.Errorf("past the size: %v", err)
	}
}

func TestOneDownloadServesAllWhoWait(t *testing.T) {
	var downloads atomic.Int32
	asked := make(chan struct{})
	answer := make(chan struct{})
	cache := newCache(t, 1<<20)
	r := served(t, "a.zip", yarn.Private, func(w http.ResponseWriter, _ *http.Request) {
		if downloads.Add(1) == 1 {
			close(asked)
		}
		<-answer
		_, _ = w.Write(zipOf("in/a", "in/b"))
	})
	// The container that began the download is killed, and its application ends.
	killed, kill := context.WithCancel(t.Context())
	go func() { <-asked; kill() }()
	if _, err := cache.Acquire(killed, r); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	r.App = app(2)
	_, _ = cache.Acquire(killed, r)
	cache.EndApp(app(1))
	close(answer)
	first := acquire(t, cache, r)
	second := acquire(t, cache, r)
	if first.Path != second.Path || downloads.Load() != 1 || there(first.Path+"/a.zip") {
		t.Errorf("%d downloads: %s and %s", downloads.Load(), first.Path, second.Path)
	}

	_ = os.Remove(first.Path + "/in/b")
	if third := acquire(t, cache, r); !there(third.Path+"/in/b") || !there(first.Path+"/in/a") {
		t.Error("a copy that has lost a file is to be fetched again, and to stay for those who use it")
	}
	cache.Release(first)
	cache.Release(second)
	cache.Wait()
	if there(first.Path) {
		t.Error("the damaged copy is still there")
	}
}

func TestADownloadEndsWithTheLastApplicationThatWantsIt(t *testing.T) {
	asked := make(chan struct{})
	cache := newCache(t, 0)
	r := served(t, "endless", yarn.Public, func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		close(asked)
		<-r.Context().Done()
	})
	killed, kill := context.WithCancel(t.Context())
	go func() { <-asked; kill() }()
	_, _ = cache.Acquire(killed, r)
	cache.EndApp(r.App)
	if left, _ := os.ReadDir(r.Dir); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestResourcesComeInParallel(t *testing.T) {
	var all, containers sync.WaitGroup
	all.Add(fetchesPerApp)
	cache := newCache(t, 0)
	for range fetchesPerApp {
		r := served(t, "file", yarn.Application, func(http.ResponseWriter, *http.Request) { all.Done(); all.Wait() })
		containers.Go(func() {
			if _, err := cache.Acquire(t.Context(), r); err != nil {
				t.Error(err)
			}
		})
	}
	containers.Wait()
}

func TestAServerThatStumblesIsAskedAgain(t *testing.T) {
	var calls atomic.Int32
	r := served(t, "file", yarn.Application, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "5")
		switch calls.Add(1) {
		case 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case 2:
			fmt.Fprint(w, "wh")
		default:
			fmt.Fprint(w, "whole")
		}
	})
	if content, _ := os.ReadFile(acquire(t, newCache(t, 0), r).Path); string(content) != "whole" {
		t.Errorf("got %q", content)
	}
}

func TestTheLeastRecentlyUsedCopyIsEvicted(t *testing.T) {
	cache := newCache(t, 350)
	site := served(
		t,
		"",
		yarn.Public,
		func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 100)) },
	)
	copies := map[string]*Copy{}
	use := func(names string) {
		for _, name := range strings.Fields(names) {
			r := site
			r.URL = site.URL.JoinPath(name)
			copies[name] = acquire(t, cache, r)
			if name != "held" {
				cache.Release(copies[name])
			}
		}
	}
	expect := func(kept string) {
		t.Helper()
		cache.Wait()
		for name, held := range copies {
			if there(held.Path) != strings.Contains(" "+kept+" ", " "+name+" ") {
				t.Errorf("%s: there is %v, and only %s should be", name, there(held.Path), kept)
			}
		}
	}
	use("held a b a c")
	expect("held a b c")
	cache.Trim()
	expect("held a c")
	use("d")
	cache.EndApp(site.App)
	expect("held c d")
}

type noJournal struct{}

func (noJournal) Add(Entry) {}

func (noJournal) Remove(Entry) {}

package localize

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spindle-yarn/spindle/yarn"
)

func resourceOf(t *testing.T, name string, content []byte, kind yarn.ResourceType) yarn.LocalResource {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o644); err != nil {
		t.Fatal(err)
	}
	info, _ := os.Stat(path)
	return yarn.LocalResource{URL: &url.URL{Scheme: "file", Path: path}, Modified: info.ModTime(), Type: kind}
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

func fetchOne(ctx context.Context, cache *Cache, dir string, resource yarn.LocalResource) (string, error) {
	paths, err := cache.Fetch(ctx, dir, map[string]yarn.LocalResource{"key": resource})
	return paths["key"], err
}

func TestNoArchiveWritesOutsideItsFolder(t *testing.T) {
	outside := t.TempDir()
	for name, archive := range map[string][]byte{
		"dots":      tarOf(tar.Header{Name: "../../../escaped"}),
		"soft link": tarOf(tar.Header{Name: "out", Typeflag: tar.TypeSymlink, Linkname: outside}, tar.Header{Name: "out/escaped"}),
		"hard link": tarOf(tar.Header{Name: "in", Typeflag: tar.TypeLink, Linkname: "../../../../../../../../etc/hosts"}),
		"cut short": tarOf(tar.Header{Name: "a", Size: 10}),
	} {
		dir := filepath.Join(outside, "cache")
		_, err := fetchOne(t.Context(), NewCache(make(chan struct{}, 1)), dir, resourceOf(t, "a.tar", archive, yarn.Archive))
		// Removing the cache works only if the failed copy is gone.
		if err == nil || !strings.Contains(err.Error(), "a.tar") || os.Remove(dir) != nil {
			t.Errorf("%s: got %v", name, err)
		}
		if left, _ := os.ReadDir(outside); len(left) > 0 {
			t.Errorf("%s: left %v", name, left)
		}
	}
}

func TestLaterEntriesReplaceEarlierOnesAndDevicesAreDropped(t *testing.T) {
	victim := filepath.Join(t.TempDir(), "victim")
	archive := tarOf(tar.Header{Name: "a", Typeflag: tar.TypeSymlink, Linkname: victim}, tar.Header{Name: "/a", Mode: 0o4777}, tar.Header{Name: "null", Typeflag: tar.TypeChar})
	path, err := fetchOne(t.Context(), NewCache(make(chan struct{}, 1)), t.TempDir(), resourceOf(t, "A.TAR", archive, yarn.Archive))
	entries, _ := os.ReadDir(path)
	if err != nil || len(entries) != 1 {
		t.Fatalf("got %v, %v", entries, err)
	}
	if info, _ := entries[0].Info(); info.Mode()&^0o055 != 0o500 {
		t.Errorf("the mode is %v", info.Mode())
	}
	if _, err := os.Stat(victim); err == nil {
		t.Error("the link was written through")
	}
}

func TestOneCopyServesAllWhoWait(t *testing.T) {
	slots, dir := make(chan struct{}, 1), t.TempDir()
	cache, resource := NewCache(slots), resourceOf(t, "data", []byte("x"), yarn.File)
	defer cache.Close()

	slots <- struct{}{}
	stopped, stop := context.WithCancel(t.Context())
	stop()
	if _, err := fetchOne(stopped, cache, dir, resource); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	<-slots
	first, _ := fetchOne(t.Context(), cache, dir, resource)
	second, _ := fetchOne(t.Context(), cache, dir, resource)
	if copies, _ := os.ReadDir(dir); first != second || len(copies) != 1 {
		t.Errorf("%d copies: %s and %s", len(copies), first, second)
	}

	_ = os.Remove(first)
	third, _ := fetchOne(t.Context(), cache, dir, resource)
	if content, err := os.ReadFile(third); string(content) != "x" {
		t.Errorf("a deleted copy was not fetched again: %v", err)
	}
}

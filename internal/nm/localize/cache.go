// Package localize fetches and unpacks the files that containers need.
package localize

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/spindle-yarn/spindle/yarn"
)

// Cache holds one application's copies. Each is fetched once, however many containers wait for it.
type Cache struct {
	life    context.Context
	end     context.CancelFunc
	fetches sync.WaitGroup
	// slots is shared by all caches, and limits how many fetches run at once.
	slots chan struct{}

	mu      sync.Mutex
	entries map[source]*entry
}

// source tells copies apart.
type source struct {
	url      string
	modified int64
	kind     yarn.ResourceType
}

type entry struct {
	done chan struct{}
	path string
	err  error
}

// NewCache returns an empty cache. A fetch holds a place in slots while it runs.
func NewCache(slots chan struct{}) *Cache {
	c := &Cache{slots: slots, entries: map[source]*entry{}}
	c.life, c.end = context.WithCancel(context.Background())
	return c
}

// Close stops the fetches that are under way, and waits for them. It deletes no finished copy.
func (c *Cache) Close() {
	c.end()
	c.fetches.Wait()
}

// Fetch returns the path of each resource's copy, by key. New copies go under dir.
// If ctx ends, the fetches go on for other containers.
func (c *Cache) Fetch(ctx context.Context, dir string, resources map[string]yarn.LocalResource) (map[string]string, error) {
	entries := map[string]*entry{}
	for key, resource := range resources {
		entries[key] = c.entry(dir, resource)
	}
	paths := map[string]string{}
	for key, e := range entries {
		select {
		case <-e.done:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		if e.err != nil {
			return nil, fmt.Errorf("cannot localize %s: %w", key, e.err)
		}
		paths[key] = e.path
	}
	return paths, nil
}

func (c *Cache) entry(dir string, resource yarn.LocalResource) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := source{resource.URL.String(), resource.Modified.UnixMilli(), resource.Type}
	if e := c.entries[key]; e != nil && e.usable() {
		return e
	}
	e := &entry{done: make(chan struct{})}
	c.entries[key] = e
	c.fetches.Go(func() {
		defer close(e.done)
		e.path, e.err = c.fetch(dir, resource)
	})
	return e
}

// usable is false once a fetch has failed, or its copy has vanished.
func (e *entry) usable() bool {
	select {
	case <-e.done:
		_, err := os.Lstat(e.path)
		return err == nil
	default:
		return true
	}
}

func (c *Cache) fetch(dir string, resource yarn.LocalResource) (string, error) {
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-c.life.Done():
		return "", c.life.Err()
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return "", err
	}
	home, err := os.MkdirTemp(dir, "")
	if err != nil {
		return "", err
	}
	name, err := download(c.life, resource, home)
	if err != nil {
		_ = os.RemoveAll(home)
		return "", err
	}
	// A child forked during the copy holds the file open for writing until it execs, and
	// the kernel would refuse to run the file meanwhile. This waits for such children.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return filepath.Join(home, name), nil
}

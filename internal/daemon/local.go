package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/dfs"
	"github.com/spindle-yarn/spindle/internal/federation"
	"github.com/spindle-yarn/spindle/internal/nm"
	"github.com/spindle-yarn/spindle/internal/rpcconf"
	"github.com/spindle-yarn/spindle/internal/settings"
)

const (
	maxLocalNodes = 100
	// maxLocalServers is how many daemons there are besides the nodes.
	maxLocalServers = 3
	// A local node has at least what Hadoop gives one by default, so that jobs fit that were tried there.
	leastLocalMemory = 8192
	leastLocalVCores = 8
)

// Local is a whole cluster in this process, on loopback, with all its files in one temporary folder.
type Local struct {
	// Dir holds ConfDir and the nodes' folders.
	Dir, ConfDir string
	// PagesURL is the address of the ResourceManager's web pages.
	PagesURL string
	// Warnings are about the keys that were given.
	Warnings []string

	manager, nodes group
	failed         chan error
	// store is set in a federation.
	store *federation.Store
}

// group is daemons that stop together.
type group struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func (g *group) stop() {
	g.cancel()
	g.running.Wait()
}

// StartLocal returns once every node has registered. Overrides are Hadoop keys.
func StartLocal(nodes int, overrides map[string]string, log *slog.Logger) (*Local, error) {
	if nodes < 1 || nodes > maxLocalNodes {
		return nil, fmt.Errorf("a local cluster has from 1 to %d nodes, not %d", maxLocalNodes, nodes)
	}
	return newLocal(nodes, func(l *Local) error { return l.start(nodes, overrides, log) })
}

// newLocal makes the folder, and has start fill it with so many daemons besides maxLocalServers.
func newLocal(daemons int, start func(*Local) error) (*Local, error) {
	dir, err := os.MkdirTemp("", "spindle-")
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return nil, err
	}
	l := &Local{Dir: dir, ConfDir: filepath.Join(dir, "conf"), failed: make(chan error, daemons+maxLocalServers)}
	l.manager.ctx, l.manager.cancel = context.WithCancel(context.Background())
	l.nodes.ctx, l.nodes.cancel = context.WithCancel(context.Background())
	if err := start(l); err != nil {
		return nil, errors.Join(err, l.Stop())
	}
	return l, nil
}

func (l *Local) start(nodes int, overrides map[string]string, log *slog.Logger) error {
	keys, err := keysOfLocal(l.Dir, nodes, overrides)
	if err != nil {
		return err
	}
	if err := l.startManagerAndTimeline(keys, log); err != nil {
		return err
	}
	if err := l.serveClients(keys, overrides, log); err != nil {
		return err
	}
	return l.startNodes(l.Dir, nodes, overrides, log)
}

// keysOfLocal configures a cluster under dir, on a machine that has so many nodes in all.
func keysOfLocal(dir string, nodes int, overrides map[string]string) (map[string]string, error) {
	machine, err := nm.Capacity(nm.Config{MemoryMB: -1, VCores: -1, ReservedMemoryMB: -1, CoreMultiplier: 1})
	memoryMB := max(machine.MemoryMB/int64(nodes), leastLocalMemory)
	keys := localKeys(dir, memoryMB, max(machine.VCores, leastLocalVCores))
	maps.Copy(keys, overrides)
	return keys, err
}

func writeLocalConf(dir string, keys map[string]string) error {
	return errors.Join(conf.Write(filepath.Join(dir, "conf"), keys), os.MkdirAll(filepath.Join(dir, "home"), 0o700))
}

// serveClients fills ConfDir, and starts the history server that it names.
func (l *Local) serveClients(keys, overrides map[string]string, log *slog.Logger) error {
	if err := writeLocalConf(l.Dir, keys); err != nil {
		return err
	}
	jobKeys := mapReduceKeys(l.Dir)
	maps.DeleteFunc(jobKeys, func(key, _ string) bool { return overrides[key] != "" })
	if err := l.startHistoryServer(keys, jobKeys, log); err != nil {
		// Most clusters never run MapReduce, and the keys may name a server that runs elsewhere.
		l.Warnings = append(l.Warnings, "MapReduce's history server is not started: "+err.Error())
	}
	if err := conf.WriteFile(filepath.Join(l.ConfDir, rpcconf.MapReduceFile), jobKeys); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(l.ConfDir, "log4j.properties"), []byte(clientLogging), 0o644)
}

// startNodes starts those of the cluster whose folders are under dir.
func (l *Local) startNodes(dir string, nodes int, overrides map[string]string, log *slog.Logger) error {
	for i := 1; i <= nodes; i++ {
		own := nodeKeys(filepath.Join(dir, "node"+strconv.Itoa(i)))
		maps.DeleteFunc(own, func(key, _ string) bool { return overrides[key] != "" })
		if err := l.startNode(filepath.Join(dir, "conf"), own, log); err != nil {
			return err
		}
	}
	return nil
}

// startManager starts the ResourceManager, and adds the addresses that it got to keys.
func (l *Local) startManager(keys map[string]string, log *slog.Logger) error {
	raw, err := conf.Load("", keys)
	if err != nil {
		return err
	}
	config, err := settings.ReadResourceManager(raw)
	if err != nil {
		return err
	}
	config.Federation.Shared = l.store
	l.Warnings = settings.Warnings(raw)
	return l.run(&l.manager, func(ready func()) error {
		return RunResourceManager(l.manager.ctx, config, log, func(bound rpcconf.Addresses) {
			maps.Copy(keys, addressKeys(bound))
			l.PagesURL = config.Cluster.WebScheme + "://" + bound.Web.Addr() + "/"
			ready()
		})
	})
}

func (l *Local) startNode(confDir string, keys map[string]string, log *slog.Logger) error {
	raw, err := conf.Load(confDir, keys)
	if err != nil {
		return err
	}
	config, err := settings.ReadNodeManager(raw)
	if err != nil {
		return err
	}
	config.Proxy.Federation.Shared = l.store
	return l.run(&l.nodes, func(ready func()) error {
		return runNode(l.nodes.ctx, config, nm.Options{Log: log, Tied: true, Registered: ready})
	})
}

// run starts a daemon, and waits until it is ready or has failed.
func (l *Local) run(g *group, serve func(ready func()) error) error {
	ready := make(chan struct{})
	g.running.Go(func() {
		if err := serve(sync.OnceFunc(func() { close(ready) })); err != nil {
			l.failed <- err
		}
	})
	select {
	case <-ready:
		return nil
	case err := <-l.failed:
		return err
	}
}

// Failed delivers the error of a daemon that stops by itself.
func (l *Local) Failed() <-chan error { return l.failed }

// Stop ends every container and daemon, and deletes Dir.
func (l *Local) Stop() error {
	l.nodes.stop()
	l.manager.stop()
	return dfs.Local(nil).RemoveAll(l.Dir)
}

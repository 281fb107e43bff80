// Package nm is the node manager: it keeps in touch with the resource manager,
// and runs each container in one goroutine, from admission to clean-up.
package nm

import (
	"context"
	"log/slog"
	"net"
	"sync"

	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/msg"
	"github.com/spindle-yarn/spindle/internal/wire"
	"github.com/spindle-yarn/spindle/internal/wire/token"
	"github.com/spindle-yarn/spindle/yarn"
)

// parallelFetches is how many files a node copies at once.
const parallelFetches = 8

// Options are what a node needs besides its configuration.
type Options struct {
	// ID is the address to register, on which Listener can be reached.
	ID       yarn.NodeID
	Listener net.Listener
	WebPort  int
	// Tied has containers end with this process, even if it is killed.
	Tied bool
	// Registered, if set, is called after each registration.
	Registered func()
	Log        *slog.Logger
}

type node struct {
	Options
	config     conf.NodeManager
	capacity   yarn.Resources
	inherited  map[string]string
	fetchSlots chan struct{}
	janitor    *janitor
	// news has a value while there is something that should not wait for the next heartbeat.
	news chan struct{}
	// lives counts the goroutines of containers and of applications' clean-ups.
	lives sync.WaitGroup

	mu sync.Mutex
	// registered is closed while the node is registered. Starts wait for it, so none slips between
	// the list of containers that a registration sends and the answer to it.
	registered              chan struct{}
	stopping                bool
	issuer                  int64
	containerKeys, nodeKeys token.Held
	disks                   disks
	apps                    map[yarn.AppID]*app
	// containers holds those that run, and those that have ended and are still reported.
	containers map[yarn.ContainerID]*container
	history    history
	launches   int
}

// Serve runs a node manager until ctx ends or the resource manager sends it away. It then ends every container.
func Serve(ctx context.Context, config conf.NodeManager, options Options) error {
	capacity, err := Capacity(config)
	if err != nil {
		return err
	}
	n := &node{
		Options: options, config: config, capacity: capacity, inherited: inheritedEnv(config),
		fetchSlots: make(chan struct{}, parallelFetches), janitor: newJanitor(options.Log),
		news: make(chan struct{}, 1), registered: make(chan struct{}),
		apps: map[yarn.AppID]*app{}, containers: map[yarn.ContainerID]*container{},
	}
	n.disks = checkDisks(config)
	defer n.claimLocalDirs(ctx)()
	n.Log.Info("node manager started", "node", n.ID, "capacity", capacity, "memory limits", "not enforced")

	// The port stays open until the containers are gone, so that a late start is refused and not left to hang.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer stopServing()
	tasks.Go(func() {
		wire.NewContainerServer(n, wire.ServerOptions{MaxFrame: config.MaxFrame, Log: n.Log}).Serve(serving, n.Listener)
	})
	tasks.Go(func() { n.watchDisks(serving) })

	link := n.dial()
	defer link.Close()
	err = n.keepInTouch(ctx, link)
	n.stopEverything()
	n.sayGoodbye(context.WithoutCancel(ctx), link)
	return err
}

func (n *node) stopEverything() {
	n.mu.Lock()
	n.stopping = true
	for _, a := range n.apps {
		n.endApp(a, stopCause{yarn.ExitAborted, "Container killed because its node manager is stopping."})
	}
	n.mu.Unlock()
	n.lives.Wait()
	n.janitor.stop()
}

func (n *node) tell() {
	select {
	case n.news <- struct{}{}:
	default:
	}
}

// listContainers needs the lock.
func (n *node) listContainers() []msg.NodeContainer {
	list := make([]msg.NodeContainer, 0, len(n.containers))
	for _, c := range n.containers {
		list = append(list, c.status)
	}
	return list
}

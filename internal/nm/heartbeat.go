package nm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spindle-yarn/spindle/internal/msg"
	"github.com/spindle-yarn/spindle/internal/wire"
	"github.com/spindle-yarn/spindle/internal/wire/hrpc"
	"github.com/spindle-yarn/spindle/yarn"
)

const (
	defaultInterval = time.Second
	// leastInterval lets the news of many containers share a heartbeat.
	leastInterval = 5 * time.Millisecond
	// longestRetryPause is far below Hadoop's 30 s, since a resource manager is back in a blink.
	longestRetryPause = time.Second
	retryLogInterval  = 30 * time.Second
	goodbyeTimeout    = 2 * time.Second
)

// link is the node's connection to the resource manager.
type link struct {
	wire.TrackerStub
	registered bool
	responseID int32
}

func (n *node) dial() *link {
	timing := hrpc.Timing(n.config.Calls)
	timing.RetryInterval = min(timing.RetryInterval, longestRetryPause)
	stub := wire.DialTracker(n.config.Tracker.Addr(), hrpc.Identity{User: n.config.User}, timing)
	var lastLogged time.Time
	stub.OnRetry(func(err error) {
		if time.Since(lastLogged) > retryLogInterval {
			lastLogged = time.Now()
			n.Log.Warn("cannot reach the resource manager; trying again", "error", err, "address from", n.config.Tracker.Source)
		}
	})
	return &link{TrackerStub: stub}
}

// keepInTouch returns nil once ctx has ended.
func (n *node) keepInTouch(ctx context.Context, l *link) error {
	for {
		pause, err := n.exchange(ctx, l)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // The error is only that of being stopped.
		}
		if err != nil {
			l.registered = false
			return fmt.Errorf("%w (%s)", err, n.config.Tracker.Source)
		}
		time.Sleep(leastInterval)
		select {
		case <-time.After(pause - leastInterval):
		case <-n.news:
		case <-ctx.Done():
			return nil
		}
	}
}

// exchange registers or heartbeats, and says how long to wait before the next time.
func (n *node) exchange(ctx context.Context, l *link) (time.Duration, error) {
	if !l.registered {
		return 0, n.register(ctx, l)
	}
	commands, err := l.Heartbeat(ctx, n.heartbeat(l))
	switch {
	case err != nil:
		return 0, err
	case commands.Action == msg.ShutDown:
		return 0, fmt.Errorf("the resource manager told this node to shut down: %s", commands.Diagnostics)
	case commands.Action == msg.RegisterAgain:
		n.Log.Info("registering again", "cause", commands.Diagnostics)
		l.registered = false
		n.mu.Lock()
		defer n.mu.Unlock()
		n.registered = make(chan struct{})
		return 0, nil
	}
	l.responseID = commands.ResponseID
	n.obey(commands)
	return cmp.Or(commands.Interval, defaultInterval), nil
}

func (n *node) register(ctx context.Context, l *link) error {
	n.mu.Lock()
	registration := msg.NodeRegistration{
		ID: n.ID, WebPort: int32(n.WebPort), Capacity: n.capacity, Health: n.disks.health,
		Containers: n.listContainers(), Apps: slices.Collect(maps.Keys(n.apps)),
	}
	n.mu.Unlock()
	answer, err := l.Register(ctx, registration)
	if err != nil {
		return err
	}
	if answer.Action == msg.ShutDown {
		return fmt.Errorf("the resource manager refused this node: %s", answer.Diagnostics)
	}
	l.registered, l.responseID = true, 0

	n.mu.Lock()
	n.issuer = answer.Issuer
	n.containerKeys.Add(answer.Keys.Container)
	n.nodeKeys.Add(answer.Keys.Node)
	close(n.registered)
	n.mu.Unlock()
	n.Log.Info("registered", "node", n.ID, "with", n.config.Tracker.Addr())
	if n.Registered != nil {
		n.Registered()
	}
	return nil
}

func (n *node) heartbeat(l *link) msg.Heartbeat {
	n.mu.Lock()
	defer n.mu.Unlock()
	return msg.Heartbeat{
		ID: n.ID, ResponseID: l.responseID, Health: n.disks.health, Containers: n.listContainers(),
		ContainerKeyID: n.containerKeys.NewestID(), NodeKeyID: n.nodeKeys.NewestID(),
	}
}

func (n *node) obey(commands msg.NodeCommands) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.containerKeys.Add(commands.Keys.Container)
	n.nodeKeys.Add(commands.Keys.Node)
	for _, id := range commands.Kill {
		if c := n.containers[id]; c != nil {
			c.stop(stopCause{yarn.ExitKilledByResourceManager, "Container killed by the ResourceManager."})
		}
	}
	for _, id := range commands.Forget {
		if c := n.containers[id]; c != nil {
			n.forget(c)
		}
	}
	for _, id := range commands.EndedApps {
		if a := n.apps[id]; a != nil {
			n.endApp(a, stopCause{yarn.ExitKilledAfterAppEnded, "Container killed because its application has ended."})
		}
	}
	n.history.expire(time.Now())
}

// sayGoodbye spares applications the wait for the node to be missed.
func (n *node) sayGoodbye(ctx context.Context, l *link) {
	if !l.registered {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, goodbyeTimeout)
	defer cancel()
	// A resource manager that is not there will not come back in time to hear it.
	l.OnRetry(func(error) { cancel() })
	if err := l.Unregister(ctx, n.ID); err != nil {
		n.Log.Info("could not tell the resource manager that this node is stopping", "error", err)
	}
}

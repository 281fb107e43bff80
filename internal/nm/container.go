package nm

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spindle-yarn/spindle/internal/msg"
	"github.com/spindle-yarn/spindle/internal/nm/proc"
	"github.com/spindle-yarn/spindle/yarn"
)

// stopCause is why a container's context was cancelled, and so how its end is reported.
type stopCause struct {
	exitStatus  int32
	diagnostics string
}

func (c stopCause) Error() string { return c.diagnostics }

type container struct {
	app   *app
	grant msg.Grant
	stop  context.CancelCauseFunc

	// The node's lock guards these.
	status msg.NodeContainer
	// unwanted is set if the resource manager is done with the container before it has ended.
	unwanted bool
}

// admit needs the lock.
func (n *node) admit(access msg.NodeAccess, grant msg.Grant, spec yarn.LaunchSpec) {
	a := n.appFor(grant)
	if key, known := n.nodeKey(access); known {
		a.nodeKeys[access.Attempt] = key
	}
	ctx, stop := context.WithCancelCause(a.life)
	c := &container{app: a, grant: grant, stop: stop, status: msg.NodeContainer{
		ContainerStatus: yarn.ContainerStatus{ID: grant.ID, State: yarn.ContainerRunning, ExitStatus: yarn.ExitNone, Size: grant.Size},
		Preparing:       true, Priority: grant.Priority, RequestID: grant.RequestID, Created: grant.Created,
	}}
	n.containers[grant.ID] = c
	n.launches++
	disks, turn := n.disks, n.launches
	a.running.Go(func() {
		defer stop(nil)
		if !disks.health.Healthy {
			n.complete(c, yarn.ExitDisksFailed, "Container not started, because its node is unhealthy: "+disks.health.Report)
			return
		}
		dirs := newLayout(disks, turn, grant)
		exitStatus, diagnostics := n.run(ctx, c, dirs, spec)
		n.complete(c, exitStatus, diagnostics)
		n.janitor.remove(dirs.private, 0)
		for _, dir := range dirs.containerDirs {
			n.janitor.remove(dir, n.config.DeletionDelay)
		}
	})
	n.tell()
}

// run is a container's life. It returns once none of its processes is left.
func (n *node) run(ctx context.Context, c *container, dirs layout, spec yarn.LaunchSpec) (exitStatus int32, diagnostics string) {
	process, err := n.launch(ctx, c, dirs, spec)
	if cause, stopped := errors.AsType[stopCause](err); stopped {
		return cause.exitStatus, cause.diagnostics + " Its command had not started."
	}
	if err != nil {
		return yarn.ExitNone, "Container not started: " + err.Error()
	}
	n.mu.Lock()
	c.status.Preparing = false
	n.mu.Unlock()
	n.Log.Info("container started", "container", c.grant.ID, "user", c.grant.User, "logs", dirs.log)

	exit := process.Wait(ctx)
	cause, stopped := errors.AsType[stopCause](context.Cause(ctx))
	switch {
	case stopped && exit.Stopped:
		return cause.exitStatus, fmt.Sprintf("%s Its command ended with exit code %d.", cause.diagnostics, exit.Code)
	case exit.Code != 0:
		return int32(exit.Code), fmt.Sprintf("Container exited with a non-zero exit code %d.\n%s", exit.Code, errorLogTails(dirs.log, n.config.StderrTail))
	}
	return 0, ""
}

func (n *node) launch(ctx context.Context, c *container, dirs layout, spec yarn.LaunchSpec) (*proc.Process, error) {
	if err := dirs.create(); err != nil {
		return nil, err
	}
	copies, err := c.app.cache.Fetch(ctx, dirs.cache, spec.Files)
	if err != nil {
		return nil, err
	}
	if err := dirs.furnish(copies, n.script(c.grant, dirs, spec).Render(), spec.Credentials); err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return proc.Start(proc.Launch{
		Script: dirs.script(), WorkDir: dirs.work, LogDir: dirs.log, PrivateDir: dirs.private,
		KillDelay: n.config.KillDelay, Tied: n.Tied,
	})
}

// complete reports a container's end at once, not on the next heartbeat.
func (n *node) complete(c *container, exitStatus int32, diagnostics string) {
	n.Log.Info("container ended", "container", c.grant.ID, "exit status", exitStatus)
	n.mu.Lock()
	defer n.mu.Unlock()
	c.status.State, c.status.ExitStatus, c.status.Diagnostics = yarn.ContainerComplete, exitStatus, diagnostics
	if c.unwanted {
		n.forget(c)
	}
	n.tell()
}

// forget stops reporting a container, as soon as it has ended. It needs the lock.
func (n *node) forget(c *container) {
	if c.unwanted = true; c.status.State == yarn.ContainerComplete {
		delete(n.containers, c.grant.ID)
		n.history.add(time.Now(), c.status, c.grant.Expires)
	}
}

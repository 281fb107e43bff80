package nm

import (
	"context"
	"sync"

	"github.com/spindle-yarn/spindle/internal/msg"
	"github.com/spindle-yarn/spindle/internal/nm/localize"
	"github.com/spindle-yarn/spindle/yarn"
)

// app is what an application has on this node, from its first container until the resource manager says that it is over.
type app struct {
	id    yarn.AppID
	user  string
	cache *localize.Cache
	// life is the parent of its containers' lives.
	life    context.Context
	stop    context.CancelCauseFunc
	running sync.WaitGroup

	// The node's lock guards these.
	nodeKeys map[yarn.AttemptID]msg.MasterKey
	ending   bool
}

// appFor needs the lock.
func (n *node) appFor(grant msg.Grant) *app {
	id := grant.ID.Attempt.App
	if n.apps[id] == nil {
		a := &app{id: id, user: grant.User, cache: localize.NewCache(n.fetchSlots), nodeKeys: map[yarn.AttemptID]msg.MasterKey{}}
		a.life, a.stop = context.WithCancelCause(context.Background())
		n.apps[id] = a
	}
	return n.apps[id]
}

// endApp stops an application's containers, and then deletes its files. It needs the lock.
func (n *node) endApp(a *app, cause stopCause) {
	if a.ending {
		return
	}
	a.ending = true
	a.stop(cause)
	n.lives.Go(func() {
		a.running.Wait()
		a.cache.Close()
		for _, dir := range n.config.LocalDirs {
			n.janitor.remove(appDir(dir, a.user, a.id), n.config.DeletionDelay)
			n.janitor.remove(privateAppDir(dir, a.id), 0)
		}
		for _, dir := range n.config.LogDirs {
			n.janitor.remove(appLogDir(dir, a.id), n.config.LogRetention)
		}

		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.apps, a.id)
		for _, c := range n.containers {
			if c.app == a {
				n.forget(c)
			}
		}
	})
}

// Package zktest is a ZooKeeper in memory, for the tests of the store and of leadership. It has znodes, access lists,
// ephemeral znodes, watches and transactions, and lets a test cut a client off or expire its session. It uses no
// goroutine and no clock, so it works inside testing/synctest. The exception is [Server.Listen].
package zktest

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/spindle-yarn/spindle/internal/zookeeper"
)

// SessionTimeout is the time-out that every session is granted. A session expires only when the test says so.
const SessionTimeout = 9 * time.Second

// maxFrame is ZooKeeper's default jute.maxbuffer. A server drops the connection of a client that sends more.
const maxFrame = 1 << 20

// Server is an ensemble.
type Server struct {
	mu          sync.Mutex
	znodes      tree
	watches     []watch
	lastSession int64
	// lastNumber is that of the last sequential znode, under whichever parent.
	lastNumber atomic.Int32
}

// watch fires once, when its znode is no longer as it was or its client is closed.
type watch struct {
	conn   *Conn
	path   string
	was    znode
	events chan zk.Event
}

// NewServer returns an ensemble that has only the root.
func NewServer() *Server {
	return &Server{znodes: tree{"/": {acl: zk.WorldACL(zk.PermAll)}}}
}

// Connect opens a session.
func (s *Server) Connect() *Conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastSession++
	return &Conn{server: s, session: s.lastSession, ids: []string{"world:anyone"}}
}

// Paths lists the znodes below a path, in order and relative to it.
func (s *Server) Paths(root string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var paths []string
	for _, full := range slices.Sorted(maps.Keys(s.znodes)) {
		relative, isBelow := strings.CutPrefix(full, root+"/")
		if isBelow {
			paths = append(paths, relative)
		}
	}
	return paths
}

// Data returns what a znode holds, and nil if there is none.
func (s *Server) Data(name string) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.znodes[name].data
}

// Put writes a znode and makes its ancestors, whatever the access lists say.
func (s *Server) Put(name string, data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.znodes[name] = znode{data: data, acl: zk.WorldACL(zk.PermAll)}
	for parent := path.Dir(name); !s.znodes.has(parent); parent = path.Dir(parent) {
		s.znodes[parent] = znode{acl: zk.WorldACL(zk.PermAll)}
	}
}

// RemoveAll deletes a znode and all below it, whatever the access lists say.
func (s *Server) RemoveAll(root string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.znodes, func(name string, _ znode) bool { return strings.HasPrefix(name+"/", root+"/") })
}

func (s *Server) fireWatches() {
	s.watches = slices.DeleteFunc(s.watches, func(w watch) bool {
		now, exists := s.znodes[w.path]
		if exists && now.version == w.was.version && now.owner == w.was.owner && !w.conn.ended {
			return false
		}
		close(w.events)
		return true
	})
}

// Conn is one client's session. It implements zookeeper.Conn.
type Conn struct {
	server  *Server
	session int64

	// The server's lock guards the rest.
	ids []string
	// failure is what every call returns, unless it is nil.
	failure    error
	ended      bool
	losesReply bool
}

// Disconnect has every call fail as in an outage, until Reconnect. The session lives on.
func (c *Conn) Disconnect() { c.setFailure(zk.ErrNoServer) }

// Reconnect ends an outage.
func (c *Conn) Reconnect() { c.setFailure(nil) }

func (c *Conn) setFailure(err error) {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	if !c.ended {
		c.failure = err
	}
}

// LoseNextReply has the next transaction that writes data take effect, and yet fail as in an outage.
func (c *Conn) LoseNextReply() {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	c.losesReply = true
}

// Expire ends the session as a server does that has not heard from its client.
func (c *Conn) Expire() { c.end(zk.ErrSessionExpired) }

// Close ends the session.
func (c *Conn) Close() { c.end(zk.ErrClosing) }

func (c *Conn) end(cause error) {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	c.failure = cause
	c.ended = true
	maps.DeleteFunc(c.server.znodes, func(_ string, node znode) bool { return node.owner == c.session })
	c.server.fireWatches()
}

// SessionID returns the owner that the session's ephemeral znodes have.
func (c *Conn) SessionID() int64 { return c.session }

// GetMany implements zookeeper.Conn.
func (c *Conn) GetMany(paths []string) []zookeeper.ZNode {
	var znodes []zookeeper.ZNode
	for _, name := range paths {
		znodes = append(znodes, zookeeper.GetOne(c, name))
	}
	return znodes
}

// LastingRefusal implements zookeeper.Conn. There are no logins to refuse.
func (c *Conn) LastingRefusal() error { return nil }

// SessionTimeout returns the constant of that name.
func (c *Conn) SessionTimeout() time.Duration { return SessionTimeout }

// call runs one request on the server.
func (c *Conn) call(request func(tree) error) error {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	if c.failure != nil {
		return c.failure
	}
	defer c.server.fireWatches()
	return request(c.server.znodes)
}

// AddAuth knows only the scheme digest.
func (c *Conn) AddAuth(scheme string, auth []byte) error {
	return c.call(func(tree) error {
		if scheme != "digest" {
			return zk.ErrAuthFailed
		}
		user, password, _ := strings.Cut(string(auth), ":")
		c.ids = append(c.ids, "digest:"+zk.DigestACL(0, user, password)[0].ID)
		return nil
	})
}

// Exists needs no rights.
func (c *Conn) Exists(name string) (exists bool, stat *zk.Stat, err error) {
	err = c.call(func(t tree) error {
		exists = t.has(name)
		stat = t.stat(name)
		return nil
	})
	return exists, stat, err
}

// Get reads a znode.
func (c *Conn) Get(name string) ([]byte, *zk.Stat, error) { return c.get(name, nil) }

// GetW reads a znode, and returns a channel that is closed when that changes.
func (c *Conn) GetW(name string) ([]byte, *zk.Stat, <-chan zk.Event, error) {
	events := make(chan zk.Event)
	data, stat, err := c.get(name, events)
	return data, stat, events, err
}

func (c *Conn) get(name string, events chan zk.Event) (data []byte, stat *zk.Stat, err error) {
	err = c.call(func(t tree) error {
		if err := t.check(c, name, zk.PermRead); err != nil {
			return err
		}
		data = bytes.Clone(t[name].data)
		stat = t.stat(name)
		if events != nil {
			c.server.watches = append(c.server.watches, watch{conn: c, path: name, was: t[name], events: events})
		}
		return nil
	})
	return data, stat, err
}

// Children lists the names under a znode.
func (c *Conn) Children(name string) (children []string, stat *zk.Stat, err error) {
	err = c.call(func(t tree) error {
		children = t.children(name)
		stat = t.stat(name)
		return t.check(c, name, zk.PermRead)
	})
	return children, stat, err
}

// Create makes a persistent or an ephemeral znode, whose name may be followed by a sequence number.
func (c *Conn) Create(name string, data []byte, flags int32, acl []zk.ACL) (string, error) {
	if flags&zk.FlagSequence != 0 {
		name += fmt.Sprintf("%010d", c.server.lastNumber.Add(1))
	}
	_, err := c.Multi(&zk.CreateRequest{Path: name, Data: data, Flags: flags, Acl: acl})
	return name, err
}

// Set replaces a znode's data. It returns no Stat.
func (c *Conn) Set(name string, data []byte, version int32) (*zk.Stat, error) {
	_, err := c.Multi(&zk.SetDataRequest{Path: name, Data: data, Version: version})
	return nil, err
}

// Delete removes a znode that has no children.
func (c *Conn) Delete(name string, version int32) error {
	_, err := c.Multi(&zk.DeleteRequest{Path: name, Version: version})
	return err
}

// SetACL replaces a znode's access list, whatever its version. It returns no Stat.
func (c *Conn) SetACL(name string, acl []zk.ACL, _ int32) (*zk.Stat, error) {
	return nil, c.call(func(t tree) error {
		if err := t.check(c, name, zk.PermAdmin); err != nil {
			return err
		}
		node := t[name]
		node.acl = acl
		t[name] = node
		return nil
	})
}

// Multi carries out all of the operations or none. It returns no responses.
func (c *Conn) Multi(operations ...any) ([]zk.MultiResponse, error) {
	return nil, c.call(func(t tree) error {
		draft := maps.Clone(t)
		size := 0
		for _, operation := range operations {
			if err := draft.apply(c, operation); err != nil {
				return err
			}
			size += dataSize(operation)
		}
		if size > maxFrame {
			return zk.ErrConnectionClosed
		}
		c.server.znodes = draft
		if c.losesReply && size > 0 {
			c.losesReply = false
			return zk.ErrConnectionClosed
		}
		return nil
	})
}

func dataSize(operation any) int {
	switch operation := operation.(type) {
	case *zk.CreateRequest:
		return len(operation.Data)
	case *zk.SetDataRequest:
		return len(operation.Data)
	default:
		return 0
	}
}

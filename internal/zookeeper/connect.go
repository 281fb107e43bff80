package zookeeper

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/spindle-yarn/spindle/internal/certs"
)

// frameOverhead is room for what a frame holds besides one record.
const frameOverhead = 64 << 10

// The session's time-out is between these offsets of a ConnectResponse.
const (
	timeoutStart = 8
	timeoutEnd   = 12
)

// Conn is the part of ZooKeeper's client that is used here. Tests replace it with one from package zktest.
type Conn interface {
	AddAuth(scheme string, auth []byte) error
	Create(path string, data []byte, flags int32, acl []zk.ACL) (string, error)
	Exists(path string) (bool, *zk.Stat, error)
	Get(path string) ([]byte, *zk.Stat, error)
	// GetMany reads the paths with one request, or with one for each if the server cannot do that. The first call on a
	// session should be the only one in flight, since such a server hangs up on it.
	GetMany(paths []string) []ZNode
	GetW(path string) ([]byte, *zk.Stat, <-chan zk.Event, error)
	Children(path string) ([]string, *zk.Stat, error)
	Set(path string, data []byte, version int32) (*zk.Stat, error)
	SetACL(path string, acl []zk.ACL, version int32) (*zk.Stat, error)
	Delete(path string, version int32) error
	Multi(operations ...any) ([]zk.MultiResponse, error)
	SessionID() int64
	// SessionTimeout is the time-out that the server has granted.
	SessionTimeout() time.Duration
	// LastingRefusal returns an error once all servers keep refusing the login.
	LastingRefusal() error
	Close()
}

// IsOutage reports whether an error says only that ZooKeeper cannot be reached. The outcome of a write is then unknown.
func IsOutage(err error) bool {
	_, isNetworkError := errors.AsType[*net.OpError](err)
	return isNetworkError ||
		errors.Is(err, zk.ErrConnectionClosed) ||
		errors.Is(err, zk.ErrNoServer) ||
		errors.Is(err, zk.ErrSessionMoved)
}

// networkConn is a Conn to real servers.
type networkConn struct {
	*zk.Conn
	tls *tls.Config
	// login is nil without SASL.
	login *saslLogin
	// timeout is the session's time-out in nanoseconds, as a server last granted it.
	timeout      atomic.Int64
	askedTimeout time.Duration
	maxFrame     int
	log          *slog.Logger

	// multiReads has the calls of that kind by their placeholders, which lastMultiRead numbers.
	multiReads     sync.Map
	lastMultiRead  atomic.Int64
	lacksMultiRead atomic.Bool
}

// Dial opens a session that comes back by itself after an outage. It does not wait for a connection, and until there
// is one, calls fail. The config must have its secrets, and its Auth is for the caller to add. maxFrame is the size in
// bytes of the largest call or reply, and otherACL any list besides the config's that the caller's znodes have.
func Dial(config Config, maxFrame int, otherACL ACL, log *slog.Logger) (Conn, error) {
	conn := &networkConn{tls: config.TLS, askedTimeout: config.Timeout, maxFrame: maxFrame + frameOverhead, log: log}
	if config.SASL != nil {
		conn.login = newSASLLogin(config, otherACL, log)
	}
	var err error
	conn.Conn, _, err = zk.Connect(config.Servers, config.Timeout,
		zk.WithLogger(slog.NewLogLogger(log.Handler(), slog.LevelDebug)),
		zk.WithLogInfo(false),
		zk.WithHostProvider(&serverList{}),
		zk.WithDialer(conn.dial),
		zk.WithMaxConnBufferSize(conn.maxFrame),
	)
	if err != nil {
		return nil, err
	}
	return conn, nil
}

// LastingRefusal implements Conn.
func (c *networkConn) LastingRefusal() error { return c.login.lastingRefusal() }

// SessionTimeout implements Conn.
func (c *networkConn) SessionTimeout() time.Duration { return time.Duration(c.timeout.Load()) }

func (c *networkConn) dial(network, address string, timeout time.Duration) (net.Conn, error) {
	// The ticket comes first. A connection keeps the session alive, and with it the election's lock, which must not
	// stay with a ResourceManager that cannot log in.
	exchange, err := c.login.prepare(address)
	if err != nil {
		return nil, err
	}
	dialer := net.Dialer{Timeout: timeout}
	conn, err := dialer.DialContext(context.Background(), network, address)
	if err != nil {
		return nil, err
	}
	if c.tls != nil {
		conn = certs.Secure(conn, address, c.tls)
	}
	if exchange != nil {
		conn = &saslConn{Conn: conn, login: c.login, exchange: exchange}
	}
	conn = &timeoutReader{Conn: conn, timeout: &c.timeout}
	return newMultiReadConn(conn, &c.multiReads, c.maxFrame), nil
}

// timeoutReader picks the session's time-out from the server's ConnectResponse as that goes by. The time-out may be
// less than was asked for, the lease depends on it, and the library keeps it to itself.
//
//	length (4 bytes) | protocol version (4) | time-out in ms (4) | ...
type timeoutReader struct {
	net.Conn
	timeout *atomic.Int64
	// start collects the first bytes from the server, until the time-out is among them.
	start []byte
}

func (r *timeoutReader) Read(p []byte) (int, error) {
	n, err := r.Conn.Read(p)
	if len(r.start) >= timeoutEnd {
		return n, err
	}
	r.start = append(r.start, p[:n]...)
	if len(r.start) >= timeoutEnd {
		millis := binary.BigEndian.Uint32(r.start[timeoutStart:])
		r.timeout.Store(int64(time.Duration(millis) * time.Millisecond))
	}
	return n, err
}

// serverList is a zk.HostProvider that hands out the servers as they are written, so that each dial looks its name up
// anew. The library's own provider looks names up once, and fails if any of them is unknown.
type serverList struct {
	servers []string
	current int
	// tried counts the servers that have been handed out since the last connection.
	tried int
}

func (l *serverList) Init(servers []string) error {
	l.servers = servers
	return nil
}

func (l *serverList) Len() int { return len(l.servers) }

// Next also reports when every server has been tried in vain, which has the library pause and fail the waiting calls.
func (l *serverList) Next() (server string, allTried bool) {
	allTried = l.tried > 0 && l.tried%len(l.servers) == 0
	l.tried++
	l.current = (l.current + 1) % len(l.servers)
	return l.servers[l.current], allTried
}

func (l *serverList) Connected() { l.tried = 0 }

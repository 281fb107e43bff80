package zookeeper

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
)

const (
	codeUnimplemented = -6
	codeNoAuth        = -102
	// largeSize is such that two znodes are more than the library takes in one frame.
	largeSize = frameOverhead * 2 / 3
)

func numbers(values ...int32) []byte {
	encoded, _ := binary.Append(nil, binary.BigEndian, values)
	return encoded
}

func withLength(data []byte) []byte { return append(numbers(int32(len(data))), data...) }

func resultHead(operation int32, isEnd byte, code int32) []byte {
	return slices.Concat(numbers(operation), []byte{isEnd}, numbers(code))
}

// readingServer answers reads of a few fixed znodes, each of which has 7 children.
type readingServer struct {
	// multiRead is what it does with one: "answers", "hangs up" or "ignores".
	multiRead string
	// forgetsSessions gives each connection a new session.
	forgetsSessions  bool
	lastSession      atomic.Int32
	gets, multiReads atomic.Int32
}

func (s *readingServer) get(path string) (body []byte, code int32) {
	stat := make([]byte, statSize)
	stat[numChildrenStart+3] = 7
	switch path {
	case "/missing":
		return nil, codeNoNode
	case "/denied":
		return nil, codeNoAuth
	case "/null":
		return append(numbers(-1), stat...), 0
	case "/large":
		return append(withLength(bytes.Repeat([]byte("x"), largeSize)), stat...), 0
	}
	return append(withLength([]byte("in "+path)), stat...), 0
}

func (s *readingServer) getAll(request []byte) (body []byte) {
	for request[lengthSize] == 0 {
		var path string
		path, request = cutPath(request[resultHeadSize:])
		result, code := s.get(path)
		if code == 0 {
			body = slices.Concat(body, resultHead(getOperation, 0, 0), result)
		} else {
			body = slices.Concat(body, resultHead(-1, 0, code), numbers(code))
		}
	}
	return append(body, resultHead(-1, 1, -1)...)
}

// cutPath also takes the byte that says whether to watch.
func cutPath(request []byte) (path string, rest []byte) {
	end := lengthSize + binary.BigEndian.Uint32(request)
	return string(request[lengthSize:end]), request[end+1:]
}

func (s *readingServer) serve(conn net.Conn) {
	defer conn.Close()
	for isFirst := true; ; isFirst = false {
		var length uint32
		err := binary.Read(conn, binary.BigEndian, &length)
		request := make([]byte, length)
		if _, readErr := io.ReadFull(conn, request); errors.Join(err, readErr) != nil {
			return
		}
		if isFirst {
			if s.forgetsSessions {
				s.lastSession.Add(1)
			}
			_, _ = conn.Write(withLength(numbers(0, 60_000, 0, 1+s.lastSession.Load(), 0)))
			continue
		}
		var body []byte
		var code int32
		switch binary.BigEndian.Uint32(request[4:]) {
		case getOperation:
			s.gets.Add(1)
			path, _ := cutPath(request[8:])
			body, code = s.get(path)
		case existsOperation:
			code = codeNoNode
		case multiReadOperation:
			s.multiReads.Add(1)
			if s.multiRead == "ignores" {
				continue
			}
			body = s.getAll(request[8:])
			if s.multiRead == "hangs up" {
				body, code = nil, codeUnimplemented
			}
		}
		_, _ = conn.Write(withLength(slices.Concat(request[:4], numbers(0, 0, code), body)))
		if code == codeUnimplemented {
			return
		}
	}
}

func (s *readingServer) dial(t *testing.T) *networkConn {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			serving.Go(func() { s.serve(conn) })
		}
	})
	config := Config{Servers: []string{listener.Addr().String()}, Timeout: time.Minute}
	conn, err := Dial(config, 0, nil, slog.New(slog.DiscardHandler))
	must(t, err)
	t.Cleanup(func() {
		conn.Close()
		listener.Close()
		serving.Wait()
	})
	return conn.(*networkConn)
}

func TestManyZNodesAreReadFromAServerOfAnyAge(t *testing.T) {
	paths := []string{"/a", "/missing", "/large", "/null", "/denied", "/large", "/b"}
	large := ZNode{Exists: true, Data: []byte(strings.Repeat("x", largeSize)), NumChildren: 7}
	want := []ZNode{
		{Exists: true, Data: []byte("in /a"), NumChildren: 7}, {}, large, {Exists: true, NumChildren: 7},
		{Err: zk.ErrNoAuth}, large, {Exists: true, Data: []byte("in /b"), NumChildren: 7},
	}
	for multiRead, wantRequests := range map[string][2]int32{
		"answers":  {2, 2},
		"hangs up": {1, 14},
		"ignores":  {1, 14},
	} {
		server := &readingServer{multiRead: multiRead}
		conn := server.dial(t)
		if multiRead == "ignores" {
			conn.askedTimeout = time.Millisecond
			_, _, err := conn.Exists("/")
			must(t, err)
		}
		for range 2 {
			wantEqual(t, "from a server that "+multiRead, conn.GetMany(paths), want)
		}
		requests := [2]int32{server.multiReads.Load(), server.gets.Load()}
		if multiRead == "ignores" {
			// Nothing says that the request has arrived by now.
			requests[0] = 1
		}
		wantEqual(t, "the multi-reads and gets of one that "+multiRead, requests, wantRequests)
	}
}

func TestReadingDoesNotGoOnInAnotherSession(t *testing.T) {
	conn := (&readingServer{multiRead: "hangs up", forgetsSessions: true}).dial(t)
	must(t, GetOne(conn, "/a").Err)
	wantEqual(t, "the error", conn.GetMany([]string{"/a"})[0].Err, zk.ErrSessionExpired)
}

func TestAReplyThatIsCutShortIsAnError(t *testing.T) {
	reply := (&readingServer{}).getAll(encodeMultiRead(1, []string{"/a", "/missing", "/b"})[operationEnd:])
	for length := range len(reply) - resultHeadSize {
		if _, err := decodeMultiRead(reply[:length], make([]ZNode, 3)); err == nil {
			t.Errorf("%d bytes of %d are taken for a whole reply", length, len(reply))
		}
	}
}

package zookeeper

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"
)

// Since 3.6 a server reads many znodes for one request, which costs it little more than reading one. The library lacks
// that call. So it is given an Exists of a made-up path, and the connection sends the multi-read in its place. The
// library thus still orders the call after the logins, and fails it in an outage.
//
//	request: length (4) | xid (4) | 22 (4) | { 4 (4) | 0 (1) | -1 (4) | path | 0 (1) } | end
//	reply:   length (4) | xid (4) | zxid (8) | error (4) | { result } | end
//	result:  4 (4) | 0 (1) | 0 (4) | data | stat (68),  or  -1 (4) | 0 (1) | error (4) | error (4)
//	end:     -1 (4) | 1 (1) | -1 (4)
const (
	existsOperation    = 3
	getOperation       = 4
	multiReadOperation = 22

	codeNoNode = -101

	lengthSize     = 4
	xidEnd         = 8
	operationEnd   = 12
	pathStart      = 16
	replyBodyStart = 20
	resultHeadSize = 9
	// A stat has the number of children at numChildrenStart.
	statSize         = 68
	numChildrenStart = 56

	placeholderPrefix = "/spindle-multi-read-"
	readBufferSize    = 32 << 10
)

var errNoMultiRead = errors.New("the server has not answered a multi-read")

// ZNode is what GetMany finds at a path.
type ZNode struct {
	Exists      bool
	Data        []byte
	NumChildren int32
	// Err says why the path could not be read. It is nil for one that is missing.
	Err error
}

// GetOne reads a znode with a request of its own.
func GetOne(conn Conn, path string) ZNode {
	data, stat, err := conn.Get(path)
	switch {
	case errors.Is(err, zk.ErrNoNode):
		return ZNode{}
	case err != nil:
		return ZNode{Err: err}
	}
	return ZNode{Exists: true, Data: data, NumChildren: stat.NumChildren}
}

// multiRead is one call. Its reply may be looked at once the library has returned from it without an error.
type multiRead struct {
	paths []string
	reply []byte
}

// GetMany implements Conn.
func (c *networkConn) GetMany(paths []string) []ZNode {
	znodes := make([]ZNode, len(paths))
	if len(paths) == 0 {
		return znodes
	}
	session := c.SessionID()
	unread := c.getTogether(paths, znodes)
	var reads sync.WaitGroup
	for _, i := range unread {
		reads.Go(func() { znodes[i] = GetOne(c, paths[i]) })
	}
	reads.Wait()
	// A new session may be with a server that has not seen all that the old one had.
	if session != 0 && session != c.SessionID() {
		return slices.Repeat([]ZNode{{Err: zk.ErrSessionExpired}}, len(paths))
	}
	return znodes
}

// getTogether fills in what one multi-read finds, and returns the indexes of the paths that it could not read.
func (c *networkConn) getTogether(paths []string, znodes []ZNode) (unread []int) {
	if !c.lacksMultiRead.Load() {
		reply, err := c.callMultiRead(paths)
		if err == nil {
			unread, err = decodeMultiRead(reply, znodes)
		}
		if err == nil {
			return unread
		}
		if !errors.Is(err, zk.ErrNoServer) {
			c.giveUpMultiRead(err)
		}
	}
	unread = make([]int, len(paths))
	for i := range unread {
		unread[i] = i
	}
	return unread
}

// giveUpMultiRead follows any failure, since an older server hangs up, and its refusal may be lost in that. It returns
// once the library has connected again.
func (c *networkConn) giveUpMultiRead(cause error) {
	// The first call may still go out on the old connection.
	const tries = 3
	if !c.lacksMultiRead.Swap(true) {
		c.log.Info("reading from ZooKeeper one znode at a time, as is usual before its version 3.6", "cause", cause)
	}
	for range tries {
		if _, _, err := c.Exists("/"); !IsOutage(err) || errors.Is(err, zk.ErrNoServer) {
			return
		}
	}
}

// callMultiRead returns the body of the reply.
func (c *networkConn) callMultiRead(paths []string) ([]byte, error) {
	call := &multiRead{paths: paths}
	placeholder := placeholderPrefix + strconv.FormatInt(c.lastMultiRead.Add(1), 10)
	c.multiReads.Store(placeholder, call)
	outcome := make(chan error, 1)
	go func() {
		defer c.multiReads.Delete(placeholder)
		_, _, err := c.Exists(placeholder)
		outcome <- err
	}()
	select {
	case err := <-outcome:
		if err != nil {
			return nil, err
		}
		return call.reply, nil
	case <-time.After(c.askedTimeout):
		// The oldest servers pass over a request that they do not know.
		return nil, errNoMultiRead
	}
}

func encodeMultiRead(xid uint32, paths []string) []byte {
	const minusOne = 0xffffffff
	frame := binary.BigEndian.AppendUint32(make([]byte, lengthSize), xid)
	frame = binary.BigEndian.AppendUint32(frame, multiReadOperation)
	for _, path := range paths {
		frame = append(binary.BigEndian.AppendUint32(frame, getOperation), 0)
		frame = binary.BigEndian.AppendUint32(frame, minusOne)
		frame = binary.BigEndian.AppendUint32(frame, uint32(len(path)))
		frame = append(append(frame, path...), 0)
	}
	frame = append(binary.BigEndian.AppendUint32(frame, minusOne), 1)
	frame = binary.BigEndian.AppendUint32(frame, minusOne)
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-lengthSize))
	return frame
}

// decodeMultiRead fills in znodes, and returns the indexes of those that the server has refused to read.
func decodeMultiRead(reply []byte, znodes []ZNode) (refused []int, err error) {
	number := func(at int) int { return int(int32(binary.BigEndian.Uint32(reply[at:]))) }
	const dataStart = resultHeadSize + lengthSize
	for i := range znodes {
		if len(reply) < dataStart {
			return nil, errNoMultiRead
		}
		if number(0) != getOperation {
			if number(resultHeadSize) != codeNoNode {
				refused = append(refused, i)
			}
			reply = reply[dataStart:]
			continue
		}
		// A length of -1 stands for no data.
		length := number(resultHeadSize)
		statStart := dataStart + max(length, 0)
		if len(reply) < statStart+statSize {
			return nil, errNoMultiRead
		}
		znodes[i] = ZNode{Exists: true, NumChildren: int32(number(statStart + numChildrenStart))}
		if length >= 0 {
			znodes[i].Data = bytes.Clone(reply[dataStart:statStart])
		}
		reply = reply[statStart+statSize:]
	}
	return refused, nil
}

// multiReadConn exchanges the library's placeholders for multi-reads, and keeps their replies from it.
type multiReadConn struct {
	net.Conn
	// unsent has each call by its placeholder, and sent by its xid.
	unsent *sync.Map
	sent   sync.Map
	// maxResult bounds the bytes that a reply may have for each path.
	maxResult int

	buffered *bufio.Reader
	// frame is what the library has yet to read of the current frame.
	frame io.LimitedReader
}

func newMultiReadConn(conn net.Conn, unsent *sync.Map, maxResult int) *multiReadConn {
	buffered := bufio.NewReaderSize(conn, readBufferSize)
	return &multiReadConn{Conn: conn, unsent: unsent, maxResult: maxResult, buffered: buffered}
}

// Write relies on the library's writing one whole frame at a time.
func (c *multiReadConn) Write(frame []byte) (int, error) {
	if len(frame) <= pathStart || binary.BigEndian.Uint32(frame[xidEnd:operationEnd]) != existsOperation {
		return c.Conn.Write(frame)
	}
	// The last byte says whether to watch.
	path := frame[pathStart : len(frame)-1]
	call, isPlaceholder := c.unsent.Load(string(path))
	if !isPlaceholder {
		return c.Conn.Write(frame)
	}
	xid := binary.BigEndian.Uint32(frame[lengthSize:])
	c.sent.Store(xid, call)
	if _, err := c.Conn.Write(encodeMultiRead(xid, call.(*multiRead).paths)); err != nil {
		return 0, err
	}
	return len(frame), nil
}

func (c *multiReadConn) Read(p []byte) (int, error) {
	if c.frame.N == 0 {
		if err := c.nextFrame(); err != nil {
			return 0, err
		}
	}
	return c.frame.Read(p)
}

func (c *multiReadConn) nextFrame() error {
	head, err := c.buffered.Peek(xidEnd)
	if err != nil {
		return err
	}
	size := lengthSize + int64(binary.BigEndian.Uint32(head))
	sent, isMultiRead := c.sent.LoadAndDelete(binary.BigEndian.Uint32(head[lengthSize:]))
	if !isMultiRead {
		c.frame = io.LimitedReader{R: c.buffered, N: size}
		return nil
	}
	call := sent.(*multiRead)
	if size < replyBodyStart || size > int64(len(call.paths)*c.maxResult) {
		return fmt.Errorf("a reply of %d bytes is not one to a read of %d znodes", size, len(call.paths))
	}
	frame := make([]byte, size)
	if _, err := io.ReadFull(c.buffered, frame); err != nil {
		return err
	}
	call.reply = frame[replyBodyStart:]
	// The library is told of the server's refusal, or else that its placeholder does not exist.
	code := cmp.Or(int32(binary.BigEndian.Uint32(frame[replyErrorStart:])), codeNoNode)
	binary.BigEndian.PutUint32(frame, replyBodyStart-lengthSize)
	binary.BigEndian.PutUint32(frame[replyErrorStart:], uint32(code))
	c.frame = io.LimitedReader{R: bytes.NewReader(bytes.Clone(frame[:replyBodyStart])), N: replyBodyStart}
	return nil
}

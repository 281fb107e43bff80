package hrpc

import (
	"bytes"
	"net"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/spindle-yarn/spindle/internal/limit"
)

const (
	// A poller with many connections rests between batches, so that one waking serves several calls. A batch and its
	// rest take restPerConnection for each connection, up to longestRest. A rest below shortestRest is skipped.
	restPerConnection = 3 * time.Microsecond
	longestRest       = 8 * time.Millisecond
	shortestRest      = time.Millisecond

	// maxBatch is the most connections that one batch answers.
	maxBatch = 128
	// maxPollers is low because handlers share state, so more pollers would mostly wait for one another.
	maxPollers = 4
)

// pollerCount gives a server one poller for every two processors.
func pollerCount() int {
	return min(max(runtime.GOMAXPROCS(0)/2, 1), maxPollers)
}

// poller answers the Polled calls of many connections from one goroutine, with an epoll instance of its own. Waking a
// goroutine for each small call costs more than the call: with 2,000 peers the poller saves a fifth of the CPU time.
//
// It handles only the common case, which is a whole frame that holds a Polled call, whose success can be written at
// once. At anything else it hands the connection back to its own goroutine, which waits in park meanwhile.
type poller struct {
	mu sync.Mutex
	// epoll is open, and one goroutine serves it, exactly while parked is not empty.
	epoll int
	// parked has the connections by their descriptors.
	parked map[int32]*parkedConn
}

// parkedConn is a connection while a poller has it.
type parkedConn struct {
	conn *serverConn
	// fd is a duplicate of the socket's descriptor, of which Go's runtime knows nothing.
	fd int
	// handedBack is closed once the fields below say where the poller has stopped.
	handedBack chan struct{}

	// unread is what has been read and not answered, and unsent is the rest of a reply.
	unread []byte
	unsent []byte
	// mustClose says that the connection ends once unsent has been sent.
	mustClose bool
}

// canPark reports whether a poller could take over now. It reads the socket itself, so it would miss input that is
// buffered, and it cannot unwrap what SASL protects.
func (c *serverConn) canPark() bool {
	return c.poller != nil && c.layer == nil && c.in.Buffered() == 0 && c.unread.Len() == 0
}

// park gives the connection to its poller, and returns when that hands it back. No call may be running. If the
// process is out of descriptors, park returns at once and the connection goes on as it was.
func (c *serverConn) park() error {
	fd, duplicated := duplicateDescriptor(c.socket)
	if !duplicated {
		return nil
	}
	parked := &parkedConn{conn: c, fd: fd, handedBack: make(chan struct{})}
	c.peer.Parked = true
	defer func() { c.peer.Parked = false }()
	if err := c.poller.add(parked); err != nil {
		return syscall.Close(fd)
	}
	// Go's own poller would go on waking for a socket that it has open. The connection still counts for its address.
	_ = limit.Uncounted(c.socket).Close()
	select {
	case <-parked.handedBack:
	case <-c.ctx.Done():
		// The poller then reads the end of the input, and hands the connection back.
		_ = syscall.Shutdown(fd, syscall.SHUT_RDWR)
		<-parked.handedBack
	}
	return c.resume(parked)
}

func duplicateDescriptor(socket net.Conn) (duplicate int, ok bool) {
	raw, err := socket.(syscall.Conn).SyscallConn()
	if err != nil {
		return 0, false
	}
	_ = raw.Control(func(fd uintptr) {
		duplicate, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0)
		ok = err == nil
	})
	return duplicate, ok
}

// resume makes an ordinary socket of the poller's descriptor, and goes on where the poller has stopped.
func (c *serverConn) resume(parked *parkedConn) error {
	file := os.NewFile(uintptr(parked.fd), "socket")
	socket, err := net.FileConn(file)
	_ = file.Close()
	if err != nil {
		return err
	}
	c.useSocket(socket, parked.unread)
	if len(parked.unsent) > 0 {
		_, err = c.Write(parked.unsent)
	}
	if parked.mustClose {
		return net.ErrClosed
	}
	return err
}

// add starts to watch a connection. The first connection also starts the poller's goroutine.
func (p *poller) add(parked *parkedConn) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	first := len(p.parked) == 0
	if first {
		epoll, err := syscall.EpollCreate1(syscall.EPOLL_CLOEXEC)
		if err != nil {
			return err
		}
		p.epoll = epoll
		p.parked = map[int32]*parkedConn{}
	}
	interest := syscall.EpollEvent{Events: syscall.EPOLLIN, Fd: int32(parked.fd)}
	if err := syscall.EpollCtl(p.epoll, syscall.EPOLL_CTL_ADD, parked.fd, &interest); err != nil {
		if first {
			_ = syscall.Close(p.epoll)
		}
		return err
	}
	p.parked[int32(parked.fd)] = parked
	if first {
		go p.serve(p.epoll, parked.conn.server.AroundBatch)
	}
	return nil
}

// find returns the connection that has the descriptor, and how many the poller has.
func (p *poller) find(fd int32) (parked *parkedConn, count int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.parked[fd], len(p.parked)
}

// handBack wakes a connection's own goroutine, and returns how many connections the poller still has.
func (p *poller) handBack(parked *parkedConn) (count int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = syscall.EpollCtl(p.epoll, syscall.EPOLL_CTL_DEL, parked.fd, nil)
	delete(p.parked, int32(parked.fd))
	close(parked.handedBack)
	return len(p.parked)
}

// serve answers batches until it has handed back its last connection.
func (p *poller) serve(epoll int, aroundBatch func(answer func())) {
	defer syscall.Close(epoll)
	if aroundBatch == nil {
		aroundBatch = func(answer func()) { answer() }
	}
	events := make([]syscall.EpollEvent, maxBatch)
	buffer := make([]byte, largeFrame)
	scratch := new(call)
	timer := newRestTimer()
	defer timer.close()

	var ready []syscall.EpollEvent
	connections := 1
	answerReady := func() {
		for _, event := range ready {
			var parked *parkedConn
			parked, connections = p.find(event.Fd)
			stays := parked.answerWaiting(buffer, scratch)
			if !stays {
				connections = p.handBack(parked)
			}
		}
	}
	for connections > 0 {
		ready = waitForInput(epoll, events)
		began := time.Now()
		aroundBatch(answerReady)
		period := min(time.Duration(connections)*restPerConnection, longestRest)
		rest := period - time.Since(began)
		moreAreWaiting := len(ready) == maxBatch
		if !moreAreWaiting && rest > shortestRest {
			timer.sleep(rest)
		}
	}
}

// waitForInput returns the part of events that it has filled in, which is empty if a signal has interrupted it.
func waitForInput(epoll int, events []syscall.EpollEvent) []syscall.EpollEvent {
	const dontWait, waitForever = 0, -1
	// As in rawSocket, Go's scheduler is told only of a system call that may wait.
	found, _, errno := syscall.RawSyscall6(syscall.SYS_EPOLL_PWAIT,
		uintptr(epoll), uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)), dontWait, 0, 0)
	if errno == 0 && found > 0 {
		return events[:found]
	}
	n, _ := syscall.EpollWait(epoll, events, waitForever)
	return events[:max(n, 0)]
}

// answerWaiting reads once, and answers the calls that have come. It reports whether the connection may stay parked.
func (p *parkedConn) answerWaiting(buffer []byte, scratch *call) (stays bool) {
	received, errno := rawCall(syscall.SYS_READ, uintptr(p.fd), buffer)
	input := buffer[:received]
	for len(input) > 0 {
		body, rest, whole := cutFrame(input)
		if !whole || !p.parsePolledCall(body, scratch) {
			p.unread = bytes.Clone(input)
			return false
		}
		result := p.conn.execute(scratch)
		if result == postponed {
			p.unread = bytes.Clone(input)
			return false
		}
		input = rest
		sent, _ := rawCall(syscall.SYS_WRITE, uintptr(p.fd), scratch.replyFrame)
		if sent < len(scratch.replyFrame) || result != succeeded {
			p.unread = bytes.Clone(input)
			p.unsent = bytes.Clone(scratch.replyFrame[sent:])
			p.mustClose = result == failedFatally
			return false
		}
	}
	return received > 0 || errno == syscall.EAGAIN
}

// parsePolledCall fills in the call, and reports whether it is one that the poller may answer.
func (p *parkedConn) parsePolledCall(body frame, into *call) bool {
	if len(body) > p.conn.maxFrame {
		return false
	}
	if err := into.parse(body); err != nil || into.isPing() {
		return false
	}
	into.spec, into.unknown = p.conn.server.findMethod(into)
	return into.spec.Dispatch == Polled
}

package hrpc

import (
	"io"
	"os"
	"syscall"
	"unsafe"
)

// rawSocket reads and writes without telling Go's scheduler of the system call, which is safe because the socket never
// blocks. An ordinary system call from an idle process wakes the scheduler's monitor thread, and that costs as much as
// answering a small call. It serves one reader and one writer at a time.
type rawSocket struct {
	conn    syscall.RawConn
	reading transfer
	writing transfer
}

// transfer is the arguments and results of the read or the write that is under way.
type transfer struct {
	name string
	trap uintptr
	// attempt is the method try, bound once so that a transfer allocates nothing.
	attempt func(fd uintptr) (done bool)

	data  []byte
	moved int
	errno syscall.Errno
}

// withRawCalls returns a rawSocket for conn, or conn itself if it has no descriptor.
func withRawCalls(conn io.ReadWriter) io.ReadWriter {
	socket, hasDescriptor := conn.(syscall.Conn)
	if !hasDescriptor {
		return conn
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return conn
	}
	s := &rawSocket{
		conn:    raw,
		reading: transfer{name: "read", trap: syscall.SYS_READ},
		writing: transfer{name: "write", trap: syscall.SYS_WRITE},
	}
	s.reading.attempt = s.reading.try
	s.writing.attempt = s.writing.try
	return s
}

func (s *rawSocket) Read(into []byte) (int, error) {
	n, err := s.reading.run(into, s.conn.Read)
	if n == 0 && err == nil && len(into) > 0 {
		return 0, io.EOF
	}
	return n, err
}

func (s *rawSocket) Write(data []byte) (int, error) {
	sent := 0
	for sent < len(data) {
		n, err := s.writing.run(data[sent:], s.conn.Write)
		sent += n
		if err != nil {
			return sent, err
		}
	}
	return sent, nil
}

// run moves some of data. untilDone is the Read or Write of a RawConn, which waits for the socket between attempts.
func (t *transfer) run(data []byte, untilDone func(attempt func(fd uintptr) bool) error) (int, error) {
	t.data = data
	t.moved = 0
	err := untilDone(t.attempt)
	t.data = nil
	if err == nil && t.errno != 0 {
		err = os.NewSyscallError(t.name, t.errno)
	}
	return t.moved, err
}

func (t *transfer) try(fd uintptr) (done bool) {
	t.moved, t.errno = rawCall(t.trap, fd, t.data)
	return t.errno != syscall.EAGAIN
}

// rawCall makes one read or write. It moves at most largeFrame bytes, because the garbage collector cannot stop the
// goroutine while the kernel copies.
func rawCall(trap, fd uintptr, data []byte) (moved int, errno syscall.Errno) {
	length := min(len(data), largeFrame)
	n, _, errno := syscall.RawSyscall(trap, fd, uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(length))
	return max(int(n), 0), errno
}

package hrpc

import (
	"io"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// restTimer sleeps on a timer of the kernel's, which Go's scheduler waits for as it does for a socket. One of Go's own
// timers would wake two more threads each time, and a poller rests over a hundred times a second.
type restTimer struct {
	// file is nil if the process was out of descriptors.
	file     *os.File
	fd       uintptr
	expiries io.Reader
	count    [8]byte
}

func newRestTimer() *restTimer {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return &restTimer{}
	}
	file := os.NewFile(uintptr(fd), "timer")
	return &restTimer{file: file, fd: uintptr(fd), expiries: withRawCalls(file)}
}

// sleep takes a positive duration.
func (t *restTimer) sleep(d time.Duration) {
	if t.file == nil {
		time.Sleep(d)
		return
	}
	once := unix.ItimerSpec{Value: unix.NsecToTimespec(d.Nanoseconds())}
	_, _, errno := syscall.RawSyscall6(unix.SYS_TIMERFD_SETTIME, t.fd, 0, uintptr(unsafe.Pointer(&once)), 0, 0, 0)
	if errno == 0 {
		_, _ = t.expiries.Read(t.count[:])
	}
}

func (t *restTimer) close() {
	if t.file != nil {
		_ = t.file.Close()
	}
}

// Package supervisor is the process that stands between a node manager and one
// container. It outlives the node manager, adopts every orphan below it, ends
// them all when the container ends or is stopped, and only then writes the exit
// status to a file.
//
// It is the node manager's own binary run again under the name Name, and takes
// over in this package's init. Go initializes a package as soon as its imports
// are ready, so by importing little more than syscall it runs before the rest
// of the binary has touched any memory. Importing os or fmt would undo that.
//
//	argv   Name, status file, milliseconds from TERM to KILL, command...
//	fd 3   the control pipe: a byte or the end of file stops the container
package supervisor

import (
	"strconv"
	"syscall"
	"time"
)

// Name is the supervisor's argv[0].
const Name = "spindle-supervisor"

// The status file is one line: the format's version, how the command ended, and its exit code.
const (
	StatusVersion = "v1"
	Exited        = "exited"
	Stopped       = "stopped"
)

const (
	controlFD         = 3
	prSetChildReaper  = 36
	exitCannotExecute = 126
	killPause         = 5 * time.Millisecond
)

func init() {
	if args := fields(readFile("/proc/self/cmdline"), 0); len(args) > 3 && args[0] == Name {
		delay, _ := strconv.Atoi(args[2])
		how, code := supervise(args[3:], time.Duration(delay)*time.Millisecond)
		if err := writeFile(args[1], StatusVersion+" "+how+" "+strconv.Itoa(code)+"\n"); err != nil {
			complain("cannot write "+args[1], err)
		}
		syscall.Exit(code)
	}
}

func supervise(command []string, killDelay time.Duration) (how string, code int) {
	syscall.CloseOnExec(controlFD)
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, prSetChildReaper, 1, 0); errno != 0 {
		complain("cannot adopt orphans", errno)
		return Exited, exitCannotExecute
	}
	// A process group of its own keeps a "kill 0" in the container from reaching the supervisor.
	leader, err := syscall.ForkExec(command[0], command, &syscall.ProcAttr{Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Setpgid: true}})
	if err != nil {
		complain("cannot run "+command[0], err)
		return Exited, exitCannotExecute
	}
	exit, allGone, stop := make(chan int, 1), make(chan struct{}), make(chan struct{})
	go reap(leader, exit, allGone)
	go awaitStop(stop)
	select {
	case code = <-exit:
		endAll(allGone, killDelay)
		return Exited, code
	case <-stop:
		endAll(allGone, killDelay)
		return Stopped, <-exit
	}
}

// reap collects children, adopted ones too, until there are none.
func reap(leader int, exit chan<- int, allGone chan<- struct{}) {
	code, ended := 0, false
	for {
		options := 0
		if ended {
			// If nothing else is left, as is usual, the exit is told together with that.
			options = syscall.WNOHANG
		}
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, options|syscall.WALL, nil)
		if err == syscall.ECHILD {
			close(allGone)
		}
		if ended {
			exit <- code
			ended = false
		}
		switch {
		case err == syscall.ECHILD:
			return
		case pid == leader && status.Signaled():
			code, ended, leader = 128+int(status.Signal()), true, -2
		case pid == leader:
			code, ended, leader = status.ExitStatus(), true, -2
		}
	}
}

func awaitStop(stop chan<- struct{}) {
	var b [1]byte
	for {
		if _, err := syscall.Read(controlFD, b[:]); err != syscall.EINTR {
			close(stop)
			return
		}
	}
}

// endAll asks every descendant to end, and after the delay kills until none is left.
func endAll(allGone <-chan struct{}, delay time.Duration) {
	select {
	case <-allGone:
		return
	default:
	}
	for signal := syscall.SIGTERM; ; signal, delay = syscall.SIGKILL, killPause {
		for _, pid := range descendants() {
			_ = syscall.Kill(pid, signal)
		}
		select {
		case <-allGone:
			return
		case <-time.After(delay):
		}
	}
}

func complain(what string, err error) {
	_, _ = syscall.Write(2, []byte(Name+": "+what+": "+err.Error()+"\n"))
}

// Package exitcode gives a command's end as the number that a shell would.
package exitcode

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"syscall"
)

// OfSignal is the code of a process that the signal ended.
func OfSignal(signal syscall.Signal) int { return 128 + int(signal) }

// Of is the code of a process that has ended.
func Of(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return OfSignal(status.Signal())
	}
	return state.ExitCode()
}

// OfStartError is 127 for a command that was not found, and 126 for one that could not be run.
func OfStartError(err error) int {
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return 127
	}
	return 126
}

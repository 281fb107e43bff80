package supervisor

import (
	"strconv"
	"syscall"
)

// These helpers stand in for os and strings, which the package must not import.

// descendants lists the processes below this one, parents first.
func descendants() []int {
	children := map[int][]int{}
	for _, name := range readDir("/proc") {
		if pid, err := strconv.Atoi(name); err == nil {
			parent := parentOf(readFile("/proc/" + name + "/stat"))
			children[parent] = append(children[parent], pid)
		}
	}
	found := children[syscall.Getpid()]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
		// The scan is no snapshot, so a reused pid could make a loop.
		delete(children, found[i])
	}
	return found
}

// parentOf reads "pid (name) state parent ...", where the name may hold anything. It gives 0 for a process that has gone.
func parentOf(stat []byte) int {
	end := len(stat)
	for end > 0 && stat[end-1] != ')' {
		end--
	}
	rest := fields(stat[end:], ' ')
	if len(rest) < 3 {
		return 0
	}
	parent, _ := strconv.Atoi(rest[2])
	return parent
}

// fields gives the pieces that each end in the terminator.
func fields(data []byte, terminator byte) []string {
	var pieces []string
	start := 0
	for i, b := range data {
		if b == terminator {
			pieces, start = append(pieces, string(data[start:i])), i+1
		}
	}
	return pieces
}

// readFile gives what it could read.
func readFile(path string) []byte {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer syscall.Close(fd)
	var data []byte
	var piece [512]byte
	for {
		n, _ := syscall.Read(fd, piece[:])
		if n <= 0 {
			return data
		}
		data = append(data, piece[:n]...)
	}
}

func readDir(path string) []string {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil
	}
	defer syscall.Close(fd)
	var names []string
	piece := make([]byte, 8192)
	for {
		n, _ := syscall.ReadDirent(fd, piece)
		if n <= 0 {
			return names
		}
		_, _, names = syscall.ParseDirent(piece[:n], -1, names)
	}
}

// writeFile makes the file appear whole or not at all.
func writeFile(path, content string) error {
	fd, err := syscall.Open(path+".new", syscall.O_WRONLY|syscall.O_CREAT|syscall.O_TRUNC|syscall.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	if _, err := syscall.Write(fd, []byte(content)); err != nil {
		return err
	}
	return syscall.Rename(path+".new", path)
}

package nm

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spindle-yarn/spindle/internal/nm/proc"
)

// errorLogTails gives the end of what the shell complained of, and of the newest log with stderr in its name.
func errorLogTails(logDir string, limit int64) string {
	var prelaunch, stderr fs.FileInfo
	entries, _ := os.ReadDir(logDir)
	for _, entry := range entries {
		info, err := entry.Info()
		switch {
		case err != nil || !info.Mode().IsRegular() || info.Size() == 0:
		case info.Name() == proc.PrelaunchErr:
			prelaunch = info
		case strings.Contains(strings.ToLower(info.Name()), "stderr") && (stderr == nil || info.ModTime().After(stderr.ModTime())):
			stderr = info
		}
	}
	return tail(logDir, prelaunch, limit) + tail(logDir, stderr, limit)
}

func tail(dir string, log fs.FileInfo, limit int64) string {
	if log == nil {
		return ""
	}
	file, err := os.Open(filepath.Join(dir, log.Name()))
	if err != nil {
		return err.Error() + "\n"
	}
	defer file.Close()
	text, _ := io.ReadAll(io.NewSectionReader(file, max(log.Size()-limit, 0), limit))
	return fmt.Sprintf("Last %d bytes of %s :\n%s\n", limit, log.Name(), strings.ToValidUTF8(strings.TrimRight(string(text), "\n"), "\uFFFD"))
}

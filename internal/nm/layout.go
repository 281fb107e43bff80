package nm

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spindle-yarn/spindle/internal/msg"
	"github.com/spindle-yarn/spindle/internal/wire/token"
	"github.com/spindle-yarn/spindle/yarn"
)

// The folders are Hadoop's, because frameworks and shuffle services rely on them:
//
//	<local dir>/usercache/<user>/appcache/<app>/filecache/    fetched files
//	<local dir>/usercache/<user>/appcache/<app>/<container>/  the working folder
//	<local dir>/nmPrivate/<app>/<container>/                  the supervisor's files
//	<log dir>/<app>/<container>/
const (
	userCache   = "usercache"
	privateRoot = "nmPrivate"

	scriptFile = "launch_container.sh"
	tokensFile = "container_tokens"
)

func userDir(localDir, user string) string { return filepath.Join(localDir, userCache, user) }

func appDir(localDir, user string, id yarn.AppID) string {
	return filepath.Join(userDir(localDir, user), "appcache", id.String())
}

func privateAppDir(localDir string, id yarn.AppID) string {
	return filepath.Join(localDir, privateRoot, id.String())
}

func appLogDir(logDir string, id yarn.AppID) string { return filepath.Join(logDir, id.String()) }

// layout is one container's folders. The lists have an entry for every good disk.
type layout struct {
	work, log, private, cache                 string
	userDirs, appDirs, containerDirs, logDirs []string
}

// newLayout takes the disks in turn.
func newLayout(d disks, turn int, grant msg.Grant) layout {
	var l layout
	app, name := grant.ID.Attempt.App, grant.ID.String()
	for _, dir := range d.localDirs {
		l.userDirs = append(l.userDirs, userDir(dir, grant.User)+"/")
		l.appDirs = append(l.appDirs, appDir(dir, grant.User, app))
		l.containerDirs = append(l.containerDirs, filepath.Join(appDir(dir, grant.User, app), name))
	}
	for _, dir := range d.logDirs {
		l.logDirs = append(l.logDirs, filepath.Join(appLogDir(dir, app), name))
	}
	disk := turn % len(d.localDirs)
	l.work, l.cache = l.containerDirs[disk], filepath.Join(l.appDirs[disk], "filecache")
	l.private = filepath.Join(privateAppDir(d.localDirs[disk], app), name)
	l.log = l.logDirs[turn%len(l.logDirs)]
	return l
}

func (l layout) script() string { return filepath.Join(l.work, scriptFile) }

func (l layout) create() error {
	for _, dir := range slices.Concat([]string{l.work}, l.appDirs, l.logDirs) {
		if err := os.MkdirAll(dir, 0o750); err != nil {
			return err
		}
	}
	return os.MkdirAll(l.private, 0o700)
}

// furnish fills the working folder. Going through a Root keeps one resource's link from leading another's elsewhere.
func (l layout) furnish(copies map[string]string, script, credentials []byte) error {
	work, err := os.OpenRoot(l.work)
	if err != nil {
		return err
	}
	defer work.Close()
	// Writing them anew turns no bytes into an empty file that Hadoop can read.
	parsed, err := token.ParseCredentials(credentials)
	if err != nil {
		return err
	}
	if err := errors.Join(work.WriteFile(scriptFile, script, 0o700), work.WriteFile(tokensFile, parsed.Encode(), 0o600)); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(copies)) {
		name := filepath.Clean(key)
		err := work.MkdirAll(filepath.Dir(name), 0o750)
		if err == nil {
			err = work.Symlink(copies[key], name)
		}
		if err != nil {
			return fmt.Errorf("cannot link the local resource %s: %w", key, err)
		}
	}
	// Frameworks point java.io.tmpdir here.
	if err := work.Mkdir("tmp", 0o750); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// Package dfs reads and writes files by URL, as Hadoop's FileSystem does: local files, HDFS, WebHDFS, HTTP, the
// object stores of Amazon, Google and Azure, and views that join them.
//
// A [Config] says how file systems are reached, an [Access] adds as whom, and [Access.Connect] returns the [FS] of
// one URL. To add a file system, implement FS and give it a scheme in connectDirectly and checkAuthority. An object
// store needs only an objectStore and a line in storeReader.
package dfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"strings"
	"syscall"
	"time"

	"github.com/spindle-yarn/spindle/internal/account"
	"github.com/spindle-yarn/spindle/yarn"
)

// FS is one file system, reached as one user. Paths are absolute. The error for a missing file wraps fs.ErrNotExist,
// that for a forbidden one wraps fs.ErrPermission, and one that may pass is an Unavailable.
type FS interface {
	// Stat follows a symbolic link.
	Stat(name string) (Info, error)
	// List does not follow the symbolic links in the folder.
	List(dir string) ([]Info, error)
	// Open returns a file's content from the offset on.
	Open(name string, offset int64) (io.ReadCloser, error)
	// Write makes or replaces a file with what fill writes. The file appears whole or not at all.
	Write(name string, mode fs.FileMode, fill func(io.Writer) error) error
	// Mkdir makes one folder with exactly the mode, or returns an error that wraps fs.ErrExist.
	Mkdir(dir string, mode fs.FileMode) error
	SetGroup(name, group string) error
	// RemoveAll deletes a file or a tree. It is no error if there is none.
	RemoveAll(name string) error
}

// Info describes a file or a folder, as Hadoop's FileStatus does.
type Info struct {
	// Name is the last element of the path.
	Name string
	// Size is -1 if it is not known.
	Size     int64
	Mode     fs.FileMode
	Modified time.Time
	// Precision is how far apart two readings of Modified may be, where that is more than a millisecond.
	Precision time.Duration
	// Target is where a symbolic link points.
	Target string
	// Owner is a user's name, or for a local file uidMark and a number. It is empty where files have no owners.
	Owner string
}

// uidMark begins the Owner of a local file, whose name would take a look-up.
const uidMark = "uid:"

// OwnerName returns the name of the user whom an Owner stands for.
func OwnerName(ctx context.Context, owner string) (string, error) {
	if uid, isLocal := strings.CutPrefix(owner, uidMark); isLocal {
		return account.NameOf(ctx, uid)
	}
	return owner, nil
}

func infoOf(info fs.FileInfo) Info {
	described := Info{Name: info.Name(), Size: info.Size(), Mode: info.Mode(), Modified: info.ModTime()}
	if stat, isLocal := info.Sys().(*syscall.Stat_t); isLocal {
		described.Owner = fmt.Sprint(uidMark, stat.Uid)
	}
	return described
}

// Access is the rights with which files are reached.
type Access struct {
	*Config
	// User is the name that HDFS is told.
	User string
	// Account has the rights to local files. If it is nil, this process uses its own.
	Account *account.Account
	// ForApp says that the access is on behalf of an application. A secure HDFS is then shown only Tokens, and never
	// the login or the tokens of this process.
	ForApp bool
	Tokens []yarn.Token
}

// Connect returns the file system of a qualified URL. Its connections, and any transfer on them, end when ctx does.
func (a Access) Connect(ctx context.Context, u *url.URL) (FS, error) {
	if !path.IsAbs(u.Path) {
		return nil, fmt.Errorf("the path %q is not absolute", u.Path)
	}
	// Local files need no Config.
	if u.Scheme == "file" {
		return Local(a.Account), nil
	}
	table, err := a.mountTableOf(u)
	if err != nil {
		return nil, err
	}
	if table != nil {
		return &viewFS{ctx: ctx, access: a, table: table, connected: map[string]FS{}}, nil
	}
	return a.connectDirectly(ctx, u)
}

// connectDirectly is Connect without mount tables.
func (a Access) connectDirectly(ctx context.Context, u *url.URL) (FS, error) {
	if err := checkAuthority(u); err != nil {
		return nil, err
	}
	switch u.Scheme {
	case "file":
		return Local(a.Account), nil
	case "hdfs":
		return a.connectHDFS(ctx, u)
	case "webhdfs", "swebhdfs":
		return a.connectWebHDFS(ctx, u)
	case "http", "https":
		return httpFS{ctx: ctx, client: a.newHTTPClient(ctx), site: *u}, nil
	default:
		return a.connectStore(ctx, u)
	}
}

// ListIfThere takes a folder that does not exist for an empty one.
func ListIfThere(files FS, dir string) ([]Info, error) {
	entries, err := files.List(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

// MkdirAll makes a folder and the missing ones above it. Others may be making the same folders at the same time.
func MkdirAll(files FS, dir string, mode fs.FileMode) error {
	_, err := files.Stat(dir)
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if dir != "/" {
		if err := MkdirAll(files, path.Dir(dir), mode); err != nil {
			return err
		}
	}
	if err := files.Mkdir(dir, mode); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

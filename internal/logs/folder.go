package logs

import (
	"io"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/spindle-yarn/spindle/internal/dfs"
	"github.com/spindle-yarn/spindle/internal/hostname"
	"github.com/spindle-yarn/spindle/internal/logs/source"
	"github.com/spindle-yarn/spindle/yarn"
)

// appFolder is the folder of one application's logs, as it was when it was listed.
type appFolder struct {
	files dfs.FS
	dir   string
	// uploads are in the order of their names, and so those of one node are in the order of their times.
	uploads []uploaded
	// names has all that is in the folder, even what is no upload.
	names map[string]bool
}

// uploaded is a file that a node has uploaded.
type uploaded struct {
	dfs.Info
	folder *appFolder
}

// listAppFolder returns what it has found, even with an error.
func listAppFolder(files dfs.FS, dir string) (*appFolder, error) {
	entries, err := dfs.ListIfThere(files, dir)
	folder := &appFolder{files: files, dir: dir, names: map[string]bool{}}
	for _, entry := range entries {
		folder.names[entry.Name] = true
		unfinished := strings.HasSuffix(entry.Name, dfs.TempSuffix)
		isHadoopsNote := strings.HasPrefix(entry.Name, ".") || strings.HasSuffix(entry.Name, checksumSuffix)
		if !unfinished && !isHadoopsNote {
			folder.uploads = append(folder.uploads, uploaded{Info: entry, folder: folder})
		}
	}
	return folder, err
}

// nodeFileName is the name of a node's file, without the time that tells its rounds apart.
func nodeFileName(node yarn.NodeID) string { return strings.ReplaceAll(node.String(), ":", "_") }

func (f *appFolder) uploadsOf(node yarn.NodeID) (uploads []uploaded) {
	prefix := nodeFileName(node) + "_"
	for _, u := range f.uploads {
		if strings.HasPrefix(u.Name+"_", prefix) {
			uploads = append(uploads, u)
		}
	}
	return uploads
}

// uploadsByAnyNameOf also finds what a node uploaded before it took its canonical name.
func (f *appFolder) uploadsByAnyNameOf(node yarn.NodeID) (uploads []uploaded) {
	uploads = f.uploadsOf(node)
	if len(uploads) > 0 {
		return uploads
	}
	for _, u := range f.uploads {
		host, hasPort := strings.CutSuffix(u.node(), "_"+strconv.Itoa(int(node.Port)))
		if hasPort && hostname.Alike(host, node.Host) {
			uploads = append(uploads, u)
		}
	}
	return uploads
}

// newName returns the name of a new file for a batch.
func (f *appFolder) newName(b Batch) string {
	// A NodeManager that was restarted must not replace what it uploaded as it stopped.
	if !b.Rolling && len(f.uploadsOf(b.Node)) == 0 {
		return nodeFileName(b.Node)
	}
	for millis := time.Now().UnixMilli(); ; millis++ {
		name := nodeFileName(b.Node) + "_" + strconv.FormatInt(millis, 10)
		if !f.names[name] {
			return name
		}
	}
}

// node is the file's name without the time of its round. No port has as many digits as a time.
func (u uploaded) node() string {
	const portDigits = 5
	last := strings.LastIndex(u.Name, "_")
	if last < 0 || len(u.Name[last+1:]) <= portDigits {
		return u.Name
	}
	return u.Name[:last]
}

func (u uploaded) path() string { return path.Join(u.folder.dir, u.Name) }

func (u uploaded) source() source.File {
	open := func(offset int64) (io.ReadCloser, error) { return u.folder.files.Open(u.path(), offset) }
	return source.File{Size: u.Size, Open: open}
}

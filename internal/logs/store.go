package logs

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/spindle-yarn/spindle/internal/dfs"
	"github.com/spindle-yarn/spindle/internal/limit"
	"github.com/spindle-yarn/spindle/yarn"
)

// bucketCount is how many folders the applications of one user are spread over.
const bucketCount = 10_000

// Store is where logs are aggregated. It stands for Hadoop's LogAggregationFileControllerFactory.
type Store struct {
	// Enabled is false if log aggregation is off. The other fields are then unset.
	Enabled bool
	// Format is the one that is written.
	Format
	// OtherFormats are only read, and deleted when they are old.
	OtherFormats []Format
	// Refused names the configured formats that Spindle does not have. A daemon does not start with one.
	Refused error
	// Group is given to the root folder if that has to be made. The history server reads logs as a member of it.
	Group    string
	Compress bool
	// MostRounds is how many TFiles one node keeps of one application. For an upload it must be at least 1.
	MostRounds int

	// indexRoom has a share for each owner of IFiles. If it is nil, nothing is bounded.
	indexRoom *limit.Shares[string]
}

// Format is an entry of yarn.log-aggregation.file-formats. Its layouts are those of Hadoop's LogAggregationUtils:
//
//	<root>/<user>/bucket-<suffix>/<application's number mod 10000>/<application>/<host>_<port>[_<time>]
//	<root>/<user>/<older suffix>/<application>/<host>_<port>[_<time>]
type Format struct {
	// Indexed says that the files are IFiles. Else they are TFiles, whose records format.go describes.
	Indexed bool
	Root    *url.URL
	Suffix  string
	// OlderSuffixes name the folders in which Hadoop kept a user's applications before 3.3, with no buckets.
	OlderSuffixes []string
}

// AccessAs returns the rights with which to reach a user's logs under a root. For the empty name it returns the
// caller's own.
type AccessAs func(root *url.URL, user string) (dfs.Access, error)

// AsOwner is how the ResourceManager, which runs as the user own, reaches logs: under the name of each owner or, on
// a secure cluster, with its own login.
func AsOwner(files *dfs.Config, own string) AccessAs {
	return func(_ *url.URL, user string) (dfs.Access, error) {
		return dfs.Access{Config: files, User: cmp.Or(user, own)}, nil
	}
}

// rootFolder is a remote-app-log-dir, with the formats that share it.
type rootFolder struct {
	url       *url.URL
	formats   []Format
	indexRoom *limit.Shares[string]
}

// roots has the format that is written last, since an application that has logs in two has the later ones there.
func (s Store) roots() (roots []rootFolder) {
	for _, format := range slices.Backward(append([]Format{s.Format}, s.OtherFormats...)) {
		i := slices.IndexFunc(roots, func(r rootFolder) bool { return r.url.String() == format.Root.String() })
		if i < 0 {
			roots = append(roots, rootFolder{url: format.Root, indexRoom: s.indexRoom})
			i = len(roots) - 1
		}
		roots[i].formats = append(roots[i].formats, format)
	}
	return roots
}

// connect returns a root's file system with a user's rights. The connection lasts until ctx ends.
func connect(ctx context.Context, as AccessAs, root *url.URL, user string) (dfs.FS, error) {
	access, err := as(root, user)
	if err != nil {
		return nil, err
	}
	return access.Connect(ctx, root)
}

// users lists those who have a folder under the root.
func (r rootFolder) users(ctx context.Context, as AccessAs) ([]string, error) {
	files, err := connect(ctx, as, r.url, "")
	if err != nil {
		return nil, err
	}
	return subfolders(files, r.url.Path)
}

func (f Format) bucketsDir(user string) string {
	return path.Join(f.Root.Path, user, "bucket-"+f.Suffix)
}

func (f Format) appDir(user string, app yarn.AppID) string {
	bucket := fmt.Sprintf("%04d", app.Number%bucketCount)
	return path.Join(f.bucketsDir(user), bucket, app.String())
}

// appDirs returns every folder that may have an application's logs, with those of the older layout first.
func (f Format) appDirs(user string, app yarn.AppID) (dirs []string) {
	for _, suffix := range f.OlderSuffixes {
		dirs = append(dirs, path.Join(f.Root.Path, user, suffix, app.String()))
	}
	return append(dirs, f.appDir(user, app))
}

// Where names the folder of an application's logs, for messages. A user who is not known is written as a star.
func (f Format) Where(user string, app yarn.AppID) string {
	u := *f.Root
	u.Path = f.appDir(cmp.Or(user, "*"), app)
	return dfs.Describe(&u)
}

// Everywhere is Where for all formats.
func (s Store) Everywhere(user string, app yarn.AppID) string {
	places := []string{s.Where(user, app)}
	for _, format := range s.OtherFormats {
		places = append(places, format.Where(user, app))
	}
	return strings.Join(places, " or ")
}

// subfolders returns the names of the folders in a folder.
func subfolders(files dfs.FS, dir string) (names []string, err error) {
	entries, err := dfs.ListIfThere(files, dir)
	for _, entry := range entries {
		if entry.Mode.IsDir() {
			names = append(names, entry.Name)
		}
	}
	return names, err
}

package confstore

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/dfs"
	"github.com/spindle-yarn/spindle/internal/rm/queueconf"
	"github.com/spindle-yarn/spindle/internal/wire/schedconf"
)

const (
	// versionFile holds the version as 8 bytes.
	versionFile = "ConfigVersion"
	maxFile     = 64 << 20
)

// folder is Hadoop's FSSchedulerConfigurationStore. It has a file capacity-scheduler.xml.MILLISECONDS for each version.
type folder struct {
	url *url.URL
	// keep is how many of those are kept.
	keep int
}

func (f folder) String() string { return dfs.Describe(f.url) }

func (f folder) IsLocal() bool { return f.url.Scheme == "file" }

func (f folder) path(name string) string { return path.Join(f.url.Path, name) }

// open also lists the files of the versions, the latest last.
func (f folder) open(ctx context.Context, access Access) (files dfs.FS, names []string, err error) {
	files, err = access.Files.Connect(ctx, f.url)
	if err != nil {
		return nil, nil, err
	}
	entries, err := dfs.ListIfThere(files, f.url.Path)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name, conf.CapacityFile) && !strings.HasSuffix(entry.Name, ".tmp") {
			names = append(names, entry.Name)
		}
	}
	slices.Sort(names)
	return files, names, err
}

func (f folder) read(files dfs.FS, name string) ([]byte, error) {
	file, err := files.Open(f.path(name), 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFile))
	if len(content) == maxFile {
		err = fmt.Errorf("%s is over the limit of %d MiB", name, maxFile>>20)
	}
	return content, err
}

func (f folder) Read(ctx context.Context, access Access) (*schedconf.Snapshot, error) {
	files, names, err := f.open(ctx, access)
	if err != nil || len(names) == 0 {
		return nil, err
	}
	latest := names[len(names)-1]
	text, err := f.read(files, latest)
	if err != nil {
		return nil, err
	}
	snapshot, err := queueconf.FromText(latest, text)
	if err == nil && snapshot.Fair {
		err = errors.New("it is an allocation file")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", latest, err)
	}
	version, err := f.read(files, versionFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if len(version) == 8 {
		snapshot.Version = int64(binary.BigEndian.Uint64(version))
	}
	return &snapshot, nil
}

func (f folder) Write(ctx context.Context, access Access, snapshot schedconf.Snapshot) error {
	files, names, err := f.open(ctx, access)
	if err != nil {
		return err
	}
	text, err := queueconf.ToFile(snapshot)
	if err != nil {
		return err
	}
	if err := dfs.MkdirAll(files, f.url.Path, 0o755); err != nil {
		return err
	}
	// The latest file is the one whose name comes last, even if a clock has been put back.
	stamp := time.Now().UnixMilli()
	if len(names) > 0 {
		last, _ := strconv.ParseInt(strings.TrimPrefix(names[len(names)-1], conf.CapacityFile+"."), 10, 64)
		stamp = max(stamp, last+1)
	}
	if err := f.write(files, fmt.Sprint(conf.CapacityFile, ".", stamp), text); err != nil {
		return err
	}
	if err := f.write(files, versionFile, binary.BigEndian.AppendUint64(nil, uint64(snapshot.Version))); err != nil {
		return err
	}
	return f.remove(files, names[:max(len(names)+1-f.keep, 0)]...)
}

func (f folder) write(files dfs.FS, name string, content []byte) error {
	if err := f.removeChecksum(files, name); err != nil {
		return err
	}
	return files.Write(f.path(name), 0o644, func(out io.Writer) error {
		_, err := out.Write(content)
		return err
	})
}

// removeChecksum removes what Hadoop keeps beside a local file. It would refuse a file that no longer matches that.
func (f folder) removeChecksum(files dfs.FS, name string) error {
	if !f.IsLocal() {
		return nil
	}
	return files.RemoveAll(f.path("." + name + ".crc"))
}

func (f folder) remove(files dfs.FS, names ...string) error {
	for _, name := range names {
		if err := errors.Join(files.RemoveAll(f.path(name)), f.removeChecksum(files, name)); err != nil {
			return err
		}
	}
	return nil
}

func (f folder) Format(ctx context.Context, access Access) error {
	files, names, err := f.open(ctx, access)
	if err != nil {
		return err
	}
	return f.remove(files, names...)
}

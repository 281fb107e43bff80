package jobhistory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path"
	"sync/atomic"
	"time"

	"github.com/spindle-yarn/spindle/internal/dfs"
	"github.com/spindle-yarn/spindle/internal/limit"
	"github.com/spindle-yarn/spindle/internal/wire/jhist"
	"github.com/spindle-yarn/spindle/yarn"
)

const (
	// patience bounds any one piece of work on the file system. What is left of it is taken up the next time.
	patience = 10 * time.Minute
	// readsAtOnce bounds the memory that the reading of files takes. No user's jobs get more than one of them.
	readsAtOnce = 2
)

// duty is a kind of work, of which only one piece is done at a time.
type duty int

const (
	opening duty = iota
	scanning
	// changing is any change to the done-dir.
	changing
)

// archive is the history files. It stands for Hadoop's HistoryFileManager and CachedHistoryStorage.
type archive struct {
	Folders
	log   *slog.Logger
	index *index
	cache *cache
	// ownUser is the server's name, and appOf asks the ResourceManager about an application.
	ownUser string
	appOf   func(context.Context, yarn.AppID) (_ yarn.AppReport, isKnown bool, _ error)

	// These are locks that a caller can give up waiting for.
	duties               limit.Shares[duty]
	reads, readsOfOwners limit.Shares[string]
	// isOpen says that the folders exist, and that the index has been read from them.
	isOpen atomic.Bool
	// scans and passedOver belong to the session that has the duty of scanning.
	scans      scanState
	passedOver map[string]bool

	moved, expired, unreadable, failures atomic.Int64
}

func newArchive(folders Folders, log *slog.Logger) *archive {
	a := &archive{Folders: folders, log: log, index: newIndex(folders.ListSize), cache: newCache()}
	a.passedOver = map[string]bool{}
	a.duties.Each = 1
	a.reads.Each = readsAtOnce
	a.readsOfOwners.Each = 1
	return a
}

// session is one piece of work on the archive, with its connections.
type session struct {
	*archive
	ctx                context.Context
	intermediate, done dfs.FS
}

// use runs work in a session, once the archive is open.
func (a *archive) use(ctx context.Context, work func(session) error) (err error) {
	ctx, disconnect := context.WithTimeout(ctx, patience)
	defer disconnect()
	s := session{archive: a, ctx: ctx}
	access := dfs.Access{Config: a.Files, User: a.User}
	s.intermediate, err = access.Connect(ctx, a.Intermediate)
	s.done = s.intermediate
	if err == nil && !a.onOneFileSystem() {
		s.done, err = access.Connect(ctx, a.Done)
	}
	if err == nil && !a.isOpen.Load() {
		err = s.alone(opening, s.open)
	}
	if err != nil {
		return fmt.Errorf("the history files cannot be reached: %w", err)
	}
	return work(s)
}

func (f Folders) onOneFileSystem() bool {
	a, b := f.Intermediate, f.Done
	return a.Scheme == b.Scheme && a.Host == b.Host && a.User.String() == b.User.String()
}

// alone runs work while no other session has the duty.
func (s session) alone(d duty, work func() error) error {
	release, err := s.duties.Take(s.ctx, d, 1)
	if err != nil {
		return err
	}
	defer release()
	return work()
}

// list returns the newest jobs, with those that have only just ended.
func (a *archive) list(ctx context.Context) ([]jhist.Summary, error) {
	err := a.use(ctx, func(s session) error { return s.scan(false) })
	return a.index.newest(), err
}

// job finds a job and reads it. likelyOwner is the user in whose folder to look first.
func (a *archive) job(ctx context.Context, id jhist.JobID, likelyOwner string) (job jhist.Stored, err error) {
	if e, isKnown := a.index.get(id); isKnown {
		if read, isCached := a.cache.get(e.name); isCached {
			return a.stored(e, read)
		}
	}
	err = a.use(ctx, func(s session) error {
		return s.withFiles(id, likelyOwner, func(e entry) error {
			read, err := s.read(e)
			if err == nil {
				job, err = a.stored(e, read)
			}
			return err
		})
	})
	return job, err
}

// withFiles finds a job for use. If its files turn out to be gone, it looks again, since they may have been moved.
func (s session) withFiles(id jhist.JobID, likelyOwner string, use func(entry) error) (err error) {
	for range 2 {
		var e entry
		e, err = s.find(id, likelyOwner)
		if err != nil {
			return err
		}
		if e.waiting {
			// Clients open the files by the paths that they are told, so those must be the last ones.
			e = s.moveOrLeave(e)
		}
		err = use(e)
		if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		s.index.remove(e)
	}
	return err
}

// find looks in the likeliest places first.
func (s session) find(id jhist.JobID, likelyOwner string) (entry, error) {
	e, found := s.index.get(id)
	var errOfOwner, errOfDone, errOfAll error
	if !found {
		errOfOwner = s.scanUser(likelyOwner)
		e, found = s.index.get(id)
	}
	if !found {
		e, found, errOfDone = s.searchDone(id)
	}
	if !found {
		errOfAll = s.scan(false)
		e, found = s.index.get(id)
	}
	if found {
		return e, nil
	}
	if err := cmp.Or(errOfOwner, errOfDone, errOfAll); err != nil {
		return e, fmt.Errorf("%v cannot be looked for: %w", id, err)
	}
	return e, yarn.Errorf(jhist.ErrUnknownJob, "Unknown Job %v", id)
}

func (a *archive) stored(e entry, read reading) (jhist.Stored, error) {
	job := jhist.Stored{
		Job:         read.job,
		ID:          e.ID,
		Owner:       e.User,
		HistoryFile: a.describe(e, e.name),
		ConfFile:    a.describe(e, e.confName()),
	}
	if read.problem != nil {
		return job, fmt.Errorf("%s: %w", job.HistoryFile, read.problem)
	}
	return job, nil
}

// describe returns the URL of a file in a job's folder.
func (a *archive) describe(e entry, name string) string {
	u := *a.Done
	if e.waiting {
		u = *a.Intermediate
	}
	u.Path = path.Join(e.dir, name)
	return dfs.Describe(&u)
}

// read returns an error only for a failure that may pass. What is wrong with the file itself is kept in the cache.
func (s session) read(e entry) (read reading, err error) {
	err = s.inTurn(e, func() error {
		var isCached bool
		read, isCached = s.cache.get(e.name)
		if isCached {
			return nil
		}
		file, size, err := openPlain(s.filesOf(e), e.path())
		if err != nil {
			return err
		}
		defer file.Close()
		// A local file would otherwise be read to its end for a caller who has gone, or a server that stops.
		defer context.AfterFunc(s.ctx, func() { closeIfLocal(file) })()
		read.job, err = jhist.Read(file, size)
		if errors.Is(err, jhist.ErrMalformed) {
			s.unreadable.Add(1)
			s.log.Warn("a history file cannot be read", "file", s.describe(e, e.name), "error", err)
			read.problem = err
		} else if err != nil {
			return err
		}
		s.cache.put(e.name, read)
		return nil
	})
	return read, err
}

// inTurn runs the reading of one of a job's files, once there is room for it.
func (s session) inTurn(e entry, read func() error) error {
	releaseOwn, err := s.readsOfOwners.Take(s.ctx, e.User, 1)
	if err != nil {
		return err
	}
	defer releaseOwn()
	release, err := s.reads.Take(s.ctx, "", 1)
	if err != nil {
		return err
	}
	defer release()
	return read()
}

func (s session) filesOf(e entry) dfs.FS {
	if e.waiting {
		return s.intermediate
	}
	return s.done
}

// conf reads the configuration of a job.
func (a *archive) conf(ctx context.Context, job jhist.Stored) (properties []jhist.Property, err error) {
	err = a.use(ctx, func(s session) error {
		return s.withFiles(job.ID, job.Owner, func(e entry) error {
			return s.inTurn(e, func() error {
				file, _, err := openPlain(s.filesOf(e), path.Join(e.dir, e.confName()))
				if err != nil {
					return err
				}
				defer file.Close()
				properties, err = jhist.ReadConf(file)
				return err
			})
		})
	})
	return properties, err
}

// openPlain refuses a symbolic link, with which a user could have the server show a file that only the server may read.
// Only local files can be links.
func openPlain(files dfs.FS, name string) (_ io.ReadCloser, size int64, err error) {
	info, err := files.Stat(name)
	if err != nil {
		return nil, 0, err
	}
	file, err := files.Open(name, 0)
	if err != nil {
		return nil, 0, err
	}
	if local, isLocal := file.(*os.File); isLocal {
		opened, _ := local.Stat()
		named, err := os.Lstat(local.Name())
		if err == nil && !os.SameFile(opened, named) {
			err = fmt.Errorf("%s is a link, and not a plain file", name)
		}
		if err != nil {
			return nil, 0, errors.Join(err, file.Close())
		}
	}
	return file, info.Size, nil
}

// closeIfLocal leaves other files alone, which end with their connections and may not be closed during a read.
func closeIfLocal(file io.Closer) {
	if local, isLocal := file.(*os.File); isLocal {
		_ = local.Close()
	}
}

package jobhistory

// This file finds the jobs that ApplicationMasters have left:
//
//	<intermediate-done-dir>/<user>/<history file>, with <job>_conf.xml and <job>.summary

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spindle-yarn/spindle/internal/dfs"
	"github.com/spindle-yarn/spindle/internal/wire/jhist"
)

const (
	// maxJobsOfScan is how many jobs one scan takes from a user's folder. The next scan takes the older ones.
	maxJobsOfScan = 50_000
	// settleTime is longer than a tick of any file system's clock.
	settleTime = 2 * time.Second
)

// scanState is what one scan leaves for the next.
type scanState struct {
	// began is when the last scan began that succeeded.
	began time.Time
	users map[string]userFolder
}

// userFolder is what a scan remembers of a folder, so that it need not list one that has not changed.
type userFolder struct {
	modified time.Time
	// firstSeen is when the folder was first found with that time.
	firstSeen time.Time
	// settled says that it has been listed so long after that, that any new file would give it another time.
	settled bool
}

// scan adds the jobs in all users' folders to the index. A thorough one lists even those that seem not to have changed,
// and logs those that it cannot list. Callers that come during a scan share the next one.
func (s session) scan(thorough bool) error {
	asked := time.Now()
	return s.alone(scanning, func() error {
		if s.scans.began.After(asked) && !thorough {
			return nil
		}
		began := time.Now()
		folders, err := dfs.ListIfThere(s.intermediate, s.Intermediate.Path)
		if err != nil {
			return err
		}
		seen := map[string]userFolder{}
		for _, folder := range folders {
			if !folder.Mode.IsDir() {
				continue
			}
			seen[folder.Name], err = s.scanIfChanged(folder, thorough)
			_, isUnavailable := errors.AsType[dfs.Unavailable](err)
			if isUnavailable {
				return err
			}
			// One user's closed folder must not hide the others.
			if err != nil && thorough {
				s.noteFailure("cannot take in a user's history files", err)
			}
		}
		s.scans = scanState{began: began, users: seen}
		return nil
	})
}

func (s session) scanIfChanged(folder dfs.Info, thorough bool) (userFolder, error) {
	state, isKnown := s.scans.users[folder.Name]
	if !isKnown || !state.modified.Equal(folder.Modified) {
		state = userFolder{modified: folder.Modified, firstSeen: time.Now()}
	}
	if state.settled && !thorough && s.foldersTellChanges() {
		return state, nil
	}
	hasSettled := time.Since(state.firstSeen) > settleTime
	err := s.takeJobsOf(folder.Name)
	state.settled = hasSettled && err == nil
	return state, err
}

// foldersTellChanges reports whether a new file changes its folder's time, which it does not in an object store.
func (f Folders) foldersTellChanges() bool {
	scheme := f.Files.Resolve(f.Intermediate).Scheme
	return !f.AlwaysScan && slices.Contains([]string{"file", "hdfs", "webhdfs", "swebhdfs"}, scheme)
}

// scanUser adds the jobs in one user's folder to the index.
func (s session) scanUser(user string) error {
	if !fs.ValidPath(user) || user == "." || strings.Contains(user, "/") {
		return nil
	}
	return s.alone(scanning, func() error { return s.takeJobsOf(user) })
}

// takeJobsOf needs the duty of scanning.
func (s session) takeJobsOf(user string) error {
	dir := path.Join(s.Intermediate.Path, user)
	files, err := dfs.ListIfThere(s.intermediate, dir)
	if err != nil {
		return err
	}
	jobs := jobsAmong(files, dir)
	if len(jobs) == 0 {
		return nil
	}
	claims, err := s.claimsOf(user, files)
	if err != nil {
		return err
	}
	for _, e := range jobs[max(len(jobs)-maxJobsOfScan, 0):] {
		e.waiting = true
		if cause := claims.objection(e); cause != "" {
			s.passOver(e, cause)
		} else if err := s.take(e, claims); err != nil {
			return err
		}
	}
	return nil
}

// jobsAmong picks the history files from a folder's listing.
func jobsAmong(files []dfs.Info, dir string) (jobs []entry) {
	for _, file := range files {
		if !file.Mode.IsRegular() || !strings.HasSuffix(file.Name, jhist.HistorySuffix) {
			continue
		}
		if summary, err := jhist.ParseName(file.Name); err == nil {
			jobs = append(jobs, entry{Summary: summary, dir: dir, name: file.Name})
		}
	}
	return jobs
}

// take adds a waiting job to the index, unless another file has its id. A user's first history of a job stays.
func (s session) take(e entry, claims *claims) error {
	first, isKnown := s.index.get(e.ID)
	if !isKnown && s.index.mayHaveForgotten(e.ID) {
		var err error
		first, isKnown, err = s.searchDone(e.ID)
		if err != nil {
			return err
		}
	}
	if isKnown && first != e {
		_, err := s.filesOf(first).Stat(first.path())
		if errors.Is(err, fs.ErrNotExist) {
			s.index.remove(first)
			first, isKnown = s.index.get(e.ID)
		} else if err != nil {
			return err
		}
	}
	switch {
	case !isKnown:
		s.index.put(e)
	case first.User != e.User:
		return claims.settle(e, first)
	case !first.waiting:
		// A second ApplicationMaster has written it again, or a move was cut short.
		return s.removeFrom(e.dir, e.confName(), e.ID.String()+jhist.SummarySuffix, e.name)
	}
	return nil
}

// passOver leaves a file where it is, until it expires. It is logged once for each start of the server.
func (s session) passOver(e entry, cause string) {
	const mostRemembered = 1000
	if !s.passedOver[e.path()] && len(s.passedOver) < mostRemembered {
		s.passedOver[e.path()] = true
		s.log.Warn("a history file is passed over", "file", s.describe(e, e.name), "cause", cause)
	}
}

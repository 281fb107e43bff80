package jobhistory

// This file knows the layout in which jobs are kept, which is Hadoop's. The date is that of a job's end, in local time:
//
//	<done-dir>/<yyyy>/<mm>/<dd>/<serial>/<history file>, with <job>_conf.xml

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spindle-yarn/spindle/internal/dfs"
	"github.com/spindle-yarn/spindle/internal/wire/jhist"
)

const (
	doneMode fs.FileMode = 0o770
	// intermediateMode lets every user make a folder, and remove no other's.
	intermediateMode = fs.ModeSticky | 0o777
	parentMode       = 0o755

	dateLayout = "2006/01/02"
	// dateSlack covers the time zones and the clocks of other machines.
	dateSlack = 48 * time.Hour
)

// serialOf returns the name of the folder that a job shares with up to 999 others.
func serialOf(id jhist.JobID) string { return fmt.Sprintf("%09d", id.Number)[:6] }

// doneFolderOf goes by the present for a job that has no end, or claims one so far off that it would never expire.
func (f Folders) doneFolderOf(job jhist.Summary, now time.Time) string {
	ended := time.UnixMilli(job.Finished)
	if job.Finished <= 0 || ended.After(now.Add(dateSlack)) {
		ended = now
	}
	return path.Join(f.Done.Path, ended.Format(dateLayout), serialOf(job.ID))
}

// open makes the two folders if need be, and reads the names of the newest jobs.
func (s session) open() error {
	if s.isOpen.Load() {
		return nil
	}
	err := errors.Join(makeRoot(s.done, s.Done.Path, doneMode),
		makeRoot(s.intermediate, s.Intermediate.Path, intermediateMode))
	if err == nil {
		err = s.readIndex()
	}
	s.isOpen.Store(err == nil)
	return err
}

func makeRoot(files dfs.FS, dir string, mode fs.FileMode) error {
	if err := dfs.MkdirAll(files, path.Dir(dir), parentMode); err != nil {
		return err
	}
	return dfs.MkdirAll(files, dir, mode)
}

// readIndex learns of every folder, and lists the newest until it has enough jobs.
func (s session) readIndex() error {
	folders, err := s.jobFolders()
	if err != nil {
		return err
	}
	listed := 0
	for _, dir := range slices.Backward(folders) {
		s.index.addFolder(dir)
		if listed >= s.ListSize {
			continue
		}
		files, err := dfs.ListIfThere(s.done, dir)
		if err != nil {
			return err
		}
		for _, e := range jobsAmong(files, dir) {
			s.index.put(e)
			listed++
		}
	}
	if listed >= s.ListSize {
		s.index.markIncomplete()
	}
	return nil
}

// jobFolders returns the paths of the folders of all serials, the oldest first. It takes only names that are numbers.
func (s session) jobFolders() ([]string, error) {
	level := []string{s.Done.Path}
	for _, digits := range []int{len("yyyy"), len("mm"), len("dd"), len(serialOf(jhist.JobID{}))} {
		var below []string
		for _, dir := range level {
			entries, err := dfs.ListIfThere(s.done, dir)
			if err != nil {
				return nil, err
			}
			for _, e := range entries {
				if e.Mode.IsDir() && len(e.Name) == digits && strings.Trim(e.Name, "0123456789") == "" {
					below = append(below, path.Join(dir, e.Name))
				}
			}
		}
		level = below
	}
	slices.Sort(level)
	return level, nil
}

// searchDone looks for a job in the folders of its serial. The index gets what is found, but may drop it at once.
func (s session) searchDone(id jhist.JobID) (_ entry, found bool, _ error) {
	for _, dir := range s.index.foldersFor(id) {
		files, err := dfs.ListIfThere(s.done, dir)
		if err != nil {
			return entry{}, false, err
		}
		isOfOthers := func(file dfs.Info) bool { return !strings.HasPrefix(file.Name, id.String()+"-") }
		if jobs := jobsAmong(slices.DeleteFunc(files, isOfOthers), dir); len(jobs) > 0 {
			s.index.put(jobs[0])
			return jobs[0], true, nil
		}
	}
	return entry{}, false, nil
}

// expire deletes the jobs that ended before the cutoff, and what has lain in the users' folders since then.
func (s session) expire(cutoff time.Time) error {
	folders, err := s.jobFolders()
	problems := []error{err}
	for _, dir := range folders {
		s.index.addFolder(dir)
		date := strings.TrimPrefix(path.Dir(dir), strings.TrimSuffix(s.Done.Path, "/")+"/")
		day, err := time.ParseInLocation(dateLayout, date, time.Local)
		if err != nil || day.After(cutoff.Add(dateSlack)) {
			continue
		}
		isAllOld := day.Before(cutoff.Add(-dateSlack))
		problems = append(problems, s.alone(changing, func() error { return s.expireIn(dir, cutoff, isAllOld) }))
	}
	return errors.Join(append(problems, s.expireLeftovers(cutoff))...)
}

// expireIn deletes the old jobs of one folder, and the folder itself if it has no others.
func (s session) expireIn(dir string, cutoff time.Time, isAllOld bool) error {
	files, err := dfs.ListIfThere(s.done, dir)
	if err != nil {
		return err
	}
	jobs := jobsAmong(files, dir)
	old := slices.DeleteFunc(slices.Clone(jobs), func(e entry) bool {
		return !isAllOld && (e.Finished <= 0 || e.Finished > cutoff.UnixMilli())
	})
	if len(old) == len(jobs) && (isAllOld || len(old) > 0) {
		return s.removeFolder(dir, len(old))
	}
	for _, e := range old {
		if err := errors.Join(s.done.RemoveAll(path.Join(dir, e.confName())), s.done.RemoveAll(e.path())); err != nil {
			return err
		}
		s.index.remove(e)
		s.expired.Add(1)
	}
	return nil
}

// removeFolder also removes the day, the month and the year, if they are empty then.
func (s session) removeFolder(dir string, jobs int) error {
	if err := s.done.RemoveAll(dir); err != nil {
		return err
	}
	s.index.removeFolder(dir)
	s.expired.Add(int64(jobs))
	for parent := path.Dir(dir); parent != s.Done.Path; parent = path.Dir(parent) {
		entries, err := dfs.ListIfThere(s.done, parent)
		if err != nil || len(entries) > 0 {
			return err
		}
		if err := s.done.RemoveAll(parent); err != nil {
			return err
		}
	}
	return nil
}

// expireLeftovers deletes the old files of jobs that no move takes, such as the drafts of a master that was killed.
func (s session) expireLeftovers(cutoff time.Time) error {
	users, err := dfs.ListIfThere(s.intermediate, s.Intermediate.Path)
	problems := []error{err}
	for _, user := range users {
		if !user.Mode.IsDir() {
			continue
		}
		dir := path.Join(s.Intermediate.Path, user.Name)
		files, err := dfs.ListIfThere(s.intermediate, dir)
		// A scan reports the folders that are closed to the server.
		if !errors.Is(err, fs.ErrPermission) {
			problems = append(problems, err)
		}
		for _, file := range files {
			_, isOfJob := jhist.JobOfFile(file.Name)
			if isOfJob && !file.Mode.IsDir() && file.Modified.Before(cutoff) {
				problems = append(problems, s.intermediate.RemoveAll(path.Join(dir, file.Name)))
			}
		}
	}
	return errors.Join(problems...)
}

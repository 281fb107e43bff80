package logs

import (
	"context"
	"errors"
	"path"
	"slices"
	"time"

	"github.com/spindle-yarn/spindle/internal/dfs"
	"github.com/spindle-yarn/spindle/yarn"
)

// Expire deletes old logs, as Hadoop's AggregatedLogDeletionService does. It looks only at applications whose folder
// has not changed since the cutoff. One that has ended loses its folder if all the files are older than the cutoff.
// One that is live keeps its folder, and loses those files that are.
func (s Store) Expire(ctx context.Context, as AccessAs, cutoff time.Time, live func(yarn.AppID) bool) error {
	ctx, disconnect := context.WithCancel(ctx)
	defer disconnect()
	var problems []error
	for _, root := range s.roots() {
		users, err := root.users(ctx, as)
		problems = append(problems, err)
		for _, user := range users {
			problems = append(problems, root.expireOfUser(ctx, as, user, cutoff, live))
		}
	}
	return errors.Join(problems...)
}

func (r rootFolder) expireOfUser(
	ctx context.Context, as AccessAs, user string, cutoff time.Time, live func(yarn.AppID) bool,
) error {
	ctx, disconnect := context.WithCancel(ctx)
	defer disconnect()
	files, err := connect(ctx, as, r.url, user)
	if err != nil {
		return err
	}
	parents, err := r.appParentDirs(files, user)
	problems := []error{err}
	for _, parent := range parents {
		entries, err := dfs.ListIfThere(files, parent)
		problems = append(problems, err)
		for _, entry := range entries {
			id, err := yarn.ParseAppID(entry.Name)
			if err == nil && entry.Mode.IsDir() && entry.Modified.Before(cutoff) {
				problems = append(problems, expireApp(files, path.Join(parent, entry.Name), cutoff, live(id)))
			}
		}
	}
	return errors.Join(problems...)
}

// appParentDirs lists the folders that may hold a user's applications: the buckets, and those of the older layouts.
// With an error, it returns those that it did find.
func (r rootFolder) appParentDirs(files dfs.FS, user string) ([]string, error) {
	var parents []string
	var problems []error
	for _, format := range r.formats {
		for _, suffix := range format.OlderSuffixes {
			parents = append(parents, path.Join(r.url.Path, user, suffix))
		}
		buckets, err := subfolders(files, format.bucketsDir(user))
		problems = append(problems, err)
		for _, bucket := range buckets {
			parents = append(parents, path.Join(format.bucketsDir(user), bucket))
		}
	}
	slices.Sort(parents)
	return slices.Compact(parents), errors.Join(problems...)
}

func expireApp(files dfs.FS, dir string, cutoff time.Time, live bool) error {
	uploads, err := dfs.ListIfThere(files, dir)
	if err != nil {
		return err
	}
	isRecent := func(file dfs.Info) bool { return !file.Modified.Before(cutoff) }
	if !live {
		if slices.ContainsFunc(uploads, isRecent) {
			return nil
		}
		return files.RemoveAll(dir)
	}
	var problems []error
	for _, file := range uploads {
		if !isRecent(file) {
			problems = append(problems, files.RemoveAll(path.Join(dir, file.Name)))
		}
	}
	return errors.Join(problems...)
}

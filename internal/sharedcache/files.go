package sharedcache

import (
	"cmp"
	"path"
	"time"

	"github.com/spindle-yarn/spindle/internal/dfs"
	"github.com/spindle-yarn/spindle/internal/dfs/cachedir"
	"github.com/spindle-yarn/spindle/internal/sharedcache/index"
)

func fileOf(key string, info dfs.Info) index.File {
	return index.File{Key: key, Name: info.Name, Size: info.Size, Modified: info.Modified}
}

// stat finds a complete file. It lists the folder, since Stat would follow a link out of the cache.
func (s *Server) stat(files dfs.FS, key, name string) (_ index.File, exists bool, _ error) {
	infos, err := dfs.ListIfThere(files, s.config.Folder(key))
	for _, info := range infos {
		if info.Name == name && cachedir.IsComplete(info) {
			return fileOf(key, info), true, err
		}
	}
	return index.File{}, false, err
}

// recheck reports whether an entry's file is there with the right content, and else takes it out of the index. It reads
// only a file that is new or has changed. The caller holds the key's lock.
func (s *Server) recheck(files dfs.FS, entry index.Entry) (isUsable bool, _ error) {
	file, exists, err := s.stat(files, entry.Key, entry.Name)
	switch {
	case err != nil:
		return false, err
	case !exists:
		s.locked(func() { s.index.Remove(entry.Key) })
		return false, nil
	case entry.Verified && file.Same(entry.File):
		return true, nil
	}
	matches, err := s.verify(files, file)
	if matches {
		s.locked(func() {
			// It may have been evicted meanwhile.
			if _, isKnown := s.index.Find(file.Key); isKnown {
				s.index.Put(time.Now(), file, true, false)
			}
		})
	}
	return matches, err
}

// verify reads a file, and deletes it unless it matches its key. The caller holds the key's lock.
func (s *Server) verify(files dfs.FS, file index.File) (matches bool, _ error) {
	s.readers <- struct{}{}
	defer func() { <-s.readers }()
	name := path.Join(s.config.Folder(file.Key), file.Name)
	content, err := files.Open(name, 0)
	if err != nil {
		return false, err
	}
	defer content.Close()
	actual, err := cachedir.KeyOf(content)
	if err != nil || actual == file.Key {
		return err == nil, err
	}
	s.Log.Warn("deleting a file whose content does not match its key", "path", name, "sha256", actual)
	s.locked(func() {
		s.counts.Corrupt++
		if known, _ := s.index.Find(file.Key); known.Name == file.Name {
			s.index.Remove(file.Key)
		}
	})
	return false, files.RemoveAll(name)
}

// deleteAll deletes the folders of files that have left the index, and adds each to one of the server's counts. It
// returns the first failure.
func (s *Server) deleteAll(files dfs.FS, gone []index.File, count *int64) (failure error) {
	for _, file := range gone {
		if err := s.delete(files, file, count); err != nil {
			s.noteFailure("cannot delete a file of the cache", err)
			failure = cmp.Or(failure, err)
		}
	}
	return failure
}

func (s *Server) delete(files dfs.FS, file index.File, count *int64) error {
	defer s.keys.lock(file.Key)()
	if _, isBack := s.find(file.Key); isBack {
		return nil
	}
	if err := files.RemoveAll(s.config.Folder(file.Key)); err != nil {
		return err
	}
	s.locked(func() { *count++ })
	s.Log.Info("deleted a file", "key", file.Key, "name", file.Name, "bytes", file.Size)
	return nil
}

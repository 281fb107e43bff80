package sharedcache

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spindle-yarn/spindle/internal/dfs"
	"github.com/spindle-yarn/spindle/internal/dfs/cachedir"
	"github.com/spindle-yarn/spindle/internal/pause"
)

const (
	// uploadTime is how long a file that the manager has not been told of may still be a NodeManager's business.
	uploadTime = time.Hour
	// hadoopsDeleting ends the name of a key's folder that Hadoop's cleaner had begun to delete.
	hadoopsDeleting = "-renamed"
)

// scan is one pass over the cache's folders, which brings the index and the files into line. It touches nothing that
// does not fit the layout, since the root may have been given by mistake.
type scan struct {
	*Server
	files dfs.FS
	now   time.Time
	// isFirst is for the pass at the start, which deletes nothing and does not rest.
	isFirst bool
	seen    map[string]bool
	// failure is the first that one folder has had. That does not end the pass.
	failure error
}

func (p *scan) run() error {
	p.seen = map[string]bool{}
	var known []string
	p.locked(func() { known = p.index.Keys() })
	if err := p.walk(p.config.Root.Path, 0); err != nil {
		return err
	}
	for _, key := range known {
		if !p.seen[key] {
			p.failure = cmp.Or(p.failure, p.visit(key, p.now))
		}
	}
	if p.isFirst && p.failure != nil {
		p.noteFailure("cannot list a folder of the cache, so its file is left out", p.failure)
		p.failure = nil
	}
	return p.failure
}

// walk fails only if the root cannot be listed, or the server stops.
func (p *scan) walk(folder string, depth int) error {
	infos, err := dfs.ListIfThere(p.files, folder)
	if err != nil && depth == 0 {
		return err
	}
	p.failure = cmp.Or(p.failure, err)
	for _, info := range infos {
		if err := p.life.Err(); err != nil {
			return err
		}
		child := path.Join(folder, info.Name)
		key, isBeingDeleted := strings.CutSuffix(info.Name, hadoopsDeleting)
		switch {
		case !info.Mode.IsDir():
		case depth < p.config.Depth && len(info.Name) == 1:
			if err := p.walk(child, depth+1); err != nil {
				return err
			}
		case cachedir.CheckKey(key) != nil || path.Dir(p.config.Folder(key)) != folder:
		case !isBeingDeleted:
			p.seen[key] = true
			p.failure = cmp.Or(p.failure, p.visit(key, info.Modified))
			if !p.isFirst && p.config.CleanerPause > 0 {
				pause.For(p.life, p.config.CleanerPause)
			}
		case !p.isFirst:
			p.failure = cmp.Or(p.failure, p.files.RemoveAll(child))
		}
	}
	return nil
}

// visit looks at the folder of one key, which last changed at a time.
func (p *scan) visit(key string, changed time.Time) error {
	defer p.keys.lock(key)()
	folder := p.config.Folder(key)
	infos, err := dfs.ListIfThere(p.files, folder)
	if err != nil {
		return err
	}
	name, isHeld := p.updateEntry(key, infos)
	if p.isFirst || isHeld {
		return nil
	}
	isYoung := func(info dfs.Info) bool { return !p.isOld(info.Modified) }
	if name == "" && p.isOld(changed) && !slices.ContainsFunc(infos, isYoung) {
		return p.files.RemoveAll(folder)
	}
	for _, info := range infos {
		// Hadoop keeps the checksums of a local file beside it.
		isWanted := info.Name == name || info.Name == "."+name+".crc"
		if !isWanted && p.isOld(info.Modified) {
			err = cmp.Or(err, p.files.RemoveAll(path.Join(folder, info.Name)))
		}
	}
	return err
}

func (p *scan) isOld(modified time.Time) bool { return p.now.Sub(modified) > uploadTime }

// updateEntry drops a key whose file has gone, and takes in a file whose NodeManager could not tell of it. It returns
// the name of the key's file, if it has one now.
func (p *scan) updateEntry(key string, infos []dfs.Info) (name string, isHeld bool) {
	complete := slices.DeleteFunc(slices.Clone(infos), func(info dfs.Info) bool { return !cachedir.IsComplete(info) })
	p.mu.Lock()
	defer p.mu.Unlock()
	entry, isKnown := p.index.Find(key)
	if isKnown && slices.ContainsFunc(complete, func(info dfs.Info) bool { return info.Name == entry.Name }) {
		return entry.Name, entry.IsHeld()
	}
	p.index.Remove(key)
	if len(complete) == 0 {
		return "", false
	}
	// Of several, an earlier manager will have accepted the first.
	oldest := slices.MinFunc(complete, func(a, b dfs.Info) int { return a.Modified.Compare(b.Modified) })
	if !p.isFirst && !p.isOld(oldest.Modified) {
		return "", false
	}
	inherited := p.isFirst || oldest.Modified.Before(p.started)
	p.index.Put(p.now, fileOf(key, oldest), false, inherited)
	return oldest.Name, inherited
}

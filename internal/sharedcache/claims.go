package sharedcache

import (
	"cmp"
	"path"
	"slices"
	"time"

	"github.com/spindle-yarn/spindle/internal/dfs"
	"github.com/spindle-yarn/spindle/internal/sharedcache/index"
	"github.com/spindle-yarn/spindle/yarn"
)

// Each claim is recorded as an empty folder, ROOT/.claims-v1/APPLICATION/KEY, before its client is answered. Hadoop's
// manager forgets its claims, and so deletes nothing while any application from before its start lives. With a budget,
// one job that never ends would then close the cache to new files for good.
const (
	claimsFolder = ".claims-v1"
	// completeMarker is in that folder once no application holds a file by a claim that has no record.
	completeMarker = "complete"
	claimsMode     = 0o700
)

func (s *Server) claimsPath(below ...string) string {
	return path.Join(s.config.Root.Path, claimsFolder, path.Join(below...))
}

// recordClaim must follow the claim in the index, so that forgetClaims leaves the record alone.
func (s *Server) recordClaim(files dfs.FS, app yarn.AppID, key string) error {
	defer s.apps.lock(app.String())()
	return dfs.MkdirAll(files, s.claimsPath(app.String(), key), claimsMode)
}

// restoreClaims follows the first scan, which has marked every file as inherited. A restored claim has no user, so
// only its application's end releases it.
func (s *Server) restoreClaims(files dfs.FS) error {
	records, err := dfs.ListIfThere(files, s.claimsPath())
	if err != nil {
		return err
	}
	for _, record := range records {
		app, err := yarn.ParseAppID(record.Name)
		if err != nil {
			continue
		}
		keys, err := dfs.ListIfThere(files, s.claimsPath(record.Name))
		if err != nil {
			return err
		}
		s.locked(func() {
			for _, key := range keys {
				s.index.Restore(time.Now(), key.Name, app)
			}
		})
	}
	if slices.ContainsFunc(records, func(record dfs.Info) bool { return record.Name == completeMarker }) {
		s.locked(func() { s.index.Settle(index.Census{HeirsAreGone: true}) })
	}
	return nil
}

// markIfComplete lets the next manager believe the records, unless a file may still be held without one.
func (s *Server) markIfComplete(files dfs.FS) error {
	var hasInherited bool
	s.locked(func() { hasInherited = s.index.HasInherited() })
	if hasInherited {
		return nil
	}
	return dfs.MkdirAll(files, s.claimsPath(completeMarker), claimsMode)
}

// forgetClaims deletes the records of the applications that hold nothing.
func (s *Server) forgetClaims(files dfs.FS) error {
	records, failure := dfs.ListIfThere(files, s.claimsPath())
	for _, record := range records {
		if app, err := yarn.ParseAppID(record.Name); err == nil {
			failure = cmp.Or(failure, s.forgetClaimsOf(files, app))
		}
	}
	return cmp.Or(failure, s.markIfComplete(files))
}

func (s *Server) forgetClaimsOf(files dfs.FS, app yarn.AppID) error {
	defer s.apps.lock(app.String())()
	var isClaimant bool
	s.locked(func() { isClaimant = s.index.IsClaimant(app) })
	if isClaimant {
		return nil
	}
	return files.RemoveAll(s.claimsPath(app.String()))
}

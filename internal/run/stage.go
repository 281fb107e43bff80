package run

import (
	"bytes"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/spindle-yarn/spindle/yarn"
)

// staging is a job's folder of files. A node may run as another user, so all
// can read them, but only by a name that no listing shows.
type staging struct {
	outer, dir string
	plan       plan
}

func stage(job Job) (_ *staging, err error) {
	parent, err := filepath.Abs(job.StagingDir)
	if err != nil {
		return nil, err
	}
	s := &staging{plan: plan{Command: job.Command, Env: job.Env, Count: job.Count, Size: job.Size, Files: map[string]stagedFile{}}}
	if s.outer, err = os.MkdirTemp(parent, "spindle-run-"); err != nil {
		return nil, fmt.Errorf("cannot make the staging folder: %w", err)
	}
	if err := s.fill(job); err != nil {
		s.remove()
		return nil, err
	}
	return s, nil
}

func (s *staging) remove() { _ = os.RemoveAll(s.outer) }

func (s *staging) fill(job Job) error {
	s.dir = filepath.Join(s.outer, rand.Text())
	if err := errors.Join(os.Chmod(s.outer, 0o711), os.Mkdir(s.dir, 0o755), os.Chmod(s.dir, 0o755)); err != nil {
		return err
	}
	// This path holds even if the binary has been deleted or replaced since it started.
	if err := s.add(binaryLink, "/proc/self/exe", yarn.File); err != nil {
		return err
	}
	for kind, arguments := range map[yarn.ResourceType][]string{yarn.File: job.Files, yarn.Archive: job.Archives} {
		for _, argument := range arguments {
			path, name := splitLink(argument)
			if err := s.add(name, path, kind); err != nil {
				return err
			}
		}
	}
	s.plan.PlanPath = filepath.Join(s.dir, "job")
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(s.plan); err != nil {
		return err
	}
	if _, err := writeReadable(s.plan.PlanPath, &encoded); err != nil {
		return err
	}
	return os.Chtimes(s.plan.PlanPath, time.Time{}, planTime)
}

// splitLink reads PATH or PATH#NAME. A file that really has a # in its name is taken as it is.
func splitLink(argument string) (path, name string) {
	if _, err := os.Stat(argument); err != nil {
		if i := strings.LastIndex(argument, "#"); i > 0 {
			return argument[:i], argument[i+1:]
		}
	}
	return argument, filepath.Base(argument)
}

func (s *staging) add(name, path string, kind yarn.ResourceType) error {
	if _, taken := s.plan.Files[name]; taken || name == planLink {
		return fmt.Errorf("two files would be linked as %q; rename one with %s#NAME", name, path)
	}
	if !filepath.IsLocal(name) {
		return fmt.Errorf("%s cannot be linked as %q, which is outside the container's folder", path, name)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return fmt.Errorf("%s is a folder; pack it, and give it with --archive", path)
	}
	source, err := os.Open(path)
	if err != nil {
		return err
	}
	defer source.Close()
	// The node tells an archive's format by the end of its name.
	staged := filepath.Join(s.dir, fmt.Sprintf("%d-%s", len(s.plan.Files), plainName(filepath.Base(path))))
	info, err := writeReadable(staged, source)
	if err != nil {
		return err
	}
	s.plan.Files[name] = stagedFile{Path: staged, Size: info.Size(), Modified: info.ModTime(), Type: kind}
	return nil
}

// plainName replaces the characters that Hadoop's nodes take for syntax in a path.
func plainName(name string) string {
	return regexp.MustCompile(`[^\w.-]`).ReplaceAllString(name[max(len(name)-200, 0):], "_")
}

func writeReadable(path string, content io.Reader) (os.FileInfo, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(file, content)
	if err := errors.Join(err, file.Chmod(0o644), file.Close()); err != nil {
		return nil, err
	}
	return os.Stat(path)
}

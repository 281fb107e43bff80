package nm

import (
	"context"
	"io"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/limit"
	"github.com/spindle-yarn/spindle/internal/logs"
	"github.com/spindle-yarn/spindle/internal/nm/locallog"
	"github.com/spindle-yarn/spindle/internal/nm/logagg"
	"github.com/spindle-yarn/spindle/yarn"
)

// This file is the part of Portal that reads logs.

// LogNames lists the logs of a container that are on the node.
func (p Portal) LogNames(id yarn.ContainerID) []string {
	var names []string
	files, _ := p.node.localLogs.Files(id)
	for _, file := range files {
		names = append(names, file.Name)
	}
	return names
}

// MayView refuses a caller who may not see an application's logs on this node.
func (p Portal) MayView(caller acl.Caller, id yarn.AppID) error {
	return p.node.logACLs.checkLocal(caller, id)
}

// Read visits a container's logs, or only the one with the name: those on the node and, for the names that are not
// there any more, those that the node has uploaded. The owner helps to find the latter, and may be empty.
func (p Portal) Read(
	ctx context.Context, caller acl.Caller, id yarn.ContainerID, owner, name string, visit logs.Visit,
) error {
	n := p.node
	n.mu.Lock()
	a := n.apps[id.Attempt.App]
	c := n.containers[id]
	growing := c != nil && !c.hasEnded()
	n.mu.Unlock()

	read := &logRead{node: n, caller: caller, container: id, name: name, visit: visit, seen: map[string]bool{}}
	files, err := n.localLogs.Files(id)
	if err != nil {
		return err
	}
	if a != nil || len(files) > 0 {
		if err := read.audit(p.MayView(caller, id.Attempt.App)); err != nil {
			return err
		}
	}
	if err := read.local(files, growing); err != nil {
		return err
	}
	switch {
	case read.seen[name]:
		return nil
	case a == nil:
		return read.uploaded(ctx, nil, owner)
	case a.hasEnded() || a.logs.Rolls():
		return read.uploaded(ctx, a.logs, a.user)
	}
	// The application runs, and nothing of it is uploaded before its end.
	return nil
}

// logRead is one call of Portal.Read.
type logRead struct {
	node      *node
	caller    acl.Caller
	container yarn.ContainerID
	// name is empty if all logs are wanted.
	name  string
	visit logs.Visit
	// seen has the names that were found on the node.
	seen map[string]bool
}

func (r *logRead) wants(name string) bool { return r.name == "" || r.name == name }

// audit writes a refusal to the audit log, and returns it. It ignores nil.
func (r *logRead) audit(refusal error) error {
	return r.node.Guard.RecordFailure(r.caller, "Get Logs", "NMWebServices", refusal,
		"APPID", r.container.Attempt.App, "CONTAINERID", r.container)
}

func (r *logRead) local(files []locallog.File, growing bool) error {
	for _, file := range files {
		if !r.wants(file.Name) {
			continue
		}
		content, err := file.Open()
		if limit.IsShortage(err) {
			return err
		}
		if err != nil {
			// It may have been uploaded and deleted since it was listed.
			continue
		}
		r.seen[file.Name] = true
		err = r.visit(logs.Log{
			Container: r.container,
			Node:      r.node.ID.String(),
			Name:      file.Name,
			Size:      file.Size,
			Modified:  file.Modified,
			Growing:   growing,
		}, content)
		_ = content.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

// uploaded visits the logs in the store. Each file there says itself who may read it.
func (r *logRead) uploaded(ctx context.Context, aggregator *logagg.Aggregator, owner string) error {
	n := r.node
	app := r.container.Attempt.App
	query := logs.Query{App: app, Owner: owner, Container: &r.container, Node: &n.ID}
	query.Admit = func(owner, viewACL string) error {
		return r.audit(n.logACLs.check(r.caller, app, viewers{owner: owner, acl: viewACL}))
	}
	return n.logs.ReadUploaded(ctx, aggregator, query, func(found logs.Log, content io.Reader) error {
		if r.seen[found.Name] || !r.wants(found.Name) {
			return nil
		}
		return r.visit(found, content)
	})
}

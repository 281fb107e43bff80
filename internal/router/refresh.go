package router

import (
	"errors"
	"fmt"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/auth"
	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/wire/admin"
	"github.com/spindle-yarn/spindle/yarn"
)

// refresh reads the router's own part of what one of rmadmin's calls is about, if it has any. That comes before the
// clusters are called, so that a right can be taken away while they are silent.
func (r *Router) refresh(caller acl.Caller, method string) error {
	apply := r.applierOf(method)
	if apply == nil {
		return nil
	}
	err := r.checkAdmin(caller)
	if err != nil {
		err = fmt.Errorf("%w; -subClusterId refreshes one cluster without the router", err)
	} else if cause := r.reread(apply); cause != nil {
		r.log.Error("a refresh failed, and changed nothing", "error", cause)
		err = yarn.Errorf(yarn.ErrRefused, "The refresh failed on the router, and changed nothing: %v", cause)
	}
	return r.guard.Record(caller, method, "RouterRMAdminService", err)
}

// applierOf returns nil for a call that is only about the clusters.
func (r *Router) applierOf(method string) func(Config) {
	switch {
	case method == admin.RefreshGroups.String():
		return func(fresh Config) {
			r.guard.Update(func(lists *auth.Lists) { lists.StaticGroups = fresh.Security.StaticGroups })
		}
	case method == admin.RefreshProxyUsers.String():
		return func(fresh Config) {
			r.guard.Update(func(lists *auth.Lists) { lists.Proxies = fresh.Security.Proxies })
		}
	case method == admin.RefreshServices.String() && r.guard.Services != nil:
		return func(fresh Config) {
			r.guard.Update(func(lists *auth.Lists) { lists.Services = fresh.Security.Services })
		}
	case method == admin.RefreshAdmins.String():
		return func(fresh Config) { r.admins.Store(&fresh.Admins) }
	}
	return nil
}

// reread gives apply the configuration as it is now, unless anything in that is wrong or a file has gone.
func (r *Router) reread(apply func(Config)) error {
	r.refreshing.Lock()
	defer r.refreshing.Unlock()
	raw, err := r.config.Source.Reload()
	if err != nil {
		return err
	}
	fresh, err := conf.Read(raw, ReadConfig)
	if err != nil {
		return err
	}
	if err := fresh.Sources.CheckAgainst(r.sources); err != nil {
		return err
	}
	if r.guard.Services != nil && fresh.Security.Services == nil {
		return errors.New("hadoop.security.authorization is turned off only by a restart")
	}
	for path, gaveSettings := range fresh.Sources {
		r.sources[path] = r.sources[path] || gaveSettings
	}
	apply(fresh)
	return nil
}

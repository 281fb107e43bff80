package router

import (
	"context"
	"errors"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/federation"
	"github.com/spindle-yarn/spindle/internal/wire/relay"
	"github.com/spindle-yarn/spindle/yarn"
)

// relay answers a call of either RPC port.
func (r *Router) relay(ctx context.Context, caller acl.Caller, call relay.Call) ([]byte, error) {
	ask := r.pool.asking(caller, call)
	if cluster := call.Cluster(); cluster != "" {
		return r.ToCluster(ctx, cluster, ask)
	}
	var gathered relay.Gathered
	var err error
	switch call.Way {
	case relay.ToAny:
		return r.ToAny(ctx, ask)
	case relay.ToHome:
		return r.relayHome(ctx, call, ask)
	case relay.ToNewHome:
		id, spec, err := call.Submission()
		if err != nil {
			return nil, err
		}
		return r.Submit(ctx, caller, id, spec, ask)
	case relay.ToNewReservationHome, relay.ToReservationHome:
		id, queue, err := call.Reservation()
		if err != nil {
			return nil, err
		}
		if call.Way == relay.ToNewReservationHome {
			return r.Reserve(ctx, caller, id, queue, ask)
		}
		return r.ToReservation(ctx, id, call.Method == relay.DeleteReservation, ask)
	case relay.ToAll, relay.ToAllThatCan:
		gathered, err = r.Gather(ctx, call.Way == relay.ToAllThatCan, ask)
	case relay.ChangeAll:
		if err := r.refresh(caller, call.Method); err != nil {
			return nil, err
		}
		gathered, err = r.ChangeAll(ctx, ask)
	case relay.ChangeOne:
		err = yarn.Errorf(yarn.ErrRefused, "%s is for one cluster of a federation: name it with -subClusterId",
			call.Method)
	}
	if err != nil {
		return nil, err
	}
	return call.Join(gathered)
}

func (r *Router) relayHome(ctx context.Context, call relay.Call, ask federation.Ask) ([]byte, error) {
	app, err := call.App()
	if err != nil {
		return nil, err
	}
	answer, home, err := r.ToHome(ctx, app, ask)
	if err == nil {
		return call.WithHome(answer, home.Cluster, home.Sentence), nil
	}
	isAboutContainer := call.Method == relay.GetContainerReport || call.Method == relay.SignalToContainer
	if isAboutContainer && errors.Is(err, yarn.ErrContainerNotFound) {
		// An application that spans clusters has containers in others too.
		if found, searchErr := r.Search(ctx, ask); searchErr == nil {
			return found.Body, nil
		}
	}
	return nil, err
}

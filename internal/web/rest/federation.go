package rest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spindle-yarn/spindle/internal/version"
	"github.com/spindle-yarn/spindle/internal/web/forward"
	"github.com/spindle-yarn/spindle/internal/web/site"
	"github.com/spindle-yarn/spindle/internal/wire/fedstate"
	"github.com/spindle-yarn/spindle/yarn"
)

// federationRoutes is a router's REST interface, and stands for Hadoop's FederationInterceptorREST. But for tokens it
// decides on nothing: a cluster gets each request in its caller's name.
type federationRoutes struct {
	router site.Router
	client *forward.Client
	gate   *site.Gate
}

// RouteFederation adds a router's routes. User runs it.
func RouteFederation(routes *http.ServeMux, own site.Router, client *forward.Client, gate *site.Gate, user string) {
	f := federationRoutes{own, client, gate}
	started := time.Now()
	info := func(call) (site.Document, error) { return routerInfo(started), nil }
	r := router{routes, clusterBase, f.checkChange}
	r.add("GET ", info)
	r.add("GET /info", info)
	r.add("GET /userinfo", managerRoutes{manager: site.Manager{User: user}}.userInfo)
	r.add("POST /delegation-token", func(c call) (site.Document, error) { return delegateBy(own, c) })
	r.add("POST /delegation-token/expiration", func(c call) (site.Document, error) { return renewBy(own, c) })
	r.add("DELETE /delegation-token", func(c call) (site.Document, error) { return cancelBy(own, c) })

	// These take any method, so that a route which only some clusters have reaches them too.
	pass := func(path string, way func(*passing) error) {
		serve := func(w http.ResponseWriter, r *http.Request) { f.pass(w, r, way) }
		routes.HandleFunc(path, serve)
		if !strings.HasSuffix(path, "/") {
			routes.HandleFunc(path+"/{$}", serve)
		}
	}
	for path, way := range map[string]func(*passing) error{
		"/":                               toNamedCluster,
		"/apps":                           toApps,
		"/apps/{app}":                     toHome,
		"/apps/{app}/{part}":              toHome,
		"/apps/{app}/{part}/{more}/":      toHome,
		"/apps/{app}/{part}/{more}":       toHome,
		"/scheduler/app-activities/{app}": toHome,
		"/containers/{container}/":        toHome,
		"/nodes/{node}":                   toNode,
		"/nodes/{node}/{part}":            toNode,
		"/reservation/{action}":           toReservation,
		"/nodes":                          listed("nodes", "node"),
		"/scheduler":                      apart("scheduler"),
		"/scheduler-overview":             apart("scheduler"),
		"/metrics":                        summed("clusterMetrics"),
		"/appstatistics":                  summed("appStatInfo"),
		"/get-node-labels":                summed("nodeLabelsInfo"),
		"/get-rm-node-labels":             summed("nodeLabelsInfo"),
		"/get-node-to-labels":             summed("nodeToLabelsInfo"),
		"/label-mappings":                 summed("labelsToNodesInfo"),
	} {
		pass(clusterBase+path, way)
	}
	pass("/ws/spindle/v1/", toNamedCluster)
	pass("/ws/spindle/v1/usage", joinUsage)
	pass("/ws/spindle/v1/demand", joinDemand)
	routes.HandleFunc("/ws/", unknownRoute)
}

// routerInfo has a router pass for an active ResourceManager, since tools look for one among the addresses they have.
func routerInfo(started time.Time) site.Document {
	return site.Wrapped("clusterInfo", clusterInfo{
		ID: started.UnixMilli(), Started: started.UnixMilli(), State: "STARTED", HAState: "ACTIVE",
		Store: "FederationStateStore", Election: "There is no election",
		Version: version.Hadoop, Build: version.OfREST(), BuiltOn: builtOn, hadoopVersionInfo: newHadoopVersionInfo(),
	})
}

// checkChange keeps out the pages of other sites, which a cluster cannot tell once the request is the router's.
func (f federationRoutes) checkChange(c *call) error {
	if c.Method == http.MethodGet || c.Method == http.MethodHead {
		return nil
	}
	return f.gate.CheckChange(c.Request)
}

// passing is one request on its way through a router.
type passing struct {
	federationRoutes
	call
	request forward.Request
	// reply is the first success of a cluster, or what has been made of several.
	reply atomic.Pointer[forward.Reply]
}

func (f federationRoutes) pass(w http.ResponseWriter, r *http.Request, way func(*passing) error) {
	p := &passing{federationRoutes: f, call: call{Request: r, w: w, caller: site.CallerOf(r).Caller}}
	err := p.read()
	switch query := r.URL.Query(); {
	case err != nil:
	case cmp.Or(query.Get("subClusterId"), query.Get("clusterId")) != "" && !p.makesHome():
		_, err = f.router.ToCluster(r.Context(), cmp.Or(query.Get("subClusterId"), query.Get("clusterId")), p.ask)
	default:
		err = way(p)
	}
	if refusal, isClusters := errors.AsType[*forward.Reply](err); isClusters {
		refusal.Send(w, r)
	} else if err != nil {
		site.AsRefusal(err).Answer(w, r)
	} else {
		p.reply.Load().Send(w, r)
	}
}

// read takes the body, and leaves it to be read again.
func (p *passing) read() error {
	if err := p.checkChange(&p.call); err != nil {
		return err
	}
	text, err := io.ReadAll(http.MaxBytesReader(p.w, p.Body, maxBody))
	if err != nil {
		return site.Refuse(http.StatusRequestEntityTooLarge, "The body is cut short, or has over %d bytes", maxBody)
	}
	p.Body = io.NopCloser(bytes.NewReader(text))
	p.request, err = forward.NewRequest(p.Request, text)
	if p.Method == http.MethodHead {
		p.request.Method = http.MethodGet
	}
	return err
}

// makesHome recognizes the submissions, whose cluster is for the policy to choose and for the store to know.
func (p *passing) makesHome() bool {
	path := strings.Trim(strings.TrimPrefix(p.URL.Path, clusterBase), "/")
	return p.request.Method != http.MethodGet && (path == "apps" || strings.HasPrefix(path, "reservation/"))
}

// ask is a federation.Ask.
func (p *passing) ask(ctx context.Context, to fedstate.Member) ([]byte, error) {
	reply, err := p.client.Do(ctx, to, p.request)
	if err != nil {
		return nil, err
	}
	p.reply.CompareAndSwap(nil, reply)
	return reply.Body, nil
}

func toNamedCluster(p *passing) error {
	const format = "A router passes %s %.200s only to one cluster: name it with subClusterId=, " +
		"or ask its own resource manager"
	return site.Refuse(http.StatusBadRequest, format, p.Method, p.URL.Path)
}

func toApps(p *passing) error {
	if p.Method != http.MethodPost {
		return joinApps(p)
	}
	if err := p.gate.CheckNamed(p.Request); err != nil {
		return err
	}
	b, err := p.body()
	if err != nil {
		return err
	}
	b = b.inside("application-submission-context")
	id, badID := yarn.ParseAppID(b.word("application-id"))
	spec := readSubmission(b)
	spec.Reservation, _ = yarn.ParseReservationID(b.word("reservation-id"))
	if badID != nil {
		return site.Bad(badID)
	}
	// What else is wrong with it is for its cluster to say.
	_, err = p.router.Submit(p.Context(), p.caller, id, spec, p.ask)
	return err
}

func toHome(p *passing) error {
	if p.PathValue("app") == "new-application" {
		_, err := p.router.ToAny(p.Context(), p.ask)
		return err
	}
	id, err := yarn.ParseAppID(p.PathValue("app"))
	if text := p.PathValue("container"); text != "" {
		var container yarn.ContainerID
		container, err = yarn.ParseContainerID(text)
		id = container.Attempt.App
	}
	if err != nil {
		return site.Bad(err)
	}
	_, home, err := p.router.ToHome(p.Context(), id, p.ask)
	isReport := strings.TrimSuffix(p.URL.Path, "/") == clusterBase+"/apps/"+p.PathValue("app")
	if err == nil && p.Method == http.MethodGet && isReport {
		reply := p.reply.Load()
		reply.Body = forward.WithHome(reply.Body, home)
	}
	return err
}

// toNode finds the cluster that has the node first, since any would take a label for a host that it does not know.
func toNode(p *passing) error {
	lookUp := forward.Request{
		Caller: p.request.Caller, Method: http.MethodGet, Path: clusterBase + "/nodes/" + p.PathValue("node"),
		Accept: p.request.Accept,
	}
	found, err := p.router.Search(p.Context(), func(ctx context.Context, to fedstate.Member) ([]byte, error) {
		_, err := p.client.Do(ctx, to, lookUp)
		return nil, err
	})
	if err == nil {
		_, err = p.router.ToCluster(p.Context(), found.Cluster, p.ask)
	}
	return err
}

func toReservation(p *passing) error {
	action := p.PathValue("action")
	switch action {
	case "new-reservation":
		_, err := p.router.ToAny(p.Context(), p.ask)
		return err
	case "list":
		return p.join("reservationListInfo", true, sum)
	}
	b, err := p.body()
	if err != nil {
		return err
	}
	for _, wrapper := range []string{"submission", "update", "delete"} {
		b = b.inside("reservation-" + wrapper + "-context")
	}
	id, err := yarn.ParseReservationID(b.word("reservation-id"))
	switch {
	case err != nil:
		return site.Bad(err)
	case action == "submit":
		_, err = p.router.Reserve(p.Context(), p.caller, id, b.word("queue"), p.ask)
	default:
		_, err = p.router.ToReservation(p.Context(), id, action == "delete", p.ask)
	}
	return err
}

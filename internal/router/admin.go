package router

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/federation"
	"github.com/spindle-yarn/spindle/internal/federation/policy"
	"github.com/spindle-yarn/spindle/internal/javafmt"
	"github.com/spindle-yarn/spindle/internal/wire/admin"
	"github.com/spindle-yarn/spindle/internal/wire/binding"
	"github.com/spindle-yarn/spindle/internal/wire/fedstate"
	"github.com/spindle-yarn/spindle/yarn"
)

// maxPoliciesPerCall is how many policies one call may save or delete.
const maxPoliciesPerCall = 10_000

// adminService answers the calls of routeradmin. Anyone may read, and administrators may change.
type adminService struct{ *Router }

func (r *Router) checkAdmin(caller acl.Caller) error {
	admins := r.admins.Load().With(r.guard.User)
	if admins.Admits(caller.User, nil) {
		return nil
	}
	caller = r.guard.WithGroups(caller)
	if admins.Admits(caller.User, caller.Groups) {
		return nil
	}
	const format = "User %s doesn't have permission to administer the federation (yarn.admin.acl)"
	return caller.Verdict(acl.Forbidden(format, caller.User))
}

func describeMember(record fedstate.Member) admin.SubCluster {
	// The layout is that of Java's Date.
	heartbeat := time.UnixMilli(javafmt.Millis(record.Heartbeat)).Format("Mon Jan 02 15:04:05 MST 2006")
	return admin.SubCluster{ID: record.ID, State: record.State.String(), LastHeartbeat: heartbeat}
}

func (s adminService) GetSubClusters(context.Context, acl.Caller, binding.Empty) (admin.SubClustersResponse, error) {
	records, err := s.store.Members()
	var response admin.SubClustersResponse
	for _, record := range records {
		response.Clusters = append(response.Clusters, describeMember(record))
	}
	return response, storeFailure(err)
}

// DeregisterSubCluster leaves a cluster that answers and sends heartbeats, whose next one would undo it.
func (s adminService) DeregisterSubCluster(
	_ context.Context, caller acl.Caller, request admin.NameRequest,
) (response admin.SubClustersResponse, err error) {
	if err := s.checkAdmin(caller); err != nil {
		return response, err
	}
	records, err := s.store.Members()
	if err != nil {
		return response, storeFailure(err)
	}
	for _, record := range records {
		isActive := federation.Standing{Member: record}.IsActive()
		if record.ID == request.Name || (request.Name == "" && isActive) {
			response.Clusters = append(response.Clusters, s.deregister(record))
		}
	}
	if request.Name != "" && response.Clusters == nil {
		err = yarn.Errorf(yarn.ErrRefused, "The federation has no cluster %.100q", request.Name)
	}
	return response, err
}

func (s adminService) deregister(record fedstate.Member) admin.SubCluster {
	m := s.roster.Load().find(record.ID)
	isSilent := m != nil && m.standing().Silence != ""
	marked, err := s.markLost(record.ID, func(fresh fedstate.Member) bool {
		return isSilent || s.hasExpired(fresh, time.Now())
	})
	result := describeMember(record)
	switch {
	case err != nil:
		result.Outcome, result.Information = "FAILED", err.Error()
	case marked:
		result.Outcome, result.Information = "SUCCESS", "It is silent"
		result.State = fedstate.Lost.String()
	case !federation.Standing{Member: record}.IsActive():
		result.Outcome, result.Information = "FAILED", "It is not active"
	default:
		result.Outcome, result.Information = "NONE", "Normal Heartbeat"
	}
	return result
}

// SavePolicies stores none unless all are valid.
func (s adminService) SavePolicies(
	_ context.Context, caller acl.Caller, request admin.SavePoliciesRequest,
) (admin.Confirmation, error) {
	if err := cmp.Or(s.checkAdmin(caller), checkCount(len(request.Policies))); err != nil {
		return admin.Confirmation{}, err
	}
	var records []fedstate.Policy
	strangers := policy.Weights{}
	known := s.roster.Load()
	for _, given := range request.Policies {
		rule, err := parsePolicy(given)
		if err != nil {
			return admin.Confirmation{}, yarn.Errorf(yarn.ErrRefused, "The policy of %.100q: %v", given.Queue, err)
		}
		record := fedstate.Policy{Queue: given.Queue, Type: rule.Manager.Class(), Params: rule.Params()}
		records = append(records, record)
		for _, id := range append(rule.Router.IDs(), rule.AMRM.IDs()...) {
			if known.find(id) == nil {
				strangers[id] = 0
			}
		}
	}
	for _, record := range records {
		if err := s.store.PutPolicy(record); err != nil {
			return admin.Confirmation{}, storeFailure(err)
		}
		s.log.Info("saved a policy", "queue", record.Queue, "manager", record.Type, "weights", string(record.Params))
	}
	message := "save policy success."
	if len(strangers) > 0 {
		message += fmt.Sprintf(" The federation has no cluster %.500s yet.", strings.Join(strangers.IDs(), " or "))
	}
	return admin.Confirmation{Message: message}, nil
}

func checkCount(count int) error {
	if count == 0 || count > maxPoliciesPerCall {
		return yarn.Errorf(yarn.ErrRefused, "A call takes from 1 to %d queues, not %d", maxPoliciesPerCall, count)
	}
	return nil
}

// parsePolicy takes the router's weights for the AMRM weights too, if those are left out.
func parsePolicy(given admin.QueuePolicy) (rule policy.Policy, err error) {
	rule.Manager, err = policy.ParseManager(given.Manager)
	if err := cmp.Or(federation.CheckName(given.Queue), err); err != nil {
		return rule, err
	}
	hasWeights := given.RouterWeights != "" || given.AMRMWeights != ""
	if hasWeights && !rule.Manager.TakesWeights() {
		return rule, fmt.Errorf("%s does not support the use of queue weights; set %s to one that does, such as %s",
			rule.Manager, federation.PolicyKey, policy.WeightedHome.Class())
	}
	if !hasWeights && !rule.Manager.NeedsWeights() {
		return rule, nil
	}
	rule.HeadroomAlpha, err = strconv.ParseFloat(cmp.Or(given.HeadroomAlpha, "1"), 64)
	if isFraction := rule.HeadroomAlpha >= 0 && rule.HeadroomAlpha <= 1; err != nil || !isFraction {
		return rule, fmt.Errorf("the headroom alpha %.100q is not a number from 0 to 1", given.HeadroomAlpha)
	}
	rule.Router, err = parseShares(given.RouterWeights)
	if err != nil {
		return rule, err
	}
	rule.AMRM, err = parseShares(cmp.Or(given.AMRMWeights, given.RouterWeights))
	return rule, err
}

// parseShares scales weights to add up to 1, since Hadoop's router lists no policy whose weights do not.
func parseShares(text string) (policy.Weights, error) {
	weights, err := policy.ParseWeights(text)
	sum := weights.Sum()
	if err == nil && sum == 0 {
		return nil, errors.New("no cluster has a weight above 0")
	}
	for id := range weights {
		weights[id] /= sum
	}
	return weights, err
}

func (s adminService) ListPolicies(
	_ context.Context, _ acl.Caller, query admin.PoliciesQuery,
) (admin.PoliciesResponse, error) {
	if query.PageSize < 1 || query.Page < 1 {
		return admin.PoliciesResponse{}, yarn.Errorf(yarn.ErrRefused, "The page and its size must be at least 1")
	}
	records, err := s.store.Policies()
	records = slices.DeleteFunc(records, func(p fedstate.Policy) bool {
		return len(query.Queues) > 0 && !slices.Contains(query.Queues, p.Queue)
	})
	total, size := len(records), int(query.PageSize)
	response := admin.PoliciesResponse{Total: int32(total), PageSize: query.PageSize, Page: query.Page}
	response.Pages = int32(math.Ceil(float64(total) / float64(size)))
	start := min(int(query.Page-1)*size, total)
	for _, record := range records[start:min(start+size, total)] {
		response.Policies = append(response.Policies, federation.DescribePolicy(record))
	}
	return response, storeFailure(err)
}

func (s adminService) DeletePolicies(
	_ context.Context, caller acl.Caller, request admin.DeletePoliciesRequest,
) (admin.Confirmation, error) {
	if err := cmp.Or(s.checkAdmin(caller), checkCount(len(request.Queues))); err != nil {
		return admin.Confirmation{}, err
	}
	for _, queue := range request.Queues {
		if err := s.store.DeletePolicy(queue); err != nil {
			return admin.Confirmation{}, storeFailure(err)
		}
	}
	return admin.Confirmation{Message: "queues = " + strings.Join(request.Queues, ",") + " delete success."}, nil
}

func (s adminService) DeleteApplication(
	_ context.Context, caller acl.Caller, request admin.NameRequest,
) (admin.Confirmation, error) {
	id, err := yarn.ParseAppID(request.Name)
	if err := cmp.Or(s.checkAdmin(caller), err); err != nil {
		return admin.Confirmation{}, err
	}
	err = s.store.DeleteHome(id, "")
	s.homes.forget(id)
	return admin.Confirmation{Message: fmt.Sprintf("applicationId = %v delete success.", id)}, storeFailure(err)
}

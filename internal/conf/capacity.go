package conf

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spindle-yarn/spindle/internal/acl"
	"github.com/spindle-yarn/spindle/internal/rm/cluster"
	"github.com/spindle-yarn/spindle/internal/rm/sched"
)

const maxQueueDepth = 100

// capacityReader reads the queues of capacity-scheduler.xml.
type capacityReader struct {
	*reader
	scheduling *cluster.Scheduling
	// labels are those that any key gives a capacity for.
	labels []string
}

// queueKeySet finds the keys of one queue. A queue made on demand has several prefixes, the most specific first.
type queueKeySet struct {
	*reader
	path     string
	prefixes []string
}

func (q queueKeySet) key(name string) string {
	keys := make([]string, len(q.prefixes))
	for i, prefix := range q.prefixes {
		keys[i] = prefix + name
		// An access list of one blank is set, though it looks empty.
		if q.used[keys[i]] = true; q.settings[keys[i]].value != "" {
			return keys[i]
		}
	}
	return keys[0]
}

func (q queueKeySet) or(name, fallbackKey string) string { return q.firstSet(q.key(name), fallbackKey) }

func (r *reader) capacity(s *cluster.Scheduling) {
	if r.capacityError != nil {
		r.problems = append(r.problems, r.capacityError)
	}
	s.Sched.CountCores = strings.HasSuffix(r.text(calculator), "DominantResourceCalculator")
	s.MaxApps, s.MaxAppsPerQueue = int(r.integer(capacityMaxApps, 0)), int(r.integer(capacityQueueMaxApps, -1))
	s.Sched.HostDelay.Offers, s.Sched.RackDelay.Offers = int(max(r.integer(capacityHostDelay, -1), 0)), int(max(r.integer(capacityRackDelay, -1), 0))
	s.Sched.Preemption = r.capacityPreemption()
	s.Sched.DefaultUserMaxRunning, s.Sched.UserMaxRunning = int(r.integer(capacityUserRunning, 0)), map[string]int{}
	for _, rest := range r.under(capacityPrefix + "user.") {
		if user, found := strings.CutSuffix(rest, ".max-parallel-apps"); found {
			s.Sched.UserMaxRunning[user] = int(r.integer(capacityPrefix+"user."+rest, 0))
		}
	}

	c := capacityReader{reader: r, scheduling: s}
	for _, rest := range r.under(capacityPrefix) {
		if _, after, found := strings.Cut(rest, ".accessible-node-labels."); found && strings.Contains(after, ".") {
			c.labels = append(c.labels, after[:strings.LastIndex(after, ".")])
		}
		if path, found := strings.CutSuffix(rest, ".state"); found && strings.EqualFold(strings.TrimSpace(r.settings[capacityPrefix+rest].value), "STOPPED") {
			s.Retired = append(s.Retired, path)
		}
	}
	slices.Sort(c.labels)
	c.labels = slices.Compact(c.labels)

	if rootKey := capacityPrefix + rootQueue + ".queues"; r.has(rootKey) {
		s.Sched.Root = c.queue(rootQueue, nil)
	} else {
		// Hadoop would not start. With no queues to share between, nothing needs limiting but what is asked for.
		s.Sched.Root = oneQueue()
		if _, set := r.settings[capacityMasterShare]; set {
			s.Sched.Root.Children[0].Quotas.MasterShare = r.decimal(capacityMasterShare)
		}
	}
	s.Placement = r.mappings(&s.Sched.Root)
}

func (r *reader) capacityPreemption() sched.Preemption {
	order := r.text(withinOrder)
	if !strings.EqualFold(order, "userlimit_first") && !strings.EqualFold(order, "priority_first") {
		r.failf(withinOrder, "%q is neither userlimit_first nor priority_first", order)
	}
	enabled, observing, policies := r.boolean(monitorEnabled), r.boolean(observeOnly), r.text(monitorPolicies)
	return sched.Preemption{
		Enabled:  enabled && !observing && strings.Contains(policies, "ProportionalCapacityPreemptionPolicy"),
		Interval: r.duration(preemptionInterval, time.Millisecond, 1), Grace: r.duration(preemptionGrace, time.Millisecond, 0),
		MaxPerRound: r.decimal(preemptionPerRound), DeadZone: r.decimal(preemptionDeadZone), Balance: r.boolean(preemptToBalance),
		WithinMinUse: r.decimal(withinMinUse), WithinMaxPerRound: r.decimal(withinPerRound), PriorityFirst: strings.EqualFold(order, "priority_first"),
	}
}

// queue reads a configured queue and all below it.
func (c capacityReader) queue(path string, parent *sched.QueueSpec) sched.QueueSpec {
	keys := queueKeySet{c.reader, path, []string{capacityPrefix + path + "."}}
	names := c.list(keys.key("queues"))
	legacyAuto, flexibleAuto := c.boolean(keys.key("auto-create-child-queue.enabled")), c.boolean(keys.key("auto-queue-creation-v2.enabled"))
	spec := c.settingsOf(keys, parent, len(names) > 0 || legacyAuto || flexibleAuto)
	spec.Name = path[strings.LastIndex(path, ".")+1:]

	for i, name := range names {
		switch {
		case strings.Contains(name, ".") || slices.Contains(names[:i], name):
			c.failf(keys.key("queues"), "the name %q has a dot in it, or is given twice", name)
		case strings.Count(path, ".") >= maxQueueDepth:
			c.failf(keys.key("queues"), "queues nest more than %d deep", maxQueueDepth)
		default:
			spec.Children = append(spec.Children, c.queue(path+"."+name, &spec))
		}
	}
	c.checkChildren(keys, &spec, parent == nil)

	switch {
	case legacyAuto:
		spec.MaxChildren = int(c.integerOr(keys.key("auto-create-child-queue.max-queues"), 0, 1000))
		template := keys.prefixes[0] + "leaf-queue-template."
		spec.NewLeaf = new(c.settingsOf(queueKeySet{c.reader, path, []string{template}}, &spec, false))
		spec.NewLeaf.KeyPrefix = template
	case flexibleAuto:
		spec.MaxChildren = int(c.integerOr(keys.key("auto-queue-creation-v2.max-queues"), 0, 1000))
		depth := c.integerOr(keys.or("auto-queue-creation-v2.maximum-queue-depth", capacityPrefix+"auto-queue-creation-v2.maximum-queue-depth"), 1, 2)
		c.templates(&spec, path, min(depth, maxQueueDepth))
	}
	return spec
}

// templates reads the specs of the queues that flexible auto-creation makes below path, down to depth.
func (c capacityReader) templates(parent *sched.QueueSpec, path string, depth int64) {
	template := func(kind string, isParent bool) *sched.QueueSpec {
		keys := queueKeySet{reader: c.reader, path: path}
		// A * stands for the last parts of the parent's path.
		parts := strings.Split(path, ".")
		for i := len(parts); i >= 1; i-- {
			prefix := capacityPrefix + strings.Join(parts[:i], ".") + strings.Repeat(".*", len(parts)-i) + ".auto-queue-creation-v2."
			keys.prefixes = append(keys.prefixes, prefix+kind+".", prefix+"template.")
		}
		spec := c.settingsOf(keys, parent, isParent)
		spec.KeyPrefix = keys.prefixes[0]
		if !c.has(keys.key("capacity")) {
			spec.Quotas.Min = sched.Evenly(sched.Weight, 1)
		}
		if !c.has(keys.key("user-limit-factor")) {
			spec.UserFactor = -1
		}
		if !c.has(keys.key("maximum-am-resource-percent")) {
			spec.Quotas.MasterShare = 1
		}
		return &spec
	}
	if parent.NewLeaf = template("leaf-template", false); depth > 1 {
		parent.NewParent = template("parent-template", true)
		parent.NewParent.MaxChildren = parent.MaxChildren
		c.templates(parent.NewParent, path+".*", depth-1)
	}
}

func (r *reader) integerOr(key string, least, unset int64) int64 {
	if !r.has(key) {
		return unset
	}
	return r.integer(key, least)
}

// settingsOf reads one queue's own keys, over what it inherits.
func (c capacityReader) settingsOf(keys queueKeySet, parent *sched.QueueSpec, isParent bool) sched.QueueSpec {
	spec, rootList := sched.Unbounded(""), acl.Everyone
	if spec.PreemptWithin = c.boolean(withinEnabled); parent != nil {
		rootList = " "
		spec.Admission, spec.Stopped, spec.UserWeights = parent.Admission, parent.Stopped, parent.UserWeights
		spec.Preemptable, spec.PreemptWithin = parent.Preemptable, parent.PreemptWithin
	}
	spec.IsParent, spec.Priority = isParent, int32(c.integerOr(keys.key("priority"), -sched.NoLimit, 0))
	spec.Submit, spec.Administer = c.accessList(keys.key("acl_submit_applications"), rootList), c.accessList(keys.key("acl_administer_queue"), rootList)
	spec.MaxApps, spec.MaxRunning = int(c.integerOr(keys.key("maximum-applications"), -1, -1)), int(c.integer(keys.or("max-parallel-apps", capacityMaxRunning), 0))
	spec.DefaultPriority = int32(c.integerOr(keys.key("default-application-priority"), -sched.NoLimit, 0))
	for name, allowed := range map[string]*bool{"disable_preemption": &spec.Preemptable, "intra-queue-preemption.disable_preemption": &spec.PreemptWithin} {
		if key := keys.key(name); c.has(key) {
			*allowed = !c.boolean(key) && (allowed == &spec.Preemptable || c.boolean(withinEnabled))
		}
	}
	c.readState(keys, &spec)
	c.readOrder(keys, &spec, parent)
	c.readUserLimits(keys, &spec)
	c.readMaxSize(keys, &spec)
	c.readLifetimes(keys, &spec)
	c.readLabels(keys, &spec, parent)
	c.readQuotas(keys, &spec, parent == nil)
	return spec
}

func (c capacityReader) readState(keys queueKeySet, spec *sched.QueueSpec) {
	switch key := keys.key("state"); strings.ToUpper(c.text(key)) {
	case "":
	case "RUNNING":
		if spec.Stopped {
			c.failf(key, "%s cannot be RUNNING while its parent is STOPPED", keys.path)
		}
	case "STOPPED":
		spec.Stopped = true
	default:
		c.failf(key, "%q is neither RUNNING nor STOPPED", c.text(key))
	}
}

func (c capacityReader) readOrder(keys queueKeySet, spec, parent *sched.QueueSpec) {
	key := keys.key("ordering-policy")
	switch policy := strings.ToLower(c.text(key)); {
	case policy == "" && spec.IsParent && parent != nil:
		spec.Order = parent.Order
	case policy == "" || policy == "utilization" && spec.IsParent || strings.Contains(policy, "fifo") && !spec.IsParent:
	case policy == "priority-utilization" && spec.IsParent:
		spec.Order = sched.ByPriority
	case (policy == "fair" || strings.HasSuffix(policy, ".fairorderingpolicy")) && !spec.IsParent:
		spec.Order, spec.SizeBasedWeight = sched.ByMemory, c.boolean(keys.key("ordering-policy.fair.enable-size-based-weight"))
	default:
		c.failf(key, "%q is no policy here: a leaf queue has fifo or fair, and a parent utilization or priority-utilization", policy)
	}
}

func (c capacityReader) readUserLimits(keys queueKeySet, spec *sched.QueueSpec) {
	factorKey := keys.or("user-limit-factor", capacityUserFactor)
	spec.UserShare, spec.UserFactor = c.percent(keys.or("minimum-user-limit-percent", capacityUserPercent)), c.decimal(factorKey)
	if spec.UserFactor < 0 && spec.UserFactor != -1 {
		c.failf(factorKey, "%g is neither -1, for no limit, nor 0 or more", spec.UserFactor)
	}
	weights := maps.Clone(spec.UserWeights)
	for _, prefix := range slices.Backward(keys.prefixes) {
		for _, rest := range c.under(prefix + "user-settings.") {
			user, found := strings.CutSuffix(rest, ".weight")
			if !found {
				continue
			}
			if weights == nil {
				weights = map[string]float64{}
			}
			key := prefix + "user-settings." + rest
			if weights[user] = c.decimal(key); weights[user] < 0 || !spec.IsParent && weights[user]*spec.UserShare > 1 {
				c.failf(key, "%g is not from 0 to 100 / minimum-user-limit-percent, which is %g", weights[user], 1/spec.UserShare)
			}
		}
	}
	spec.UserWeights = weights
}

func (c capacityReader) readMaxSize(keys queueKeySet, spec *sched.QueueSpec) {
	blamed := keys.key("maximum-allocation")
	quota, unknown, err := c.namedQuota(strings.Trim(c.text(blamed), "[]"), c.scheduling.CustomResources)
	if err != nil || len(unknown) > 0 {
		c.failf(blamed, "%v", cmp.Or(err, fmt.Errorf("%v is not among the resource types", unknown)))
	}
	for kind, name := range []string{sched.Memory: "maximum-allocation-mb", sched.VCores: "maximum-allocation-vcores"} {
		if most := c.integerOr(keys.key(name), -1, -1); most >= 0 && quota[kind].Unit == sched.Unset {
			if quota[kind] = (sched.Amount{Unit: sched.Absolute, Value: float64(most)}); most > c.scheduling.MaxSize[kind] {
				blamed = keys.key(name)
			}
		}
	}
	if own := lowered(sched.Resources{}, quota); own.Min(c.scheduling.MaxSize) != own {
		c.failf(blamed, "a queue's maximum allocation cannot be larger than the cluster's, which is %d MB and %d vcores", c.scheduling.MaxSize[sched.Memory], c.scheduling.MaxSize[sched.VCores])
	}
	spec.MaxSize = lowered(spec.MaxSize, quota)
}

func (c capacityReader) readLifetimes(keys queueKeySet, spec *sched.QueueSpec) {
	inheritedDefault := spec.DefaultLifetime != spec.MaxLifetime
	if key := keys.key("maximum-application-lifetime"); c.has(key) && c.duration(key, time.Second, -sched.NoLimit) >= 0 {
		spec.MaxLifetime = c.duration(key, time.Second, 0)
	}
	if key := keys.key("default-application-lifetime"); c.has(key) && c.duration(key, time.Second, -sched.NoLimit) > 0 {
		if spec.DefaultLifetime = c.duration(key, time.Second, 0); spec.MaxLifetime > 0 && spec.DefaultLifetime > spec.MaxLifetime {
			c.failf(key, "%v is longer than the maximum lifetime, %v", spec.DefaultLifetime, spec.MaxLifetime)
		}
	} else if !inheritedDefault || spec.MaxLifetime > 0 && spec.DefaultLifetime > spec.MaxLifetime {
		spec.DefaultLifetime = spec.MaxLifetime
	}
}

func (c capacityReader) readLabels(keys queueKeySet, spec, parent *sched.QueueSpec) {
	allows := func(labels []string, label string) bool {
		return slices.Contains(labels, label) || slices.Contains(labels, acl.Everyone)
	}
	// The root has every label, whatever it says. A value of one blank is no label.
	if key := keys.key("accessible-node-labels"); c.settings[key].value != "" && parent != nil {
		spec.Labels = c.list(key)
		for _, label := range spec.Labels {
			if !allows(parent.Labels, label) {
				c.failf(key, "%s has the label %s, which its parent does not", keys.path, label)
			}
		}
	}
	if key := keys.key("default-node-label-expression"); c.settings[key].value != "" {
		if spec.DefaultLabel = c.text(key); spec.DefaultLabel != "" && !allows(spec.Labels, spec.DefaultLabel) {
			c.failf(key, "%s has no access to its default label %s", keys.path, spec.DefaultLabel)
		}
	} else if !allows(spec.Labels, spec.DefaultLabel) {
		spec.DefaultLabel = ""
	}
}

// capacityKey names the setting behind a cause of waiting.
func capacityKey(cause sched.Cause, queue *sched.Queue, label, user string) string {
	prefix, labelled := cmp.Or(queue.Spec.KeyPrefix, capacityPrefix+queue.Path+"."), ""
	if label != "" {
		labelled = "accessible-node-labels." + label + "."
	}
	switch cause {
	case sched.QueueRunningApps:
		return prefix + "max-parallel-apps"
	case sched.UserRunningApps:
		return capacityPrefix + "user." + user + ".max-parallel-apps"
	case sched.QueueMax:
		return prefix + labelled + "maximum-capacity"
	case sched.MasterLimit:
		return prefix + labelled + "maximum-am-resource-percent"
	case sched.UserMasterLimit:
		return prefix + labelled + "maximum-am-resource-percent, times user-limit-factor"
	case sched.UserFactor:
		return prefix + "user-limit-factor"
	case sched.UserShare:
		return prefix + "minimum-user-limit-percent"
	case sched.LocalityDelay:
		return capacityHostDelay
	default:
		return commonKey(cause)
	}
}

package conf

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spindle-yarn/spindle/internal/rm/cluster"
	"github.com/spindle-yarn/spindle/internal/rm/sched"
)

const rootQueue = "root"

// scheduler fills in the queues, and the rules that differ between Hadoop's three schedulers.
func (r *reader) scheduler(c *cluster.Config) {
	c.Increment = c.MinSize
	c.Sched.Root = sched.QueueSpec{Name: rootQueue, Weight: 1, Max: 1, Children: []sched.QueueSpec{{Name: "default", Weight: 1, Max: 1}}}
	switch class := r.text(schedulerClass); {
	case strings.HasSuffix(class, "FifoScheduler"):
	case strings.HasSuffix(class, "FairScheduler"):
		r.remarkf(schedulerClass, "Spindle does not read the Fair Scheduler's allocation file yet: queues are made on demand, and share equally")
		c.QueuesOnDemand, c.Sched.FairApps, c.Sched.CountCores = true, true, true
		c.Increment = sched.Resources{r.increment("memory-mb", memoryIncrement), r.increment("vcores", vcoresIncrement)}
	case strings.HasSuffix(class, "CapacityScheduler"):
		c.Sched.CountCores = strings.HasSuffix(r.text(calculator), "DominantResourceCalculator")
		if r.has(capacityPrefix + rootQueue + ".queues") {
			c.Sched.Root = r.capacityQueue(rootQueue, rootQueue)
		}
	default:
		r.failf(schedulerClass, "%s is none of the Capacity, Fair and FIFO schedulers", class)
	}
}

func (r *reader) increment(resource, olderKey string) int64 {
	if key := resourceTypes + resource + ".increment-allocation"; r.has(key) {
		return r.integer(key, 0)
	}
	return r.integer(olderKey, 0)
}

func (r *reader) capacityQueue(name, path string) sched.QueueSpec {
	prefix := capacityPrefix + path + "."
	queue := sched.QueueSpec{Name: name, Weight: 1, Max: 1}
	switch state := r.text(prefix + "state"); strings.ToUpper(state) {
	case "", "RUNNING":
	case "STOPPED":
		queue.Stopped = true
	default:
		r.failf(prefix+"state", "%q is neither RUNNING nor STOPPED", state)
	}
	if key := prefix + "maximum-capacity"; r.has(key) && r.text(key) != "-1" {
		queue.Max = r.percent(key) / 100
	}

	names := r.list(prefix + "queues")
	var percents []string
	sum := 0.0
	for i, name := range names {
		if strings.Contains(name, ".") || slices.Contains(names[:i], name) {
			r.failf(prefix+"queues", "the name %q has a dot in it, or is given twice", name)
			continue
		}
		child, key := r.capacityQueue(name, path+"."+name), prefix+name+".capacity"
		if weight, isWeight := strings.CutSuffix(strings.ToLower(r.text(key)), "w"); isWeight {
			child.Weight = r.weight(key, weight)
		} else {
			child.Weight = r.percent(key)
			sum, percents = sum+child.Weight, append(percents, fmt.Sprintf("%s %g", name, child.Weight))
		}
		queue.Children = append(queue.Children, child)
	}
	if len(percents) > 0 && sum != 0 && math.Abs(sum-100) > 0.05 {
		r.failf(prefix+"queues", "the queues under %s add up to %s%%, not 100%% (%s)", path, strconv.FormatFloat(sum, 'g', 6, 64), strings.Join(percents, ", "))
	}
	r.loose(prefix + "capacity")
	return queue
}

func (r *reader) weight(key, text string) float64 {
	weight, err := parseDecimal(text)
	if err != nil || weight < 0 {
		r.failf(key, "%q is not a weight such as 2w", r.text(key))
	}
	return weight
}

func (r *reader) percent(key string) float64 {
	if !r.has(key) {
		return 0
	}
	if strings.HasPrefix(r.text(key), "[") {
		r.failf(key, "absolute capacities are not supported by Spindle yet; give a percentage or a weight")
	}
	percent := r.decimal(key)
	if percent < 0 || percent > 100 {
		r.failf(key, "%g is not from 0 to 100", percent)
	}
	return percent
}

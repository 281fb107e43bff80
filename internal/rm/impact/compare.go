package impact

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spindle-yarn/spindle/internal/rm/cluster"
	"github.com/spindle-yarn/spindle/internal/rm/sched"
	"github.com/spindle-yarn/spindle/internal/wire/clientrm"
	"github.com/spindle-yarn/spindle/internal/wire/schedconf"
	"github.com/spindle-yarn/spindle/yarn"
)

const rootQueue = "root"

// comparison says what refreshQueues would change for the applications of a running cluster.
type comparison struct {
	live  *Live
	usage map[holder]usage
	// config is the checked configuration, and next has its queues by their paths.
	config cluster.Config
	next   map[string]queueRow
}

// queueRow is one queue of a model.
type queueRow struct {
	queue    *sched.Queue
	standing sched.QueueStatus
}

// Compare takes the Model of a configuration. It returns the changes, if there can be any, and an error for whatever
// would make a refresh be refused.
func (l *Live) Compare(model *cluster.Cluster, config cluster.Config) (*schedconf.Impact, error) {
	c := comparison{live: l, usage: l.usage(), config: config, next: map[string]queueRow{}}
	model.Reports.EachQueue(func(queue *sched.Queue, standing sched.QueueStatus) {
		c.next[queue.Path] = queueRow{queue: queue, standing: standing}
	})
	return c.compare()
}

func (c comparison) compare() (*schedconf.Impact, error) {
	if c.live.Queues[rootQueue].IsFair != (c.config.Sched.Style == sched.Fair) {
		return nil, errors.New("a refresh would be refused: the scheduler changes only on a restart")
	}
	all := &schedconf.Impact{Live: len(c.live.Apps), Changed: []schedconf.TouchedApp{}}
	refusals := c.refusedRemovals()
	for _, app := range c.live.Apps {
		changes, refusal := c.changesFor(app)
		changes = append(changes, c.userChanges(app.User)...)
		if refusal != nil {
			changes = append(changes, refusal.Error())
			refusals = append(refusals, refusal)
		}
		if len(changes) > 0 {
			all.Changed = append(all.Changed, schedconf.TouchedApp{
				ID: app.ID.String(), Name: app.Name, User: app.User, Queue: app.Queue, Changes: changes,
			})
		}
	}
	return all, errors.Join(refusals...)
}

// refusedRemovals returns an error for each queue that could not be deleted, whether or not it has applications.
func (c comparison) refusedRemovals() (refusals []error) {
	for _, path := range slices.Sorted(maps.Keys(c.live.Queues)) {
		if _, stays := c.next[path]; stays {
			continue
		}
		removed, parent := c.topmostRemoved(path)
		if removed == path {
			refusals = append(refusals, c.checkRemoval(removed, parent))
		}
	}
	return refusals
}

func (c comparison) changesFor(app yarn.AppReport) (changes notes, refusal error) {
	row, stays := c.next[app.Queue]
	if !stays {
		_, parent := c.topmostRemoved(app.Queue)
		return append(c.changesOfRemoval(app.Queue), c.changesUpFrom(parent)...), nil
	}
	if !row.queue.IsLeaf() {
		const format = "a refresh would be refused: %s would become a parent queue, and has applications"
		return nil, fmt.Errorf(format, app.Queue)
	}
	changes = append(c.changesUpFrom(row.queue), c.leafChanges(c.live.Queues[app.Queue], row)...)
	if c.config.Sched.Style == sched.Capacity && row.queue.Spec.UserFactor >= 0 {
		held := c.usage[holder{queue: app.Queue, user: app.User}].memoryMB
		userLimit := row.standing.UserLimit[sched.Memory]
		// A user's limit that is no lower than the queue's has been told of as the queue's.
		changes.addIf(held > userLimit && userLimit < row.standing.Limit[sched.Memory],
			"its user holds %d MB there and may have %d MB, so it would get no more", held, userLimit)
	}
	return changes, nil
}

// userChanges compares a user's limit on running applications in the whole cluster. If the present one is not known, it
// tells of a limit that the user has reached.
func (c comparison) userChanges(user string) (n notes) {
	after := userMaxRunning(&c.config.Sched, user)
	running := c.usage[holder{user: user}].running
	if c.live.Sched == nil {
		n.addIf(running >= after, "user %s: may run %d at once, and %d run", user, after, running)
		return n
	}
	before := userMaxRunning(c.live.Sched, user)
	n.addIf(before != after, "user %s: the limit on running applications goes from %s to %s, and %d run",
		user, limitText(before), limitText(after), running)
	return n
}

func userMaxRunning(config *sched.Config, user string) int {
	if most, isNamed := config.UserMaxRunning[user]; isNamed {
		return most
	}
	return config.DefaultUserMaxRunning
}

// changesUpFrom returns the changes of a queue, and of those above it but for the root.
func (c comparison) changesUpFrom(queue *sched.Queue) (changes notes) {
	for ; queue.Parent != nil; queue = queue.Parent {
		if before, existed := c.live.Queues[queue.Path]; existed {
			changes = append(changes, c.queueChanges(before, c.next[queue.Path])...)
		}
	}
	return changes
}

// leafChanges compares the rules of a leaf queue. Only the ResourceManager's own reports have them.
func (c comparison) leafChanges(before clientrm.QueueReport, after queueRow) (n notes) {
	if !before.Rules.IsLeaf {
		return nil
	}
	const percent = 100
	path, old, spec := before.Path, before.Rules, after.queue.Spec
	largest := c.config.MaxSize.Min(spec.MaxSize)
	n.addIf(old.MaxSize.MemoryMB != largest[sched.Memory],
		"%s: the largest container goes from %d MB to %d MB", path, old.MaxSize.MemoryMB, largest[sched.Memory])
	n.addIf(old.MaxSize.VCores != largest[sched.VCores],
		"%s: the largest container goes from %d to %d vcores", path, old.MaxSize.VCores, largest[sched.VCores])
	oldMasters, masters := before.Partitions[0].MasterShare, float32(after.standing.Quotas.MasterShare)
	n.addIf(oldMasters != masters,
		"%s: the ApplicationMasters' share goes from %.4g%% to %.4g%%", path, percent*oldMasters, percent*masters)
	n.addIf(old.UserFactor != spec.UserFactor,
		"%s: the user limit factor goes from %g to %g", path, old.UserFactor, spec.UserFactor)
	n.addIf(old.UserShare != spec.UserShare,
		"%s: the minimum user limit goes from %.4g%% to %.4g%%", path, percent*old.UserShare, percent*spec.UserShare)
	return n
}

// changesOfRemoval is for the applications of a queue that the checked configuration does not have.
func (c comparison) changesOfRemoval(path string) notes {
	removed, parent := c.topmostRemoved(path)
	if parent.Spec.Plan != nil {
		// The queue is that of a reservation, which a refresh keeps.
		return nil
	}
	if parent.Spec.NewLeaf != nil {
		return notes{"its queue is not in the configuration, and would have the limits of one made on demand"}
	}
	if err := c.checkRemoval(removed, parent); err != nil {
		return notes{err.Error()}
	}
	return notes{"its queue would be removed once it is empty"}
}

// topmostRemoved takes a queue that the checked configuration does not have. It returns the highest queue that goes
// with it, and the parent of that one, which stays.
func (c comparison) topmostRemoved(path string) (removed string, parent *sched.Queue) {
	for strings.Contains(path, ".") {
		parentPath := path[:strings.LastIndex(path, ".")]
		if row, stays := c.next[parentPath]; stays {
			return path, row.queue
		}
		path = parentPath
	}
	return path, c.next[rootQueue].queue
}

// checkRemoval applies the Capacity Scheduler's rule that a configured queue is STOPPED before it is deleted.
func (c comparison) checkRemoval(path string, parent *sched.Queue) error {
	queue := c.live.Queues[path]
	mayBeDynamic := parent.Spec.NewLeaf != nil
	if queue.IsFair || mayBeDynamic || queue.State != clientrm.QueueRunning || slices.Contains(c.config.Retired, path) {
		return nil
	}
	return fmt.Errorf("a refresh would be refused: %s would be deleted, and is not STOPPED", path)
}

// queueChanges compares a queue as it is with what it would be, in the default partition.
func (c comparison) queueChanges(before clientrm.QueueReport, after queueRow) notes {
	path := before.Path
	spec := after.queue.Spec
	old := before.Partitions[0]
	guaranteeMB := after.standing.Guarantee[sched.Memory]
	maxMB := after.standing.Limit[sched.Memory]
	maxVCores := after.standing.Limit[sched.VCores]
	used := c.usage[holder{queue: path}]
	held, running := used.memoryMB, used.running

	var n notes
	n.addIf(spec.Stopped && before.State == clientrm.QueueRunning, "%s: would be STOPPED, and drain", path)
	n.addIf(before.IsFair && before.Weight != float32(spec.Weight),
		"%s: the weight goes from %g to %g", path, before.Weight, spec.Weight)
	n.addIf(differ(old.Guarantee.MemoryMB, guaranteeMB),
		"%s: the guarantee goes from %d MB to %d MB", path, old.Guarantee.MemoryMB, guaranteeMB)
	n.addIf(differ(old.Limit.MemoryMB, maxMB),
		"%s: the maximum goes from %d MB to %d MB", path, old.Limit.MemoryMB, maxMB)
	n.addIf(c.config.Sched.CountCores && differ(old.Limit.VCores, maxVCores),
		"%s: the maximum goes from %d to %d vcores", path, old.Limit.VCores, maxVCores)
	n.addIf(held > maxMB, "%s: holds %d MB, over the maximum, and would get no more until it is below", path, held)
	n.addIf(int(before.MaxRunning) != spec.MaxRunning,
		"%s: the limit on running applications goes from %s to %s, and %d run",
		path, limitText(int(before.MaxRunning)), limitText(spec.MaxRunning), running)
	return n
}

// differ ignores a difference of 1, since Hadoop rounds its figures differently.
func differ(a, b int64) bool { return max(a-b, b-a) > 1 }

func limitText(n int) string {
	if n >= sched.NoLimit {
		return "-"
	}
	return fmt.Sprint(n)
}

// notes is a list of remarks, each of which is made only if it applies.
type notes []string

func (n *notes) addIf(applies bool, format string, args ...any) {
	if applies {
		*n = append(*n, fmt.Sprintf(format, args...))
	}
}

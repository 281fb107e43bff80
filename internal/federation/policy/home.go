package policy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spindle-yarn/spindle/internal/javafmt"
	"github.com/spindle-yarn/spindle/yarn"
)

// ErrNotNow marks a failure to choose that will pass once a cluster is back.
var ErrNotNow = errors.New("no cluster can take it now")

// Cluster is an active member of the federation, as a router sees it.
type Cluster struct {
	ID string
	// Silent says that it does not answer.
	Silent bool
	// Load is nil if it is not known.
	Load *Load
	// Lacks and Cannot are what else keeps it from being this application's home, in words that follow its name. What
	// it lacks may yet come. One that cannot is never chosen.
	Lacks, Cannot string
}

// Load is what a cluster has, and what is wanted of it.
type Load struct {
	// TotalMB is the memory of its nodes, FreeMB the part that no container has, and PendingMB what is asked for.
	TotalMB, FreeMB, PendingMB int64
	// MaxSize is its largest container.
	MaxSize yarn.Resources
	Labels  []string
}

// headroomMB is the memory that is left once all that waits has been served. It is negative for a backlog.
func (l *Load) headroomMB() int64 { return l.FreeMB - l.PendingMB }

// Application is what a policy looks at in a submission.
type Application struct {
	Queue string
	// MasterSize is zero for an unmanaged ApplicationMaster, and for a reservation.
	MasterSize yarn.Resources
	// AtOnce containers of ContainerMB each must run beside the master. That size is 0 if it is not known.
	ContainerMB, AtOnce int64
	// Labels are the node labels that the application and its ApplicationMaster name.
	Labels []string
	// Near is the cluster of the node that the ApplicationMaster asks for, if there is one.
	Near string
}

// memoryAtOnce is what it needs of the nodes that have no label, which alone count in a Load. It is 0 if not known.
func (a Application) memoryAtOnce() int64 {
	if a.ContainerMB == 0 || slices.ContainsFunc(a.Labels, func(label string) bool { return label != "" }) {
		return 0
	}
	return a.MasterSize.MemoryMB + a.AtOnce*a.ContainerMB
}

// Choice is a home, with the reason in words.
type Choice struct{ Home, Why string }

// ChooseHome picks the cluster for an application. Random is a number from 0 up to, but not including, 1.
//
// Every policy passes over a cluster that is silent, and one where the application could never fit. If it fits nowhere,
// the choice is made as if it fitted everywhere: that cluster will refuse it in its own words, or may yet get nodes.
func (p Policy) ChooseHome(app Application, clusters []Cluster, random float64) (Choice, error) {
	if p.Manager == RejectAll {
		return Choice{}, errors.New("the policy RejectAll takes no applications")
	}
	allowed := slices.DeleteFunc(slices.Clone(clusters), func(c Cluster) bool { return p.weightOf(c.ID) <= 0 })
	slices.SortFunc(allowed, func(a, b Cluster) int { return strings.Compare(a.ID, b.ID) })
	if len(clusters) == 0 {
		return Choice{}, fmt.Errorf("%w: none is active", ErrNotNow)
	}
	if len(allowed) == 0 {
		return Choice{}, fmt.Errorf("no active cluster has a positive weight among %v", p.Router)
	}
	var candidates []Cluster
	var passedOver []string
	for _, c := range allowed {
		if obstacle := c.obstacle(app); obstacle == "" {
			candidates = append(candidates, c)
		} else {
			passedOver = append(passedOver, c.ID+" "+obstacle)
		}
	}
	if len(candidates) == 0 {
		// A home is for good, so an application waits for a silent cluster if it fits in no other.
		if slices.ContainsFunc(allowed, func(c Cluster) bool { return c.Silent }) {
			return Choice{}, fmt.Errorf("%w: %s", ErrNotNow, strings.Join(passedOver, ", "))
		}
		candidates = slices.DeleteFunc(allowed, func(c Cluster) bool { return c.Cannot != "" })
	}
	if len(candidates) == 0 {
		return Choice{}, errors.New(strings.Join(passedOver, "; "))
	}
	choice := p.pick(app, candidates, random)
	if len(passedOver) > 0 {
		choice.Why += "; " + strings.Join(passedOver, ", ")
	}
	return choice, nil
}

func (p Policy) weightOf(id string) float64 {
	if len(p.Router) == 0 {
		return 1
	}
	return p.Router[id]
}

// obstacle says why the cluster is no home for the application, or nothing if it can be one.
func (c Cluster) obstacle(app Application) string {
	load := c.Load
	switch {
	case c.Silent:
		return "does not answer"
	case c.Cannot != "" || c.Lacks != "":
		return cmp.Or(c.Cannot, c.Lacks)
	case load == nil:
		return ""
	case load.TotalMB == 0:
		return "has no nodes"
	case !fits(app.MasterSize, load.MaxSize) || app.ContainerMB > load.MaxSize.MemoryMB:
		return fmt.Sprintf("has no container larger than %v", load.MaxSize)
	case app.memoryAtOnce() > load.TotalMB:
		return fmt.Sprintf("has %d MiB in all, and the application needs %d at once", load.TotalMB, app.memoryAtOnce())
	}
	for _, label := range app.Labels {
		if label != "" && !slices.Contains(load.Labels, label) {
			return fmt.Sprintf("lacks the node label %.100q", label)
		}
	}
	return ""
}

func fits(size, most yarn.Resources) bool {
	tooMuch := func(name string) bool { return size.Custom[name] > most.Custom[name] }
	return size.MemoryMB <= most.MemoryMB && size.VCores <= most.VCores &&
		!slices.ContainsFunc(slices.Collect(maps.Keys(size.Custom)), tooMuch)
}

// pick chooses among clusters that are all possible, in the order of their ids.
func (p Policy) pick(app Application, clusters []Cluster, random float64) Choice {
	weight := func(c Cluster) float64 { return p.weightOf(c.ID) }
	isNear := func(c Cluster) bool { return c.ID == app.Near }
	switch {
	case p.Manager == Headroom:
		return p.pickByHeadroom(app, clusters, random)
	case p.Manager == HashBroadcast:
		position := int(javafmt.HashCode(app.Queue)) % len(clusters)
		return Choice{clusters[max(position, -position)].ID, "the hash of the queue's name leads there"}
	case p.Manager == PriorityBroadcast:
		best := greatest(clusters, weight)
		return Choice{best.ID, "its weight of " + decimal(weight(best)) + " is the highest"}
	case p.Manager == WeightedLocality && slices.ContainsFunc(clusters, isNear):
		return Choice{app.Near, "it has the node that the ApplicationMaster asks for"}
	}
	drawn, chance := draw(clusters, weight, random)
	return Choice{drawn.ID, fmt.Sprintf("it was drawn with a chance of %.3g%%", 100*chance)}
}

// pickByHeadroom draws in proportion to weight times headroom. Taking the greatest would send every submission to one
// cluster until the figures are next read.
func (p Policy) pickByHeadroom(app Application, clusters []Cluster, random float64) Choice {
	known := slices.DeleteFunc(slices.Clone(clusters), func(c Cluster) bool { return c.Load == nil })
	if len(known) == 0 {
		drawn, _ := draw(clusters, func(c Cluster) float64 { return p.weightOf(c.ID) }, random)
		return Choice{drawn.ID, "it was drawn by weight, since no cluster's headroom is known"}
	}
	lacksRoom := func(c Cluster) bool { return c.Load.headroomMB() < max(app.MasterSize.MemoryMB, 1) }
	roomy := slices.DeleteFunc(slices.Clone(known), lacksRoom)
	if len(roomy) > 0 {
		room := func(c Cluster) float64 { return p.weightOf(c.ID) * float64(c.Load.headroomMB()) }
		drawn, chance := draw(roomy, room, random)
		const format = "its headroom of %d MiB gave it a chance of %.3g%%"
		return Choice{drawn.ID, fmt.Sprintf(format, drawn.Load.headroomMB(), 100*chance)}
	}
	// A cluster works off its backlog at a rate that goes with its size.
	speed := func(c Cluster) float64 {
		backlog := app.MasterSize.MemoryMB - c.Load.headroomMB()
		return p.weightOf(c.ID) * float64(c.Load.TotalMB+1) / float64(max(backlog, 1))
	}
	drawn, chance := draw(known, speed, random)
	const format = "no cluster has headroom, and its %d MiB pending on %d MiB of nodes gave it a chance of %.3g%%"
	return Choice{drawn.ID, fmt.Sprintf(format, drawn.Load.PendingMB, drawn.Load.TotalMB, 100*chance)}
}

// greatest returns the first of the clusters that score highest.
func greatest(clusters []Cluster, score func(Cluster) float64) Cluster {
	best := clusters[0]
	for _, c := range clusters[1:] {
		if score(c) > score(best) {
			best = c
		}
	}
	return best
}

// draw picks in proportion to weights that are all positive, and returns the chance that the winner had.
func draw(clusters []Cluster, weight func(Cluster) float64, random float64) (winner Cluster, chance float64) {
	var total float64
	for _, c := range clusters {
		total += weight(c)
	}
	point := random * total
	for _, winner = range clusters {
		point -= weight(winner)
		if point < 0 {
			break
		}
	}
	return winner, weight(winner) / total
}

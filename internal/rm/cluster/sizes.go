package cluster

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spindle-yarn/spindle/internal/rm/sched"
	"github.com/spindle-yarn/spindle/yarn"
)

var resourceNames = [...]string{sched.Memory: "memory-mb", sched.VCores: "vcores"}

// maxSize is the configured maximum, lowered to the largest node once nodes have had time to register.
func (c *Cluster) maxSize(now time.Time) sched.Resources {
	limit := c.config.MaxSize
	if c.sched.NodeCount() == 0 || now.Sub(c.started) <= c.config.MaxSizeGrace {
		return limit
	}
	largest := c.sched.LargestNode()
	if !c.config.Sched.CountCores {
		largest[sched.VCores] = limit[sched.VCores]
	}
	return limit.Min(largest)
}

// checkAsk refuses what could never be granted.
func (c *Cluster) checkAsk(ask yarn.Ask, limit sched.Resources) error {
	if strings.TrimSpace(ask.Label) != "" {
		return yarn.Errorf(yarn.ErrInvalidLabel, "Invalid resource request: it has the label expression %q, and node labels are not supported by Spindle yet", ask.Label)
	}
	if ask.Place == "" {
		return yarn.Errorf(yarn.ErrInvalidAsk, "Invalid resource request: it names no host, no rack and not %s", yarn.AnyPlace)
	}
	if len(ask.Size.Custom) > 0 {
		return yarn.Errorf(yarn.ErrInvalidAsk, "Invalid resource request: it asks for %s, and custom resources are not supported by Spindle yet",
			strings.Join(slices.Sorted(maps.Keys(ask.Size.Custom)), ", "))
	}
	for kind, amount := range toSched(ask.Size) {
		switch {
		case amount < 0:
			return yarn.Errorf(yarn.ErrInvalidAsk, "Invalid resource request: the size is less than 0. Requested resource type=[%s], Requested resource=%v, maximum allowed allocation=%v",
				resourceNames[kind], ask.Size, toYarn(limit))
		case amount > limit[kind]:
			return yarn.Errorf(yarn.ErrInvalidAsk, "Invalid resource request: the size is greater than maximum allowed allocation. Requested resource type=[%s], Requested resource=%v, maximum allowed allocation=%v, "+
				"which is the smaller of the largest node and the configured maximum, %v", resourceNames[kind], ask.Size, toYarn(limit), toYarn(c.config.MaxSize))
		}
	}
	return nil
}

// normalize rounds a size up to the minimum and to a whole number of increments, but not past the limit.
func (c *Cluster) normalize(ask yarn.Ask, limit sched.Resources) sched.Ask {
	asked := toSched(ask.Size)
	size := asked.Max(c.config.MinSize)
	for kind, step := range c.config.Increment {
		if step > 0 {
			size[kind] = (size[kind] + step - 1) / step * step
		}
	}
	// A container of no size would fit without end.
	size = size.Min(limit).Max(sched.Resources{sched.Memory: 1})
	return sched.Ask{
		Kind: sched.Kind{Priority: ask.Priority, RequestID: ask.RequestID, Asked: asked},
		Size: size, Place: ask.Place, Count: max(int(ask.Count), 0), Strict: ask.Strict,
	}
}

package sched

import "math"

// Indexes into Resources.
const (
	Memory = iota
	VCores
	// FirstCustom is where custom resources begin.
	FirstCustom
	// Kinds is how many kinds of resource (resource types) a cluster can have.
	Kinds = 8
)

// Unlimited is an amount that nothing reaches. It is small enough that a few of them can be added safely.
const Unlimited = math.MaxInt64 / 4

// Resources is an amount of each kind of resource. Memory is in MiB. It stands for Hadoop's Resource.
type Resources [Kinds]int64

// All returns the same amount of every kind.
func All(amount int64) (r Resources) {
	for i := range r {
		r[i] = amount
	}
	return r
}

// Plus returns the sum of the two.
func (r Resources) Plus(other Resources) Resources {
	r.add(&other, 1)
	return r
}

// Minus returns the difference, which may be negative.
func (r Resources) Minus(other Resources) Resources {
	r.add(&other, -1)
	return r
}

// add adds a multiple of other in place. The hot paths use it, since it copies nothing.
func (r *Resources) add(other *Resources, times int64) {
	for i := range r {
		r[i] += other[i] * times
	}
}

// isZero reports whether there is none of any kind. Nearly every size has memory, which settles that at once.
func (r *Resources) isZero() bool { return r[Memory] == 0 && *r == Resources{} }

// Min takes the smaller amount of each kind.
func (r Resources) Min(other Resources) Resources {
	for i := range r {
		r[i] = min(r[i], other[i])
	}
	return r
}

// Max takes the larger amount of each kind.
func (r Resources) Max(other Resources) Resources {
	for i := range r {
		r[i] = max(r[i], other[i])
	}
	return r
}

// RoundUp rounds each amount up to a whole number of steps. A step of 0 leaves it alone.
func (r Resources) RoundUp(step Resources) Resources {
	for i := range r {
		if step[i] > 0 {
			r[i] = (r[i] + step[i] - 1) / step[i] * step[i]
		}
	}
	return r
}

// roundingError forgives the floating-point error in a product such as 0.7 * 10.
const roundingError = 1e-6

func floor(amount float64) int64 { return int64(min(amount+roundingError, Unlimited)) }

// scaled multiplies each amount, and rounds down.
func (r Resources) scaled(factor float64) Resources {
	for i := range r {
		r[i] = floor(float64(r[i]) * factor)
	}
	return r
}

// scaledUp multiplies each amount, and rounds up.
func (r Resources) scaledUp(factor float64) Resources {
	for i := range r {
		r[i] = int64(min(math.Ceil(float64(r[i])*factor-roundingError), Unlimited))
	}
	return r
}

// countedKinds lists the kinds of resource that limit placement.
type countedKinds []int

func kindsCountedBy(config *Config) countedKinds {
	counted := countedKinds{Memory}
	if config.CountCores {
		counted = append(counted, VCores)
	}
	for i := range config.CustomKinds {
		counted = append(counted, FirstCustom+i)
	}
	return counted
}

func (c countedKinds) fits(size, room *Resources) bool {
	for _, kind := range c {
		// Wanting none of a kind fits even where it is overdrawn.
		if size[kind] > max(room[kind], 0) {
			return false
		}
	}
	return true
}

// calculator turns Resources into one number, so that they can be compared. It stands for Hadoop's
// ResourceCalculator, and holds a factor for each kind of resource: what one unit of it is worth in MiB. Kinds that
// do not count have a factor of 0. Shares are in MiB, and not fractions of the partition, so that no rank changes
// when the partition grows evenly.
type calculator [Kinds]float64

// share returns the dominant share: the largest of the amounts, in MiB.
func (c *calculator) share(r *Resources) (largest float64) {
	for kind := range c {
		if share := float64(r[kind]) * c[kind]; share > largest {
			largest = share
		}
	}
	return largest
}

// topShares returns the dominant share and the next largest, which breaks ties.
func (c *calculator) topShares(r *Resources) (largest, next float64) {
	for kind, factor := range c {
		if factor == 0 {
			continue
		}
		share := float64(r[kind]) * factor
		if share > largest {
			largest, next = share, largest
		} else if share > next {
			next = share
		}
	}
	return largest, next
}

// shareOf is share for a value that has just been computed, and so has no address.
func (c *calculator) shareOf(r Resources) float64 { return c.share(&r) }

func (c *calculator) larger(a, b Resources) Resources {
	if c.share(&b) > c.share(&a) {
		return b
	}
	return a
}

func (c *calculator) smaller(a, b Resources) Resources {
	if c.share(&b) < c.share(&a) {
		return b
	}
	return a
}

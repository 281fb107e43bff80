package sched

import "math"

// Indexes into Resources.
const (
	Memory = iota
	VCores
	// FirstCustom is where custom resources begin.
	FirstCustom
	// Kinds is how many kinds of resource a cluster can have.
	Kinds = 8
)

// Unlimited is an amount that nothing reaches, and that sums cannot overflow.
const Unlimited = math.MaxInt64 / 4

// Resources is an amount of each kind of resource. Memory is in MiB.
type Resources [Kinds]int64

// All returns the same amount of every kind.
func All(amount int64) (r Resources) {
	for i := range r {
		r[i] = amount
	}
	return r
}

// Plus adds.
func (r Resources) Plus(other Resources) Resources {
	r.add(&other, 1)
	return r
}

// Minus subtracts.
func (r Resources) Minus(other Resources) Resources {
	r.add(&other, -1)
	return r
}

func (r *Resources) add(other *Resources, times int64) {
	for i := range r {
		r[i] += other[i] * times
	}
}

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

// slack forgives the error in a product such as 0.7 * 10.
const slack = 1e-6

func floor(amount float64) int64 { return int64(min(amount+slack, Unlimited)) }

func (r Resources) scaled(factor float64) Resources {
	for i := range r {
		r[i] = floor(float64(r[i]) * factor)
	}
	return r
}

func (r Resources) scaledUp(factor float64) Resources {
	for i := range r {
		r[i] = int64(min(math.Ceil(float64(r[i])*factor-slack), Unlimited))
	}
	return r
}

// counted lists the kinds of resource that limit placement.
type counted []int

func (c counted) fits(size, room *Resources) bool {
	for _, kind := range c {
		// Wanting none of a kind fits even where it is overdrawn.
		if size[kind] > max(room[kind], 0) {
			return false
		}
	}
	return true
}

// scale compares amounts by their dominant share of a partition. It expresses that in MiB, so that a
// partition that grows evenly changes no rank. Kinds that do not count have a factor of 0.
type scale [Kinds]float64

var memoryOnly = scale{Memory: 1}

// of gives the dominant share.
func (s *scale) of(r *Resources) float64 {
	largest, _ := s.top(r)
	return largest
}

// top gives the dominant share, and the next.
func (s *scale) top(r *Resources) (largest, next float64) {
	for kind, factor := range s {
		if factor == 0 {
			continue
		}
		if share := float64(r[kind]) * factor; share > largest {
			largest, next = share, largest
		} else if share > next {
			next = share
		}
	}
	return largest, next
}

func (s *scale) larger(a, b Resources) Resources {
	if s.of(&b) > s.of(&a) {
		return b
	}
	return a
}

func (s *scale) smaller(a, b Resources) Resources {
	if s.of(&b) < s.of(&a) {
		return b
	}
	return a
}

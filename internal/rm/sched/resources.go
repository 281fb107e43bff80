package sched

// Indexes into Resources.
const (
	Memory = iota
	VCores
	kinds
)

// Resources is an amount of each kind of resource. Memory is in MiB.
type Resources [kinds]int64

// Plus adds.
func (r Resources) Plus(other Resources) Resources {
	for i := range r {
		r[i] += other[i]
	}
	return r
}

// Minus subtracts.
func (r Resources) Minus(other Resources) Resources {
	for i := range r {
		r[i] -= other[i]
	}
	return r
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

// scaled rounds down, but not for the error in a product such as 0.7 * 10.
func (r Resources) scaled(factor float64) Resources {
	for i := range r {
		r[i] = int64(float64(r[i])*factor + 1e-6)
	}
	return r
}

// calculator is how many kinds, from the first, count in placing and sharing.
type calculator int

func (c calculator) fits(size, room Resources) bool {
	for i := range int(c) {
		if size[i] > room[i] {
			return false
		}
	}
	return true
}

// share is the largest fraction of any kind of whole that used takes.
func (c calculator) share(used, whole Resources) float64 {
	largest := 0.0
	for i := range int(c) {
		if whole[i] > 0 {
			largest = max(largest, float64(used[i])/float64(whole[i]))
		}
	}
	return largest
}

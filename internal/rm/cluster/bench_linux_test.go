package cluster_test

import (
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

// BenchmarkHugePages is BenchmarkChurn's large workload as it runs where transparent huge pages are set to "always".
// It needs them set to "madvise" at least, and a process of its own, since its advice lasts.
func BenchmarkHugePages(b *testing.B) {
	// The heap grows into the addresses that this leaves behind. None of them is touched here.
	const heapSize = 4 << 30
	if err := unix.Madvise(make([]byte, heapSize), unix.MADV_HUGEPAGE); err != nil {
		b.Skip("no transparent huge pages:", err)
	}
	runtime.GC()
	workloads()[0].churn(b)
}

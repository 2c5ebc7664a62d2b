package gpu

import (
	"sync"

	"github.com/unimem/unimem/internal/gokernel"
)

// raceGoroutines is how many goroutines a For has under the race detector, which sees no race within one goroutine and
// tells at most 256 apart. It is a prime, so that indexes a power of two apart have different goroutines.
const raceGoroutines = 251

// runIndexes calls k.At for each index from 0 up to n, and returns the first panic.
func runIndexes[K interface{ At(i int) }](kernel *gokernel.Kernel, n int, k K) error {
	r := startRun(kernel)
	each := func(from, to, step int) {
		for from < to {
			from = callUntilPanic(r, k, from, to, step) + step
		}
	}
	if raceEnabled {
		var group sync.WaitGroup
		for first := range min(n, raceGoroutines) {
			group.Add(1)
			go func() {
				each(first, n, raceGoroutines)
				group.Done()
				r.detector.linger()
			}()
		}
		group.Wait()
	} else {
		inParallel(n, func() func(from, to int) {
			return func(from, to int) { each(from, to, 1) }
		})
	}
	return r.finish()
}

// callUntilPanic returns the index that panicked, or one that is not below to.
func callUntilPanic[K interface{ At(i int) }](r *run, k K, from, to, step int) (i int) {
	defer r.recoverThread()
	for i = from; i < to; i += step {
		k.At(i)
	}
	return i
}

package gpu

import (
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/gokernel"
)

// This file and those that it uses run a kernel as Go, for the go device.

// forInGo is For on the go device. Its k is a copy that moves to the heap, so that the k of For need not.
func forInGo[K interface{ At(i int) }](target engine.Target, kernel *gokernel.Kernel, grid engine.Grid, n int, k K) error {
	return target.RunGo(kernel, &grid, n, unsafe.Pointer(&k), func() error { return runIndexes(kernel, n, k) })
}

// launchInGo is Launch on the go device. See forInGo about k.
func launchInGo[K interface{ Run(t *Thread) }](target engine.Target, kernel *gokernel.Kernel, grid engine.Grid, k K) error {
	return target.RunGo(kernel, &grid, 0, unsafe.Pointer(&k), func() error { return runGrid(kernel, grid, k.Run) })
}

// A run is one execution of a kernel.
type run struct {
	kernel   *gokernel.Kernel
	detector raceDetector
	panicked atomic.Bool
	err      error // belongs to the thread that has set panicked
}

func startRun(kernel *gokernel.Kernel) *run {
	r := &run{kernel: kernel}
	r.detector.start()
	return r
}

// finish returns the first panic. All threads must have ended.
func (r *run) finish() error {
	r.detector.finish()
	return r.err
}

// inParallel divides the numbers from 0 up to n among the cores. It calls newWorker once on each, and that worker for one
// range after another. Ranges start in ascending order, as thread blocks do on a GPU.
func inParallel(n int, newWorker func() func(from, to int)) {
	// With many ranges to a core, the cores finish together even if the work is uneven.
	const rangesPerCore = 32
	cores := min(max(runtime.GOMAXPROCS(0), minWorkers), n)
	if cores == 0 {
		return
	}
	size := int64(max(n/(cores*rangesPerCore), 1))
	var taken atomic.Int64
	work := func() {
		worker := newWorker()
		for {
			to := taken.Add(size)
			if to-size >= int64(n) {
				return
			}
			worker(int(to-size), int(min(to, int64(n))))
		}
	}
	var others sync.WaitGroup
	for range cores - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
}

// allAtOnce is inParallel with a goroutine for each number, so that they can wait for each other.
func allAtOnce(n int, newWorker func() func(from, to int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { newWorker()(i, i+1) })
	}
	all.Wait()
}

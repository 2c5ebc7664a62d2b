package shmem

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/cluster"
	"github.com/unimem/unimem/internal/sysmem"
)

// Options configure a [Run]. The zero value is ready to use.
type Options struct {
	// PEs is how many this process hosts. 0 means 1.
	PEs int
	// Runtime is the PEs'. If it is nil, Run opens the default devices, and closes them again. The PEs are
	// dealt over the first device and those that share memory and atomics with it.
	Runtime *unimem.Runtime
	// HeapBytes is the most symmetric memory of one PE, and must be the same in all processes. If it is 0,
	// Run takes $NVSHMEM_SYMMETRIC_SIZE or $NVSHMEM_HEAP_SIZE, else 1 GiB. A device gives the memory as
	// [Make] needs it, apart from the Runtime's MemoryLimit, and gets it back when Run returns.
	HeapBytes int64
	// KeepMPI says that another Run follows. Otherwise Run finalises the MPI that a Run has initialised,
	// which cannot be undone.
	KeepMPI bool
}

const maxHeapBytes = 1 << 40

func (o Options) heapBytes() (int64, error) {
	bytes := o.HeapBytes
	for _, name := range []string{"NVSHMEM_SYMMETRIC_SIZE", "NVSHMEM_HEAP_SIZE"} {
		if text := os.Getenv(name); bytes == 0 && strings.TrimSpace(text) != "" {
			var err error
			if bytes, err = sysmem.ParseSize(text); err != nil {
				return 0, fmt.Errorf("$%s: %w", name, err)
			}
		}
	}
	if bytes < 0 || bytes > maxHeapBytes {
		return 0, fmt.Errorf("the heap has %d bytes, and may have up to 1 TiB", bytes)
	}
	return cmp.Or(bytes, 1<<30), nil
}

// Run calls f for each of this process's PEs, each on a goroutine of its own, and waits until all PEs of
// all processes have returned and their kernels have ended. It then frees all symmetric memory: touching
// it afterwards is a fault. The error is that of the first PE to fail.
//
// With -tags mpi, every process must call Run, one at a time. It initialises MPI unless the program has.
// In that case call it on the thread that did, and while it runs make no other MPI calls, unless MPI was
// initialised with MPI_THREAD_MULTIPLE or all processes are on one machine.
func Run(options Options, f func(*PE) error) error {
	j := new(job)
	problem := j.prepare(options)
	if f == nil {
		problem = errors.New("the function is nil")
	}
	var err error
	if j.cluster, err = cluster.Join(len(j.pes), j.heapBytes, j.kind, problem, options.KeepMPI); err != nil {
		return failed("run", errors.Join(err, j.release()))
	}
	if err := j.start(); err != nil {
		j.cluster.Fail(err)
	} else {
		j.runPEs(f)
	}
	cause := j.cluster.Cause()
	return failed("run", errors.Join(cause, j.end(options.KeepMPI, cause != nil)))
}

func (j *job) runPEs(f func(*PE) error) {
	stopWatching := j.watch()
	defer stopWatching()
	var running sync.WaitGroup
	for _, pe := range j.pes {
		running.Go(func() { pe.run(f) })
	}
	running.Wait()
}

func (pe *PE) run(f func(*PE) error) {
	err := fmt.Errorf("PE %d ended its goroutine without returning", pe.rank)
	pe.setActive(true)
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("PE %d panicked: %v\n\n%s", pe.rank, value, debug.Stack())
		}
		if err != nil {
			pe.job.cluster.Fail(err)
		}
		pe.setActive(false)
	}()
	if err = f(pe); err != nil {
		err = fmt.Errorf("PE %d returned an error: %w", pe.rank, err)
		return
	}
	// Its memory stays until no other PE can use it any more.
	err = pe.collective(func() error { return pe.agree(call{kind: returning}, nil) })
}

// After a failure, a kernel may loop on in a way that notices nothing, or another process take its time.
const patienceAfterFailure = 5 * time.Second

// end leaves the cluster and releases everything. After a failure that may go on in the background.
func (j *job) end(keepMPI, afterFailure bool) error {
	end := func() error {
		released, err := j.cluster.Leave(keepMPI)
		j.keepsMemory = !released
		return errors.Join(err, j.release())
	}
	if !afterFailure {
		return end()
	}
	// What goes wrong now follows from the failure.
	if !j.cluster.AnyGoroutine() {
		_ = end()
		return nil
	}
	ended := make(chan struct{})
	go func() {
		_ = end()
		close(ended)
	}()
	select {
	case <-ended:
		return nil
	case <-time.After(patienceAfterFailure):
		return fmt.Errorf("a kernel or another process has not ended within %s, and the Runtime stays in use until it does", patienceAfterFailure)
	}
}

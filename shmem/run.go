//go:build linux && amd64 && cgo

package shmem

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/unimem/unimem/internal/symmetric/cluster"
	"github.com/unimem/unimem/internal/sysmem"
)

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
// it afterwards is a fault.
//
// The error is that of the first PE to fail. If a kernel still runs 5 s after that, Run returns without it
// and without the PEs that have not returned, and frees when they have ended. A run in which all PEs have
// waited for 5 s, with no kernel or goroutine left that could end a wait, fails with a list of their waits.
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
	process := cluster.Process{PEs: len(j.pes), HeapBytes: j.heapBytes, Kind: j.kind, Groups: j.groupSizes()}
	if len(j.groups) > 0 {
		process.FirstDevice = j.groups[0][0].String()
	}
	if j.cluster, err = cluster.Join(process, problem, options.KeepMPI); err != nil {
		return failed("run", errors.Join(err, j.release()))
	}
	if err := j.start(); err != nil {
		j.cluster.Fail(err)
	} else {
		j.runPEs(f)
	}
	if cause := j.cluster.Cause(); cause != nil {
		return failed("run", errors.Join(cause, j.endAfterFailure(options.KeepMPI)))
	}
	return failed("run", errors.Join(j.leave(options.KeepMPI), j.release()))
}

// After a failure, a kernel may loop on in a way that notices nothing, or another process take its time.
var timeoutAfterFailure = 5 * time.Second

// runPEs waits for the PEs, unless a kernel outlasts a failure: a PE may be held up by that for ever, in a
// fault or at a full stream.
func (j *job) runPEs(f func(*PE) error) {
	stopWatching := j.watch()
	defer stopWatching()
	j.markOwnGoroutine()
	stopDetecting := j.detectDeadlocks()
	defer stopDetecting()
	for _, pe := range j.pes {
		j.running.Go(func() { pe.run(f) })
	}
	returned := inBackground(j.running.Wait)
	select {
	case <-returned:
		return
	case <-j.cluster.Failed():
	}
	if !endsInTime(returned) {
		j.stuck = slices.ContainsFunc(j.pes, func(pe *PE) bool { return !pe.queue.Past(pe.queue.Tail()) })
	}
	if !j.stuck {
		<-returned
	}
}

func inBackground(f func()) (ended <-chan struct{}) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	return done
}

func endsInTime(ended <-chan struct{}) bool {
	select {
	case <-ended:
		return true
	case <-time.After(timeoutAfterFailure):
		return false
	}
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

func (j *job) leave(keepMPI bool) error {
	released, err := j.cluster.Leave(keepMPI)
	j.keepsMemory = !released
	return err
}

// endAfterFailure leaves and releases, in the background if that takes long. What goes wrong in those
// follows from the failure.
func (j *job) endAfterFailure(keepMPI bool) error {
	leave := sync.OnceFunc(func() { _ = j.leave(keepMPI) })
	if !j.cluster.AnyGoroutine() {
		leave()
	}
	ended := inBackground(func() {
		leave()
		j.running.Wait()
		_ = j.release()
	})
	if j.stuck {
		endsInTime(inBackground(leave))
	} else if endsInTime(ended) {
		return nil
	}
	return fmt.Errorf("a kernel or another process has not ended within %s, and the Runtime stays in use until it does", timeoutAfterFailure)
}

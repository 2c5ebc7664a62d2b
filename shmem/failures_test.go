//go:build linux && amd64 && cgo

package shmem

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/sysmem"
)

// A failure is what the last PE does while the others wait for it, in every way that there is.
type failure struct {
	name   string
	act    func(r *rig, x []int32) error
	target error  // of the errors in its process
	text   string // LAST stands for its rank
}

var errOwn = errors.New("the program's own error")

func misbehave(how int) func(*rig, []int32) error {
	return func(r *rig, x []int32) error {
		other := must1(unimem.Make[int32](r.Runtime(), 1, unimem.OnHost()))
		r.launch("misbehave", single, x, unimem.Concurrent(other), how)
		// It never asks about its kernel.
		return WaitUntil(r.PE, &x[1], Equal, 1)
	}
}

var failures = []failure{
	{"error", func(*rig, []int32) error { return errOwn }, errOwn, "PE LAST returned an error: the program's own error"},
	{"panic", func(*rig, []int32) error { panic("out of ideas") }, nil, "PE LAST panicked: out of ideas"},
	{"goexit", func(*rig, []int32) error { runtime.Goexit(); return nil }, nil, "PE LAST ended its goroutine"},
	{"rank too high", misbehave(0), nil, "PE LAST: kernel misbehave named PE"},
	{"negative rank", misbehave(1), nil, "named PE -1, which does not exist"},
	{"not symmetric", misbehave(2), unimem.ErrNotShared, "not all in its PE's symmetric heap"},
	{"negative length", misbehave(3), unimem.ErrNotShared, "not all in its PE's symmetric heap"},
	{"comparison", misbehave(4), nil, "the comparison 6"},
	{"misaligned", misbehave(5), nil, "not aligned"},
	{"signal operation", misbehave(6), nil, "the operation 0"},
}

var crash = failure{"crash", misbehave(7), unimem.ErrDeviceLost, "device lost"}

var waysToWait = []func(r *rig, x []int32) error{
	func(r *rig, x []int32) error {
		return errors.Join(r.Launch(r.kernel("wait_then_copy"), grid(2, 64), x, x, x), r.Stream().Sync())
	},
	func(r *rig, _ []int32) error { return r.Barrier() },
	func(r *rig, x []int32) error { return WaitUntil(r.PE, &x[0], Equal, 1) },
	func(r *rig, x []int32) error {
		return errors.Join(r.Launch(r.kernel("poll_with_get"), single, x), r.Stream().Sync())
	},
	func(r *rig, _ []int32) error { return errors.Join(r.BarrierAsync(), r.Stream().Sync()) },
	func(r *rig, x []int32) error {
		return errors.Join(r.Launch(r.kernel("poll_with_block_get"), grid(1, 64), x), r.Stream().Sync())
	},
}

// check returns what is wrong with the errors of the PEs and of Run.
func (f failure) check(options Options) error {
	var (
		wrong     atomic.Pointer[error]
		last      atomic.Int64
		isCulprit atomic.Bool
	)
	text := func() string { return strings.ReplaceAll(f.text, "LAST", fmt.Sprint(last.Load())) }
	err := run(options, func(r *rig) error {
		last.Store(int64(r.Size() - 1))
		r.compile()
		x, ready := newSlice[int32](r, 2), newSlice[int32](r, 1)
		if r.Rank() == r.Size()-1 {
			isCulprit.Store(true)
			must(WaitUntil(r.PE, &ready[0], Equal, int32(r.Size()-1)))
			return f.act(r, x)
		}
		// A kernel's first lookup needs the device, which the failure may take away.
		for _, name := range []string{"wait_then_copy", "poll_with_get", "poll_with_block_get"} {
			r.kernel(name)
		}
		_, err := FetchAdd(r.PE, &ready[0], 1, r.Size()-1)
		if err == nil {
			err = waysToWait[r.Rank()%len(waysToWait)](r, x)
		}
		if problem := errors.Join(checkError(err, ErrAborted, text()), checkError(r.Quiet(), ErrAborted)); problem != nil {
			wrong.Store(&problem)
		}
		return err
	})
	if problem := wrong.Load(); problem != nil {
		return *problem
	}
	if err != nil && strings.Contains(err.Error(), "has not ended") {
		return err
	}
	if !isCulprit.Load() {
		return checkError(err, ErrAborted, text())
	}
	return checkError(err, f.target, text())
}

func TestAFailureReachesEveryPE(t *testing.T) {
	on(t, devices, func(t *testing.T, rt *unimem.Runtime) {
		for _, f := range failures {
			if err := f.check(Options{PEs: len(waysToWait) + 1, Runtime: rt}); err != nil {
				t.Errorf("%s: %v", f.name, err)
			}
		}
	})
}

// On a GPU this would end CUDA for the other tests, and so runs under MPI.
func TestAKernelCrashes(t *testing.T) {
	on(t, []string{"cpu", "sim"}, func(t *testing.T, rt *unimem.Runtime) {
		if err := crash.check(Options{PEs: len(waysToWait) + 1, Runtime: rt}); err != nil {
			t.Error(err)
		}
	})
}

func TestAKernelThatOutlastsAnAbort(t *testing.T) {
	defer func(timeout time.Duration) { timeoutAfterFailure = timeout }(timeoutAfterFailure)
	timeoutAfterFailure = 100 * time.Millisecond
	for name, wait := range map[string]func(*rig) error{
		"its stream":  func(r *rig) error { return r.Stream().Sync() },
		"all streams": func(r *rig) error { return r.Runtime().Sync() },
		"a full stream": func(r *rig) (err error) {
			for err == nil {
				err = r.Launch(r.kernel("add"), single, nil, 0, 0)
			}
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			rt := open(t, "sim")
			flag := must1(unimem.Make[int32](rt, 1, unimem.OnHost()))
			launched, waited := make(chan struct{}), make(chan error, 1)
			wantError(run(Options{PEs: 2, Runtime: rt}, func(r *rig) error {
				if r.compile(); r.Rank() == 1 {
					<-launched
					time.Sleep(50 * time.Millisecond) // most likely the other is in its wait by then
					return errOwn
				}
				r.launch("ignore_aborts", single, unimem.Concurrent(flag))
				close(launched)
				waited <- wait(r)
				return nil
			}), errOwn, "has not ended")
			if name != "a full stream" {
				wantError(<-waited, ErrAborted)
			}
			wantError(rt.Close(), nil, "in use by shmem.Run")
			atomic.StoreInt32(&flag[0], 1)
			for deadline := time.Now().Add(runDeadline); rt.Close() != nil && time.Now().Before(deadline); {
				time.Sleep(time.Millisecond)
			}
		})
	}
}

// It asks the job and not Make, which would take the memory if this broke.
func TestTheHostHasRoomForOneHeapOnly(t *testing.T) {
	on(t, []string{"cpu", "sim"}, func(t *testing.T, rt *unimem.Runtime) {
		must(run(Options{PEs: 4, Runtime: rt}, func(r *rig) error {
			if r.leads() {
				undo, err := r.job.grow(sysmem.Spare()/2, 8<<20)
				wantError(err, unimem.ErrOutOfMemory, "the host")
				if undo != nil {
					must(undo())
				}
			}
			putRightAfterMake(r)
			return nil
		}))
	})
}

type fullDevice struct{ device.Sharer }

func (fullDevice) Create(uintptr, int64, bool) (int, error) { return -1, unimem.ErrOutOfMemory }

// It must come before the heap has grown.
func lastDeviceRunsOut(r *rig) {
	if r.job.inPlace {
		return
	}
	own, last := &r.job.memory.Own[r.localRank-r.job.memory.FirstOwn], r.Rank() == r.Size()-1
	if last {
		*own = fullDevice{*own}
	}
	wantError(errorOf(Make[byte](r.PE, 1<<20)), unimem.ErrOutOfMemory)
	if last {
		*own = r.device.backend
	}
}

func TestAPanicInsideAPut(t *testing.T) {
	// Only low addresses take the shortest path.
	forbidden := must1(unix.Mmap(-1, 0, 4096, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_32BIT))
	defer func() { must(unix.Munmap(forbidden)) }()
	wantError(run(Options{Runtime: open(t, "cpu")}, func(r *rig) error {
		debug.SetPanicOnFault(true)
		return Put(r.PE, newSlice[byte](r, 8), forbidden[:8], 0)
	}), nil, "PE 0 panicked")
}

var mismatches = map[string]func(*rig) error{
	"makes 1 elements": func(r *rig) error { return errorOf(Make[int](r.PE, 1)) },
	"compiles":         func(r *rig) error { return errorOf(r.Compile("")) },
	"has returned":     func(*rig) error { return nil },
}

// The last PE makes another call than the others' barrier, which they wait for on the host or on the device.
func checkMismatch(options Options, text string, async bool) error {
	return checkError(run(options, func(r *rig) error {
		switch {
		case r.Rank() == r.Size()-1:
			return mismatches[text](r)
		case async:
			return errors.Join(r.BarrierAsync(), r.Stream().Sync())
		}
		return r.Barrier()
	}), nil, "the PEs disagree", "is in a barrier", text)
}

func TestMismatchedCollectives(t *testing.T) {
	on(t, devices, func(t *testing.T, rt *unimem.Runtime) {
		for text := range mismatches {
			options := Options{PEs: 3, Runtime: rt}
			if err := errors.Join(checkMismatch(options, text, false), checkMismatch(options, text, true)); err != nil {
				t.Error(err)
			}
		}
	})
}

func TestASourceThatDoesNotCompile(t *testing.T) {
	if err := run(Options{PEs: 2, Runtime: open(t, "cpu")}, func(r *rig) error {
		_, err := r.Compile([]string{"", "\nno such type;"}[r.Rank()])
		wantError(err, nil, []string{"failed on PE 1", "kernel.cu:2"}[r.Rank()])
		return r.Barrier()
	}); err != nil {
		t.Fatal(err)
	}
}

func TestBadOptions(t *testing.T) {
	nothing := func(*PE) error { return nil }
	closed := open(t, "cpu")
	must(closed.Close())
	wantError(Run(Options{Runtime: closed}, nothing), unimem.ErrClosed)
	wantError(Run(Options{PEs: -1}, nothing), nil, "may host 1 to 128")
	wantError(Run(Options{PEs: 129}, nothing), nil, "may host 1 to 128")
	wantError(Run(Options{HeapBytes: -1}, nothing), nil, "up to 1 TiB")
	t.Setenv("UNIMEM_DEVICES", "cpu")
	wantError(Run(Options{PEs: 64, HeapBytes: 1 << 40}, nothing), unimem.ErrOutOfMemory, "addresses")
	wantError(Run(Options{}, nil), nil, "the function is nil")
	wantError(Put[int](nil, nil, nil, 0), nil, "the PE is nil")
	wantError(errorOf(Make[int](nil, 1)), nil, "the PE is nil")

	t.Setenv("NVSHMEM_HEAP_SIZE", "1K")
	wantError(Run(Options{}, func(pe *PE) error { return errorOf(Make[byte](pe, 1025)) }), unimem.ErrOutOfMemory, "of 1024 bytes")
	t.Setenv("NVSHMEM_SYMMETRIC_SIZE", "much")
	wantError(Run(Options{}, nothing), nil, "$NVSHMEM_SYMMETRIC_SIZE")
	t.Setenv("UNIMEM_SHMEM_TIMEOUT", "1ms")
	wantError(Run(Options{HeapBytes: 1}, nothing), nil, "$UNIMEM_SHMEM_TIMEOUT")
}

func TestAfterRun(t *testing.T) {
	on(t, devices, func(t *testing.T, rt *unimem.Runtime) {
		var (
			kept *rig
			x    []int32
		)
		once := func() {
			must(run(Options{Runtime: rt}, func(r *rig) error {
				if x != nil {
					wantError(Put(r.PE, x, x, 0), unimem.ErrNotShared, "belongs to another Run")
				}
				r.compile()
				kept, x = r, newSlice[int32](r, 1<<20)
				x[0] = 1
				return nil
			}))
		}
		once()
		wantError(Put(kept.PE, x, x, 0), unimem.ErrClosed)
		wantError(kept.Barrier(), unimem.ErrClosed)
		wantError(kept.BarrierAsync(), unimem.ErrClosed)
		wantError(kept.Stream().Sync(), unimem.ErrClosed)
		wantError(errorOf(kept.module.Kernel("add")), unimem.ErrClosed)

		files := len(must1(os.ReadDir("/proc/self/fd")))
		once()
		want("the open files", len(must1(os.ReadDir("/proc/self/fd"))) <= files, true)
		want("symmetric memory being mapped", strings.Contains(string(must1(os.ReadFile("/proc/self/maps"))), "unimem-symmetric"), false)
	})
}

//go:build linux && amd64 && cgo

package engine

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/invariant"
	"github.com/unimem/unimem/internal/ledger"
	"github.com/unimem/unimem/internal/pager"
	"github.com/unimem/unimem/internal/trace"
)

// A Runtime is a heap, the devices that share it, and the calls in progress on them.
type Runtime struct {
	inGo      *goRuntime // if not nil, it takes the calls, and the only other field that is set is devices
	heap      *heap.Heap
	devices   []*Device
	calls     activeCalls
	closing   sync.Once
	checks    checks
	insideDo  threadSet    // the threads that are running the function of a Do
	shmemRuns atomic.Int32 // how many calls of shmem.Run are using it

	translated translatedCode

	trace *trace.Recorder // nil unless $UNIMEM_TRACE is set

	mu      invariant.Mutex[invariant.RuntimeMu]
	kernels []pager.Kernel // guarded by mu; the descriptions that Close must free
	hooks   []StreamHooks  // guarded by mu; of all its streams. The slice is replaced, and never changed

	statsMu    invariant.RWMutex[invariant.RuntimeStatsMu] // keeps the counters mapped
	finalStats []ledger.Counters                           // guarded by statsMu; by device, from Close on

	scratch scratchPool
}

// Heap returns the Runtime's memory.
func (rt *Runtime) Heap() *heap.Heap { return rt.heap }

// enter begins a call, which must end with leave.
func (rt *Runtime) enter() error {
	switch {
	case rt == nil || rt.heap == nil:
		return rt.whyNotNative()
	case rt.insideDo.hasCaller():
		return errInsideDo
	case !rt.calls.enter():
		return errRuntimeClosed
	}
	return nil
}

func (rt *Runtime) leave() { rt.calls.leave() }

// Close turns new calls away, waits for the others and for all kernels, and releases everything.
func (rt *Runtime) Close() (err error) {
	if rt == nil || rt.heap == nil {
		return Failed("close", errNoRuntime)
	}
	if rt.insideDo.hasCaller() {
		return Failed("close", errInsideDo)
	}
	if rt.shmemRuns.Load() > 0 {
		return Failed("close", errOccupied)
	}
	rt.closing.Do(func() {
		stopHalting := rt.haltConfinedSoon()
		rt.calls.shut()
		for _, d := range rt.devices {
			if !d.lossReported.Load() {
				err = errors.Join(err, d.sync())
			}
		}
		err = stopHalting(err)
		err = errors.Join(err, endPanicChecks(rt.beginPanicChecks(nil), false))
		err = errors.Join(err, rt.StopTrace())
		rt.freezeStats()
		err = errors.Join(err, rt.heap.Close())
		for _, k := range rt.kernels {
			k.Free()
		}
		rt.kernels = nil
		for _, d := range rt.devices {
			d.graphs.free()
		}
	})
	return Failed("close", err)
}

// Launch launches on the first device's default stream.
func (rt *Runtime) Launch(k *Kernel, g *Grid, args []any) error {
	if rt == nil || rt.heap == nil {
		return Failed("launch", rt.whyNotNative())
	}
	return rt.devices[0].stream.Launch(k, g, args)
}

// Sync waits for every stream, and then does the heap's deferred work.
func (rt *Runtime) Sync() error {
	err := rt.enter()
	if err != nil {
		return Failed("sync", err)
	}
	defer rt.leave()
	var few [8]panicCheck
	pending := rt.beginPanicChecks(few[:0])
	for _, d := range rt.devices {
		err = errors.Join(err, d.syncUnless(rt.hooksAborted))
	}
	panics := endPanicChecks(pending, err == nil)
	// After an abort some kernel may never end, and the deferred work could wait for it.
	if rt.hooksAborted() == nil {
		rt.heap.TidyAll()
		for _, d := range rt.devices {
			d.graphs.closeReleased(rt.heap)
		}
	}
	// The hooks do not learn of a panic, which harms no device.
	return Failed("sync", errors.Join(rt.reported(rt.tellHooks(err)), panics))
}

// reported returns err, which is on its way to the program. If it tells of a lost device, Close will not tell of that again.
func (rt *Runtime) reported(err error) error {
	if err != nil && errors.Is(err, errs.ErrDeviceLost) {
		for _, d := range rt.devices {
			if rt.heap.Space.Loss(d.index) != nil {
				d.lossReported.Store(true)
			}
		}
	}
	return err
}

// StopTrace completes the trace, if there is one, for a process that exits without closing the Runtime.
func (rt *Runtime) StopTrace() error {
	if rt.trace == nil {
		return nil
	}
	return rt.trace.Stop()
}

//go:build linux && amd64 && cgo

package cublas

import (
	"reflect"
	"slices"
	"testing"

	"github.com/unimem/unimem"
	binding "github.com/unimem/unimem/internal/cublas"
	"github.com/unimem/unimem/internal/cublas/cublastest"
	"github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
)

// A rig is a BLAS that uses cuBLAS on any device, and counts those calls.
type rig struct {
	*BLAS
	t       *testing.T
	rt      *unimem.Runtime
	counter *countingHandle
}

type countingHandle struct {
	handle
	calls int
}

func (h *countingHandle) Queue(stream uintptr, call binding.Call) error {
	h.calls++
	return h.handle.Queue(stream, call)
}

// newRig uses the library that $UNIMEM_CUBLAS names, or else the machine's.
func newRig(t *testing.T, rt *unimem.Runtime) *rig {
	t.Helper()
	impl, err := New(rt.Devices()[0].Stream())
	must.Succeed(t, err)
	if impl.handle == nil {
		must.Succeed(t, impl.openLibrary())
	}
	r := &rig{impl, t, rt, &countingHandle{handle: impl.handle}}
	impl.handle = r.counter
	return r
}

// onBoth runs a test on sim with the stand-in, and on a GPU with cuBLAS.
func onBoth(t *testing.T, test func(*testing.T, *rig)) {
	testkit.On(t, []string{"sim", "cuda"}, unimem.Options{}, func(t *testing.T, on *testkit.Rig) {
		if on.Devices()[0].Info().Kind == "cuda" {
			cublastest.Load(t)
		} else {
			cublastest.StandIn(t)
		}
		r := newRig(t, on.Runtime)
		test(t, r)
		must.Succeed(t, r.Close())
	})
}

// forced is onBoth, with no call too small for cuBLAS.
func forced(t *testing.T, test func(*testing.T, *rig)) {
	onBoth(t, func(t *testing.T, r *rig) {
		r.largeWork = 0
		test(t, r)
	})
}

// wantCalls checks how often f calls cuBLAS.
func (r *rig) wantCalls(what string, want int, f func()) {
	r.t.Helper()
	before := r.counter.calls
	f()
	must.Equal(r.t, "calls of cuBLAS for "+what, r.counter.calls-before, want)
}

func share[T any](t *testing.T, rt *unimem.Runtime, values ...T) []T {
	t.Helper()
	s, err := unimem.Make[T](rt, len(values))
	must.Succeed(t, err)
	copy(s, values)
	return s
}

func wantSlice(t *testing.T, got []float64, want ...float64) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// callByName returns the routine's result, or 0 if it has none.
func callByName(impl any, routine string, args []any) float64 {
	values := make([]reflect.Value, len(args))
	for i, arg := range args {
		values[i] = reflect.ValueOf(arg)
	}
	if results := reflect.ValueOf(impl).MethodByName(routine).Call(values); len(results) > 0 {
		return results[0].Float()
	}
	return 0
}

// call copies the slices among args to shared memory for the time of the call.
func (r *rig) call(routine string, args ...any) float64 {
	args = slices.Clone(args)
	for i, arg := range args {
		switch s := arg.(type) {
		case []float32:
			defer lend(r, s, &args[i])()
		case []float64:
			defer lend(r, s, &args[i])()
		}
	}
	return callByName(r.BLAS, routine, args)
}

func lend[T float](r *rig, s []T, arg *any) (takeBack func()) {
	shared := share(r.t, r.rt, s...)
	*arg = shared[:len(s):len(s)]
	return func() {
		copy(s, shared)
		must.Succeed(r.t, unimem.Free(shared))
	}
}

func panicOf(f func()) (value any) {
	defer func() { value = recover() }()
	f()
	return nil
}

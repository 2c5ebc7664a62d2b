//go:build linux && amd64 && cgo

package cublas

import (
	"slices"
	"testing"
	"unsafe"

	"gonum.org/v1/gonum/blas"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/cublas/cublastest"
	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/faulty"
	"github.com/unimem/unimem/internal/testkit/must"
)

func errorOf(f func()) error {
	err, _ := panicOf(f).(error)
	return err
}

// gonum computes a product of this size on goroutines of its own, whose panics nobody can recover from.
const smallOrder = 100

func (r *rig) smallProduct(a, b, c []float64) error {
	const n = smallOrder
	return errorOf(func() { r.Dgemm(blas.NoTrans, blas.NoTrans, n, n, n, 1, a, n, b, n, 0, c, n) })
}

func TestDataThatIsGone(t *testing.T) {
	cublastest.StandIn(t)
	rt, err := unimem.Open(unimem.Options{Devices: []string{"sim"}})
	must.Succeed(t, err)
	defer func() { _ = rt.Close() }() // it may report the loss
	on, r := testkit.RigOn(t, rt), newRig(t, rt)
	ones := slices.Repeat([]float64{1}, smallOrder*smallOrder)
	kept, product, lost, freed := share(t, rt, ones...), share(t, rt, ones...), share(t, rt, ones...), share(t, rt, ones...)
	must.Succeed(t, unimem.Free(freed))
	must.Fail(t, r.smallProduct(kept, freed, product), unimem.ErrNotShared, "cublas: gemm:")

	words := unsafe.Slice((*uint32)(unsafe.Pointer(&lost[0])), 1)
	on.Run("crash", 1, words, words, 8)
	must.Fail(t, r.smallProduct(lost, kept, product), unimem.ErrDeviceLost, "cublas: gemm:")
	must.Fail(t, r.smallProduct(kept, lost, slices.Clone(ones)), unimem.ErrDeviceLost, "cublas: gemm:")
	must.Fail(t, errorOf(func() { r.Dnrm2(len(lost), lost, 1) }), unimem.ErrDeviceLost, "cublas: nrm2:")
	must.Succeed(t, r.smallProduct(kept, kept, product))
	must.Equal(t, "a product on the host", product[0], smallOrder)

	r.largeWork = 0
	must.Fail(t, r.smallProduct(kept, kept, product), unimem.ErrDeviceLost, "cublas: gemm:")
	must.Equal(t, "what a refused call leaves", product[0], smallOrder)
	must.Fail(t, r.Close(), unimem.ErrDeviceLost)
	must.Succeed(t, r.smallProduct(kept, kept, product))
}

func TestNoRoomForTheOperands(t *testing.T) {
	cublastest.StandIn(t)
	plan, names := faulty.NewPlan("pin", 1, false), []string{"sim-gpu"}
	t.Cleanup(func() { must.Succeed(t, plan.Close()) })
	rt, err := testkit.RuntimeOfVariants(names, testkit.OpenWrapped(t, plan, names), heap.Options{MemoryLimit: 1})
	must.Succeed(t, err)
	t.Cleanup(func() { must.Succeed(t, rt.Close()) })
	r := newRig(t, rt)
	r.largeWork = 0
	x, y := share[float64](t, rt, 1, 2), share[float64](t, rt, 10, 20)
	r.wantCalls("axpy", 0, func() { r.Daxpy(2, 2, x, 1, y, 1) })
	wantSlice(t, y, 12, 24)
	must.Succeed(t, r.Close())
}

func TestNoRoomForTheResult(t *testing.T) {
	cublastest.StandIn(t)
	rt, err := unimem.Open(unimem.Options{Devices: []string{"cpu"}, HostMemoryLimit: 8 << 20})
	must.Succeed(t, err)
	t.Cleanup(func() { must.Succeed(t, rt.Close()) })
	r := newRig(t, rt)
	r.largeWork = 0
	x := share[float64](t, rt, 3, 4)
	for err == nil {
		_, err = unimem.Make[float64](rt, 1)
	}
	r.wantCalls("nrm2", 0, func() { must.Equal(t, "the norm", r.Dnrm2(2, x, 1), 5) })
	must.Succeed(t, r.Close())
}

func TestNoRoomForCuBLAS(t *testing.T) {
	rt := openRuntime(t, "sim")
	cublastest.StandIn(t, "FAIL_ALLOCATION")
	r := newRig(t, rt)
	r.largeWork = 0
	x, y := share[float64](t, rt, 3, 4), share[float64](t, rt, 9)
	r.wantCalls("nrm2", 1, func() { must.Equal(t, "the norm", r.Dnrm2(2, x, 1), 5) })
	r.wantCalls("gemm", 1, func() { r.Dgemm(blas.NoTrans, blas.Trans, 1, 1, 2, 1, x, 2, x, 2, 0, y, 1) })
	wantSlice(t, y, 25)
	must.Fail(t, errorOf(func() { r.Dscal(2, 3, x, 1) }), unimem.ErrOutOfMemory, "cublasDscal")
	must.Succeed(t, r.Close())
}

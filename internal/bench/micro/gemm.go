package micro

import (
	"errors"
	"fmt"
	"time"
	"unsafe"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/cublas"
	"github.com/unimem/unimem/internal/bench/harness"
	"github.com/unimem/unimem/internal/bench/report"
	binding "github.com/unimem/unimem/internal/cublas"
	"github.com/unimem/unimem/internal/device/cuda"
	"github.com/unimem/unimem/internal/mem"
)

const productsPerRun = 20

// A multiplier runs cuBLAS on matrices that stay on the device while the clock runs.
type multiplier[T float] struct {
	matrices[T]
	upload, download func() error
	multiply         func(reversed bool) error // c = a·b, or b·a
	sync             func() error
}

// A product computes c = a·b for n×n matrices in shared slices.
type product[T float] func(impl *cublas.BLAS, n int, c, a, b []T)

func sgemm(t *harness.Trial) error {
	return compareProducts(t, "SGEMM", "BLAS.Sgemm", sgemmProduct, report.AtMost(1.02))
}

func matMul(t *harness.Trial) error {
	return compareProducts(t, "DGEMM", "mat.Dense.Mul", denseProduct, report.AtMost(1.03))
}

func sgemmProduct(impl *cublas.BLAS, n int, c, a, b []float32) {
	impl.Sgemm(blas.NoTrans, blas.NoTrans, n, n, n, 1, a, n, b, n, 0, c, n)
}

// The receiver has its shared slice already. An empty one would take Go memory, and the product would be the host's.
func denseProduct(impl *cublas.BLAS, n int, c, a, b []float64) {
	defer blas64.Use(blas64.Implementation())
	blas64.Use(impl)
	mat.NewDense(n, n, c).Mul(mat.NewDense(n, n, a), mat.NewDense(n, n, b))
}

func compareProducts[T float](t *harness.Trial, routine, call string, multiply product[T], target *report.Target) error {
	if err := t.NeedGPU(); err != nil {
		return err
	}
	library, err := binding.Load()
	if err != nil {
		return harness.CannotRun(err.Error())
	}
	n := t.MatrixRows
	if err := t.NeedRoom(6*matrixBytes[T](n), 6*matrixBytes[T](n)); err != nil {
		return err
	}
	bare, err := openDriverMultiplier[T](t, library, n)
	if err != nil {
		return err
	}
	shared, err := openUnimemMultiplier(t, multiply, n)
	if err != nil {
		return err
	}
	variants := [2]harness.Variant[float64]{
		{Name: routine + " on cuMemAlloc memory", Run: func() (float64, error) { return bare.time(t.NewInputs().A) }},
		{Name: call + " on shared slices", Run: func() (float64, error) { return shared.time(t.NewInputs().A) }},
	}
	return t.Compare("unimem / cuMemAlloc", target, variants)
}

func matrixBytes[T float](n int) int { return n * n * int(unsafe.Sizeof(T(0))) }

// time returns the seconds that one product takes.
func (m multiplier[T]) time(p harness.Pattern) (float64, error) {
	m.fill(p)
	if err := m.upload(); err != nil {
		return 0, err
	}
	// The GPU has idled while the host filled. These raise its clocks, and leave a result that cannot pass.
	if err := m.repeat(true); err != nil {
		return 0, err
	}
	start := time.Now()
	if err := m.repeat(false); err != nil {
		return 0, err
	}
	elapsed := time.Since(start)
	if err := m.download(); err != nil {
		return 0, err
	}
	return elapsed.Seconds() / productsPerRun, m.check()
}

func (m multiplier[T]) repeat(reversed bool) error {
	for range productsPerRun {
		if err := m.multiply(reversed); err != nil {
			return err
		}
	}
	return m.sync()
}

func openUnimemMultiplier[T float](t *harness.Trial, multiply product[T], n int) (multiplier[T], error) {
	side, err := openUnimem(t, unimem.Rolling)
	if err != nil {
		return multiplier[T]{}, err
	}
	m := matrices[T]{n: n}
	for _, s := range []*[]T{&m.a, &m.b, &m.c} {
		if *s, err = unimem.Make[T](side.Runtime, n*n); err != nil {
			return multiplier[T]{}, err
		}
	}
	stream := side.Devices()[0].Stream()
	impl, err := cublas.New(stream)
	if err != nil {
		return multiplier[T]{}, err
	}
	t.AtEnd(impl.Close)
	unneeded := func() error { return nil }
	return multiplier[T]{
		matrices: m,
		upload:   unneeded,
		download: unneeded,
		multiply: func(reversed bool) (err error) {
			// BLAS reports a failure by panicking with the error.
			defer func() {
				if failure := recover(); failure != nil {
					err = fmt.Errorf("%v", failure)
				}
			}()
			if reversed {
				multiply(impl, n, m.c, m.b, m.a)
			} else {
				multiply(impl, n, m.c, m.a, m.b)
			}
			return nil
		},
		sync: stream.Sync,
	}, nil
}

func openDriverMultiplier[T float](t *harness.Trial, library *binding.Library, n int) (multiplier[T], error) {
	side, err := openDriver(t)
	if err != nil {
		return multiplier[T]{}, err
	}
	var a, b, c cuda.Address
	for _, addr := range []*cuda.Address{&a, &b, &c} {
		if *addr, err = side.Alloc(matrixBytes[T](n)); err != nil {
			return multiplier[T]{}, err
		}
	}
	defer side.LockThread()()
	handle, err := library.NewHandle()
	if err != nil {
		return multiplier[T]{}, err
	}
	t.AtEnd(func() error {
		defer side.LockThread()()
		return handle.Close()
	})
	m := matrices[T]{make([]T, n*n), make([]T, n*n), make([]T, n*n), n}
	at := func(addr cuda.Address) binding.Operand { return binding.Operand{Address: uintptr(addr), Stride: n} }
	return multiplier[T]{
		matrices: m,
		upload: func() error {
			return errors.Join(side.stream.Upload(a, mem.BytesOf(m.a)), side.stream.Upload(b, mem.BytesOf(m.b)))
		},
		download: func() error { return errors.Join(side.stream.Download(mem.BytesOf(m.c), c), side.stream.Sync()) },
		multiply: func(reversed bool) error {
			defer side.LockThread()()
			// cuBLAS is column-major, so it sees each matrix transposed, and cᵀ = bᵀ·aᵀ.
			call := binding.Call{Routine: binding.Gemm, Double: unsafe.Sizeof(T(0)) == 8, M: n, N: n, K: n, Alpha: 1, A: at(b), B: at(a), C: at(c)}
			if reversed {
				call.A, call.B = call.B, call.A
			}
			return handle.Queue(side.stream.Handle(), call)
		},
		sync: side.stream.Sync,
	}, nil
}

//go:build linux && amd64 && cgo

package cublas

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/cublas/cublastest"
	"github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
)

func openRuntime(t *testing.T, device string) *unimem.Runtime {
	return testkit.NewRig(t, unimem.Options{Devices: []string{device}}).Runtime
}

func TestWhichCallsTheGPUTakes(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		toDevice := func(s []float64) []float64 {
			must.Succeed(t, unimem.Prefetch(s, r.rt.Devices()[0], nil))
			return s
		}
		axpy := func(what string, calls int, x, y []float64) {
			t.Helper()
			r.wantCalls(what, calls, func() { r.Daxpy(len(x), 2, x, 1, y, 1) })
			must.Equal(t, what, y[len(y)-1], 3)
		}
		ones := func(rt *unimem.Runtime, n int) []float64 { return share(t, rt, slices.Repeat([]float64{1}, n)...) }
		const large = defaultLargeWork

		axpy("a large problem", 1, ones(r.rt, large), ones(r.rt, large))
		axpy("a small problem on the host", 0, ones(r.rt, 1000), ones(r.rt, 1000))
		axpy("Go memory", 0, slices.Repeat([]float64{1}, large), toDevice(ones(r.rt, large)))
		axpy("another Runtime's memory", 0, ones(openRuntime(t, "sim"), large), ones(r.rt, large))

		// Only a kernel takes data away from the host, and on sim the stand-in is none.
		module, err := r.rt.Compile(`__global__ void keep(double *s) { s[0] = 1; }`)
		must.Succeed(t, err)
		keep, err := module.Kernel("keep")
		must.Succeed(t, err)
		computed := func(n int) []float64 {
			s := ones(r.rt, n)
			must.Succeed(t, r.rt.Launch(keep, unimem.Over(1), s))
			return s
		}
		axpy("a small problem on the device", 1, computed(30000), computed(30000))
		r.wantCalls("a matrix on the host, and a vector on the device", 0, func() {
			r.Dgemv(blas.NoTrans, 10, 30000, 1, ones(r.rt, 300000), 30000, computed(30000), 1, 0, ones(r.rt, 10), 1)
		})

		must.Succeed(t, r.Close())
		axpy("a closed BLAS", 0, ones(r.rt, large), ones(r.rt, large))
	})
}

func TestResultsStayOnTheGPU(t *testing.T) {
	testkit.On(t, []string{"cuda"}, unimem.Options{Protocol: unimem.Lazy}, func(t *testing.T, on *testkit.Rig) {
		cublastest.Load(t)
		r := newRig(t, on.Runtime)
		const n = 1024
		ones := slices.Repeat([]float64{1}, n*n)
		a, c, d := share(t, r.rt, ones...), share(t, r.rt, ones...), share(t, r.rt, ones...)
		r.Dgemm(blas.NoTrans, blas.NoTrans, n, n, n, 1, a, n, a, n, 0, c, n)
		r.Dgemm(blas.NoTrans, blas.NoTrans, n, n, n, 1, c, n, a, n, 0, d, n)
		must.Equal(t, "the norm of a row", r.Dnrm2(n, d, 1), 32*n*n)
		for _, s := range [][]float64{c, d} {
			stats, err := unimem.StatsOf(s)
			must.Succeed(t, err)
			must.Equal(t, "bytes of a product that moved", stats.BytesToDevice+stats.BytesToHost, 0)
		}
		must.Succeed(t, r.Close())
	})
}

func TestOutIsOnlyForWhatIsWhollyWritten(t *testing.T) {
	s := make([]float64, 100)
	for _, c := range []struct {
		what string
		job  job[float64]
		want bool
	}{
		{"a dense matrix", job[float64]{a: matrix(s[6:], 2, 2, 2), c: matrix(s, 2, 3, 3), setsC: true}, true},
		{"one row", job[float64]{c: matrix(s, 1, 3, 50), setsC: true}, true},
		{"a reversed vector", job[float64]{c: vector(s, 3, -1), setsC: true}, true},
		{"a matrix that is added to", job[float64]{c: matrix(s, 2, 3, 3)}, false},
		{"a part of a wider matrix", job[float64]{c: matrix(s, 2, 3, 4), setsC: true}, false},
		{"every other element", job[float64]{c: vector(s, 3, -2), setsC: true}, false},
		{"a row between those of a factor", job[float64]{b: matrix(s, 2, 3, 10), c: vector(s[3:], 3, 1), setsC: true}, false},
	} {
		must.Equal(t, c.what, c.job.overwrites(), c.want)
	}
	must.Equal(t, "the elements that a 2×3 matrix names", len(matrix(s, 2, 3, 3).data), 6)
	must.Equal(t, "a stride that overflows is refused", matrix(s, 5, 3, 1<<62).refused, true)
	must.Equal(t, "the least increment is refused", vector(s, 3, math.MinInt).refused, true)
}

func TestOperandsInOneSlice(t *testing.T) {
	forced(t, func(t *testing.T, r *rig) {
		// As in LAPACK, the three blocks lie side by side in one matrix.
		s := share[float64](t, r.rt, 1, 2, 5, 6, 9, 9, 3, 4, 7, 8, 9, 9)
		r.wantCalls("blocks", 1, func() { r.Dgemm(blas.NoTrans, blas.NoTrans, 2, 2, 2, 1, s, 6, s[2:], 6, 0, s[4:], 6) })
		wantSlice(t, s, 1, 2, 5, 6, 19, 22, 3, 4, 7, 8, 43, 50)

		r.wantCalls("a shift", 0, func() { r.Dcopy(3, s[1:], 1, s, 1) })
		wantSlice(t, s[:4], 2, 5, 6, 6)

		// gonum reads each element of x before it changes that row, and a GPU's threads would race.
		a := share[float64](t, r.rt, 1, 2, 3, 4, 1, 1)
		r.wantCalls("a column of the result", 0, func() { r.Dger(2, 2, 1, a, 2, a[4:], 1, a, 2) })
		wantSlice(t, a[:4], 2, 3, 6, 7)
	})
}

func TestSharedElementsAreFound(t *testing.T) {
	random, s := rand.New(rand.NewPCG(7, 8)), make([]float32, 50)
	pick := func() (operand[float32], map[int]bool) {
		first, rows, columns, has := random.IntN(12), 1+random.IntN(4), 1+random.IntN(3), map[int]bool{}
		stride := columns + random.IntN(6)
		for i := range rows * columns {
			has[first+i/columns*stride+i%columns] = true
		}
		if columns == 1 {
			return vector(s[first:], rows, -stride), has
		}
		return matrix(s[first:], rows, columns, stride), has
	}
	for range 5000 {
		a, inA := pick()
		b, inB := pick()
		want := false
		for i := range inA {
			want = want || inB[i]
		}
		if a.sharesElements(b) != want {
			t.Fatalf("the answer for the elements %v and %v is not %v", inA, inB, want)
		}
	}
}

// LAPACK's blocked routines mix calls that cuBLAS has, calls that it has not, and loops in Go, all on one matrix.
func TestLAPACKSolvesASystem(t *testing.T) {
	forced(t, func(t *testing.T, r *rig) {
		defer blas64.Use(blas64.Implementation())
		blas64.Use(r.BLAS)
		const n = 100
		random := rand.New(rand.NewPCG(5, 6))
		a, sums := share(t, r.rt, make([]float64, n*n)...), share(t, r.rt, make([]float64, n)...)
		for i := range a {
			a[i] = random.NormFloat64()
			sums[i/n] += a[i]
		}
		lu, pivots := blas64.General{Rows: n, Cols: n, Stride: n, Data: a}, make([]int, n)
		must.Equal(t, "the matrix is regular", lapack64.Getrf(lu, pivots), true)
		r.wantCalls("the two triangles", 2, func() {
			lapack64.Getrs(blas.NoTrans, lu, blas64.General{Rows: n, Cols: 1, Stride: 1, Data: sums}, pivots)
		})
		for i, x := range sums {
			if near := math.Abs(x-1) < 1e-9; !near {
				t.Fatalf("unknown %d is %v, want 1", i, x)
			}
		}
	})
}

func TestOperandsBeyondTheMemoryLimit(t *testing.T) {
	testkit.On(t, []string{"cuda"}, unimem.Options{MemoryLimit: 64 << 20}, func(t *testing.T, on *testkit.Rig) {
		cublastest.Load(t)
		r := newRig(t, on.Runtime)
		const n = 12 << 20
		ones := slices.Repeat([]float64{1}, n)
		x, y := share(t, r.rt, ones...), share(t, r.rt, ones...)
		r.Daxpy(n, 2, x, 1, y, 1)
		must.Equal(t, "the product", r.Ddot(n, x, 1, y, 1), 3*n)
		must.Succeed(t, r.Close())
	})
}

// Each goroutine has one column of a matrix, which the host and cuBLAS write in turn.
func TestGoroutinesShareABLAS(t *testing.T) {
	forced(t, func(t *testing.T, r *rig) {
		const goroutines, rows, rounds = 6, 500, 20
		ones := share(t, r.rt, slices.Repeat([]float64{1}, rows)...)
		columns := share(t, r.rt, make([]float64, rows*goroutines)...)
		var group sync.WaitGroup
		for g := range goroutines {
			group.Go(func() {
				for round := 1; round <= rounds; round++ {
					r.Daxpy(rows, float64(g+1), ones, 1, columns[g:], goroutines)
					columns[g]++
					if got, want := r.Ddot(rows, ones, 1, columns[g:], goroutines), float64(round*((g+1)*rows+1)); got != want {
						t.Errorf("column %d sums to %v in round %d, want %v", g, got, round, want)
						return
					}
				}
			})
		}
		group.Wait()
	})
}

func TestFailures(t *testing.T) {
	rt := openRuntime(t, "sim")
	cublastest.StandIn(t, "FAIL_ROUTINES", "FAIL_DESTROY")
	r := newRig(t, rt)
	r.largeWork = 0
	x, freed := share[float64](t, rt, 1, 2), share[float64](t, rt, 1, 2)
	must.Succeed(t, unimem.Free(freed))

	err, _ := panicOf(func() { r.Dscal(2, 3, x, 1) }).(error)
	must.Fail(t, err, nil, "cublas: scal:", "cublasDscal: the stand-in refuses")
	err, _ = panicOf(func() { r.Ddot(2, x, 1, freed, 1) }).(error)
	must.Fail(t, err, unimem.ErrNotShared, "cublas: dot:")

	must.Fail(t, r.Close(), nil, "cublas: close:", "cublasDestroy: the stand-in refuses")
	must.Succeed(t, r.Close())

	_, err = New(nil)
	must.Fail(t, err, nil, "the stream is nil")
}

func TestOnlyAGPUNeedsTheLibrary(t *testing.T) {
	t.Setenv("UNIMEM_CUBLAS", t.TempDir())
	testkit.On(t, []string{"cpu", "cuda"}, unimem.Options{}, func(t *testing.T, on *testkit.Rig) {
		device := on.Devices()[0]
		impl, err := New(device.Stream())
		if device.Info().Kind == "cuda" {
			must.Fail(t, err, nil, "cublas: new: $UNIMEM_CUBLAS does not name cuBLAS")
			return
		}
		must.Succeed(t, err)
		must.Equal(t, "the norm", impl.Snrm2(2, share[float32](t, on.Runtime, 3, 4), 1), 5)
		must.Succeed(t, impl.Close())
	})
}

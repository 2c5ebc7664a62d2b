//go:build linux && amd64 && cgo

package cublas

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/blas"
)

var routines = []string{"gemm", "symm", "syrk", "syr2k", "trmm", "trsm", "gemv", "ger", "axpy", "copy", "scal", "dot", "nrm2"}

// A maker makes random arguments that are valid.
type maker[T float] struct {
	*rand.Rand
	largest int  // of a size
	nans    bool // every element that a routine must not read is a NaN
}

func oneOf[V any](r *rand.Rand, values ...V) V { return values[r.IntN(len(values))] }

// matrix returns a matrix and its stride. The routine may read the elements for which reads holds.
// No slice is longer than it must be.
func (g maker[T]) matrix(rows, columns int, reads func(i, j int) bool) ([]T, int) {
	stride := columns + oneOf(g.Rand, 0, 0, 1, 3)
	s := make([]T, (rows-1)*stride+columns)
	for at := range s {
		s[at] = T(0.5+g.Float64()/2) * oneOf[T](g.Rand, -1, 1)
		if i, j := at/stride, at%stride; g.nans && (j >= columns || !reads(i, j)) {
			s[at] = T(math.NaN())
		}
	}
	return s, stride
}

func (g maker[T]) vector(n int, reads func(i, j int) bool) ([]T, int) {
	s, stride := g.matrix(n, 1, reads)
	return s, stride * oneOf(g.Rand, -1, 1)
}

func (g maker[T]) arguments(routine string) []any {
	m, n, k := 1+g.IntN(g.largest), 1+g.IntN(g.largest), 1+g.IntN(g.largest)
	alpha, beta := oneOf[T](g.Rand, 1, -0.75), oneOf[T](g.Rand, 0, 0, 1, 0.5)
	transposes := []blas.Transpose{blas.NoTrans, blas.NoTrans, blas.Trans, blas.ConjTrans}
	tA, tB := oneOf(g.Rand, transposes...), oneOf(g.Rand, transposes...)
	side, uplo, diag := oneOf(g.Rand, blas.Left, blas.Right), oneOf(g.Rand, blas.Upper, blas.Lower), oneOf(g.Rand, blas.Unit, blas.NonUnit)
	order := map[blas.Side]int{blas.Left: m, blas.Right: n}[side]

	all := func(_, _ int) bool { return true }
	scaled := func(_, _ int) bool { return beta != 0 }
	triangle := func(i, j int) bool { return i == j || (i < j) == (uplo == blas.Upper) }
	factor := func(t blas.Transpose, rows, columns int) ([]T, int) {
		if t != blas.NoTrans {
			rows, columns = columns, rows
		}
		return g.matrix(rows, columns, all)
	}
	pair := func(s []T, stride int) []any { return []any{s, stride} }
	forwards := func(s []T, increment int) []any { return []any{s, max(increment, -increment)} }

	switch routine {
	case "gemm":
		return slices.Concat([]any{tA, tB, m, n, k, alpha}, pair(factor(tA, m, k)), pair(factor(tB, k, n)), []any{beta}, pair(g.matrix(m, n, scaled)))
	case "symm":
		return slices.Concat([]any{side, uplo, m, n, alpha}, pair(g.matrix(order, order, triangle)), pair(g.matrix(m, n, all)), []any{beta}, pair(g.matrix(m, n, scaled)))
	case "syrk", "syr2k":
		args := append([]any{uplo, tA, n, k, alpha}, pair(factor(tA, n, k))...)
		if routine == "syr2k" {
			args = append(args, pair(factor(tA, n, k))...)
		}
		// The other triangle has numbers, which must stay.
		return slices.Concat(args, []any{beta}, pair(g.matrix(n, n, func(i, j int) bool { return beta != 0 || !triangle(i, j) })))
	case "trmm", "trsm":
		a, lda := g.matrix(order, order, func(i, j int) bool { return triangle(i, j) && (i != j || diag == blas.NonUnit) })
		for at := range a {
			if at/lda != at%lda {
				a[at] /= T(2 * order) // so that a solution loses few digits
			}
		}
		return append([]any{side, uplo, tA, diag, m, n, alpha, a, lda}, pair(g.matrix(m, n, all))...)
	case "gemv":
		lenX, lenY := n, m
		if tA != blas.NoTrans {
			lenX, lenY = m, n
		}
		return slices.Concat([]any{tA, m, n, alpha}, pair(g.matrix(m, n, all)), pair(g.vector(lenX, all)), []any{beta}, pair(g.vector(lenY, scaled)))
	case "ger":
		return slices.Concat([]any{m, n, alpha}, pair(g.vector(m, all)), pair(g.vector(n, all)), pair(g.matrix(m, n, all)))
	case "axpy":
		return slices.Concat([]any{n, alpha}, pair(g.vector(n, all)), pair(g.vector(n, all)))
	case "scal":
		return append([]any{n, alpha}, forwards(g.vector(n, all))...)
	case "nrm2":
		return append([]any{n}, forwards(g.vector(n, all))...)
	}
	return slices.Concat([]any{n}, pair(g.vector(n, all)), pair(g.vector(n, all)))
}

// compare checks that a call has the panic, the result and the effect that it has in gonum.
func compare[T float](r *rig, routine string, args []any) {
	r.t.Helper()
	name, tolerance := "D"+routine, 1e-12
	if reflect.TypeFor[T]().Size() == 4 {
		name, tolerance = "S"+routine, 1e-4 // TF32 is off by more
	}
	ours, gonums, shown := slices.Clone(args), slices.Clone(args), slices.Clone(args)
	for i, arg := range args {
		if s, ok := arg.([]T); ok {
			ours[i], gonums[i], shown[i] = slices.Clone(s), slices.Clip(slices.Clone(s)), fmt.Sprintf("[%d]", len(s))
		}
	}
	differ := func(got, want float64) bool {
		return math.IsNaN(got) != math.IsNaN(want) || math.Abs(got-want) > tolerance
	}
	var got, want float64
	gotPanic := panicOf(func() { got = r.call(name, ours...) })
	wantPanic := panicOf(func() { want = callByName(mendedGonum{}, name, gonums) })
	if fmt.Sprint(gotPanic) != fmt.Sprint(wantPanic) || differ(got, want) {
		r.t.Errorf("%s%v gives %v and the panic %v, but gonum %v and %v", name, shown, got, gotPanic, want, wantPanic)
		return
	}
	for i := range args {
		s, _ := ours[i].([]T)
		for at, got := range s {
			if want := gonums[i].([]T)[at]; differ(float64(got), float64(want)) {
				r.t.Errorf("%s%v leaves %v in element %d of argument %d, but gonum %v", name, shown, got, at, i, want)
				return
			}
		}
	}
}

func TestRandomCallsAgreeWithGonum(t *testing.T) {
	forced(t, func(_ *testing.T, r *rig) {
		compareRandomCalls[float32](r)
		compareRandomCalls[float64](r)
	})
}

func compareRandomCalls[T float](r *rig) {
	random := rand.New(rand.NewPCG(1, 2))
	sizes := []int{2, 7, 20}
	if r.rt.Devices()[0].Info().Kind == "cuda" {
		sizes = append(sizes, 200) // cuBLAS has other kernels for larger sizes
	}
	for _, routine := range routines {
		for _, largest := range sizes {
			for range 24 {
				r.wantCalls(routine, 1, func() { compare[T](r, routine, maker[T]{random, largest, true}.arguments(routine)) })
			}
		}
	}
}

// Each call has one argument changed, which makes most of them bad or empty.
func TestBadAndEmptyCallsAreGonums(t *testing.T) {
	forced(t, func(_ *testing.T, r *rig) {
		g := maker[float64]{rand.New(rand.NewPCG(3, 4)), 4, false}
		for _, routine := range slices.Repeat(routines, 4) {
			args := g.arguments(routine)
			for i, arg := range args {
				for _, changed := range changesOf(arg) {
					compare[float64](r, routine, slices.Concat(args[:i], []any{changed}, args[i+1:]))
				}
			}
		}
	})
}

func changesOf(arg any) []any {
	switch v := arg.(type) {
	case int:
		return []any{0, -v, v - 1, v + 1}
	case float64:
		return []any{0.0}
	case []float64:
		return []any{v[1:], v[:0]}
	}
	return []any{reflect.ValueOf(byte('A')).Convert(reflect.TypeOf(arg)).Interface()}
}

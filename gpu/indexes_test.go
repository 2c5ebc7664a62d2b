package gpu_test

import (
	"fmt"
	"math/bits"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/testkit/must"
)

// indexFunc makes a function a kernel for RunIndexes.
type indexFunc func(i int)

func (f indexFunc) At(i int) { f(i) }

func wantAll[T comparable](t *testing.T, what string, got []T, want func(i int) T) {
	t.Helper()
	for i := range got {
		if got[i] != want(i) {
			t.Fatalf("%s: element %d is %v, want %v", what, i, got[i], want(i))
		}
	}
}

func TestEachIndexRunsOnce(t *testing.T) {
	for _, cores := range []int{1, 2, 7} {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		for _, n := range []int{0, 1, 2, 63, 251, 252, 10007} {
			calls := make([]int, n)
			must.Succeed(t, gpu.RunIndexes(n, indexFunc(func(i int) { calls[i]++ })))
			wantAll(t, fmt.Sprintf("%d indexes on %d cores", n, cores), calls, func(int) int { return 1 })
		}
	}
}

func TestIndexesRunOnAllCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	cores := runtime.GOMAXPROCS(0) // WebAssembly keeps to one
	var arrived sync.WaitGroup
	arrived.Add(cores)
	must.Succeed(t, gpu.RunIndexes(cores, indexFunc(func(int) {
		arrived.Done()
		arrived.Wait() // never returns unless all run at once
	})))
}

func TestAPanicEndsOnlyItsIndex(t *testing.T) {
	done := make([]bool, 1000)
	err := gpu.RunIndexes(len(done), indexFunc(func(i int) {
		if i%3 == 0 {
			panic("a multiple of three")
		}
		done[i] = true
	}))
	must.Fail(t, err, gpu.ErrPanicked, "a multiple of three")
	wantAll(t, "done", done, func(i int) bool { return i%3 != 0 })
}

func TestAPanicGivesGosTextAndTheUsersInnermostLine(t *testing.T) {
	var (
		five    = make([]int, 5)
		nowhere *int32
	)
	const nilText = "invalid memory address or nil pointer dereference"
	_, _, before, _ := runtime.Caller(0)
	cases := []struct {
		body indexFunc // each stands on the line after the last
		text string
	}{
		{func(i int) { five[i+5]++ }, "index out of range [5] with length 5"},
		{func(i int) { five[0] = len(five[:i+6]) }, "slice bounds out of range [:6] with capacity 5"},
		{func(i int) { five[0] /= i }, "integer divide by zero"},
		{func(i int) { five[0] <<= i - 1 }, "negative shift amount"},
		{func(int) { *nowhere = 1 }, nilText},
		{func(int) { gpu.Add(nowhere, 1) }, nilText},
		{func(int) { gpu.Max(nowhere, 1) }, nilText},
		{func(int) { atomic.AddInt32(nowhere, 1) }, nilText},
		{func(i int) { _, _ = bits.Div32(1, 0, uint32(i+1)) }, "integer overflow"},
		{func(int) { panic("runtime error: the user's own") }, "runtime error: the user's own"},
		{func(i int) { panic(i - 7) }, "-7"},
	}
	for i, c := range cases {
		want := fmt.Sprintf("kernel k, at indexes_test.go:%d: %s", before+5+i, c.text)
		must.Equal(t, "the error", fmt.Sprint(gpu.RunIndexes(1, c.body)), "a kernel has panicked: "+want)
	}
}

// polynomial has a body of ten operations.
type polynomial struct {
	a, b float32
	x, y []float32
}

func (k polynomial) At(i int) {
	x := k.x[i]
	k.y[i] = (((k.a*x+k.b)*x+k.a)*x+k.b)*x + k.a*k.b
}

// BenchmarkFor compares For on the go device with parallel loops that are written by hand. For pays for a call and a copy
// of the struct at each index, since Go never inlines a method of a type parameter.
func BenchmarkFor(b *testing.B) {
	const n = 1 << 22
	k := polynomial{2, 3, slices.Repeat([]float32{0.5}, n), make([]float32, n)}
	b.Run("For", func(b *testing.B) {
		for b.Loop() {
			must.Succeed(b, gpu.RunIndexes(n, k))
		}
	})
	byHand := func(name string, loop func(from, to int)) {
		b.Run(name, func(b *testing.B) {
			cores := runtime.GOMAXPROCS(0)
			for b.Loop() {
				var group sync.WaitGroup
				for core := range cores {
					group.Go(func() { loop(core*n/cores, (core+1)*n/cores) })
				}
				group.Wait()
			}
		})
	}
	byHand("a loop that calls At", func(from, to int) {
		for i := from; i < to; i++ {
			k.At(i)
		}
	})
	byHand("a loop with the body", func(from, to int) {
		for i := from; i < to; i++ {
			x := k.x[i]
			k.y[i] = (((k.a*x+k.b)*x+k.a)*x+k.b)*x + k.a*k.b
		}
	})
}

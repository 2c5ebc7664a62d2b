package gpu_test

import (
	"fmt"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
)

// apply replaces each element of x with what f makes of it. A kernel cannot hold a func or an interface, so f is a type
// parameter with a method.
type apply[T any, F interface{ of(T) T }] struct {
	x []T
	f F
}

func (k apply[T, F]) At(i int) { k.x[i] = k.f.of(k.x[i]) }

type clamp[T gpu.Number] struct{ low, high T }

func (c clamp[T]) of(v T) T { return min(max(v, c.low), c.high) }

// A generic kernel is translated once for each list of type arguments.
func ExampleFor_generic() {
	rt, err := unimem.Open(unimem.Options{})
	check(err)
	counts := share(rt, -5, 5, 50)
	levels := share(rt, -0.5, 0.5, 1.5)

	check(gpu.For(rt, len(counts), apply[int, clamp[int]]{counts, clamp[int]{0, 10}}))
	check(gpu.For(rt, len(levels), apply[float64, clamp[float64]]{levels, clamp[float64]{0, 1}}))
	fmt.Println(counts, levels)
	check(rt.Close())
	// Output: [0 5 10] [0 0.5 1]
}

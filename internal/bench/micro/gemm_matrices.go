package micro

import (
	"fmt"
	"math/rand/v2"

	"github.com/unimem/unimem/internal/bench/harness"
)

// matrices are the host's side of c = a·b, each n by n and row-major.
type matrices[T float] struct {
	a, b, c []T
	n       int
}

type float interface{ float32 | float64 }

// fill writes whole numbers so small that the product is exact, in float32 and in its check.
func (m matrices[T]) fill(p harness.Pattern) {
	random := rand.NewPCG(uint64(p), 1)
	for _, factor := range [][]T{m.a, m.b} {
		for i := range factor {
			factor[i] = T(int64(random.Uint64()) >> 60)
		}
	}
}

// check compares c·x with a·(b·x), which takes n² steps instead of n³. No element of x is zero, so
// a single wrong element always shows.
func (m matrices[T]) check() error {
	x := make([]float64, m.n)
	for i := range x {
		x[i] = float64(1 + rand.IntN(1<<16))
	}
	want := timesVector(m.a, timesVector(m.b, x))
	for row, got := range timesVector(m.c, x) {
		if got != want[row] {
			return fmt.Errorf("wrong result: row %d of the product", row)
		}
	}
	return nil
}

func timesVector[T float](matrix []T, x []float64) []float64 {
	y := make([]float64, len(x))
	for row := range y {
		for i, element := range matrix[row*len(x):][:len(x)] {
			y[row] += float64(element) * x[i]
		}
	}
	return y
}

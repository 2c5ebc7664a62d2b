package gokernels

import (
	"errors"
	"math"
	"unsafe"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/bench/harness"
)

// A problem is data, with the two kernels that work on it.
type problem struct {
	fill        func(harness.Inputs) error
	inGo, inCpp func() error
	result      []float32
	// want computes an element of the result on the host, after so many launches.
	want func(in harness.Inputs, i, launches int) float64
}

// sizes are in floats, and in the rows of a matrix.
type sizes struct{ floats, rows int }

var problems = []struct {
	name string
	make func(*side, sizes) problem
}{
	{"saxpy", newSaxpy}, {"stencil", newStencil}, {"sparse product", newSparseProduct},
	{"reduction", newReduction}, {"tiled product", newTiledProduct}, {"n-body", newNBody},
}

func newSaxpy(s *side, size sizes) problem {
	n, cpp := size.floats, s.kernel("saxpy")
	k := saxpy{2, slice[float32](s, n), slice[float32](s, n)}
	return problem{
		fill:   func(in harness.Inputs) error { return errors.Join(in.A.FillAll(k.x), in.B.FillAll(k.y)) },
		inGo:   func() error { return gpu.For(s.Runtime, n, k) },
		inCpp:  func() error { return s.Launch(cpp, unimem.Over(n), k.a, unimem.In(k.x), k.y, n) },
		result: k.y,
		want: func(in harness.Inputs, i, launches int) float64 {
			return float64(in.B.At(i) + float32(launches)*k.a*in.A.At(i))
		},
	}
}

func newStencil(s *side, size sizes) problem {
	width := int(math.Sqrt(float64(size.floats)))
	n, cpp := width*width, s.kernel("stencil")
	k := stencil{width, width, slice[float32](s, n), slice[float32](s, n)}
	return problem{
		fill:   func(in harness.Inputs) error { return in.A.FillAll(k.from) },
		inGo:   func() error { return gpu.For(s.Runtime, n, k) },
		inCpp:  func() error { return s.Launch(cpp, unimem.Over(n), width, width, unimem.In(k.from), unimem.Out(k.to)) },
		result: k.to,
		want: func(in harness.Inputs, i, _ int) float64 {
			if x, y := i%width, i/width; min(x, y) == 0 || max(x, y) == width-1 {
				return float64(in.A.At(i))
			}
			return float64(in.A.At(i-1)+in.A.At(i+1)+in.A.At(i-width)+in.A.At(i+width)) / 4
		},
	}
}

// newSparseProduct has rows of 1 to 31 entries, which scatter over a band around the diagonal.
func newSparseProduct(s *side, size sizes) problem {
	const meanEntries, band = 16, 4096
	rows, cpp := size.floats/meanEntries/2, s.kernel("sparse_product")
	starts := make([]int32, rows+1)
	for row := range rows {
		starts[row+1] = starts[row] + 1 + int32(harness.Pattern(0).At(row))%(2*meanEntries-1)
	}
	column := func(row, j int) int { return (row + int(harness.Pattern(0).At(j))%band) % rows }
	entries := int(starts[rows])
	k := sparseProduct{
		slice[int32](s, rows+1), slice[int32](s, entries), slice[float32](s, entries), slice[float32](s, rows), slice[float32](s, rows),
	}
	if s.err == nil {
		copy(k.starts, starts)
		for row := range rows {
			for j := starts[row]; j < starts[row+1]; j++ {
				k.columns[j] = int32(column(row, int(j)))
			}
		}
	}
	return problem{
		fill: func(in harness.Inputs) error { return errors.Join(in.A.FillAll(k.values), in.B.FillAll(k.x)) },
		inGo: func() error { return gpu.For(s.Runtime, rows, k) },
		inCpp: func() error {
			return s.Launch(cpp, unimem.Over(rows),
				unimem.In(k.starts), unimem.In(k.columns), unimem.In(k.values), unimem.In(k.x), unimem.Out(k.y), rows)
		},
		result: k.y,
		want: func(in harness.Inputs, row, _ int) (sum float64) {
			for j := int(starts[row]); j < int(starts[row+1]); j++ {
				sum += float64(in.A.At(j)) * float64(in.B.At(column(row, j)))
			}
			return sum
		},
	}
}

func newReduction(s *side, size sizes) problem {
	const floatsOfThread = 64
	n, cpp := size.floats, s.kernel("reduction")
	blocks := (n-1)/(blockThreads*floatsOfThread) + 1
	grid := unimem.Grid{Blocks: [3]int{blocks}, Threads: [3]int{blockThreads}}
	k := reduction{slice[float32](s, n), slice[float32](s, blocks)}
	return problem{
		fill:   func(in harness.Inputs) error { return in.A.FillAll(k.x) },
		inGo:   func() error { return gpu.Launch(s.Runtime, grid, k) },
		inCpp:  func() error { return s.Launch(cpp, grid, unimem.In(k.x), unimem.Out(k.sums), n) },
		result: k.sums,
		want: func(in harness.Inputs, block, _ int) (sum float64) {
			for first := block * blockThreads; first < n; first += blocks * blockThreads {
				for i := first; i < min(first+blockThreads, n); i++ {
					sum += float64(in.A.At(i))
				}
			}
			return sum
		},
	}
}

func tiledGrid(n int) unimem.Grid {
	tiles := (n-1)/tile + 1
	return unimem.Grid{Blocks: [3]int{tiles, tiles}, Threads: [3]int{tile, tile}}
}

func newTiledProduct(s *side, size sizes) problem {
	n, cpp := size.rows, s.kernel("tiled_product")
	k := tiledProduct{n, slice[float32](s, n*n), slice[float32](s, n*n), slice[float32](s, n*n)}
	return problem{
		fill:   func(in harness.Inputs) error { return errors.Join(in.A.FillAll(k.a), in.B.FillAll(k.b)) },
		inGo:   func() error { return gpu.Launch(s.Runtime, tiledGrid(n), k) },
		inCpp:  func() error { return s.Launch(cpp, tiledGrid(n), n, unimem.In(k.a), unimem.In(k.b), unimem.Out(k.c)) },
		result: k.c,
		want: func(in harness.Inputs, i, _ int) (sum float64) {
			for j := range n {
				sum += float64(in.A.At(i/n*n+j)) * float64(in.B.At(j*n+i%n))
			}
			return sum
		},
	}
}

func newNBody(s *side, size sizes) problem {
	n, cpp := 16*size.rows, s.kernel("n_body")
	k := nBody{slice[body](s, n), slice[vector](s, n)}
	bodyAt := func(in harness.Inputs, i int) body {
		return body{vector{in.A.At(i * i), in.A.At(i*i*i + 1), in.A.At(i)}, in.B.At(i)}
	}
	return problem{
		fill: func(in harness.Inputs) error {
			for i := range k.bodies {
				k.bodies[i] = bodyAt(in, i)
			}
			return nil
		},
		inGo:   func() error { return gpu.For(s.Runtime, n, k) },
		inCpp:  func() error { return s.Launch(cpp, unimem.Over(n), unimem.In(k.bodies), unimem.Out(k.pulls), n) },
		result: unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(k.pulls))), 3*len(k.pulls)),
		want: func(in harness.Inputs, i, _ int) (sum float64) {
			for j := range n {
				other := bodyAt(in, j)
				d := other.place.minus(bodyAt(in, i/3).place)
				square := float64(d.dot(d)) + 1
				sum += float64([]float32{d.x, d.y, d.z}[i%3]) * float64(other.mass) / (square * math.Sqrt(square))
			}
			return sum
		},
	}
}

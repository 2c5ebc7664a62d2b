package gpu_test

import (
	"fmt"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
)

// timesTable fills a square of side*side cells, row by row.
type timesTable struct {
	cells []int
	side  int
}

func (k timesTable) Run(t *gpu.Thread) {
	x := t.BlockIdx.X*t.BlockDim.X + t.ThreadIdx.X
	y := t.BlockIdx.Y*t.BlockDim.Y + t.ThreadIdx.Y
	if x < k.side && y < k.side { // the grid may be larger than the square
		k.cells[y*k.side+x] = (x + 1) * (y + 1)
	}
}

// Launch gives each thread its place in a grid. This grid has 2×2 thread blocks, of 2×2 threads each.
func ExampleLaunch() {
	rt, err := unimem.Open(unimem.Options{})
	check(err)
	const side = 3
	cells, err := unimem.Make[int](rt, side*side)
	check(err)

	grid := unimem.Grid{Blocks: [3]int{2, 2}, Threads: [3]int{2, 2}}
	check(gpu.Launch(rt, grid, timesTable{cells, side}))
	for y := range side {
		fmt.Println(cells[y*side:][:side])
	}
	check(rt.Close())
	// Output:
	// [1 2 3]
	// [2 4 6]
	// [3 6 9]
}

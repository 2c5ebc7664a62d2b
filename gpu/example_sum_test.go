package gpu_test

import (
	"fmt"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
)

type sum struct {
	x     []float32
	total *float32
}

func (k sum) Run(t *gpu.Thread) {
	part := gpu.Shared[float32](t) // one for each thread block, and zero at first
	var own float32
	for i := t.Index(); i < len(k.x); i += t.Count() {
		own += k.x[i]
	}
	gpu.Add(part, own)
	t.Sync() // waits for the block's other threads
	if t.ThreadIdx.X == 0 {
		gpu.Add(k.total, *part)
	}
}

// Each thread adds up some elements, and each thread block adds its threads' sums to the total.
func ExampleThread_Sync() {
	rt, err := unimem.Open(unimem.Options{})
	check(err)
	x, result := share[float32](rt, 1, 2, 3, 4), share[float32](rt, 0)

	grid := unimem.Grid{Blocks: [3]int{128}, Threads: [3]int{256}}
	check(gpu.Launch(rt, grid, sum{x, &result[0]}))
	fmt.Println(result[0])
	check(rt.Close())
	// Output: 10
}

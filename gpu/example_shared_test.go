package gpu_test

import (
	"fmt"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
)

const rowLength = 4

// reverseRows takes a thread block for each row, and a thread for each element.
type reverseRows struct{ x []int32 }

func (k reverseRows) Run(t *gpu.Thread) {
	row := gpu.Shared[[rowLength]int32](t)
	row[t.ThreadIdx.X] = k.x[t.Index()]
	t.Sync() // now the whole row is there
	k.x[t.Index()] = row[rowLength-1-t.ThreadIdx.X]
}

// The threads of a block exchange values through memory that they share.
func ExampleShared() {
	rt, err := unimem.Open(unimem.Options{})
	check(err)
	x := share[int32](rt, 1, 2, 3, 4, 5, 6, 7, 8)

	grid := unimem.Grid{Blocks: [3]int{len(x) / rowLength}, Threads: [3]int{rowLength}}
	check(gpu.Launch(rt, grid, reverseRows{x}))
	fmt.Println(x)
	check(rt.Close())
	// Output: [4 3 2 1 8 7 6 5]
}

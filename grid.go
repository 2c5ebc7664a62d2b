package unimem

// A Grid is the shape of a launch, in x, y and z. A zero y or z means 1. No blocks in x launches nothing.
type Grid struct {
	Blocks, Threads [3]int // CUDA's gridDim and blockDim
	SharedBytes     int    // for each block: its extern __shared__ memory, or on wasm32 its scratchpad

	// Cooperative runs all blocks at once, so that they can wait for each other. A kernel that calls
	// cooperative_groups::this_grid().sync() needs it. The grid may have at most [Kernel.Occupancy] blocks.
	Cooperative bool
}

// Over returns a grid of at least n threads in x. The kernel must ignore those from n on.
func Over(n int) Grid {
	const threads = 256
	blocks := n // not positive: nothing, or Launch's error
	if n > 0 {
		blocks = (n-1)/threads + 1
	}
	return Grid{Blocks: [3]int{blocks, 1, 1}, Threads: [3]int{threads, 1, 1}}
}

package mem

// A Grid is the shape of a launch, once it has been checked. Its layout is that of C's struct um_grid.
type Grid struct {
	Blocks, Threads [3]uint32
	SharedBytes     uint32
	Cooperative     bool // all its thread blocks run at once
}

// BlockCount returns how many thread blocks the grid has.
func (g *Grid) BlockCount() int64 {
	return int64(g.Blocks[0]) * int64(g.Blocks[1]) * int64(g.Blocks[2])
}

// BlockSize returns how many threads each thread block has.
func (g *Grid) BlockSize() int { return int(g.Threads[0] * g.Threads[1] * g.Threads[2]) }

// Size returns how many threads the grid has, up to about 2^41.
func (g *Grid) Size() int64 {
	return min(g.BlockCount(), 1<<31) * int64(g.BlockSize())
}

package engine

import (
	"fmt"
	"math"

	"github.com/unimem/unimem/internal/mem"
)

// A Grid is a launch's shape as the program gives it. It converts from package unimem's.
type Grid struct {
	Blocks, Threads [3]int
	SharedBytes     int
	Cooperative     bool
}

// CUDA's limits hold on every device, so that a program which runs on one runs on all.
var (
	maxBlocks  = [3]int{math.MaxInt32, 65535, 65535}
	maxThreads = [3]int{1024, 1024, 64}
)

func (g *Grid) checkWithin(mostThreads, mostSharedBytes int) (checked mem.Grid, err error) {
	threads := 1
	for i, axis := range "xyz" {
		if n := g.Blocks[i]; n < 0 || n > maxBlocks[i] {
			return checked, fmt.Errorf("the grid has %d blocks in %c, and may have 0 to %d", n, axis, maxBlocks[i])
		}
		if n := g.Threads[i]; n < 0 || n > maxThreads[i] || (n == 0 && i == 0 && g.Blocks[0] > 0) {
			return checked, fmt.Errorf("the grid has %d threads in %c, and may have 1 to %d", n, axis, maxThreads[i])
		}
		checked.Blocks[i], checked.Threads[i] = uint32(max(g.Blocks[i], 1)), uint32(max(g.Threads[i], 1))
		threads *= max(g.Threads[i], 1)
	}
	if threads > mostThreads {
		return checked, fmt.Errorf("the grid has %d threads in a block, and this kernel may have %d", threads, mostThreads)
	}
	if g.SharedBytes < 0 || g.SharedBytes > mostSharedBytes {
		return checked, sharedBytesError{g.SharedBytes, mostSharedBytes}
	}
	checked.SharedBytes, checked.Cooperative = uint32(g.SharedBytes), g.Cooperative
	return checked, nil
}

type sharedBytesError struct{ given, most int }

func (e sharedBytesError) Error() string {
	return fmt.Sprintf("the grid has %d shared bytes, and this kernel may have 0 to %d", e.given, e.most)
}

// checkRunsAtOnce checks a cooperative grid against the most blocks that a device runs at once.
func checkRunsAtOnce(g *mem.Grid, device fmt.Stringer, most int) error {
	if g.BlockCount() <= int64(most) {
		return nil
	}
	return fmt.Errorf("the cooperative grid has %d blocks, and %s runs only %d of this size at once; "+
		"launch at most that many, and loop in the kernel", g.BlockCount(), device, most)
}

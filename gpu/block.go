package gpu

import (
	"slices"

	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/gokernel"
)

// runGrid calls body in each thread of a grid, and returns the first panic.
func runGrid(kernel *gokernel.Kernel, grid engine.Grid, body func(*Thread)) error {
	if grid.Blocks[0] == 0 {
		return nil
	}
	r := startRun(kernel)
	gridDim, blockDim := dimOf(grid.Blocks), dimOf(grid.Threads)
	spread := inParallel
	if grid.Cooperative {
		spread = allAtOnce
	}
	spread(gridDim.volume(), func() func(from, to int) {
		var b *threadBlock
		return func(from, to int) {
			for i := from; i < to; i++ {
				// To the race detector nothing orders two blocks, so they may not use the same memory.
				if b == nil || raceEnabled {
					b = newThreadBlock(r, body, blockDim.volume())
				}
				b.runAt(Thread{BlockIdx: gridDim.position(i), BlockDim: blockDim, GridDim: gridDim})
			}
		}
	})
	return r.finish()
}

func dimOf(size [3]int) Dim { return Dim{size[0], max(size[1], 1), max(size[2], 1)} }

func (d Dim) volume() int { return d.X * d.Y * d.Z }

// position returns the ith position in a box of size d, with x running fastest.
func (d Dim) position(i int) Dim { return Dim{i % d.X, i / d.X % d.Y, i / d.X / d.Y} }

// A threadBlock runs one thread block after another. Only one of its threads runs at a time.
type threadBlock struct {
	run     *run
	body    func(*Thread)
	threads []Thread
	states  []threadState

	shared      []uint64 // zeros between blocks
	sharedWords uintptr  // how much of shared is in use
	barriers    [2]uint64
}

func newThreadBlock(r *run, body func(*Thread), threads int) *threadBlock {
	// Each piece of shared memory starts at a whole word, which takes some room beyond the limit.
	const words = gokernel.MostSharedBytes/8 + 1024
	return &threadBlock{
		run: r, body: body,
		threads: make([]Thread, threads), states: make([]threadState, threads), shared: make([]uint64, words),
	}
}

// runAt runs the block whose first thread is given.
func (b *threadBlock) runAt(t Thread) {
	clear(b.shared[:b.sharedWords])
	for i := range b.threads {
		b.states[i] = threadState{block: b, lane: i % warpSize}
		t.state = &b.states[i]
		b.threads[i] = t
		t.ThreadIdx = t.BlockDim.after(t.ThreadIdx)
	}
	if b.run.kernel.Cooperates || raceEnabled {
		b.runInTurns()
		return
	}
	for i := range b.threads {
		b.runThread(i)
	}
}

// after returns the position that follows p in a box of size d. It saves each thread the divisions of position.
func (d Dim) after(p Dim) Dim {
	switch {
	case p.X+1 < d.X:
		return Dim{p.X + 1, p.Y, p.Z}
	case p.Y+1 < d.Y:
		return Dim{0, p.Y + 1, p.Z}
	}
	return Dim{0, 0, p.Z + 1}
}

func (b *threadBlock) runThread(i int) {
	defer b.run.recoverThread()
	b.body(&b.threads[i])
}

// runInTurns is the scheduler. It gives each thread a coroutine, and in each round takes all threads to their next barrier.
func (b *threadBlock) runInTurns() {
	for i := range b.states {
		s := &b.states[i]
		s.coroutine.start(&b.run.detector, func() {
			b.runThread(i)
			s.end()
		})
	}
	for waiting := true; waiting; {
		waiting = false
		for threads := range slices.Chunk(b.states, warpSize) {
			if warp(threads).runToBarrier() {
				waiting = true
			}
			yieldToOtherBlocks()
		}
	}
}

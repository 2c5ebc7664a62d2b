package gpu

import (
	"fmt"
	"unsafe"

	"github.com/unimem/unimem/internal/gokernel"
)

// A Dim is a size or a position in three dimensions.
type Dim struct{ X, Y, Z int }

// A Thread is one thread of a kernel that [Launch] runs. The threads of a grid come in thread blocks of equal size, and
// those of one block can share memory and wait for each other. The fields have the meanings that they have in CUDA.
type Thread struct {
	ThreadIdx Dim // the thread's position in its block
	BlockIdx  Dim // the block's position in the grid
	BlockDim  Dim // the size of a block, in threads
	GridDim   Dim // the size of the grid, in blocks

	state *threadState
}

// Index returns the thread's position in x, over the whole grid.
func (t *Thread) Index() int { return t.BlockIdx.X*t.BlockDim.X + t.ThreadIdx.X }

// Count returns the number of threads in x, over the whole grid.
func (t *Thread) Count() int { return t.GridDim.X * t.BlockDim.X }

// Sync is the barrier of a thread block. It waits until each thread of the block has called Sync or has ended. After
// that, each sees what the others wrote before.
func (t *Thread) Sync() { t.launched().sync() }

// Shared returns memory that the threads of a block share. It starts as zeros. Each block has its own, and each call
// in the kernel gives another:
//
//	func (k reverse) Run(t *gpu.Thread) {
//		tile := gpu.Shared[[256]float32](t)
//		tile[t.ThreadIdx.X] = k.x[t.Index()]
//		t.Sync()
//		k.x[t.Index()] = tile[255-t.ThreadIdx.X]
//	}
//
// The calls must stand at the top of Run, under no condition. T may hold no Go pointers, and a kernel may have 48 KiB
// of such memory in all.
func Shared[T any](t *Thread) *T {
	var value *T
	return (*T)(t.launched().takeShared(unsafe.Sizeof(*value)))
}

func (t *Thread) launched() *threadState {
	if t.state == nil {
		panic("gpu: this Thread belongs to no launch; run the kernel with gpu.Launch, on the device go if it is to run as Go")
	}
	return t.state
}

// A threadState is what the go device knows of a thread.
//
// The thread and its block's scheduler take turns, in a way that the race detector is not to see. So the thread touches
// what the scheduler touches only in methods that are marked go:norace.
type threadState struct {
	block     *threadBlock
	lane      int
	coroutine coroutine

	waitsAt call
	// These belong to a warp function. The thread sets value and source, and the scheduler sets result and stuck.
	value, result uint64
	source        int  // the lane whose value the thread wants, or ownLane
	stuck         bool // the call can never return

	sharedWords uintptr // how much of the block's shared memory the thread has been given
	barriers    uint    // how many it has passed
}

// A call says where a thread waits for its next turn.
type call uint8

const (
	atStart call = iota
	atEnd
	atSync
	atShuffle // this one and all later ones are warp functions
	atShuffleDown
	atShuffleUp
	atShuffleXor
	atBallot
)

func (c call) isWarpFunction() bool { return c >= atShuffle }

// wait ends the thread's turn, and returns when the call is complete.
//
//go:norace
func (s *threadState) wait(at call) {
	s.waitsAt = at
	s.coroutine.suspend()
}

// nextBarrier returns the address that stands for the thread's next barrier in the race detector. Barriers alternate
// between two, since one thread may reach the next barrier before another has left the last.
func (s *threadState) nextBarrier() unsafe.Pointer {
	return unsafe.Pointer(&s.block.barriers[s.barriers%2])
}

func (s *threadState) sync() {
	raceRelease(s.nextBarrier())
	s.wait(atSync)
	raceAcquire(s.nextBarrier())
	s.barriers++
}

// end counts as reaching the next barrier, whose threads see what this one wrote.
//
//go:norace
func (s *threadState) end() {
	raceRelease(s.nextBarrier())
	s.waitsAt = atEnd
}

// takeShared returns the next piece of the block's shared memory. All threads ask for the same sizes in the same order,
// so they get the same pieces.
//
//go:norace
func (s *threadState) takeShared(bytes uintptr) unsafe.Pointer {
	b, first := s.block, s.sharedWords
	s.sharedWords += (bytes + 7) / 8
	if s.sharedWords >= uintptr(len(b.shared)) {
		panic(fmt.Sprintf("the kernel has more than %d bytes of Shared memory", gokernel.MostSharedBytes))
	}
	b.sharedWords = max(b.sharedWords, s.sharedWords)
	return unsafe.Pointer(&b.shared[first])
}

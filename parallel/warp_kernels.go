package parallel

import "github.com/unimem/unimem/gpu"

// A warp reads a slice in rows of 32 elements, one for each lane. It loads a strip of several rows before it uses any, since
// a GPU reaches its bandwidth only with many loads under way.
const (
	lanes       = 32
	stripRows   = 16
	stripLength = stripRows * lanes

	blockWarps   = 8
	blockThreads = blockWarps * lanes
)

// A column is what one lane has of a strip.
type column[T any] [stripRows]T

// The masks in these three change no value. They show the compiler that indexes are in range.

func threadOf(t *gpu.Thread) int { return t.ThreadIdx.X & (blockThreads - 1) }
func laneOf(t *gpu.Thread) int   { return t.ThreadIdx.X & (lanes - 1) }
func warpOf(t *gpu.Thread) int   { return threadOf(t) >> 5 }

// runOfWarp returns the warp's position in the grid.
func runOfWarp(t *gpu.Thread) int { return t.BlockIdx.X*blockWarps + warpOf(t) }

// lanesBelow has a bit for each lane before the thread's own.
func lanesBelow(t *gpu.Thread) uint32 { return 1<<laneOf(t) - 1 }

// load reads the strip of s that starts at first. What lies past the end of s counts as padding.
func (c *column[T]) load(t *gpu.Thread, s []T, first int, padding T) {
	if first+stripLength <= len(s) {
		strip := (*[stripLength]T)(s[first:])
		for row := range stripRows {
			c[row] = strip[row*lanes+laneOf(t)]
		}
		return
	}
	for row := range stripRows {
		c[row] = padding
		if i := first + row*lanes + laneOf(t); uint(i) < uint(len(s)) {
			c[row] = s[i]
		}
	}
}

// store is the reverse of load.
func (c *column[T]) store(t *gpu.Thread, s []T, first int) {
	if first+stripLength <= len(s) {
		strip := (*[stripLength]T)(s[first:])
		for row := range stripRows {
			strip[row*lanes+laneOf(t)] = c[row]
		}
		return
	}
	for row := range stripRows {
		storeWithin(s, first+row*lanes+laneOf(t), c[row])
	}
}

// storeWithin does nothing if i is out of range. A GPU needs no branch for that, as it does for a panic.
func storeWithin[T any](s []T, i int, v T) {
	if uint(i) < uint(len(s)) {
		s[i] = v
	}
}

// fromLane is [gpu.Shuffle] for all numbers, also the short ones.
func fromLane[T Number](t *gpu.Thread, v T, lane int) T {
	switch {
	case isFloat[T]() && sizeOf[T]() == 4:
		return T(gpu.Shuffle(t, float32(v), lane))
	case isFloat[T]():
		return T(gpu.Shuffle(t, float64(v), lane))
	case sizeOf[T]() == 8:
		return T(gpu.Shuffle(t, uint64(v), lane))
	}
	return T(gpu.Shuffle(t, uint32(v), lane))
}

// sumUpToLane returns the sum of v over the lanes up to the thread's own, with that one.
func sumUpToLane[T Number](t *gpu.Thread, v T) T {
	step := func(by int) {
		if below := fromLane(t, v, laneOf(t)-by); laneOf(t) >= by {
			v += below
		}
	}
	step(1)
	step(2)
	step(4)
	step(8)
	step(16)
	return v
}

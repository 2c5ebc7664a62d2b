package parallel

import "github.com/unimem/unimem/gpu"

// A scan reads each element before it writes that place, in the same thread. So dst may be src.
type scan[T Number] struct {
	dst, src  []T
	starts    []T // the sum before each run; empty if there is one run
	exclusive bool
}

func (k scan[T]) startOf(run int) T {
	if len(k.starts) == 0 {
		return 0
	}
	return k.starts[run]
}

type scanOnCores[T Number] struct{ scan[T] }

func (k scanOnCores[T]) Run(t *gpu.Thread) {
	src, dst := runOf(k.src, t.Index(), coreRun), runOf(k.dst, t.Index(), coreRun)
	// Floats that are added up from 0 are not rounded away by a large start.
	start, sum := k.startOf(t.Index()), T(0)
	if k.exclusive {
		for i, v := range src {
			dst[i] = start + sum
			sum += v
		}
		return
	}
	for i, v := range src {
		sum += v
		dst[i] = start + sum
	}
}

type scanInWarps[T Number] struct{ scan[T] }

func (k scanInWarps[T]) Run(t *gpu.Thread) {
	index := runOfWarp(t)
	if index*warpRun >= len(k.src) {
		return
	}
	start, sum := k.startOf(index), T(0)
	for first := index * warpRun; first < min((index+1)*warpRun, len(k.src)); first += stripLength {
		var own column[T]
		own.load(t, k.src, first, 0)
		for row := range stripRows {
			inRow := sumUpToLane(t, own[row])
			ofRow := fromLane(t, inRow, lanes-1)
			switch {
			case !isFloat[T]() && k.exclusive:
				inRow -= own[row]
			case k.exclusive: // subtracting a float does not undo adding it
				if inRow = fromLane(t, inRow, laneOf(t)-1); laneOf(t) == 0 {
					inRow = 0
				}
			}
			own[row] = start + (sum + inRow)
			sum += ofRow
		}
		own.store(t, k.dst, first)
	}
}

package parallel

import "github.com/unimem/unimem/gpu"

// A folder makes one value of a run, which is not empty. It takes a whole run, since Go does not inline the methods of type
// parameters.
type folder[T any] interface{ Fold(run []T) T }

// An operation is a folder that may take its operands in any order.
type operation[T any] interface {
	folder[T]
	Combine(a, b T) T
	// Padding returns a value that does not change the result of a run which has the given element.
	Padding(element T) T
}

type (
	plus[T Number]     struct{}
	least[T Number]    struct{}
	greatest[T Number] struct{}
)

func (plus[T]) Combine(a, b T) T     { return a + b }
func (least[T]) Combine(a, b T) T    { return min(a, b) }
func (greatest[T]) Combine(a, b T) T { return max(a, b) }

func (plus[T]) Padding(T) T             { return 0 }
func (least[T]) Padding(element T) T    { return element }
func (greatest[T]) Padding(element T) T { return element }

// Fold keeps four sums, so that an addition need not wait for the one before it.
func (plus[T]) Fold(run []T) T {
	var a, b, c, d T
	for ; len(run) >= 8; run = run[8:] {
		a, b, c, d = a+(run[0]+run[4]), b+(run[1]+run[5]), c+(run[2]+run[6]), d+(run[3]+run[7])
	}
	for _, v := range run {
		a += v
	}
	return (a + b) + (c + d)
}

func (least[T]) Fold(run []T) T {
	result := run[0]
	for _, v := range run {
		result = min(result, v)
	}
	return result
}

func (greatest[T]) Fold(run []T) T {
	result := run[0]
	for _, v := range run {
		result = max(result, v)
	}
	return result
}

// inOrder is the folder of [Reduce].
type inOrder[T any, F interface{ Combine(a, b T) T }] struct {
	identity T
	f        F
}

func (o inOrder[T, F]) Fold(run []T) T {
	result := o.identity
	for _, v := range run {
		result = o.f.Combine(result, v)
	}
	return result
}

// foldInThreads folds one run in each thread.
type foldInThreads[T any, F folder[T]] struct {
	s, results []T
	run        int
	with       F
}

func (k foldInThreads[T, F]) Run(t *gpu.Thread) {
	if i := t.Index(); i < len(k.results) {
		k.results[i] = k.with.Fold(runOf(k.s, i, k.run))
	}
}

// warpRun is the length of a warp's run in a fold or a scan.
const warpRun = 4 * stripLength

// foldInWarps folds one run in each warp.
type foldInWarps[T Number, F operation[T]] struct {
	s, results []T
	with       F
}

func (k foldInWarps[T, F]) Run(t *gpu.Thread) {
	index := runOfWarp(t)
	if index >= len(k.results) {
		return
	}
	run := runOf(k.s, index, warpRun)
	padding := k.with.Padding(run[0])
	result := padding
	for first := 0; first < len(run); first += stripLength {
		var own column[T]
		own.load(t, run, first, padding)
		for row := range stripRows {
			result = k.with.Combine(result, own[row])
		}
	}
	for by := lanes / 2; by > 0; by /= 2 {
		result = k.with.Combine(result, fromLane(t, result, laneOf(t)^by))
	}
	if laneOf(t) == 0 {
		k.results[index] = result
	}
}

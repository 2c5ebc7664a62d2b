package parallel

import (
	"reflect"
	"slices"

	"github.com/unimem/unimem"
)

// Sum returns the sum of s, which is 0 if s is empty. Integers wrap around. Floats are added in groups, so the result may be
// rounded differently than that of a loop.
func Sum[T Number](st *unimem.Stream, s []T) (sum T, err error) {
	c := begin("Sum", st)
	switch unsignedKind[T]() {
	case reflect.Uint8:
		sum = foldAs[uint8](c, s, plus[uint8]{})
	case reflect.Uint16:
		sum = foldAs[uint16](c, s, plus[uint16]{})
	case reflect.Uint32:
		sum = foldAs[uint32](c, s, plus[uint32]{})
	case reflect.Uint64:
		sum = foldAs[uint64](c, s, plus[uint64]{})
	case reflect.Float32:
		sum = foldAs[float32](c, s, plus[float32]{})
	default:
		sum = foldAs[float64](c, s, plus[float64]{})
	}
	return sum, c.end()
}

// Min returns the least element of s, as [slices.Min] does: a NaN wins, and -0 is less than 0. It fails if s is empty.
func Min[T Number](st *unimem.Stream, s []T) (T, error) { return extreme(begin("Min", st), s, false) }

// Max returns the greatest element of s, and is otherwise like [Min].
func Max[T Number](st *unimem.Stream, s []T) (T, error) { return extreme(begin("Max", st), s, true) }

func extreme[T Number](c *call, s []T, isMax bool) (result T, err error) {
	if len(s) == 0 {
		c.refuse("the slice is empty; check its length first")
	}
	switch basicKind[T]() {
	case reflect.Int8:
		result = extremeAs[int8](c, s, isMax)
	case reflect.Int16:
		result = extremeAs[int16](c, s, isMax)
	case reflect.Int32:
		result = extremeAs[int32](c, s, isMax)
	case reflect.Int64:
		result = extremeAs[int64](c, s, isMax)
	case reflect.Uint8:
		result = extremeAs[uint8](c, s, isMax)
	case reflect.Uint16:
		result = extremeAs[uint16](c, s, isMax)
	case reflect.Uint32:
		result = extremeAs[uint32](c, s, isMax)
	case reflect.Uint64:
		result = extremeAs[uint64](c, s, isMax)
	case reflect.Float32:
		result = extremeAs[float32](c, s, isMax)
	default:
		result = extremeAs[float64](c, s, isMax)
	}
	return result, c.end()
}

func extremeAs[U, T Number](c *call, s []T, isMax bool) T {
	if isMax {
		return foldAs[U](c, s, greatest[U]{})
	}
	return foldAs[U](c, s, least[U]{})
}

func foldAs[U, T Number, F operation[U]](c *call, s []T, f F) T {
	checkSlice(c, "s", s)
	if len(s) == 0 {
		return 0
	}
	return sameBits[T](foldToOne(c, viewAs[U](s), c.run(warpRun), func(results, s []U) { foldRuns(c, results, s, f) }))
}

// foldRuns stores the result of each run.
func foldRuns[T Number, F operation[T]](c *call, results, s []T, f F) {
	if c.inWarps {
		onWarps(c, len(results), foldInWarps[T, F]{s, results, f})
	} else {
		onCores(c, len(results), foldInThreads[T, F]{s, results, coreRun, f})
	}
}

// Reduce combines all elements of s, in their order but in any grouping. So f.Combine must be associative, and need not be
// commutative. Combining a value with identity must give that value. Reduce returns identity if s is empty.
//
// Combine runs in a kernel, so the files that declare F and T must have been given to [gpu.Register].
func Reduce[T any, F interface{ Combine(a, b T) T }](st *unimem.Stream, s []T, identity T, f F) (T, error) {
	c := begin("Reduce", st)
	checkSlice(c, "s", s)
	checkFunction(c, "Combine", f)
	if len(s) == 0 {
		return identity, c.end()
	}
	// To keep the order, each thread takes consecutive elements. On a GPU those of a warp should stay in the cache together.
	const threadRun = 16
	run := c.run(threadRun)
	result := foldToOne(c, slices.Clip(s), run, func(results, s []T) {
		k := foldInThreads[T, inOrder[T, F]]{s, results, run, inOrder[T, F]{identity, f}}
		if c.inWarps {
			onBlocks(c, pieces(len(results), blockThreads), k)
		} else {
			onCores(c, len(results), k)
		}
	})
	return result, c.end()
}

// foldToOne folds the runs of s, then the runs of their results, and so on.
func foldToOne[T any](c *call, s []T, run int, fold func(results, s []T)) (none T) {
	if !c.reserve(roomForLevels[T](len(s), run)) {
		return none
	}
	for len(s) > run {
		results := take[T](c, pieces(len(s), run))
		fold(results, s)
		s = results
	}
	result := newResult[T](c)
	fold(result, s)
	return await(c, result)
}

// roomForLevels returns the room for a value for each run of n elements, for each run of those, and so on until one run is left.
func roomForLevels[T any](n, run int) (bytes int) {
	for n > run {
		n = pieces(n, run)
		bytes += roomFor[T](n)
	}
	return bytes
}

package parallel

import (
	"reflect"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/mem"
)

// Scan sets each dst[i] to the sum of src[:i+1]. It adds as [Sum] does. The slices must have the same length. They may be the
// same slice, but may not overlap otherwise.
func Scan[T Number](on unimem.Launcher, dst, src []T) error {
	return scanNumbers(begin("Scan", on), dst, src, false)
}

// ExclusiveScan sets each dst[i] to the sum of src[:i], so dst[0] becomes 0. It is otherwise like [Scan].
func ExclusiveScan[T Number](on unimem.Launcher, dst, src []T) error {
	return scanNumbers(begin("ExclusiveScan", on), dst, src, true)
}

func scanNumbers[T Number](c *call, dst, src []T, exclusive bool) error {
	checkSlice(c, "dst", dst)
	checkSlice(c, "src", src)
	switch {
	case len(dst) != len(src):
		c.refuse("dst has %d elements and src has %d; give them the same length", len(dst), len(src))
	case mem.SlicesOverlap(dst, src) && mem.SpanOf(dst).Addr != mem.SpanOf(src).Addr:
		c.refuse("dst and src overlap in part; pass the same slice, or separate ones")
	}
	if len(src) == 0 || !c.reserve(roomForScan[T](c, len(src))) {
		return c.end()
	}
	switch unsignedKind[T]() {
	case reflect.Uint8:
		scanRuns(c, viewAs[uint8](dst), viewAs[uint8](src), exclusive)
	case reflect.Uint16:
		scanRuns(c, viewAs[uint16](dst), viewAs[uint16](src), exclusive)
	case reflect.Uint32:
		scanRuns(c, viewAs[uint32](dst), viewAs[uint32](src), exclusive)
	case reflect.Uint64:
		scanRuns(c, viewAs[uint64](dst), viewAs[uint64](src), exclusive)
	case reflect.Float32:
		scanRuns(c, viewAs[float32](dst), viewAs[float32](src), exclusive)
	default:
		scanRuns(c, viewAs[float64](dst), viewAs[float64](src), exclusive)
	}
	return c.end()
}

func roomForScan[T any](c *call, n int) int { return roomForLevels[T](n, c.run(warpRun)) }

// scanRuns needs roomForScan, and leaves that room free again.
func scanRuns[T Number](c *call, dst, src []T, exclusive bool) {
	k, runs := scan[T]{dst: dst, src: src, exclusive: exclusive}, pieces(len(src), c.run(warpRun))
	if runs > 1 {
		room := c.room
		k.starts = take[T](c, runs)
		foldRuns(c, k.starts, src, plus[T]{})
		scanRuns(c, k.starts, k.starts, true)
		c.room = room
	}
	if c.inWarps {
		onWarps(c, runs, scanInWarps[T]{k})
	} else {
		onCores(c, runs, scanOnCores[T]{k})
	}
}

package parallel

import (
	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/mem"
)

// Histogram sets each counts[v] to the number of elements of s that equal v. It ignores elements that are negative, or not
// below len(counts). A count wraps around at 2³². The slices may not overlap.
func Histogram[T Integer](on unimem.Launcher, counts []uint32, s []T) error {
	c := begin("Histogram", on)
	checkSlice(c, "counts", counts)
	checkSlice(c, "s", s)
	if mem.SlicesOverlap(counts, s) {
		c.refuse("counts and s overlap; give counts memory of its own")
	}
	switch sizeOf[T]() {
	case 1:
		count[uint8](c, counts, s)
	case 2:
		count[uint16](c, counts, s)
	case 4:
		count[uint32](c, counts, s)
	default:
		count[uint64](c, counts, s)
	}
	return c.end()
}

func count[W word, T Integer](c *call, counts []uint32, s []T) {
	fill(c, counts, []uint32{0})
	if len(s) == 0 || len(counts) == 0 {
		return
	}
	bins := min(uint64(len(counts)-1), uint64(greatestWord[W](isSigned[T]()))) + 1
	k := histogram[W]{counts[:bins], viewAs[W](s), c.run(blockRun(len(s)))}
	switch {
	case bins > ownBins && !c.inWarps:
		onCores(c, pieces(len(s), k.run), wideOnCores[W]{k})
	case bins > ownBins:
		forEach(c, len(s), wideHistogram[W]{k})
	case c.inWarps:
		onBlocks(c, pieces(len(s), k.run), histogramInBlocks[W]{k})
	default:
		onCores(c, pieces(len(s), k.run), histogramOnCores[W]{k})
	}
}

// mostBlocks is enough thread blocks to keep a GPU evenly busy. Each further one would bring counts of its own.
const mostBlocks = 4096

// blockRun returns the length of a thread block's run, in whole tiles.
func blockRun(n int) int { return pieces(n, mostBlocks*tileLength) * tileLength }

package parallel

import (
	"slices"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/mem"
)

// Filter copies the elements of src for which f.Keep is true to the start of dst, in their order, and returns how many there
// are. The rest of dst stays as it is. If dst has no room for them, Filter fails and leaves all of dst as it is. The slices may
// overlap, or be the same.
//
// Keep is called once for each element. It runs in a kernel, so the files that declare F and T must have been given to
// [gpu.Register].
func Filter[T any, F interface{ Keep(v T) bool }](st *unimem.Stream, dst, src []T, f F) (int, error) {
	c := begin("Filter", st)
	checkSlice(c, "src", src)
	checkSlice(c, "dst", dst)
	checkFunction(c, "Keep", f)
	runs, words := pieces(len(src), c.run(filterRun)), pieces(len(src), wordMarks)
	if c.inWarps {
		words = runs * lanes
	}
	// A run might overwrite elements that an earlier run has yet to read, so they then go through a buffer.
	buffered := 0
	if mem.SlicesOverlap(dst, src) {
		buffered = min(len(dst), len(src))
	}
	if len(src) == 0 || !c.reserve(roomFor[uint32](words)+roomFor[uint64](runs)+roomFor[T](buffered)+roomForScan[uint64](c, runs)) {
		return 0, c.end()
	}
	k := mark[T, F]{slices.Clip(src), take[uint32](c, words), take[uint64](c, runs), f}
	if c.inWarps {
		onWarps(c, runs, markInWarps[T, F]{k})
	} else {
		onCores(c, runs, markOnCores[T, F]{k})
	}
	scanRuns(c, k.counts, k.counts, false)

	var kept int
	switch buffer := take[T](c, buffered); wordBytes(dst, src) {
	case 1:
		kept = moveMarked[uint8](c, dst, src, buffer, k.marks, k.counts)
	case 2:
		kept = moveMarked[uint16](c, dst, src, buffer, k.marks, k.counts)
	case 4:
		kept = moveMarked[uint32](c, dst, src, buffer, k.marks, k.counts)
	default:
		kept = moveMarked[uint64](c, dst, src, buffer, k.marks, k.counts)
	}
	if kept > len(dst) {
		c.refuse("%d elements are to be kept, and dst has room for %d; make dst as long as src", kept, len(dst))
	}
	if err := c.end(); err != nil {
		return 0, err
	}
	return kept, nil
}

// moveMarked returns how many elements are marked. It moves them through the buffer, unless that is empty.
func moveMarked[W word, T any](c *call, dst, src, buffer []T, marks []uint32, ends []uint64) int {
	k := move[W]{viewAs[W](dst[:min(len(dst), len(src))]), viewAs[W](src), sizeOf[T]() / sizeOf[W](), marks, ends, newResult[uint64](c)}
	if len(buffer) > 0 {
		k.dst = viewAs[W](buffer)
	}
	switch {
	case k.width == 0: // there is nothing to move, but the total is needed
		forEach(c, 1, copyWords[uint64]{k.total, ends[len(ends)-1:]})
	case c.inWarps:
		onWarps(c, len(ends), moveInWarps[W]{k})
	default:
		onCores(c, len(ends), moveOnCores[W]{k})
	}
	kept := int(await(c, k.total))
	if 0 < kept && kept <= len(buffer) {
		forEach(c, kept*k.width, copyWords[W]{viewAs[W](dst), k.dst})
	}
	return kept
}

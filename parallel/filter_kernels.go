package parallel

import (
	"math/bits"

	"github.com/unimem/unimem/gpu"
)

// A filter first marks the elements to keep with one bit each, and counts those of each run. When the counts have been
// scanned, it moves the marked elements. On a core, a word of marks stands for 32 consecutive elements. In a warp, it stands
// for one lane's elements of a run.
const (
	wordMarks = 32
	filterRun = wordMarks * lanes
)

type mark[T any, F interface{ Keep(v T) bool }] struct {
	src    []T
	marks  []uint32
	counts []uint64
	f      F
}

func bitIf(b bool) (bit uint32) {
	if b {
		bit = 1
	}
	return bit
}

type markOnCores[T any, F interface{ Keep(v T) bool }] struct{ mark[T, F] }

func (k markOnCores[T, F]) Run(t *gpu.Thread) {
	src, marks := runOf(k.src, t.Index(), coreRun), runOf(k.marks, t.Index(), coreRun/wordMarks)
	count := 0
	for w := range pieces(len(src), wordMarks) {
		var marked uint32
		for i, v := range runOf(src, w, wordMarks) {
			marked |= bitIf(k.f.Keep(v)) << (i & (wordMarks - 1))
		}
		marks[w] = marked
		count += bits.OnesCount32(marked)
	}
	k.counts[t.Index()] = uint64(count)
}

type markInWarps[T any, F interface{ Keep(v T) bool }] struct{ mark[T, F] }

func (k markInWarps[T, F]) Run(t *gpu.Thread) {
	index := runOfWarp(t)
	if index >= len(k.counts) {
		return
	}
	run := k.src[index*filterRun:]
	var marked uint32
	if len(run) >= filterRun {
		for row := range wordMarks {
			marked |= bitIf(k.f.Keep(run[row*lanes+laneOf(t)])) << row
		}
	} else {
		for i := laneOf(t); i < len(run); i += lanes {
			marked |= bitIf(k.f.Keep(run[i])) << (i / lanes)
		}
	}
	k.marks[index*lanes+laneOf(t)] = marked
	if count := sumUpToLane(t, uint32(bits.OnesCount32(marked))); laneOf(t) == lanes-1 {
		k.counts[index] = uint64(count)
	}
}

// A move copies the marked elements, each of which has width words. It copies nothing unless all fit.
type move[W word] struct {
	dst, src []W
	width    int
	marks    []uint32
	ends     []uint64 // how many elements are kept up to the end of each run
	total    []uint64 // gets the last of those
}

// start returns how many elements are kept before a run, and whether dst has room for all that are kept.
func (k move[W]) start(t *gpu.Thread, run int) (before int, fits bool) {
	total := k.ends[len(k.ends)-1]
	if t.Index() == 0 {
		k.total[0] = total
	}
	if run > 0 {
		before = int(k.ends[run-1])
	}
	return before, int(total)*k.width <= len(k.dst)
}

func (k move[W]) element(to, from int) {
	for w := range k.width {
		k.dst[to*k.width+w] = k.src[from*k.width+w]
	}
}

type moveOnCores[W word] struct{ move[W] }

func (k moveOnCores[W]) Run(t *gpu.Thread) {
	to, fits := k.start(t, t.Index())
	if !fits {
		return
	}
	for w, marked := range runOf(k.marks, t.Index(), coreRun/wordMarks) {
		for ; marked != 0; marked &= marked - 1 {
			k.element(to, t.Index()*coreRun+w*wordMarks+bits.TrailingZeros32(marked))
			to++
		}
	}
}

type moveInWarps[W word] struct{ move[W] }

func (k moveInWarps[W]) Run(t *gpu.Thread) {
	index := runOfWarp(t)
	if index >= len(k.ends) {
		return
	}
	marked := k.marks[index*lanes+laneOf(t)]
	before, fits := k.start(t, index)
	if !fits {
		return
	}
	// next takes the next row. It returns whether the lane's element is kept, and its place among those of the run.
	var inRun uint32
	next := func() (place int, isKept bool) {
		isKept, marked = marked&1 != 0, marked>>1
		ofRow := gpu.Ballot(t, isKept)
		place = int(inRun + uint32(bits.OnesCount32(ofRow&lanesBelow(t))))
		inRun += uint32(bits.OnesCount32(ofRow))
		return place, isKept
	}
	if k.width > 1 {
		for row := range wordMarks {
			if place, isKept := next(); isKept {
				k.element(before+place, index*filterRun+row*lanes+laneOf(t))
			}
		}
		return
	}
	dst := k.dst[before:]
	for strip := range filterRun / stripLength {
		var own column[W]
		own.load(t, k.src, index*filterRun+strip*stripLength, 0)
		for row := range stripRows {
			if place, isKept := next(); isKept {
				storeWithin(dst, place, own[row])
			}
		}
	}
}

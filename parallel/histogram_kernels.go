package parallel

import "github.com/unimem/unimem/gpu"

// A thread block counts its run in bins of its own, if there are no more than ownBins, and then adds those to the counts.
const ownBins = 8192

// A histogram sees signed integers as unsigned. The counts are cut short so that no negative one is in range.
type histogram[W word] struct {
	counts []uint32
	s      []W
	run    int
}

func (k histogram[W]) addBins(t *gpu.Thread, bins *[ownBins]uint32) {
	for i := t.ThreadIdx.X; i < len(k.counts); i += t.BlockDim.X {
		if bins[i] != 0 {
			gpu.Add(&k.counts[i], bins[i])
		}
	}
}

type histogramOnCores[W word] struct{ histogram[W] }

func (k histogramOnCores[W]) Run(t *gpu.Thread) {
	bins := gpu.Shared[[ownBins]uint32](t)
	for _, v := range runOf(k.s, t.Index(), k.run) {
		if uint64(v) < ownBins {
			bins[v]++
		}
	}
	k.addBins(t, bins)
}

type histogramInBlocks[W word] struct{ histogram[W] }

func (k histogramInBlocks[W]) Run(t *gpu.Thread) {
	bins := gpu.Shared[[ownBins]uint32](t)
	limit := uint64(uint32(len(k.counts)))
	eachInBlock(t, runOf(k.s, t.BlockIdx.X, k.run), func(v W) {
		if uint64(v) < limit {
			gpu.Add(&bins[uint64(v)%ownBins], 1)
		}
	})
	t.Sync()
	k.addBins(t, bins)
}

// eachInBlock visits each element of a run in some thread of the block.
func eachInBlock[T any](t *gpu.Thread, run []T, visit func(T)) {
	whole := len(run) &^ (stripLength - 1)
	for first := warpOf(t) * stripLength; first+stripLength <= len(run); first += blockWarps * stripLength {
		var own column[T]
		own.load(t, run, first, own[0])
		for row := range stripRows {
			visit(own[row])
		}
	}
	for i := whole + threadOf(t); i < len(run); i += blockThreads {
		visit(run[i])
	}
}

// wideHistogram is for more than ownBins counts.
type wideHistogram[W word] struct{ histogram[W] }

func (k wideHistogram[W]) At(i int) {
	if v := uint64(k.s[i]); v < uint64(len(k.counts)) {
		gpu.Add(&k.counts[v], 1)
	}
}

type wideOnCores[W word] struct{ histogram[W] }

func (k wideOnCores[W]) Run(t *gpu.Thread) {
	for _, v := range runOf(k.s, t.Index(), k.run) {
		if uint64(v) < uint64(len(k.counts)) {
			gpu.Add(&k.counts[v], 1)
		}
	}
}

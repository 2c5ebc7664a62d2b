package portable

import (
	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
)

type addTo struct {
	out, in []int32
}

func (k addTo) At(i int) { k.out[i] += k.in[i] }

type increase struct{ x []int32 }

func (k increase) At(i int) { k.x[i]++ }

type node struct {
	value int64
	next  unimem.Ptr[node]
}

type sumList struct {
	head unimem.Ptr[node]
	sum  *int64
}

func (k sumList) At(int) {
	for n := k.head.Get(); n != nil; n = n.next.Get() {
		*k.sum += n.value
	}
}

//unimem:ignore
type huge struct{ table [40000]byte }

func (k huge) At(i int) { _ = k.table[i] }

// sumBlocks needs blocks of 64 threads.
type sumBlocks struct {
	x     []int32
	total *int32
}

func (k sumBlocks) Run(t *gpu.Thread) {
	ofWarps := gpu.Shared[[2]int32](t)
	sum := k.x[t.Index()]
	for by := 16; by > 0; by /= 2 {
		sum += gpu.ShuffleDown(t, sum, by)
	}
	if t.ThreadIdx.X%32 == 0 {
		ofWarps[t.ThreadIdx.X/32] = sum
	}
	t.Sync()
	if t.ThreadIdx.X == 0 {
		gpu.Add(k.total, ofWarps[0]+ofWarps[1])
	}
}

//unimem:ignore
type usesAMap struct{ x []int32 }

func (k usesAMap) At(i int) { k.x[i] = map[int]int32{0: 1}[i] }

// meet has each block wait for all others, and then note how many have arrived. It gives up after many looks.
type meet struct {
	arrived *int32
	seen    []int32
}

func (k meet) Run(t *gpu.Thread) {
	seen := gpu.Add(k.arrived, 1) + 1
	for looks := 0; int(seen) < t.GridDim.X && looks < 1<<29; looks++ {
		seen = gpu.Add(k.arrived, 0)
	}
	k.seen[t.BlockIdx.X] = seen
}

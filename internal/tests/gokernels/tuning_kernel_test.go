package gokernels

import "github.com/unimem/unimem"

// These kernels take the paths that exist only for speed.

type countCalls struct{ calls []uint8 }

func (k countCalls) At(i int) { k.calls[i]++ }

// gather has a loop whose check of x is deferred.
type gather struct{ at, x, sum []int }

func (k gather) At(i int) {
	sum := 0
	for _, at := range k.at {
		if sum += k.x[at]; sum > 1000 {
			break
		}
	}
	k.sum[i] = sum
}

type readsTarget struct {
	p    unimem.Ptr[int]
	seen []int
}

func (k readsTarget) At(i int) { k.seen[i] = *k.p.Get() }

type raisesTarget struct{ p unimem.Ptr[int] }

func (k raisesTarget) At(int) { *k.p.Get()++ }

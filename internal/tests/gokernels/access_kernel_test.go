package gokernels

import "github.com/unimem/unimem/gpu"

// An overlapKernel only writes two of its slices and only reads the other, so far as its text tells.
type overlapKernel struct {
	first, read, second []int64
	total               *int64
}

func (k overlapKernel) At(i int) {
	before := k.read[i]
	k.first[i] = before + 1
	between := k.read[i]
	k.second[i] = 3 * between
	gpu.Add(k.total, k.read[i])
}

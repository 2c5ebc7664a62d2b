package gokernels

import "github.com/unimem/unimem/gpu"

// A racyKernel reads a sum to which other indexes still add. A test knows its lines.
type racyKernel struct{ x []int32 }

func (k racyKernel) At(i int) {
	gpu.Add(&k.x[0], 1)
	k.x[1+i] = k.x[0]
}

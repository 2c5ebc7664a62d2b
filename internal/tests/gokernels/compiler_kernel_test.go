package gokernels

import "github.com/unimem/unimem/gpu"

// These kernels are only compiled.

// A repeatKernel has pointers in a struct of more than 128 bytes, which can keep NVRTC busy for ever.
type repeatKernel struct {
	from, to []int64
	n        int
	_        [16]int64
}

func (k repeatKernel) At(i int) { k.to[i] = k.from[i/k.n] }

// A fullBlockKernel leaves no shared memory for padding.
type fullBlockKernel struct{ x []int64 }

func (k fullBlockKernel) Run(t *gpu.Thread) {
	first, tile, last := gpu.Shared[int64](t), gpu.Shared[[6142]int64](t), gpu.Shared[int64](t)
	tile[t.ThreadIdx.X] = gpu.Add(first, 1) + gpu.Add(last, 2)
	t.Sync()
	k.x[t.Index()] = tile[k.x[t.Index()]]
}

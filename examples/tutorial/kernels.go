package main

import (
	"embed"

	"github.com/unimem/unimem/gpu"
)

//go:embed kernels.go
var sources embed.FS

func init() { gpu.Register(sources) }

// square sets each element of y to the square of that of x.
type square struct{ y, x []float32 }

func (k square) At(i int) { k.y[i] = k.x[i] * k.x[i] }

// sum adds the elements of x to total.
type sum struct {
	total *float32
	x     []float32
}

func (k sum) At(i int) { gpu.Add(k.total, k.x[i]) }

const blockThreads = 256 // as in the grids of unimem.Over

// blockSum is like sum, but each thread block adds up its part first.
type blockSum sum

func (k blockSum) Run(t *gpu.Thread) {
	part := gpu.Shared[[blockThreads]float32](t) // starts as zeros
	me := t.ThreadIdx.X
	if i := t.Index(); i < len(k.x) {
		part[me] = k.x[i]
	}
	for half := blockThreads / 2; half > 0; half /= 2 {
		t.Sync()
		if me < half {
			part[me] += part[me+half]
		}
	}
	if me == 0 {
		gpu.Add(k.total, part[0])
	}
}

package main

import (
	"embed"

	"github.com/unimem/unimem/gpu"
)

//go:embed kernel.go
var sources embed.FS

func init() { gpu.Register(sources) }

// add is a kernel. unimem sees that it only reads a and b and only writes sum, and moves each in one direction.
type add struct{ sum, a, b []float32 }

func (k add) At(i int) { k.sum[i] = k.a[i] + k.b[i] }

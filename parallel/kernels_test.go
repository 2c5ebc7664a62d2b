package parallel_test

import (
	"embed"
	"time"

	"github.com/unimem/unimem/gpu"
)

//go:embed kernels_test.go example_test.go
var sources embed.FS

func init() { gpu.Register(sources) }

// An affine is the function a*x + b. Composing those is associative, and not commutative.
type affine struct{ a, b uint32 }

type compose struct{}

func (compose) Combine(f, g affine) affine { return affine{f.a * g.a, f.b*g.a + g.b} }

type below struct{ limit uint32 }

func (f below) Keep(v uint32) bool { return v < f.limit }

type slower struct{ than time.Duration }

func (f slower) Keep(v time.Duration) bool { return v > f.than }

type triple [3]uint16

type startsOdd struct{}

func (startsOdd) Keep(v triple) bool { return v[0]%2 == 1 }

type inTable struct{ table []bool }

func (f inTable) Keep(v uint32) bool { return f.table[v] }

type all[T any] struct{}

func (all[T]) Keep(T) bool { return true }

type notZero struct{}

func (notZero) Keep(v uint8) bool { return v != 0 }

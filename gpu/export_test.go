package gpu

import (
	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/gokernel"
)

// These run any function as the go device runs a kernel named k, with no Runtime and no translation. They return the
// first panic.

func RunIndexes[K interface{ At(i int) }](n int, k K) error {
	return runIndexes(&gokernel.Kernel{Name: "k"}, n, k)
}

func RunGrid(g unimem.Grid, cooperates bool, body func(*Thread)) error {
	return runGrid(&gokernel.Kernel{Name: "k", Cooperates: cooperates}, engine.Grid(g), body)
}

package engine

import (
	"errors"
	"unsafe"

	"github.com/unimem/unimem/internal/gokernel"
)

// A Target is where package gpu launches a kernel. It has one of its fields. It is no interface, because the kernel's
// struct would then escape to the heap.
type Target struct {
	Runtime *Runtime
	Stream  *Stream
	Batch   *Batch
}

// RunsGo reports whether the target's device is go. If so, kernels go to RunGo, and otherwise to LaunchTranslated.
func (t Target) RunsGo() bool { return false }

// RunGo checks the grid and the fields of the struct at value, and calls run. A Batch calls it in each Submit instead.
// An error of run is a kernel's panic, which the stream's next Sync or Wait returns.
func (t Target) RunGo(k *gokernel.Kernel, g *Grid, n int, value unsafe.Pointer, run func() error) error {
	return errors.ErrUnsupported
}

package gpu

import (
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/gokernel"
)

// ErrPanicked is wrapped by the error with which Sync, Wait or Close reports that a kernel has panicked. The kernel's
// results are undefined, but its device stays usable.
var ErrPanicked = errs.ErrPanicked

// For calls k.At(i) for each i from 0 up to n, on a device and in no particular order. Like any launch it normally returns
// at once, and touching a result waits for the kernel.
//
// k is a struct, whose slices must be shared memory. The file that declares it must have been given to [Register].
func For[K interface{ At(i int) }](on unimem.Launcher, n int, k K) error {
	target, kernel, err := prepare(on, reflect.TypeFor[K](), "At")
	if err != nil {
		return err
	}
	if n < 0 {
		return engine.Failed("launch "+kernel.Name, fmt.Errorf("n is %d, and may not be negative", n))
	}
	grid := engine.Grid(unimem.Over(n))
	if target.RunsGo() {
		return forInGo(target, kernel, grid, n, k)
	}
	return target.LaunchTranslated(kernel, &grid, n, unsafe.Pointer(&k))
}

// Launch calls k.Run in each thread of a grid. It is for kernels whose threads work together, and is otherwise like [For].
func Launch[K interface{ Run(t *Thread) }](on unimem.Launcher, g unimem.Grid, k K) error {
	target, kernel, err := prepare(on, reflect.TypeFor[K](), "Run")
	if err != nil {
		return err
	}
	grid := engine.Grid(g)
	if target.RunsGo() {
		return launchInGo(target, kernel, grid, k)
	}
	return target.LaunchTranslated(kernel, &grid, 0, unsafe.Pointer(&k))
}

func prepare(on unimem.Launcher, t reflect.Type, method string) (target engine.Target, k *gokernel.Kernel, err error) {
	switch on := on.(type) {
	case *unimem.Runtime:
		target.Runtime = (*engine.Runtime)(on)
	case *unimem.Stream:
		target.Stream = (*engine.Stream)(on)
	case *unimem.Batch:
		target.Batch = (*engine.Batch)(on)
	}
	if target == (engine.Target{}) {
		err = errors.New("the Launcher must be a Runtime, a Stream or a Batch, and not nil")
	} else {
		k, err = kernelOf(t, method)
	}
	if err != nil {
		return target, nil, engine.Failed("launch "+t.String(), err)
	}
	return target, k, nil
}

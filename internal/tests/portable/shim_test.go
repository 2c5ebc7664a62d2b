package portable

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/gokernel"
	"github.com/unimem/unimem/internal/mem"
)

// runFor is gpu.For with no translation. It takes each slice and pointer for read and written, and runs on go alone.
func runFor[K interface{ At(int) }](on unimem.Launcher, n int, k K) error {
	var target engine.Target
	switch on := on.(type) {
	case *unimem.Runtime:
		target.Runtime = (*engine.Runtime)(on)
	case *unimem.Stream:
		target.Stream = (*engine.Stream)(on)
	case *unimem.Batch:
		target.Batch = (*engine.Batch)(on)
	}
	t := reflect.TypeFor[K]()
	kernel := &gokernel.Kernel{Name: t.Name(), Size: t.Size()}
	for f := range t.Fields() {
		extent, isMemory := map[reflect.Kind]gokernel.Extent{reflect.Slice: gokernel.Length, reflect.Pointer: gokernel.One}[f.Type.Kind()]
		if !isMemory {
			kernel.FollowsPointers = true
			continue
		}
		kernel.Fields = append(kernel.Fields, gokernel.Field{
			Name: f.Name, Offset: f.Offset, ElemBytes: f.Type.Elem().Size(), ElemAlign: uintptr(f.Type.Elem().Align()),
			Mode: mem.Reads | mem.Writes, Extent: extent,
		})
	}
	grid := engine.Grid(unimem.Over(n))
	return target.RunGo(kernel, &grid, n, unsafe.Pointer(&k), func() (err error) {
		defer func() {
			if value := recover(); value != nil {
				err = fmt.Errorf("%w: %v", errs.ErrPanicked, value)
			}
		}()
		for i := range n {
			k.At(i)
		}
		return nil
	})
}

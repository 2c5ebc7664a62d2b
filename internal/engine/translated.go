package engine

import (
	"errors"
	"unsafe"

	"github.com/unimem/unimem/internal/gokernel"
)

// LaunchTranslated launches the CUDA C++ of a kernel, on a copy of the struct at value.
func (t Target) LaunchTranslated(k *gokernel.Kernel, g *Grid, n int, value unsafe.Pointer) error {
	return errors.ErrUnsupported
}

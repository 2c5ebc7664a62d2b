package engine

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/printable"
)

var (
	errRuntimeClosed  = fmt.Errorf("the Runtime is %w", errs.ErrClosed)
	errStreamClosed   = fmt.Errorf("the Stream is %w", errs.ErrClosed)
	errNoRuntime      = errors.New("the Runtime is nil; get one from Open")
	errInsideDo       = errors.New("called inside the function of a Do, which may only queue work with another library")
	errNegativeLength = errors.New("the length is negative")
	errNoDevice       = errors.New("the Device is nil; get one from Devices")
	errNoKernel       = errors.New("the Kernel is nil; get one from a Module")
	errNoStream       = errors.New("the Stream is nil; get one from a Device")
)

// Failed puts the package and the operation in front of an error, if there is one.
func Failed(operation string, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, syscall.EMFILE) {
		err = fmt.Errorf("%w; raise ulimit -n", err)
	}
	return printable.Error(fmt.Errorf("unimem: %s: %w", operation, err))
}

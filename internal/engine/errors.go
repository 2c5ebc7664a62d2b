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
	errNoBatch        = errors.New("the Batch is nil; get one from a Stream")
	errNoModule       = errors.New("the Module is nil; get one from Compile or Load")
	errNoWindow       = errors.New("the Window is nil; get one from a Device")
	errNoContext      = errors.New("the Context is nil; use Sync to wait with no limit")
	errBatchClosed    = fmt.Errorf("the Batch is %w", errs.ErrClosed)
	errDefaultStream  = errors.New("a device's default stream closes with its Runtime")
	errForeignStream  = errors.New("the Stream belongs to another Runtime than the slice")
	errForeignWindow  = errors.New("the Window belongs to another Runtime")
)

// errOtherRuntime is a sentence fragment.
const errOtherRuntime = errs.NotShared("belongs to another Runtime")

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

func errTooManyStreams(device string) error {
	return fmt.Errorf("%s can have %d open streams; close those that are done with", device, maxStreams)
}

// errBeforeSubmit is for a Batch that has failed its checks.
func errBeforeSubmit(err error) error {
	return fmt.Errorf("%w; nothing has run. Reset the Batch, and record it anew", err)
}

func errOfBatchCall(index int, operation string, err error) error {
	return fmt.Errorf("call %d of the Batch: %s: %w", index+1, operation, err)
}

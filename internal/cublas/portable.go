//go:build !(linux && amd64 && cgo)

package cublas

import (
	"errors"
	"fmt"

	"github.com/unimem/unimem/internal/errs"
)

// This file stands in for the package where no library can be loaded.

var errNoLibrary = fmt.Errorf("%w: cuBLAS needs %s", errors.ErrUnsupported, errs.NativeNeeds)

// This build has no values of these types.
type (
	Library struct{}
	Handle  struct{}
)

// Load fails.
func Load() (*Library, error) { return nil, errNoLibrary }

func (*Library) NewHandle() (*Handle, error) { return nil, errNoLibrary }
func (*Handle) Queue(uintptr, Call) error    { return errNoLibrary }
func (*Handle) Close() error                 { return errNoLibrary }

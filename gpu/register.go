package gpu

import (
	"errors"
	"reflect"

	"github.com/unimem/unimem/internal/gokernel"
)

func kernelOf(t reflect.Type, method string) (*gokernel.Kernel, error) {
	return nil, errors.ErrUnsupported
}

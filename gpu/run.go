package gpu

import (
	"errors"

	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/gokernel"
)

type Thread struct{}

func forInGo[K interface{ At(i int) }](target engine.Target, kernel *gokernel.Kernel, grid engine.Grid, n int, k K) error {
	return errors.ErrUnsupported
}

func launchInGo[K interface{ Run(t *Thread) }](target engine.Target, kernel *gokernel.Kernel, grid engine.Grid, k K) error {
	return errors.ErrUnsupported
}

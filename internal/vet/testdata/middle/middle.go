// Package middle stands between a program and library, and does not import package gpu.
package middle

import (
	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/vet/testdata/library"
)

func FillRows[T any](on unimem.Launcher) error { return fillAll[[]T](on) }

func fillAll[T any](on unimem.Launcher) error { return library.Vector[T]{}.Fill(on) }

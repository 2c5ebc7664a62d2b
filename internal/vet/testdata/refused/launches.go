// Package refused has kernels that a launch refuses.
package refused

import (
	"embed"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
	"github.com/unimem/unimem/internal/vet/testdata/library"
	"github.com/unimem/unimem/internal/vet/testdata/middle"
)

var (
	//go:embed "kernels.go"

	sources embed.FS
	//go:embed launches.go
	notRegistered embed.FS
)

func init() { gpu.Register(sources) }

func helper() int { return 1 }

type elsewhere struct{}

func (elsewhere) At(int) {}

type kernel interface{ At(int) }

type pointer = *rune

func second(_ string, err error) error { return err }

// Launch returns the errors of launches that all fail.
func Launch(rt *unimem.Runtime) []error {
	type local struct{ fine }
	forEach := gpu.For[global]
	return []error{
		forEach(rt, 0, global{}),
		gpu.Launch(rt, unimem.Over(1), allocates{}),
		library.Map(rt, deferring{}),
		gpu.For(rt, 0, needsHelper{}),
		library.Vector[string]{}.Fill(rt),
		library.Vector[pointer]{}.Fill(rt),
		middle.FillRows[byte](rt),
		second(gpu.Source(printed{})),
		second(library.Source(printedByWrapper{})),
		gpu.For(rt, 0, elsewhere{}),        // want `no registered file declares the type elsewhere.*\n.*launches.go is not registered`
		gpu.For(rt, 0, &byPointer{}),       // want `the kernel is a pointer.*$`
		library.Launch(rt, kernel(fine{})), // want `the kernel is in an interface`
		gpu.For(rt, 0, struct{ fine }{}),   // want `has no name`
		gpu.For(rt, 0, local{}),            // want `^kernel local: no registered file declares the type local at`
	}
}

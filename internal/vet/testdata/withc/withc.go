// Package withc has a kernel in a file that cgo rewrites.
package withc

// static int one(void) { return 1; }
import "C"

import (
	"embed"

	"github.com/unimem/unimem/gpu"
)

//go:embed withc.go
var sources embed.FS

func init() { gpu.Register(sources) }

type callsC struct{ x []int }

func (k callsC) At(i int) {
	k.x[i] = int(C.one()) // want `cannot use C.one`
}

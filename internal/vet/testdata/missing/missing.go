// Package missing registers an image that has not been built.
package missing

import (
	"embed"

	"github.com/unimem/unimem/gpu"
)

//go:embed missing.go kernels.unimem
var sources embed.FS

func init() { gpu.Register(sources) }

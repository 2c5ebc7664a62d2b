package tested

import (
	"os"

	"github.com/unimem/unimem/gpu"
)

// Vet cannot tell what these files are, so it assumes all.
func init() { gpu.Register(os.DirFS(".")) }

type recursive struct{}

func (k recursive) At(i int) {
	k.At(i) // want `(?i)recurs.*\n(.*\n)*.*kernel recursive is used here`
}

var _ = gpu.For(nil, 0, recursive{})

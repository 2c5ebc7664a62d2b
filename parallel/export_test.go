package parallel

import (
	"testing"

	"github.com/unimem/unimem/internal/engine"
)

// UseWarps gives every device the kernels of a GPU until the test ends.
func UseWarps(t *testing.T) {
	choice := usesWarps
	usesWarps = func(*engine.Device) bool { return true }
	t.Cleanup(func() { usesWarps = choice })
}

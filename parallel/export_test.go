package parallel

import (
	"testing"

	"github.com/unimem/unimem/internal/engine"
)

// UseWarps gives every device the kernels of a GPU until the test ends, with so few blocks that each takes several tiles.
func UseWarps(t *testing.T) {
	choice, blocks := usesWarps, mostBlocks
	usesWarps, mostBlocks = func(*engine.Device) bool { return true }, 2
	t.Cleanup(func() { usesWarps, mostBlocks = choice, blocks })
}

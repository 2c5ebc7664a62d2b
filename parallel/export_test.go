package parallel

import (
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/testkit/must"
)

// UseWarps gives every device the kernels of a GPU until the test ends.
func UseWarps(t *testing.T) {
	choice := usesWarps
	usesWarps = func(*engine.Device) bool { return true }
	t.Cleanup(func() { usesWarps = choice })
}

// KeepScratch leaves a stream with idle scratch memory, as a call would, but with no kernel to compile or to run.
func KeepScratch(t *testing.T, st *unimem.Stream, bytes int) {
	loan, err := engine.Target{Stream: (*engine.Stream)(st)}.Borrow(bytes, false)
	must.Succeed(t, err)
	loan.GiveBack(true)
}

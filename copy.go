package unimem

import (
	"github.com/unimem/unimem/internal/engine"
)

// Copy copies src to dst, which must have the same length. Each may be Go memory or shared memory, and they may
// overlap. The result is that of the built-in copy, but Copy is faster on shared memory: it takes no faults, does not
// fetch the data that it overwrites, and copies on a device if the data is there.
//
// A copy between two shared slices is queued on st, like a launch. The copy is instead complete when Copy returns if
// st is nil, if a slice is Go memory, if the slices overlap, if a GPU uses one of them in place, or if st is on
// wasm32 and one of them lies outside its window.
//
// A copy that fails part of the way, as when a device is lost, may have overwritten or zeroed parts of dst.
func Copy[T any](dst, src []T, st *Stream) error { return engine.Copy(dst, src, st.engine()) }

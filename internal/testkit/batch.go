package testkit

import (
	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/device/cuda"
	"github.com/unimem/unimem/internal/engine"
)

// GraphsOf returns how many graphs a Batch has, and how many of those have branches.
func GraphsOf(b *unimem.Batch) (all, branching int) { return (*engine.Batch)(b).Graphs() }

// DriverStream returns the stream of a Do on a GPU, for work by the driver alone. It reports false on other devices.
func DriverStream(st *unimem.Stream, native unimem.Native) (cuda.Stream, bool) {
	gpu, ok := BackendOf(st.Device()).(interface{ StreamOf(uintptr) cuda.Stream })
	if !ok {
		return cuda.Stream{}, false
	}
	return gpu.StreamOf(native.Stream), true
}

// Scrambler returns a function for a Do of a Batch on st, which does what [Rig.ScrambleAt] does and can be captured.
func (r *Rig) Scrambler(st *unimem.Stream, n int, seed uint32) func(unimem.Native) error {
	return func(native unimem.Native) error {
		stream, onGPU := DriverStream(st, native)
		if !onGPU {
			return r.ScrambleAt(st, native, n, seed)
		}
		function := (*engine.Kernel)(r.Kernels["scramble"]).Function((*engine.Device)(st.Device()))
		grid := unimem.Over(max(n, 1))
		return stream.Launch(function.Handle, grid.Blocks[0], grid.Threads[0], &[cuda.MaxArgs]uint64{uint64(native.Args[0]), uint64(n), uint64(seed)})
	}
}

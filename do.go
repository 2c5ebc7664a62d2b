package unimem

import (
	"github.com/unimem/unimem/internal/engine"
)

// Native is what another library needs to queue work on a Stream. It is valid only inside [Stream.Do].
type Native struct {
	Stream uintptr   // a CUstream, which is also a cudaStream_t; 0 on cpu, sim, go and wasm32
	Args   []uintptr // the address of each argument but for Reaches, or 0 if it is nil or empty
}

// Do lets f queue work on the stream with another library, such as cuBLAS. unimem treats that work as a launch with
// these arguments. Each argument is a slice, a [Ptr], a [Window] or a [Reaches]. A slice counts as read and written
// unless it is marked. If an argument is a Window or holds pointers, there must be a Reaches.
//
// f runs on a locked thread whose current CUDA context is the device's primary one. It must keep to these rules:
//
//   - It takes the arguments' addresses from [Native]. On a GPU it does not touch the arguments itself.
//   - It only queues work, and only on the stream in Native.
//   - It makes no call that uses the Runtime's memory or devices. Such a call fails.
//
// If f fails or panics, Do returns that as an error, and the work that f had queued still counts.
//
// On cpu, sim, go and wasm32 no library can queue work. Do then waits for the stream's earlier work, and f does the work
// itself, on the host, with the arguments held. Go code in f may then use the slices directly.
func (s *Stream) Do(f func(Native) error, args ...any) error {
	return s.engine().Calls().Do(forEngine(f), args)
}

// forEngine returns nil for nil.
func forEngine(f func(Native) error) func(engine.Native) error {
	if f == nil {
		return nil
	}
	return func(native engine.Native) error { return f(Native(native)) }
}

package engine

// A Target is where package gpu launches a kernel. It has one of its fields. It is no interface, because the kernel's
// struct would then escape to the heap.
type Target struct {
	Runtime *Runtime
	Stream  *Stream
	Batch   *Batch
}

// Package godevice is what the go device has in place of a heap, a pager and queues. It is pure Go, and runs on every
// system.
//
// A [Heap] takes the memory of one Runtime from Go's heap. [Find] tells an [Allocation] from other Go memory by its
// address. [Heap.Run] runs some [Work] on the calling goroutine, after the earlier work that conflicts with it.
//
// # The collector
//
// An allocation lies in a block, which is one object of Go's heap. The table of blocks keeps that object alive until
// Free or Close. From then on the table points at it weakly. So a slice that the program still has is known to have been
// freed, and the address means nothing once the collector has taken the object.
//
// A unimem.Ptr hides its address from the collector, and may outlive its target. If the collector took that target,
// following the Ptr could damage any other object. So a block that a Ptr has pointed into stays alive until Close, and
// later allocations reuse it.
//
// # The race detector
//
// One lock guards all of the package's state. If the race detector saw that lock, it would take any two calls for
// ordered, and miss the program's races between them. So the lock is hidden from the detector, and with it the state:
// each function that touches the state is marked go:norace. Such a function must not use a map, append, copy or a function
// literal on the state, since the detector watches those in any case.
//
// The detector is then told of the order that the program may rely on, which is that of work that conflicts.
package godevice

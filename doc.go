// Package unimem gives Go programs and GPU kernels one memory. [Make] returns an ordinary slice that Go code
// and kernels use at the same address, and unimem moves the data while the program runs.
//
// A program calls [Open] to get a [Runtime], and makes slices with [Make]. It runs kernels in Go on them with package
// [github.com/unimem/unimem/gpu], and kernels in CUDA C++ with [Runtime.Compile] and [Runtime.Launch]. A launch
// normally returns at once, and touching a result waits for the kernel. Without a GPU, the same kernels run on the CPU.
// The rest of the package is optional:
//
//   - [In], [Out], [Prefetch], [Advise] and [Discard] save transfers. [Stats] and [Where] show what has moved.
//   - A [Stream] overlaps work, on one [Device] or on several. [Stream.Do] admits libraries such as cuBLAS.
//   - A [Batch] queues many short kernels with one call.
//   - [Ptr] and [Ptr32] link structures that kernels follow.
//   - [Hold] lends a slice to a C library's system calls, or to another driver. Go's own system calls need no hold.
//   - [Build] compiles ahead of time, for hosts that have only NVIDIA's driver.
//
// Every call is safe from any goroutine. Before you write a program, read [the contract], which says what a kernel may
// touch and in what order things happen. The [tutorial] shows how to test and tune a kernel with no GPU.
//
// The package builds on every 64-bit system. GPUs and CUDA C++ need Linux on x86-64, and cgo. Elsewhere a Runtime has the go
// device, which runs the kernels of package gpu on goroutines.
//
// # Terms
//
// The host is the CPU with its memory, and a device is what runs kernels. Shared memory is memory from [Make].
//
// Data moves in blocks of 2 MiB, which have nothing to do with CUDA's thread blocks. Device memory is given out in
// chunks of 32 MiB. An allocation of up to 1 MiB is a block of its own, and shares a chunk with others.
//
// A kernel finds a chunk either resident, which means in its device's memory, or in place, which means in the host's.
//
// [the contract]: https://github.com/unimem/unimem/blob/main/docs/memory.md#the-contract
// [tutorial]: https://github.com/unimem/unimem/blob/main/docs/tutorial.md
package unimem

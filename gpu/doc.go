// Package gpu runs kernels that are written in Go, on any of unimem's devices but wasm32.
//
// A kernel is a struct with one method, and its fields are the kernel's arguments. [For] calls a method At for each index,
// in parallel. [Launch] calls a method Run in each thread of a grid, for threads that work together through [Shared],
// [Thread.Sync] and the warp functions. Both can use atomic functions such as [Add].
//
// unimem translates a kernel from its source, so the kernel's package must give that to [Register]. The code means what
// it means in Go, and every index is checked: a panic ends its thread, and is reported as [ErrPanicked]. A kernel cannot
// allocate or recurse, or use maps, channels, interfaces or package-level variables. [The manual] has the rules.
//
// [The manual]: https://github.com/unimem/unimem/blob/main/docs/go-kernels.md
package gpu

// Package kernel describes compiled kernels, and checks a launch's arguments against them. Every kind of
// device uses it, and it calls no compiler itself.
//
// # Learning a kernel's parameters
//
// The package does not parse C++ for this. It has the device's compiler describe the types, which takes up to three passes
// over a [Source]:
//
//  1. The first pass yields the kernels' symbols, which [SourceNames] turns into names (names.go).
//  2. The second appends [SignatureSource] to the user's text. Its templates (signature.cuh) leave a constant
//     table of each kernel's parameter types in the compiler's output, where [ReadSignatures] finds it (table.go,
//     ctype.go). Variables get their types in the same way, from [WithVariables].
//  3. The tables know a struct only by its size. If there are structs, [Program.AddLayouts] compiles once more,
//     and reads their fields from the debugging information (layout_probe.go, layout_dwarf.go).
//
// The result is a [Program], which [Source.Cached] keeps on disk. A WebAssembly module comes compiled, so its
// parameters are read from its debugging information alone ([DWARFParams]). Plain PTX or a cubin tells only
// their sizes ([Untyped]).
//
// A source that a compiler refuses gets a second try without its host code ([Source.CompileAsPasted]). Only that step
// reads the user's text, in package hostcode.
//
// # Checking an argument
//
// A launch gives each argument to its [Param]. [Param.PackScalar] checks a value and writes it to the launch's
// buffer, and [Param.CheckSlice] checks a slice. Both first match sizes and kinds of number (match.go). For a
// struct they then compare the Go type's [Layout] with the kernel's, field by field (layout_compare.go).
// What was found out about a Go type is remembered, so that a launch which succeeds allocates nothing here.
//
// # Pointers
//
// Three kinds of pointer appear here. A Go pointer is anything that Go's collector follows, and may never reach
// a kernel. A stored pointer is a unimem.Ptr, which holds the address of shared memory as a number.
// A 32-bit pointer is a unimem.Ptr32, which holds an offset into a window.
package kernel

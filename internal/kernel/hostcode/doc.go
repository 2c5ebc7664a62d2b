// Package hostcode turns a whole CUDA program into a source for the device alone, as nvcc does.
//
// NVRTC and the compilers of cpu and sim read every function as device code. A file that was written for nvcc also has
// host code, such as main and the functions that launch kernels, and it relies on names that nvcc declares unasked. Such
// a file is refused at first. [Adapt] then rewrites it for a second try:
//
//  1. It splits the source and the user's headers into tokens, and joins them into one text, without the host's
//     headers (read.go, host_headers.go).
//  2. It splits the tokens into declarations, by their brackets and semicolons (declarations.go).
//  3. It marks the declarations that use a name which only the host has, directly or through others (host_names.go, mark.go).
//  4. It blanks those out, and all others that device code cannot reach (remove.go).
//  5. It declares the names that nvcc would have declared (unasked.go).
//  6. For a compiler that knows no PTX, it replaces asm statements by calls (assembly.go).
//
// If the compiler then refuses a feature that its device lacks, [Adapted.LeaveOut] takes the bodies from the functions
// that use it, for a third try (gaps.go).
//
// The package knows names, and neither types nor scopes, so it can misjudge a declaration. It is built so that a
// mistake gives a compile error, and never a kernel with another meaning:
//
//   - A source that compiles as it is never comes here.
//   - Kernels and all that is for the device alone are kept, and so is every function, type and constant of each name
//     that kept code mentions. A body that needs what the device lacks becomes a [Gap], which no kernel can pass.
//   - Of a host function that is mentioned, the signature stays. A call of it cannot fall to another overload.
//     Likewise, a specialization of a class stays declared.
//   - No data member or virtual function is taken from a class, so its layout holds.
package hostcode

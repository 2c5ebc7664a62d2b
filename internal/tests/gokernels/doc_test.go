// Package gokernels tests that a kernel which is written in Go means the same on every device as it does in Go.
//
// Most tests make plain Go calls of a kernel's At, launch the kernel on each device, and compare. Integers, and the
// floats that IEEE 754 fixes, must have the same bits, except that any NaN matches any other. Each other float comes with
// its bound. A panic must have the same text and place, and the stores before it must have happened.
//
// The random kernels are in testdata/programs, where linters leave them alone. The command in the folder generator has
// written them, and scripts/random-kernels runs these tests with many more. The other kernels are in the files that are
// named *_kernel_test.go.
package gokernels

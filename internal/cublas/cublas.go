// Package cublas calls SGEMM in NVIDIA's cuBLAS 12 or 13, which it finds and loads at run time.
// It serves an example and a benchmark. unimem itself does not use it.
package cublas

// A Shape is that of a product: M×K times K×N gives M×N.
type Shape struct{ M, N, K int }

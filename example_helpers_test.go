//go:build linux && amd64 && cgo

package unimem_test

import "github.com/unimem/unimem"

// Most examples share one source, which is then compiled once.
const source = `
__global__ void increase(unsigned char *x, size_t n) {
	size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
	if (i < n) x[i]++;
}

__global__ void twice(unsigned char *to, unsigned char *from, size_t n) {
	size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
	if (i < n) to[i] = 2 * from[i];
}

__global__ void fail() { __trap(); }`

var (
	// Examples that print what has moved use sim, which moves data as a GPU does, on any machine.
	onSim     = unimem.Options{Devices: []string{"sim"}}
	oneThread = unimem.Grid{Blocks: [3]int{1}, Threads: [3]int{1}}
)

// open returns a Runtime, and one kernel of the source.
func open(options unimem.Options, name string) (*unimem.Runtime, *unimem.Kernel) {
	rt, err := unimem.Open(options)
	check(err)
	module, err := rt.Compile(source)
	check(err)
	kernel, err := module.Kernel(name)
	check(err)
	return rt, kernel
}

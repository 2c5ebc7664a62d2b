package unimem_test

import (
	"fmt"
	"log"

	"github.com/unimem/unimem"
)

func Example() {
	rt, err := unimem.Open(unimem.Options{}) // the GPUs, or else the CPU
	check(err)
	module, err := rt.Compile(`extern "C" __global__ void square(float *x, size_t n) {
		size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
		if (i < n) x[i] *= x[i];
	}`)
	check(err)
	square, err := module.Kernel("square")
	check(err)

	x, err := unimem.Make[float32](rt, 1<<20) // an ordinary slice
	check(err)
	for i := range x {
		x[i] = float32(i)
	}
	check(rt.Launch(square, unimem.Over(len(x)), x, len(x)))
	fmt.Println(x[:5]) // waits for the kernel, and fetches what is read
	check(rt.Close())
	// Output: [0 1 4 9 16]
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

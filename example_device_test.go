//go:build linux && amd64 && cgo

package unimem_test

import (
	"fmt"

	"github.com/unimem/unimem"
)

// A kernel that synchronises its whole grid needs a cooperative launch, with no more blocks than run at once.
func ExampleKernel_Occupancy() {
	rt, err := unimem.Open(unimem.Options{})
	check(err)
	defer func() { check(rt.Close()) }()
	module, err := rt.Compile(`
		#include <cooperative_groups.h>
		__global__ void normalise(float *x, int n, float *sum) {
			auto grid = cooperative_groups::this_grid();
			for (int i = grid.thread_rank(); i < n; i += grid.size()) atomicAdd(sum, x[i]);
			grid.sync();
			for (int i = grid.thread_rank(); i < n; i += grid.size()) x[i] /= *sum;
		}`)
	check(err)
	normalise, err := module.Kernel("normalise")
	check(err)
	x, err := unimem.Make[float32](rt, 3)
	check(err)
	sum, err := unimem.Make[float32](rt, 1)
	check(err)
	copy(x, []float32{1, 2, 5})

	blocks, err := normalise.Occupancy(rt.Devices()[0], 256, 0)
	check(err)
	grid := unimem.Grid{Blocks: [3]int{blocks}, Threads: [3]int{256}, Cooperative: true}
	check(rt.Launch(normalise, grid, x, len(x), sum))
	fmt.Println(x)
	// Output: [0.125 0.25 0.625]
}

func ExampleModule_Global() {
	rt, err := unimem.Open(unimem.Options{})
	check(err)
	defer func() { check(rt.Close()) }()
	module, err := rt.Compile(`
		__device__ int threads;
		__global__ void count() { atomicAdd(&threads, 1); }`)
	check(err)
	count, err := module.Kernel("count")
	check(err)

	check(rt.Launch(count, unimem.Over(1000)))
	var threads int32
	check(module.Global("threads", &threads)) // __device__ int threads;
	fmt.Println(threads)
	// Output: 1024
}

func ExampleStream_Time() {
	rt, increase := open(unimem.Options{}, "increase")
	defer func() { check(rt.Close()) }()
	x, err := unimem.Make[byte](rt, 1<<20)
	check(err)
	stream := rt.Devices()[0].Stream()

	launch := func() error { return stream.Launch(increase, unimem.Over(len(x)), x, len(x)) }
	check(launch()) // moves x to the device
	took, err := stream.Time(launch)
	check(err)
	fmt.Println(x[0], took > 0)
	// Output: 2 true
}

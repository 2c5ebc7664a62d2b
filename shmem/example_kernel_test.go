//go:build linux && amd64 && cgo

package shmem_test

import (
	"fmt"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/shmem"
)

// Running kernels pass a number along, and each adds to it.
func ExamplePE_Compile() {
	const source = `extern "C" __global__ void pass(int *number) {
		int me = nvshmem_my_pe();
		if (me > 0) nvshmem_int_wait_until(number, NVSHMEM_CMP_NE, 0);
		nvshmem_int_p(number, *number + 10, (me + 1) % nvshmem_n_pes());
	}`
	check(shmem.Run(shmem.Options{PEs: 3}, func(pe *shmem.PE) error {
		module, err := pe.Compile(source)
		check(err)
		pass, err := module.Kernel("pass")
		check(err)
		number, err := shmem.Make[int32](pe, 1)
		check(err)

		check(pe.Launch(pass, unimem.Grid{Blocks: [3]int{1}, Threads: [3]int{1}}, number))
		check(pe.Barrier())
		if pe.Rank() == 0 {
			fmt.Println(number[0])
		}
		return nil
	}))
	// Output: 30
}

// In each round the kernels count at PE 0 and meet, while Go has long gone on.
func ExamplePE_BarrierAsync() {
	const source = `extern "C" __global__ void arrive(int *count) { nvshmem_int_atomic_inc(count, 0); }`
	check(shmem.Run(shmem.Options{PEs: 2}, func(pe *shmem.PE) error {
		module, err := pe.Compile(source)
		check(err)
		arrive, err := module.Kernel("arrive")
		check(err)
		count, err := shmem.Make[int32](pe, 1)
		check(err)

		for range 3 {
			check(pe.Launch(arrive, unimem.Grid{Blocks: [3]int{1}, Threads: [3]int{1}}, count))
			check(pe.BarrierAsync())
		}
		check(pe.Stream().Sync())
		if pe.Rank() == 0 {
			fmt.Println(count[0])
		}
		return nil
	}))
	// Output: 6
}

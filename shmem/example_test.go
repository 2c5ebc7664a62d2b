package shmem_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/shmem"
)

// Each PE puts its rank to the next, and all add up what they have.
func Example() {
	err := shmem.Run(shmem.Options{PEs: 4}, func(pe *shmem.PE) error {
		x, err := shmem.Make[int](pe, 1)
		if err != nil {
			return err
		}
		if err := errors.Join(shmem.Put(pe, x, []int{pe.Rank()}, (pe.Rank()+1)%pe.Size()), pe.Barrier()); err != nil {
			return err
		}
		sum := make([]int, 1)
		if err := shmem.AllReduce(pe, sum, x, shmem.Sum); err != nil {
			return err
		}
		if pe.Rank() == 0 {
			fmt.Println("PE 0 has", x[0], "and all have", sum[0])
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: PE 0 has 3 and all have 6
}

// Running kernels pass a number along, and each adds to it.
func ExamplePE_Compile() {
	const source = `extern "C" __global__ void pass(int *number) {
		int me = nvshmem_my_pe();
		if (me > 0) nvshmem_int_wait_until(number, NVSHMEM_CMP_NE, 0);
		nvshmem_int_p(number, *number + 10, (me + 1) % nvshmem_n_pes());
	}`
	err := shmem.Run(shmem.Options{PEs: 3}, func(pe *shmem.PE) error {
		module, err := pe.Compile(source)
		if err != nil {
			return err
		}
		pass, err := module.Kernel("pass")
		if err != nil {
			return err
		}
		number, err := shmem.Make[int32](pe, 1)
		if err != nil {
			return err
		}
		one := unimem.Grid{Blocks: [3]int{1}, Threads: [3]int{1}}
		if err := errors.Join(pe.Launch(pass, one, number), pe.Barrier()); err != nil {
			return err
		}
		if pe.Rank() == 0 {
			fmt.Println(number[0])
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: 30
}

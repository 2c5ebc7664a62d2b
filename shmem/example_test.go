//go:build linux && amd64 && cgo

package shmem_test

import (
	"fmt"
	"log"

	"github.com/unimem/unimem/shmem"
)

// Each PE puts its rank to the next.
func Example() {
	err := shmem.Run(shmem.Options{PEs: 4}, func(pe *shmem.PE) error {
		x, err := shmem.Make[int](pe, 1) // collective, and zeroed
		check(err)
		check(shmem.Put(pe, x, []int{pe.Rank()}, (pe.Rank()+1)%pe.Size()))
		check(pe.Barrier())
		if pe.Rank() == 0 {
			fmt.Println(x[0]) // the last rank
		}
		return nil
	})
	check(err)
	// Output: 3
}

// check keeps the examples short. A PE that returns its error instead lets Run report it.
func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

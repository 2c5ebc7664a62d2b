//go:build linux && amd64 && cgo

package shmem_test

import (
	"errors"
	"fmt"

	"github.com/unimem/unimem/shmem"
)

// Each PE stores to its own slice, and PE 0 gets the last one's.
func ExampleGet() {
	check(shmem.Run(shmem.Options{PEs: 3}, func(pe *shmem.PE) error {
		x, err := shmem.Make[int](pe, 1)
		check(err)
		x[0] = 10 * pe.Rank()
		check(pe.Barrier())

		if pe.Rank() == 0 {
			got := make([]int, 1)
			check(shmem.Get(pe, got, x, pe.Size()-1))
			fmt.Println(got)
		}
		return shmem.Free(pe, x)
	}))
	// Output: [20]
}

// PE 0 stores straight into PE 1's slice.
func ExamplePeer() {
	check(shmem.Run(shmem.Options{PEs: 2}, func(pe *shmem.PE) error {
		x, err := shmem.Make[int](pe, 1)
		check(err)
		if pe.Rank() == 0 {
			theirs, err := shmem.Peer(pe, x, 1)
			check(err)
			theirs[0] = 42
		}
		check(pe.Barrier())
		if pe.Rank() == 1 {
			fmt.Println(x)
		}
		return nil
	}))
	// Output: [42]
}

// PE 1 waits for a message from PE 0, with no barrier.
func ExamplePutSignal() {
	check(shmem.Run(shmem.Options{PEs: 2}, func(pe *shmem.PE) error {
		message, err := shmem.Make[byte](pe, 5)
		check(err)
		arrived, err := shmem.Make[uint64](pe, 1)
		check(err)

		if pe.Rank() == 0 {
			return shmem.PutSignal(pe, message, []byte("hello"), &arrived[0], 1, shmem.SignalSet, 1)
		}
		check(shmem.WaitUntil(pe, &arrived[0], shmem.Equal, 1))
		fmt.Println(string(message))
		return nil
	}))
	// Output: hello
}

// All PEs add to a word of PE 0, which waits for the sum.
func ExampleFetchAdd() {
	check(shmem.Run(shmem.Options{PEs: 4}, func(pe *shmem.PE) error {
		sum, err := shmem.Make[int64](pe, 1)
		check(err)
		_, err = shmem.FetchAdd(pe, &sum[0], 10, 0)
		check(err)

		if pe.Rank() == 0 {
			check(shmem.WaitUntil(pe, &sum[0], shmem.GreaterOrEqual, 40))
			fmt.Println(sum[0])
		}
		return nil
	}))
	// Output: 40
}

// The PEs race for a word of PE 0, and exactly one wins.
func ExampleCompareAndSwap() {
	check(shmem.Run(shmem.Options{PEs: 4}, func(pe *shmem.PE) error {
		taken, err := shmem.Make[int32](pe, 1)
		check(err)
		before, err := shmem.CompareAndSwap(pe, &taken[0], 0, 1, 0)
		if err == nil && before == 0 {
			fmt.Println("won")
		}
		return err
	}))
	// Output: won
}

func ExampleBroadcast() {
	check(shmem.Run(shmem.Options{PEs: 3}, func(pe *shmem.PE) error {
		settings := make([]int, 2)
		if pe.Rank() == 0 {
			settings = []int{640, 480}
		}
		check(shmem.Broadcast(pe, settings, 0))
		if pe.Rank() == 2 {
			fmt.Println(settings)
		}
		return nil
	}))
	// Output: [640 480]
}

func ExampleAllReduce() {
	check(shmem.Run(shmem.Options{PEs: 3}, func(pe *shmem.PE) error {
		x := []int{pe.Rank(), -pe.Rank()}
		check(shmem.AllReduce(pe, x, x, shmem.Max))
		if pe.Rank() == 0 {
			fmt.Println(x)
		}
		return nil
	}))
	// Output: [2 0]
}

func ExampleAllGather() {
	check(shmem.Run(shmem.Options{PEs: 4}, func(pe *shmem.PE) error {
		squares := make([]int, pe.Size())
		check(shmem.AllGather(pe, squares, []int{pe.Rank() * pe.Rank()}))
		if pe.Rank() == 0 {
			fmt.Println(squares)
		}
		return nil
	}))
	// Output: [0 1 4 9]
}

// One PE's error ends the other's wait, and is the error of the run.
func ExampleRun_abort() {
	errNoInput := errors.New("no input")
	err := shmem.Run(shmem.Options{PEs: 2}, func(pe *shmem.PE) error {
		if pe.Rank() == 1 {
			return errNoInput
		}
		err := pe.Barrier()
		fmt.Println("aborted:", errors.Is(err, shmem.ErrAborted))
		return err
	})
	fmt.Println(err)
	// Output:
	// aborted: true
	// shmem: run: PE 1 returned an error: no input
}

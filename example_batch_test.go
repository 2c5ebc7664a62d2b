//go:build linux && amd64 && cgo

package unimem_test

import (
	"fmt"

	"github.com/unimem/unimem"
)

// A Batch is recorded once, and submitted many times. Each submission sees what the slices hold at that moment.
func ExampleBatch() {
	rt, increase := open(unimem.Options{}, "increase")
	defer func() { check(rt.Close()) }()
	x, err := unimem.Make[byte](rt, 3)
	check(err)

	batch := rt.Devices()[0].Stream().NewBatch()
	for range 10 {
		check(batch.Launch(increase, unimem.Over(len(x)), x, len(x))) // runs nothing yet
	}
	for x[0] < 50 { // waits for the ten kernels
		check(batch.Submit())
	}
	check(batch.Close())

	fmt.Printf("%d\n", x)
	// Output: [50 50 50]
}

// Where grids or arguments change, a Batch is recorded anew for each step.
func ExampleBatch_Reset() {
	rt, increase := open(unimem.Options{}, "increase")
	defer func() { check(rt.Close()) }()
	x, err := unimem.Make[byte](rt, 3)
	check(err)
	batch := rt.Devices()[0].Stream().NewBatch()

	step := func(l unimem.Launcher, n int) {
		for range 10 {
			check(l.Launch(increase, unimem.Over(n), x, n))
		}
	}
	for n := 1; n <= len(x); n++ {
		batch.Reset()
		step(batch, n) // step(rt, n) would queue the same kernels at once
		check(batch.Submit())
	}

	fmt.Printf("%d\n", x)
	// Output: [30 20 10]
}

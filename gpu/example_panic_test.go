package gpu_test

import (
	"errors"
	"fmt"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
)

type gather struct {
	out, table []int32
	indexes    []int
}

func (k gather) At(i int) { k.out[i] = k.table[k.indexes[i]] }

// A kernel's panic is the error of the next Sync, and the Runtime goes on.
func ExampleFor_panic() {
	rt, err := unimem.Open(unimem.Options{})
	check(err)
	k := gather{out: share[int32](rt, 0, 0), table: share[int32](rt, 10, 20, 30), indexes: share(rt, 2, 3)}

	check(gpu.For(rt, len(k.out), k))
	err = rt.Sync()
	fmt.Println(errors.Is(err, gpu.ErrPanicked))
	fmt.Println(err)

	k.indexes[1] = 0
	check(gpu.For(rt, len(k.out), k))
	fmt.Println(k.out)
	check(rt.Close())
	// Output:
	// true
	// unimem: sync: a kernel has panicked: kernel gather, at example_panic_test.go:16: index out of range [3] with length 3
	// [30 10]
}

package unimem_test

import (
	"embed"
	"fmt"
	"log"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
)

//go:embed example_test.go
var sources embed.FS

func init() { gpu.Register(sources) } // unimem translates kernels from their source

// A kernel is a struct, whose fields are its arguments.
type square struct{ x []float32 }

func (k square) At(i int) { k.x[i] *= k.x[i] }

func Example() {
	rt, err := unimem.Open(unimem.Options{}) // the GPUs, or else the CPU
	check(err)
	x, err := unimem.Make[float32](rt, 1<<20) // an ordinary slice
	check(err)
	for i := range x {
		x[i] = float32(i)
	}
	check(gpu.For(rt, len(x), square{x})) // calls At for each index, on the device
	fmt.Println(x[:5])                    // waits for the kernel, and fetches what is read
	check(rt.Close())
	// Output: [0 1 4 9 16]
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

package gpu_test

import (
	"embed"
	"fmt"
	"log"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
)

//go:embed example*_test.go
var sources embed.FS

func init() { gpu.Register(sources) }

type saxpy struct {
	a    float32
	x, y []float32
}

func (k saxpy) At(i int) { k.y[i] += k.a * k.x[i] }

// A kernel is a struct whose fields are its arguments. The other examples use this one's init, share and check.
func ExampleFor() {
	rt, err := unimem.Open(unimem.Options{})
	check(err)
	x := share[float32](rt, 1, 2, 3)
	y := share[float32](rt, 10, 20, 30)

	check(gpu.For(rt, len(x), saxpy{2, x, y}))
	fmt.Println(y) // waits for the kernel
	check(rt.Close())
	// Output: [12 24 36]
}

// share returns a shared slice that holds the values.
func share[T any](rt *unimem.Runtime, values ...T) []T {
	s, err := unimem.Make[T](rt, len(values))
	check(err)
	copy(s, values)
	return s
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

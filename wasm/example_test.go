package wasm_test

import (
	"fmt"
	"log"
	"os"

	"github.com/unimem/unimem"
	_ "github.com/unimem/unimem/wasm"
)

func check[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func Example() {
	rt := check(unimem.Open(unimem.Options{Devices: []string{"wasm32"}}))
	window := check(rt.Devices()[0].Window())
	module := check(rt.Load(check(os.ReadFile("testdata/kernels.wasm"))))
	fill := check(module.Kernel("fill")) // UNIMEM_KERNEL(fill)(uint32_t *x, size_t n, uint32_t seed)

	x := check(unimem.Make[uint32](rt, 1000, unimem.InWindow(window)))
	if err := rt.Launch(fill, unimem.Over(len(x)), x, len(x), 10); err != nil {
		log.Fatal(err)
	}
	fmt.Println(x[:5])
	if err := rt.Close(); err != nil {
		log.Fatal(err)
	}
	// Output: [10 11 12 13 14]
}

//go:build linux && amd64 && cgo

package wasm_test

import (
	_ "embed"
	"fmt"
	"log"

	"github.com/unimem/unimem"
	_ "github.com/unimem/unimem/wasm"
)

//go:embed testdata/kernels.wasm
var kernels []byte

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	rt, err := unimem.Open(unimem.Options{Devices: []string{"wasm32"}})
	check(err)
	w, err := rt.Devices()[0].Window()
	check(err)
	module, err := rt.Load(kernels)
	check(err)
	fill, err := module.Kernel("fill") // UNIMEM_KERNEL(fill)(uint32_t *x, size_t n, uint32_t seed)
	check(err)
	x, err := unimem.Make[uint32](rt, 1000, unimem.InWindow(w))
	check(err)
	check(rt.Launch(fill, unimem.Over(len(x)), x, len(x), 10))
	fmt.Println(x[:5])
	check(rt.Close())
	// Output: [10 11 12 13 14]
}

// Each block gets a tile into its scratchpad by DMA, and puts it back reversed.
func Example_scratchpad() {
	rt, err := unimem.Open(unimem.Options{Devices: []string{"wasm32"}})
	check(err)
	defer func() { check(rt.Close()) }()
	w, err := rt.Devices()[0].Window()
	check(err)
	module, err := rt.Load(kernels)
	check(err)
	reverse, err := module.Kernel("reverse_tiles") // UNIMEM_KERNEL(reverse_tiles)(uint32_t *to, const uint32_t *from)
	check(err)
	x, err := unimem.Make[uint32](rt, 12, unimem.InWindow(w))
	check(err)
	to, from := x[:6], x[6:]
	copy(from, []uint32{1, 2, 3, 4, 5, 6})

	const tileBytes = 3 * 4
	check(rt.Launch(reverse, unimem.Grid{Blocks: [3]int{2}, Threads: [3]int{1}, SharedBytes: tileBytes}, to, from))
	check(rt.Sync())
	fmt.Println(to, "after a DMA of", rt.Stats().DMAGetBytes, "bytes")
	// Output: [3 2 1 6 5 4] after a DMA of 24 bytes
}

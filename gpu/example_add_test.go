package gpu_test

import (
	"fmt"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
)

type histogram struct {
	text   []byte
	counts []int32 // of each byte
}

func (k histogram) At(i int) { gpu.Add(&k.counts[k.text[i]], 1) }

// Several threads may meet the same letter at once, so a plain ++ would be a data race.
func ExampleAdd() {
	rt, err := unimem.Open(unimem.Options{})
	check(err)
	text := share(rt, []byte("abracadabra")...)
	counts, err := unimem.Make[int32](rt, 256)
	check(err)

	check(gpu.For(rt, len(text), histogram{text, counts}))
	fmt.Println(counts['a'], counts['b'], counts['c'])
	check(rt.Close())
	// Output: 5 2 1
}

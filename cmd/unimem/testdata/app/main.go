// The tests copy this program into a module of its own, where it lacks its image at first.
package main

import (
	"embed"
	"fmt"
	"log"
	"os"

	"example.com/app/scale"
	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
)

//go:generate unimem build -t $TARGETS .

//go:embed kernels.go kernels.unimem
var sources embed.FS

func init() { gpu.Register(sources) }

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	if len(os.Args) > 1 {
		printSources()
		return
	}
	rt, err := unimem.Open(unimem.Options{})
	check(err)
	x, err := unimem.Make[int32](rt, 3)
	check(err)
	y, err := unimem.Make[small](rt, 3)
	check(err)
	z, err := unimem.Make[metres](rt, 1)
	check(err)
	z[0] = 21
	check(gpu.For(rt, 3, addOne{x}))
	check(gpu.For(rt, 3, count[small]{y}))
	check(scale.By(rt, z, 2))
	check(scale.Zero(rt, x[:1]))
	check(rt.Sync())
	fmt.Println(x, y, z)
	check(rt.Close())
}

func printSources() {
	for _, k := range []any{addOne{}, count[small]{}, scale.Times[metres]{}, scale.Clear{}} {
		source, err := gpu.Source(k)
		check(err)
		fmt.Print(source)
	}
}

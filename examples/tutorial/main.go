// Tutorial is the program of docs/tutorial.md. It prints the median square of each of some rounds of readings,
// and then how much data has moved.
//
//	UNIMEM_DEVICES=sim go run ./examples/tutorial [-kernel=go|cpp|tuned]
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"slices"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/gpu"
)

func main() {
	kernel := flag.String("kernel", "go", "`version` of the kernel: go, cpp, or tuned, which is cpp with In and Out")
	flag.Parse()
	if err := run(os.Stdout, *kernel); err != nil {
		log.Fatal(err)
	}
}

// choose returns a function that launches one version of the kernel.
func choose(rt *unimem.Runtime, kernel string) (func(y, x []float32) error, error) {
	switch kernel {
	case "go":
		return func(y, x []float32) error { return gpu.For(rt, len(x), square{y, x}) }, nil
	case "cpp":
		s, err := newSquarer(rt, cppSource)
		return s.square, err
	case "tuned":
		s, err := newSquarer(rt, cppSource)
		return s.squareTuned, err
	}
	return nil, fmt.Errorf("-kernel is %q, but must be go, cpp or tuned", kernel)
}

func run(out io.Writer, kernel string) (err error) {
	rt, err := unimem.Open(unimem.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rt.Close()) }()
	launch, err := choose(rt, kernel)
	if err != nil {
		return err
	}

	const n = 1 << 18 // 1 MiB of float32
	readings, err := unimem.Make[float32](rt, n, unimem.Name("readings"))
	if err != nil {
		return err
	}
	squares, err := unimem.Make[float32](rt, n, unimem.Name("squares"))
	if err != nil {
		return err
	}

	var medians []float32
	for round := range 4 {
		for i := range readings {
			readings[i] = float32(round + i%9)
		}
		if err := launch(squares, readings); err != nil {
			return err
		}
		slices.Sort(squares)
		medians = append(medians, squares[n/2])
	}

	stats := rt.Stats()
	_, err = fmt.Fprintf(out, "medians %v\nuploaded %d MiB, fetched %d MiB\n",
		medians, stats.BytesToDevice>>20, stats.BytesToHost>>20)
	return err
}

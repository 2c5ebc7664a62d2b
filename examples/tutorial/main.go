// Tutorial is the program of docs/tutorial.md. It prints the median square of each of some rounds of readings,
// and then how much data has moved.
//
//	UNIMEM_DEVICES=sim go run ./examples/tutorial [-tuned]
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
)

func main() {
	tuned := flag.Bool("tuned", false, "mark the kernel's input and output")
	flag.Parse()
	if err := run(os.Stdout, *tuned); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer, tuned bool) (err error) {
	rt, err := unimem.Open(unimem.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rt.Close()) }()
	s, err := newSquarer(rt, source)
	if err != nil {
		return err
	}
	square := s.square
	if tuned {
		square = s.squareTuned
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
		if err := square(squares, readings); err != nil {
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

// Jacobi relaxes the temperatures of a square plate that is cut into one strip for each PE. One kernel
// on each PE runs all the steps, and exchanges the rows at its edges with its neighbours' kernels. The
// result must equal that of a serial loop in Go, bit for bit.
//
//	jacobi [-pes N] [-size CELLS] [-steps N]
//
// Built with -tags mpi, it runs that many PEs in each process that mpirun starts.
package main

import (
	_ "embed"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/shmem"
)

//go:embed relax.cu
var source string

const maxSize = 1 << 14

func main() {
	pes := flag.Int("pes", 4, "PEs in this process")
	size := flag.Int("size", 256, "`cells` along each side, with the fixed edges")
	steps := flag.Int("steps", 200, "steps to take")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(*pes, plate{*size, *steps}, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "jacobi:", err)
		os.Exit(1)
	}
}

func run(pes int, p plate, out io.Writer) error {
	if p.size < 3 || p.size > maxSize || p.steps < 0 {
		return fmt.Errorf("the size is %d and must be from 3 to %d; the steps are %d and must not be negative", p.size, maxSize, p.steps)
	}
	// The heap takes only what is used of this.
	return shmem.Run(shmem.Options{PEs: pes, HeapBytes: 3 * 8 * maxSize * maxSize}, func(pe *shmem.PE) error {
		got, err := relax(pe, p)
		if err != nil || pe.Rank() != 0 {
			return err
		}
		if !slices.Equal(got, p.relaxSerially()) {
			return fmt.Errorf("%d PEs get another result than the serial loop", pe.Size())
		}
		fmt.Fprintf(out, "%d steps on %d × %d cells, by %d PEs on %s\n", p.steps, p.size, p.size, pe.Size(), pe.Stream().Device())
		fmt.Fprintf(out, "the temperature below the hot edge is %.9f, and every cell equals the serial result\n", got[p.size+p.size/2])
		return nil
	})
}

// relax returns the whole plate on PE 0.
func relax(pe *shmem.PE, p plate) ([]float64, error) {
	module, err := pe.Compile(source)
	if err != nil {
		return nil, err
	}
	kernel, err := module.Kernel("relax")
	if err != nil {
		return nil, err
	}

	// Symmetric slices are equally long on all PEs, and so are their grids here.
	blocks := []int{min(pe.MaxBlocks(), 1+p.size/64)}
	if err := shmem.AllReduce(pe, blocks, blocks, shmem.Min); err != nil {
		return nil, err
	}
	longest, own := p.strip(0, pe.Size()), p.strip(pe.Rank(), pe.Size())
	var strips [2][]float64
	for i := range strips {
		if strips[i], err = shmem.Make[float64](pe, (longest.rows+2)*p.size); err != nil {
			return nil, err
		}
		p.fill(strips[i][:(own.rows+2)*p.size], own.first-1)
	}
	signals, err := shmem.Make[uint64](pe, 3*blocks[0])
	if err != nil {
		return nil, err
	}

	if own.rows > 0 {
		above, hasBelow := p.strip(pe.Rank()-1, pe.Size()), min(p.strip(pe.Rank()+1, pe.Size()).rows, 1)
		grid := unimem.Grid{Blocks: [3]int{blocks[0]}, Threads: [3]int{128}}
		if err := pe.Launch(kernel, grid, strips[0], strips[1], signals[blocks[0]:], signals, own.rows, above.rows, hasBelow, p.size, p.steps); err != nil {
			return nil, err
		}
	}
	if err := pe.Barrier(); err != nil || pe.Rank() != 0 {
		return nil, err
	}

	whole := p.fill(make([]float64, p.size*p.size), 0)
	for rank := range pe.Size() {
		s := p.strip(rank, pe.Size())
		if err := shmem.Get(pe, whole[s.first*p.size:][:s.rows*p.size], strips[p.steps%2][p.size:][:s.rows*p.size], rank); err != nil {
			return nil, err
		}
	}
	return whole, nil
}

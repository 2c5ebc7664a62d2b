package main

import (
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/unimem/unimem"
)

const (
	scratchpadBytes = 64 << 10
	stretch         = 100_000 // samples for each block
)

func (m machine) smooth(n int) error {
	smooth, err := m.guest.Kernel("smooth")
	if err != nil {
		return err
	}
	all, err := unimem.Make[float32](m.Runtime, 2*n+2, unimem.InWindow(m.window))
	if err != nil {
		return err
	}
	to, from := all[:n], all[n:]
	for i := range from {
		from[i] = rand.Float32()
	}
	grid := unimem.Grid{Blocks: [3]int{(n + stretch - 1) / stretch}, Threads: [3]int{1}, SharedBytes: scratchpadBytes}
	if err := errors.Join(m.Launch(smooth, grid, unimem.Out(to), from, n, stretch), m.Sync()); err != nil {
		return err
	}
	for i, got := range to {
		if want := (from[i] + from[i+1] + from[i+2]) / 3; got != want {
			return fmt.Errorf("the kernel makes sample %d %v, but Go %v", i, got, want)
		}
	}
	stats := m.Stats()
	fmt.Fprintf(m.out, "wasm32: %d samples filtered, and Go agrees; DMA got %d bytes and put %d\n", n, stats.DMAGetBytes, stats.DMAPutBytes)
	return nil
}

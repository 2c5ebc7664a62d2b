// Window shares a window of memory between Go, a 32-bit accelerator and a GPU.
//
//	window [-device NAME] [-nodes N] [-samples N]
//
// Go builds a linked structure once, with pointers of 4 bytes. A kernel in WebAssembly walks it, and
// then one in CUDA C++. Another WebAssembly kernel filters a signal, tile by tile, through its scratchpad.
package main

import (
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/unimem/unimem"
	_ "github.com/unimem/unimem/wasm"
)

//go:embed guest/kernels.wasm
var guestKernels []byte

const maxCount = 100_000_000

func main() {
	device := flag.String("device", "", "`name` of the device beside wasm32 (default: cuda if there is a GPU, else cpu)")
	nodes := flag.Int("nodes", 500_000, "`number` of nodes, and of walks")
	samples := flag.Int("samples", 4_000_000, "`number` of samples to filter")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(*device, *nodes, *samples, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "window:", err)
		os.Exit(1)
	}
}

// A machine is a Runtime whose first device is wasm32.
type machine struct {
	*unimem.Runtime
	window *unimem.Window
	guest  *unimem.Module
	out    io.Writer
}

func run(device string, nodes, samples int, out io.Writer) (err error) {
	if min(nodes, samples) < 1 || max(nodes, samples) > maxCount {
		return fmt.Errorf("there are %d nodes and %d samples; each must be from 1 to %d", nodes, samples, maxCount)
	}
	m := machine{out: out}
	if m.Runtime, err = openBeside(device); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, m.Close()) }()
	if m.window, err = m.Devices()[0].Window(); err != nil {
		return err
	}
	if m.guest, err = m.Load(guestKernels); err != nil {
		return err
	}
	if err := m.walkOnBoth(nodes); err != nil {
		return err
	}
	return m.smooth(samples)
}

func openBeside(device string) (*unimem.Runtime, error) {
	if device != "" {
		return unimem.Open(unimem.Options{Devices: []string{"wasm32", device}})
	}
	if rt, err := openBeside("cuda"); !errors.Is(err, unimem.ErrNoDevice) {
		return rt, err
	}
	return openBeside("cpu")
}

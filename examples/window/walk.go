package main

import (
	_ "embed"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/unimem/unimem"
)

//go:embed walk.cu
var walkSource string

func (m machine) walkOnBoth(n int) error {
	random := rand.New(rand.NewPCG(1, 2))
	t, err := newTrie(m.Runtime, m.window, n, random)
	if err != nil {
		return err
	}
	routes, err := unimem.Make[uint32](m.Runtime, n, unimem.InWindow(m.window))
	if err != nil {
		return err
	}
	for i := range routes {
		routes[i] = random.Uint32()
	}
	cuda, err := m.Compile(walkSource)
	if err != nil {
		return err
	}
	// On wasm32 a Ptr32 is a plain pointer. Any other device needs the window to follow one.
	if err := m.walkOn(m.Devices()[0], m.guest, t, routes); err != nil {
		return err
	}
	return m.walkOn(m.Devices()[1], cuda, t, routes, m.window)
}

func (m machine) walkOn(d *unimem.Device, module *unimem.Module, t *trie, routes []uint32, lastArgs ...any) error {
	walk, err := module.Kernel("walk")
	if err != nil {
		return err
	}
	sums, err := unimem.Make[uint32](m.Runtime, len(routes), unimem.InWindow(m.window))
	if err != nil {
		return err
	}
	args := append([]any{unimem.Reaches(unimem.In(t.nodes)), unimem.Out(sums), routes, len(routes), t.root}, lastArgs...)
	if err := errors.Join(d.Stream().Launch(walk, unimem.Over(len(routes)), args...), d.Stream().Sync()); err != nil {
		return err
	}
	for i, route := range routes {
		if _, want := t.walk(route); sums[i] != want {
			return fmt.Errorf("on %s route %#x has the sum %d, but in Go %d", d, route, sums[i], want)
		}
	}
	fmt.Fprintf(m.out, "%s: %d walks over %d nodes, and Go agrees; %d bytes to the device\n", d, len(routes), len(t.nodes), d.Stats().BytesToDevice)
	return unimem.Free(sums)
}

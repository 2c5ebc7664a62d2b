//go:build linux && amd64 && cgo

package engine

import (
	"errors"
	"fmt"
	"os"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/sysmem"
	"github.com/unimem/unimem/internal/trace"
)

const hasNativeDevices = true

// openNatively starts a Runtime on the named devices, or else on the default ones.
func openNatively(choice deviceChoice, options Options) (*Runtime, error) {
	sysmem.FillStandardStreams()
	if err := heap.CheckLimits(); err != nil {
		return nil, err
	}
	devices, err := openDevices(choice)
	switch {
	case len(choice.names) == 0 && lacksCompiler(err):
		return newGoRuntime(err, options), nil
	case err != nil:
		return nil, err
	}
	return New(devices, heap.Options{Paging: options.Paging, MemoryLimit: options.MemoryLimit, HostMemoryLimit: options.HostMemoryLimit})
}

// lacksCompiler reports whether err says that the machine has no C++ compiler, and not that the chosen one is broken.
func lacksCompiler(err error) bool {
	return errors.Is(err, errs.ErrNoCompiler) && os.Getenv("UNIMEM_CXX") == ""
}

// New starts a Runtime on open devices, which it then owns.
func New(devices []heap.Device, options heap.Options) (*Runtime, error) {
	tracePath := os.Getenv("UNIMEM_TRACE")
	options.Traced = tracePath != ""
	h, err := heap.Open(devices, options)
	if err != nil {
		return nil, err
	}
	rt := &Runtime{heap: h, calls: activeCalls{drained: make(chan struct{})}}
	h.StartDevice = func(index int) error { return rt.devices[index].start() }
	var names []string
	for i, opened := range devices {
		d, err := newDevice(rt, i, opened)
		if err != nil {
			return nil, errors.Join(err, h.Close())
		}
		rt.devices = append(rt.devices, d)
		names = append(names, opened.Name)
	}
	if err := rt.checks.start(h); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	if options.Traced {
		if rt.trace, err = trace.Start(tracePath, names, h.Space); err != nil {
			return nil, errors.Join(fmt.Errorf("$UNIMEM_TRACE: %w", err), h.Close())
		}
	}
	index, _ := heap.ArenaIndex(h.Addresses().Addr)
	runtimes[index].Store(rt)
	rt.publishDMA()
	return rt, nil
}

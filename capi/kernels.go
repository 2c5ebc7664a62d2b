package main

// #include "core.h"
import "C"

import (
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/mem"
)

// A module keeps the handles of its kernels, which end with it.
type module struct {
	*unimem.Module
	mu      sync.Mutex
	kernels map[*unimem.Kernel]C.uintptr_t // guarded by mu
}

//export um_go_module
func um_go_module(handle *C.uintptr_t, addr C.uintptr_t, length C.size_t, isSource, forPE C.bool) C.int {
	return serve(func(l *library) error {
		data, err := l.cloneAt(addr, length)
		if err != nil {
			return err
		}
		var made *unimem.Module
		switch {
		case bool(forPE):
			err = withPE(func(p *pe) (err error) {
				if err := p.finishGPU(); err != nil {
					return err
				}
				made, err = p.Compile(string(data))
				return err
			})
		case bool(isSource):
			made, err = l.rt.Compile(string(data))
		default:
			made, err = l.rt.Load(data)
		}
		if err == nil {
			*handle = l.handles.modules.add(&module{Module: made, kernels: map[*unimem.Kernel]C.uintptr_t{}})
		}
		return err
	})
}

//export um_go_kernel
func um_go_kernel(handle *C.uintptr_t, moduleHandle, nameAddr C.uintptr_t, nameBytes C.size_t) C.int {
	return serve(func(l *library) error {
		m, err := l.handles.modules.find(moduleHandle, "module")
		name, problem := l.cloneAt(nameAddr, nameBytes)
		if err := errors.Join(err, problem); err != nil {
			return err
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		k, err := m.Kernel(string(name))
		if err != nil {
			return err
		}
		if m.kernels[k] == 0 {
			m.kernels[k] = l.handles.kernels.add(k)
		}
		*handle = m.kernels[k]
		return nil
	})
}

//export um_go_close_module
func um_go_close_module(handle C.uintptr_t) C.int {
	return serve(func(l *library) error {
		m, err := l.handles.modules.take(handle, "module")
		if err != nil {
			return err
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		for _, k := range m.kernels {
			_, _ = l.handles.kernels.take(k, "kernel")
		}
		return m.Close()
	})
}

// No kernel has more bytes of parameters, and so no more parameters.
const maxParamBytes = 32 << 10

//export um_go_launch
func um_go_launch(kernelHandle C.uintptr_t, grid *C.unimem_grid, args C.uintptr_t, count C.size_t, stream C.uintptr_t, flags C.uint) C.int {
	return serve(func(l *library) error {
		k, err := l.handles.kernels.find(kernelHandle, "kernel")
		s, problem := l.stream(stream)
		if err := errors.Join(err, problem); err != nil {
			return err
		}
		if flags&^C.UNIMEM_REACHES_ALL != 0 {
			return fmt.Errorf("the flags %#x are unknown", flags)
		}
		raw := &engine.RawArgs{Reach: func(pointers []mem.Access) ([]mem.Access, error) { return l.accessesFor(pointers, flags != 0) }}
		if raw.Values, err = l.values(args, count); err != nil {
			return err
		}
		g := engine.Grid{SharedBytes: int(grid.shared_bytes)}
		for i := range g.Blocks {
			g.Blocks[i] = int(grid.blocks[i])
			g.Threads[i] = int(grid.threads[i])
		}
		return (*engine.Stream)(s).LaunchRaw((*engine.Kernel)(k), &g, raw)
	})
}

// values copies the arguments, so that no bad pointer is met inside the launch.
func (l *library) values(args C.uintptr_t, count C.size_t) (values []engine.RawValue, err error) {
	if count > maxParamBytes {
		return nil, fmt.Errorf("no kernel takes %d arguments", count)
	}
	list, err := l.cloneAt(args, count*C.sizeof_unimem_arg)
	if err != nil {
		return nil, err
	}
	type arg struct {
		value C.uintptr_t
		bytes C.size_t
	}
	for i, a := range unsafe.Slice((*arg)(unsafe.Pointer(unsafe.SliceData(list))), count) {
		size, number := describeArg(a.bytes)
		if size > maxParamBytes {
			return nil, fmt.Errorf("argument %d: no parameter has %d bytes", i+1, size)
		}
		value, err := l.cloneAt(a.value, size)
		if err != nil {
			return nil, fmt.Errorf("argument %d: %w", i+1, err)
		}
		values = append(values, engine.RawValue{Bytes: value, Number: number})
	}
	return values, nil
}

// describeArg takes apart the member bytes of a unimem_arg.
func describeArg(described C.size_t) (size C.size_t, number kernel.Number) {
	const integer, float = C.UNIMEM_IS_INTEGER, C.UNIMEM_IS_FLOAT
	switch described & (integer | float) {
	case integer:
		return described &^ integer, kernel.Integer
	case float:
		return described &^ float, kernel.Float
	}
	return described, kernel.UnknownNumber
}

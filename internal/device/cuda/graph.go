package cuda

/*
#cgo noescape um_cuda_update_kernel
#cgo nocallback um_cuda_update_kernel
#include "graph.h"
*/
import "C"

import (
	"encoding/binary"
	"errors"
	"slices"
	"unsafe"

	"github.com/unimem/unimem/internal/device"
)

type graph struct {
	device *Device
	c      C.struct_um_cuda_graph
	// ends has the driver's nodes with which each of ours ends. That is one for a kernel, and any number for a capture.
	ends [][]C.uintptr_t
}

func (d *Device) GraphFunction() device.Function {
	return device.Function{Handle: C.UM_GRAPH_KERNEL, Uncounted: true}
}

func (d *Device) Captures() bool { return bool(C.um_cuda_captures()) }
func (d *Device) Busy() bool     { return bool(C.um_cuda_busy(d.table)) }

func (d *Device) NewGraph() (device.Graph, error) {
	var c C.struct_um_cuda_graph
	if err := check("make a graph", C.um_cuda_create_graph(d.context, &c)); err != nil {
		return nil, err
	}
	g := &graph{device: d, c: c}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.graphs == nil {
		d.graphs = map[*graph]struct{}{}
	}
	d.graphs[g] = struct{}{}
	return g, nil
}

// endsOf lists no node twice, which the driver refuses. A capture of no work ends with the nodes before it.
func (g *graph) endsOf(positions []int32) (nodes []C.uintptr_t) {
	for _, position := range positions {
		nodes = append(nodes, g.ends[position-1]...)
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

func cLaunch(l device.Launch) (kernel C.uintptr_t, grid C.struct_um_grid, params *C.char) {
	return C.uintptr_t(uintptr(l.Kernel)), *(*C.struct_um_grid)(unsafe.Pointer(&l.Grid)), (*C.char)(unsafe.Pointer(unsafe.SliceData(l.Params)))
}

func (g *graph) Add(l device.Launch, after []int32) error {
	before, node := g.endsOf(after), make([]C.uintptr_t, 1)
	g.ends = append(g.ends, node)
	kernel, grid, params := cLaunch(l)
	return check("add a kernel to a graph", C.um_cuda_add_kernel(g.device.context, g.c, unsafe.SliceData(before), C.size_t(len(before)), kernel, grid, params, &node[0]))
}

func (g *graph) Capture(f func(stream uintptr) error, after []int32) (err error) {
	visit := C.um_cuda_enter(g.device.context)
	defer C.um_cuda_leave(&visit)
	before, c := g.endsOf(after), g.c
	defer func() { g.c = c }()
	if err := check("begin a capture", C.um_cuda_begin_capture(&c, unsafe.SliceData(before), C.size_t(len(before)))); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, check("end a capture", C.um_cuda_end_capture(&c))) }() // f may end its goroutine
	if err := f(uintptr(c.stream)); err != nil {
		return err
	}
	var ends C.struct_um_cuda_nodes
	if err := check("ask about a capture", C.um_cuda_captured_ends(c, &ends)); err != nil {
		return err
	}
	g.ends = append(g.ends, slices.Clone(unsafe.Slice(ends.first, ends.count)))
	return nil
}

func (g *graph) Finish() (params []byte, err error) {
	c := g.c
	err = check("instantiate a graph", C.um_cuda_finish_graph(g.device.context, &c))
	g.c = c
	return binary.NativeEndian.AppendUint64(nil, uint64(c.exec)), err
}

func (g *graph) Update(index int, l device.Launch) error {
	kernel, grid, params := cLaunch(l)
	return check("update a graph", C.um_cuda_update_kernel(g.device.context, g.c, g.ends[index][0], kernel, grid, params))
}

func (g *graph) Close() {
	g.device.mu.Lock()
	delete(g.device.graphs, g)
	g.device.mu.Unlock()
	C.um_cuda_close_graph(g.device.context, g.c)
}

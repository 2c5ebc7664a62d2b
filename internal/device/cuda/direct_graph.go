package cuda

/*
#cgo noescape um_direct_update
#cgo nocallback um_direct_update
#include "direct_graph.h"
*/
import "C"

import (
	"errors"
	"unsafe"
)

// A Graph is a CUgraphExec.
type Graph struct {
	context C.cu_context
	exec    C.uintptr_t
}

// A Node is a CUgraphNode.
type Node C.uintptr_t

// A GraphBuilder adds nodes to a CUgraph. It keeps its first error, which BuildGraph returns.
type GraphBuilder struct {
	context C.cu_context
	graph   C.uintptr_t
	err     error
}

// BuildGraph makes a graph of the nodes that add gives it.
func (d *Direct) BuildGraph(add func(*GraphBuilder)) (Graph, error) {
	var graph C.uintptr_t
	if err := d.ownGraph("cuGraphCreate", C.um_direct_graph_create(d.context, &graph), &graph); err != nil {
		return Graph{}, err
	}
	b := &GraphBuilder{context: d.context, graph: graph}
	add(b)
	if b.err != nil {
		return Graph{}, b.err
	}
	return d.instantiate(graph)
}

// CaptureGraph makes a graph of the work that queue puts on the stream, and runs none of it. The work may copy only
// host memory that is pinned.
func (d *Direct) CaptureGraph(s Stream, queue func() error) (Graph, error) {
	defer d.LockThread()()
	if err := check("cuStreamBeginCapture", C.um_direct_begin_capture(d.context, s.handle)); err != nil {
		return Graph{}, err
	}
	queued := queue()
	var graph C.uintptr_t
	ended := d.ownGraph("cuStreamEndCapture", C.um_direct_end_capture(d.context, s.handle, &graph), &graph)
	if err := errors.Join(queued, ended); err != nil {
		return Graph{}, err
	}
	return d.instantiate(graph)
}

// ownGraph keeps a graph until Close, since an update names the nodes of the graph that was instantiated.
func (d *Direct) ownGraph(operation string, result C.cu_result, graph *C.uintptr_t) error {
	return d.own(operation, result, func() C.cu_result { return C.um_direct_graph_destroy(d.context, *graph) })
}

func (d *Direct) instantiate(graph C.uintptr_t) (Graph, error) {
	var exec C.uintptr_t
	result := C.um_direct_instantiate(d.context, &exec, graph)
	return Graph{d.context, exec}, d.own("cuGraphInstantiateWithFlags", result, func() C.cu_result { return C.um_direct_exec_destroy(d.context, exec) })
}

// Kernel is cuGraphAddKernelNode, with the arguments that the launch has now.
func (b *GraphBuilder) Kernel(l Launch, after ...Node) (node Node) {
	if b.err == nil {
		b.err = check("cuGraphAddKernelNode", C.um_direct_add_kernel(b.context, (*C.uintptr_t)(&node), b.graph, firstNode(after), C.size_t(len(after)), l.c))
	}
	return node
}

// Upload is cuGraphAddMemcpyNode, from pinned memory.
func (b *GraphBuilder) Upload(dst Address, src []byte, after ...Node) Node {
	return b.copy(true, src, dst, after)
}

// Download is cuGraphAddMemcpyNode, to pinned memory.
func (b *GraphBuilder) Download(dst []byte, src Address, after ...Node) Node {
	return b.copy(false, dst, src, after)
}

func (b *GraphBuilder) copy(uploads bool, pinned []byte, device Address, after []Node) (node Node) {
	if b.err == nil {
		b.err = check("cuGraphAddMemcpyNode", C.um_direct_add_copy(b.context, (*C.uintptr_t)(&node), b.graph, firstNode(after), C.size_t(len(after)),
			C.bool(uploads), unsafe.Pointer(unsafe.SliceData(pinned)), C.cu_address(device), C.size_t(len(pinned))))
	}
	return node
}

func firstNode(nodes []Node) *C.uintptr_t {
	if len(nodes) == 0 {
		return nil
	}
	return (*C.uintptr_t)(&nodes[0])
}

// Update is cuGraphExecKernelNodeSetParams: later launches of the graph give the node the arguments that l has now.
func (g Graph) Update(n Node, l Launch) error {
	return check("cuGraphExecKernelNodeSetParams", C.um_direct_update(g.context, g.exec, C.uintptr_t(n), l.c))
}

// LaunchGraph is cuGraphLaunch.
func (s Stream) LaunchGraph(g Graph) error {
	return check("cuGraphLaunch", C.um_direct_graph_launch(s.context, g.exec, s.handle))
}

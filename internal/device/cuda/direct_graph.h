// The driver's calls for graphs, for baselines that do without unimem. Go keeps the handles of graphs and nodes as
// numbers.
#ifndef UNIMEM_CUDA_DIRECT_GRAPH_H
#define UNIMEM_CUDA_DIRECT_GRAPH_H

#include "direct.h"

UM_DIRECT(graph_create, cuGraphCreate((cu_graph *)graph, 0), uintptr_t *graph)
UM_DIRECT(graph_destroy, cuGraphDestroy((cu_graph)graph), uintptr_t graph)
UM_DIRECT(begin_capture, cuStreamBeginCapture(stream, UM_CU_STREAM_CAPTURE_MODE_RELAXED), cu_stream stream)
UM_DIRECT(end_capture, cuStreamEndCapture(stream, (cu_graph *)graph), cu_stream stream, uintptr_t *graph)
UM_DIRECT(instantiate, cuGraphInstantiateWithFlags((cu_exec *)exec, (cu_graph)graph, 0), uintptr_t *exec,
          uintptr_t graph)
UM_DIRECT(exec_destroy, cuGraphExecDestroy((cu_exec)exec), uintptr_t exec)
UM_DIRECT(graph_launch, cuGraphLaunch((cu_exec)exec, stream), uintptr_t exec, cu_stream stream)

static inline struct cu_kernel_node um_direct_describe(struct um_direct_launch *l) {
    return (struct cu_kernel_node){.func = (cu_function)l->function,
                                   .gridDimX = l->blocks,
                                   .gridDimY = 1,
                                   .gridDimZ = 1,
                                   .blockDimX = l->threads,
                                   .blockDimY = 1,
                                   .blockDimZ = 1,
                                   .kernelParams = l->params};
}

static inline cu_result um_direct_add_kernel(cu_context context, uintptr_t *node, uintptr_t graph,
                                             const uintptr_t *after, size_t count, struct um_direct_launch *l) {
    UM_CONTEXT_ONLY(context);
    struct cu_kernel_node described = um_direct_describe(l);
    return um_cu.cuGraphAddKernelNode((cu_node *)node, (cu_graph)graph, (const cu_node *)after, count,
                                      (void *)&described);
}

static inline cu_result um_direct_add_copy(cu_context context, uintptr_t *node, uintptr_t graph, const uintptr_t *after,
                                           size_t count, bool uploads, void *pinned, cu_address device, size_t bytes) {
    UM_CONTEXT_ONLY(context);
    struct cu_side on_host = {.type = UM_CU_MEMORYTYPE_HOST, .host = (uintptr_t)pinned, .pitch = bytes, .height = 1};
    struct cu_side on_device = {.type = UM_CU_MEMORYTYPE_DEVICE, .device = device, .pitch = bytes, .height = 1};
    struct cu_copy copy = {uploads ? on_host : on_device, uploads ? on_device : on_host, bytes, 1, 1};
    return um_cu.cuGraphAddMemcpyNode((cu_node *)node, (cu_graph)graph, (const cu_node *)after, count, (void *)&copy,
                                      context);
}

static inline cu_result um_direct_update(cu_context context, uintptr_t exec, uintptr_t node,
                                         struct um_direct_launch *l) {
    UM_CONTEXT_ONLY(context);
    struct cu_kernel_node described = um_direct_describe(l);
    return um_cu.cuGraphExecKernelNodeSetParams((cu_exec)exec, (cu_node)node, (void *)&described);
}

#endif

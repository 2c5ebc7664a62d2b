#include "graph.h"

cu_result um_cuda_create_graph(cu_context context, struct um_cuda_graph *g) {
    UM_IN_CONTEXT(context);
    return um_cu.cuGraphCreate((cu_graph *)&g->graph, 0);
}

static struct cu_kernel_node describe(const struct um_kernel *kernel, struct um_grid grid, const char *params,
                                      void **pointers) {
    for (uint32_t i = 0; i < kernel->param_count; i++) pointers[i] = (char *)params + kernel->param_offsets[i];
    return (struct cu_kernel_node){.func = (cu_function)kernel->handle,
                                   .gridDimX = grid.blocks[0],
                                   .gridDimY = grid.blocks[1],
                                   .gridDimZ = grid.blocks[2],
                                   .blockDimX = grid.threads[0],
                                   .blockDimY = grid.threads[1],
                                   .blockDimZ = grid.threads[2],
                                   .sharedMemBytes = grid.shared_bytes,
                                   .kernelParams = pointers};
}

cu_result um_cuda_add_kernel(cu_context context, struct um_cuda_graph g, const uintptr_t *after, size_t count,
                             uintptr_t kernel, struct um_grid grid, const char *params, uintptr_t *node) {
    UM_IN_CONTEXT(context);
    const struct um_kernel *k = (const struct um_kernel *)kernel;
    void *pointers[k->param_count + 1];
    struct cu_kernel_node described = describe(k, grid, params, pointers);
    TRY(um_cu.cuGraphAddKernelNode((cu_node *)node, (cu_graph)g.graph, (const cu_node *)after, count,
                                   (void *)&described));
    if (!grid.cooperative) return 0;
    struct cu_node_attribute value = {.cooperative = 1};
    return um_cu.cuGraphKernelNodeSetAttribute((cu_node)*node, UM_CU_KERNEL_NODE_ATTRIBUTE_COOPERATIVE, (void *)&value);
}

cu_result um_cuda_finish_graph(cu_context context, struct um_cuda_graph *g) {
    UM_IN_CONTEXT(context);
    return um_cu.cuGraphInstantiateWithFlags((cu_exec *)&g->exec, (cu_graph)g->graph, 0);
}

cu_result um_cuda_update_kernel(cu_context context, struct um_cuda_graph g, uintptr_t node, uintptr_t kernel,
                                struct um_grid grid, const char *params) {
    UM_IN_CONTEXT(context);
    const struct um_kernel *k = (const struct um_kernel *)kernel;
    void *pointers[k->param_count + 1];
    struct cu_kernel_node described = describe(k, grid, params, pointers);
    return um_cu.cuGraphExecKernelNodeSetParams((cu_exec)g.exec, (cu_node)node, (void *)&described);
}

// These fail only on a lost GPU, whose graphs are gone anyway.
void um_cuda_close_graph(cu_context context, struct um_cuda_graph g) {
    UM_IN_CONTEXT(context);
    if (g.exec) um_cu.cuGraphExecDestroy((cu_exec)g.exec);
    if (g.graph) um_cu.cuGraphDestroy((cu_graph)g.graph);
    if (g.stream) um_cu.cuStreamDestroy((cu_stream)g.stream);
}

bool um_cuda_captures(void) { return um_cu.cuStreamBeginCaptureToGraph; }

// Capturing into a child graph would not do: cuBLAS allocates its workspace with nodes that a child may not have. The
// relaxed mode leaves the calls of other threads alone.
cu_result um_cuda_begin_capture(struct um_cuda_graph *g, const uintptr_t *after, size_t count) {
    UM_RELAXED;
    if (!g->stream) TRY(um_cu.cuStreamCreate((cu_stream *)&g->stream, UM_CU_STREAM_NON_BLOCKING));
    return um_cu.cuStreamBeginCaptureToGraph((cu_stream)g->stream, (cu_graph)g->graph, (const cu_node *)after, NULL,
                                             count, UM_CU_STREAM_CAPTURE_MODE_RELAXED);
}

cu_result um_cuda_captured_ends(struct um_cuda_graph g, struct um_cuda_nodes *ends) {
    unsigned status;
    const struct CUgraphEdgeData_st *edges;
    return um_cu.cuStreamGetCaptureInfo((cu_stream)g.stream, &status, NULL, NULL, (const cu_node **)&ends->first,
                                        &edges, &ends->count);
}

// The driver does not say who owns the graph of a capture that has failed, so that graph is left to it.
cu_result um_cuda_end_capture(struct um_cuda_graph *g) {
    cu_graph ended = NULL;
    cu_result result = um_cu.cuStreamEndCapture((cu_stream)g->stream, &ended);
    g->graph = (uintptr_t)ended;
    return result;
}

// The driver's calls for the graph of a Batch.
#ifndef UNIMEM_CUDA_GRAPH_H
#define UNIMEM_CUDA_GRAPH_H

#include "driver.h"

// The handle of the kernel that stands for a graph. Its one parameter is a cu_exec.
#define UM_GRAPH_KERNEL 2

// Go keeps the driver's handles as numbers, since it cannot point at an incomplete type.
struct um_cuda_graph {
    uintptr_t graph, exec;
    uintptr_t stream; // for captures; 0 until the first
};

struct um_cuda_nodes {
    const uintptr_t *first;
    size_t count;
};

cu_result um_cuda_create_graph(cu_context, struct um_cuda_graph *);
cu_result um_cuda_add_kernel(cu_context, struct um_cuda_graph, const uintptr_t *after, size_t count, uintptr_t kernel,
                             struct um_grid, const char *params, uintptr_t *node);
cu_result um_cuda_finish_graph(cu_context, struct um_cuda_graph *);
cu_result um_cuda_update_kernel(cu_context, struct um_cuda_graph, uintptr_t node, uintptr_t kernel, struct um_grid,
                                const char *params);
void um_cuda_close_graph(cu_context, struct um_cuda_graph);

// The last three expect the context to be current, and the first to be true, as it is from CUDA 12.3 on.
bool um_cuda_captures(void);
cu_result um_cuda_begin_capture(struct um_cuda_graph *, const uintptr_t *after, size_t count);
cu_result um_cuda_captured_ends(struct um_cuda_graph, struct um_cuda_nodes *); // they last until the next call
cu_result um_cuda_end_capture(struct um_cuda_graph *);

#endif

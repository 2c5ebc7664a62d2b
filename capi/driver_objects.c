// The entry points that keep an address in one of the driver's objects: a graph's copies and fills, and textures.
//
// The driver looks up what kind of memory the address has when it makes the object, and never again. So shared memory
// is anchored first, which gives it a mapping that lasts. Its data still moves when the graph or a kernel is launched.
#include "driver.h"

static cu_result anchor(struct um_cuda_copy c) {
    if (!um_names_shared(&c.shape)) return 0;
    return um_driver_result(GO(um_go_anchor(&c)));
}

static cu_result anchor_copy(const struct cu_copy *shape) {
    return shape ? anchor((struct um_cuda_copy){.shape = *shape}) : 0;
}

// The driver refuses other sizes of an element.
static cu_result anchor_fill(const struct cu_fill *f) {
    if (!f || (f->elementSize != 1 && f->elementSize != 2 && f->elementSize != 4)) return 0;
    return anchor(um_fill_of(f->dst, f->pitch, f->value, f->elementSize, f->width, f->height));
}

static cu_result anchor_node(const struct cu_node_params *node) {
    if (node && node->type == UM_CU_GRAPH_NODE_TYPE_MEMCPY) return anchor_copy(&node->memcpy.copyParams);
    return node && node->type == UM_CU_GRAPH_NODE_TYPE_MEMSET ? anchor_fill(&node->memset) : 0;
}

static cu_result anchor_address(cu_address addr) { return anchor(um_fill_of(addr, 0, 0, 1, 1, 1)); }

#define ANCHORING(name, suffix, version, params, anchoring, args) \
    ENTRY(name, suffix, version, params, TRY(anchoring); return REAL args;)

#define NEW_NODE cu_node *node, cu_graph graph, const cu_node *after

ANCHORING(cuGraphAddMemcpyNode, , 10000, (NEW_NODE, size_t count, const struct cu_copy *copy, cu_context context),
          anchor_copy(copy), (node, graph, after, count, copy, context))
ANCHORING(cuGraphMemcpyNodeSetParams, , 10000, (cu_node node, const struct cu_copy *copy), anchor_copy(copy),
          (node, copy))
ANCHORING(cuGraphExecMemcpyNodeSetParams, , 10020,
          (cu_exec exec, cu_node node, const struct cu_copy *copy, cu_context context), anchor_copy(copy),
          (exec, node, copy, context))

ANCHORING(cuGraphAddMemsetNode, , 10000, (NEW_NODE, size_t count, const struct cu_fill *fill, cu_context context),
          anchor_fill(fill), (node, graph, after, count, fill, context))
ANCHORING(cuGraphMemsetNodeSetParams, , 10000, (cu_node node, const struct cu_fill *fill), anchor_fill(fill),
          (node, fill))
ANCHORING(cuGraphExecMemsetNodeSetParams, , 10020,
          (cu_exec exec, cu_node node, const struct cu_fill *fill, cu_context context), anchor_fill(fill),
          (exec, node, fill, context))

ANCHORING(cuGraphAddNode, , 12020, (NEW_NODE, size_t count, struct cu_node_params *params), anchor_node(params),
          (node, graph, after, count, params))
ANCHORING(cuGraphAddNode, _v2, 12030,
          (NEW_NODE, const struct CUgraphEdgeData_st *edges, size_t count, struct cu_node_params *params),
          anchor_node(params), (node, graph, after, edges, count, params))
ANCHORING(cuGraphNodeSetParams, , 12020, (cu_node node, struct cu_node_params *params), anchor_node(params),
          (node, params))
ANCHORING(cuGraphExecNodeSetParams, , 12020, (cu_exec exec, cu_node node, struct cu_node_params *params),
          anchor_node(params), (exec, node, params))

static cu_result anchor_resource(const struct cu_resource *r) {
    if (r && r->resType == UM_CU_RESOURCE_TYPE_LINEAR) return anchor_address(r->res.linear.devPtr);
    return r && r->resType == UM_CU_RESOURCE_TYPE_PITCH2D ? anchor_address(r->res.pitch2D.devPtr) : 0;
}

ANCHORING(cuTexObjectCreate, , 5000,
          (unsigned long long *texture, const struct cu_resource *resource,
           const struct CUDA_TEXTURE_DESC_st *description, const struct CUDA_RESOURCE_VIEW_DESC_st *view),
          anchor_resource(resource), (texture, resource, description, view))
ANCHORING(cuTexRefSetAddress, _v2, 3020, (size_t * offset, cu_texture texture, cu_address addr, size_t bytes),
          anchor_address(addr), (offset, texture, addr, bytes))
ANCHORING(cuTexRefSetAddress2D, _v3, 4010,
          (cu_texture texture, const struct CUDA_ARRAY_DESCRIPTOR_st *shape, cu_address addr, size_t pitch),
          anchor_address(addr), (texture, shape, addr, pitch))

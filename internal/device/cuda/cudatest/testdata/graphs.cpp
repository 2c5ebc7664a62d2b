// Graphs. Each node runs as early as its edges allow, and the last ones first, so that a missing edge shows.
#include <algorithm>

#include "driver.h"

struct CUgraphExec_st : CUgraph_st {};

CUgraphNode add_node(CUgraph graph, const CUgraphNode *after, size_t count, Work work) {
    CUgraphNode_st node{graph->nodes.size(), {}, std::move(work)};
    for (size_t i = 0; i < count; i++) node.after.push_back(after[i]->index);
    return &graph->nodes.emplace_back(std::move(node));
}

CUresult cuGraphCreate(CUgraph *graph, unsigned) {
    ENTER(CAPTURE_SAFE);
    *graph = new CUgraph_st;
    return CUDA_SUCCESS;
}

CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count,
                              const CUDA_KERNEL_NODE_PARAMS *kernel) {
    ENTER(CONTEXT | CAPTURE_SAFE);
    REQUIRE(std::set(after, after + count).size() == count);
    Work work;
    auto cooperative = std::make_shared<bool>(false);
    TRY(kernel_work(*kernel, cooperative, &work));
    *node = add_node(graph, after, count, work);
    (*node)->cooperative = cooperative;
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode node, CUkernelNodeAttrID attribute,
                                       const CUkernelNodeAttrValue *value) {
    ENTER(CAPTURE_SAFE);
    REQUIRE(node->cooperative && attribute == CU_KERNEL_NODE_ATTRIBUTE_COOPERATIVE);
    *node->cooperative = value->cooperative;
    return CUDA_SUCCESS;
}

// It only counts them.
CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
    ENTER(CAPTURE_SAFE);
    if (nodes) return CUDA_ERROR_NOT_SUPPORTED;
    *count = graph->nodes.size();
    return CUDA_SUCCESS;
}

// As the real driver does, this waits for the GPU unless the nodes are a chain.
CUresult cuGraphInstantiateWithFlags(CUgraphExec *exec, CUgraph graph, unsigned long long) {
    ENTER(CONTEXT);
    auto branches = [](CUgraphNode_st &node) { return node.index > 0 && node.after != std::vector{node.index - 1}; };
    if (std::any_of(graph->nodes.begin(), graph->nodes.end(), branches)) TRY(await_context(lock, current));
    *exec = new CUgraphExec_st{*graph};
    driver.graphs++;
    return CUDA_SUCCESS;
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec exec, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *kernel) {
    ENTER(CONTEXT);
    return kernel_work(*kernel, node->cooperative, &exec->nodes.at(node->index).work);
}

CUresult cuGraphLaunch(CUgraphExec exec, CUstream stream) {
    ENTER(CONTEXT | CAPTURE_SAFE);
    TRY(find_stream(&stream));
    std::vector<bool> queued(exec->nodes.size());
    std::function<CUresult(size_t)> queue = [&](size_t index) {
        if (queued[index]) return CUDA_SUCCESS;
        queued[index] = true;
        auto &node = exec->nodes[index];
        for (size_t earlier : std::set<size_t, std::greater<>>(node.after.begin(), node.after.end()))
            TRY(queue(earlier));
        return enqueue(stream, node.work);
    };
    for (size_t index = queued.size(); index-- > 0;) TRY(queue(index));
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec exec) {
    ENTER(CONTEXT);
    delete exec;
    driver.graphs--;
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
    ENTER(CAPTURE_SAFE);
    delete graph;
    return CUDA_SUCCESS;
}

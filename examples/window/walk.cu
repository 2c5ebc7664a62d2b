#include <unimem_window.h>

// As node in trie.go.
struct Node {
    unimem::ptr32<const Node> left, right;
    unsigned value;
};

// As walk in guest/kernels.c.
extern "C" __global__ void walk(unsigned *sums, const unsigned *routes, size_t n, unimem::ptr32<const Node> root, unimem::window window) {
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned sum = 0, route = routes[i];
    for (const Node *at = root.get(window); at; at = (route & 1 ? at->right : at->left).get(window), route >>= 1) sum += at->value;
    sums[i] = sum;
}

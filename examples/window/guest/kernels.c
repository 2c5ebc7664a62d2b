// scripts/build-wasm makes kernels.wasm of this.
#include <stdint.h>
#include <unimem_wasm.h>

// As node in trie.go.
struct node {
    const struct node *left, *right;
    uint32_t value;
};

// Each bit of a route, from the lowest, says which link to take. A walk adds up the values that it meets.
UNIMEM_KERNEL(walk)(uint32_t *sums, const uint32_t *routes, size_t n, const struct node *root) {
    size_t i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    uint32_t sum = 0, route = routes[i];
    for (const struct node *at = root; at; at = route & 1 ? at->right : at->left, route >>= 1) sum += at->value;
    sums[i] = sum;
}

// Sets each sample to the mean of three neighbours; from has two more than to. A block does a stretch of
// tiles, and gets the next tile and puts the last while it works on one. So the scratchpad holds two of
// input and two of output, and each pair of buffers has its own tag.
UNIMEM_KERNEL(smooth)(float *to, const float *from, size_t n, size_t stretch) {
    const size_t tile = unimem_scratchpad_bytes() / sizeof(float) / 4 - 1;
    float *scratchpad = unimem_scratchpad();
    float *in[] = {scratchpad, scratchpad + tile + 2}, *out[] = {in[1] + tile + 2, in[1] + 2 * tile + 2};

    size_t first = blockIdx.x * stretch, end = n - first < stretch ? n : first + stretch;
    size_t count = end - first < tile ? end - first : tile;
    unimem_dma_get(in[0], from + first, (count + 2) * sizeof(float), 0);
    for (unsigned turn = 0; count > 0; turn ^= 1) {
        size_t next = first + count, next_count = end - next < tile ? end - next : tile;
        if (next_count > 0) unimem_dma_get(in[turn ^ 1], from + next, (next_count + 2) * sizeof(float), turn ^ 1);
        unimem_dma_wait(turn);
        for (size_t i = 0; i < count; i++) out[turn][i] = (in[turn][i] + in[turn][i + 1] + in[turn][i + 2]) / 3;
        unimem_dma_put(to + first, out[turn], count * sizeof(float), turn);
        first = next, count = next_count;
    }
}

// Every wait here ends with its run, which the tests abort at a deadline.
#include <nvshmem.h>
#include <nvshmemx.h>

#define KERNEL extern "C" __global__ void

__device__ int next_pe() { return (nvshmem_my_pe() + 1) % nvshmem_n_pes(); }
__device__ int previous_pe() { return (nvshmem_my_pe() + nvshmem_n_pes() - 1) % nvshmem_n_pes(); }
__device__ size_t thread_index() { return blockIdx.x * (size_t)blockDim.x + threadIdx.x; }

KERNEL identify(int *out) { out[0] = nvshmem_my_pe(), out[1] = nvshmem_n_pes(); }

KERNEL add(int *x, size_t n, int amount) {
    if (thread_index() < n) x[thread_index()] += amount;
}

// Passes a counter around the ring, with data that the flag must not overtake.
KERNEL ring(int *flag, int *data, int *wrong, int laps) {
    int pes = nvshmem_n_pes(), me = nvshmem_my_pe();
    for (int turn = me; turn <= laps * pes; turn += pes) {
        nvshmem_int_wait_until(flag, NVSHMEM_CMP_EQ, turn);
        for (int i = 0; i < 4; i++) *wrong += data[i] != turn * (i + 1);
        if (turn == laps * pes) return;
        int next[4] = {turn + 1, 2 * (turn + 1), 3 * (turn + 1), 4 * (turn + 1)};
        nvshmem_int_put(data, next, 4, next_pe());
        nvshmem_fence();
        nvshmem_int_p(flag, turn + 1, next_pe());
    }
}

// x has 12 elements, of which the first 4 are the PE's own values.
#define ELEMENT(name, T)                                                \
    KERNEL move_##name(T *x) {                                          \
        nvshmem_##name##_p(&x[4], x[0], next_pe());                     \
        nvshmem_##name##_put(&x[5], &x[1], 3, next_pe());               \
        x[8] = nvshmem_##name##_g(&x[0], next_pe());                    \
        nvshmem_##name##_get(&x[9], &x[1], 3, next_pe());               \
        nvshmem_quiet();                                                \
    }
ELEMENT(int, int)
ELEMENT(float, float)
ELEMENT(double, double)
ELEMENT(int64, int64_t)
ELEMENT(uint64, unsigned long long)
ELEMENT(uint8, uint8_t)
ELEMENT(int16, int16_t)

// Each block moves its part, which need be neither aligned nor as long as the others.
KERNEL put_parts(char *target, const char *source, size_t bytes, uint64_t *signal) {
    size_t lo = bytes * blockIdx.x / gridDim.x, hi = bytes * (blockIdx.x + 1) / gridDim.x;
    nvshmemx_putmem_signal_block(target + lo, source + lo, hi - lo, signal, 1, NVSHMEM_SIGNAL_ADD, next_pe());
}

KERNEL get_parts(char *target, const char *source, size_t bytes) {
    size_t lo = bytes * blockIdx.x / gridDim.x, hi = bytes * (blockIdx.x + 1) / gridDim.x;
    nvshmemx_getmem_block(target + lo, source + lo, hi - lo, next_pe());
}

KERNEL copy_when_signalled(char *target, const char *source, size_t bytes, uint64_t *signal, uint64_t least) {
    if (threadIdx.x == 0) nvshmem_signal_wait_until(signal, NVSHMEM_CMP_GE, least);
    __syncthreads();
    for (size_t i = threadIdx.x; i < bytes; i += blockDim.x) target[i] = source[i];
}

// All threads of all PEs work on the words of PE 0.
KERNEL draw_tickets(int *counter, uint64_t *sum, int *tickets) {
    tickets[thread_index()] = nvshmem_int_atomic_fetch_inc(counter, 0);
    nvshmem_uint64_atomic_add(sum, 1ull << 33, 0);
}

KERNEL count_under_lock(int *lock, long *count, int times) {
    for (int i = 0; i < times; i++) {
        while (nvshmem_int_atomic_compare_swap(lock, 0, nvshmem_my_pe() + 1, 0) != 0) __nanosleep(20000);
        nvshmem_long_p(count, nvshmem_long_g(count, 0) + 1, 0);
        nvshmem_quiet();
        nvshmem_int_atomic_set(lock, 0, 0);
    }
}

KERNEL each_atomic(int64_t *word, int64_t *seen) {
    int pe = next_pe();
    seen[0] = nvshmem_int64_atomic_swap(word, -4, pe);
    seen[1] = nvshmem_int64_atomic_fetch_and(word, 0x1000000ff, pe);
    seen[2] = nvshmem_int64_atomic_fetch_or(word, 1, pe);
    seen[3] = nvshmem_int64_atomic_fetch_xor(word, 0xf, pe);
    seen[4] = nvshmem_int64_atomic_compare_swap(word, 1, 2, pe);
    seen[5] = nvshmem_int64_atomic_fetch_add(word, -2, pe);
    seen[6] = nvshmem_int64_atomic_fetch(word, pe);
}

KERNEL compare(int *word, int value, int *holds) {
    for (int cmp = 0; cmp < 6; cmp++) holds[cmp] = nvshmem_int_test(word, cmp, value);
}

KERNEL store_through_pointer(int *x) {
    int *theirs = (int *)nvshmem_ptr(x, next_pe());
    if (theirs) theirs[0] = 100 + nvshmem_my_pe();
    x[1] = theirs != nullptr;
}

// The first block waits for the last of the PE before, and so does a block's first thread for its last.
KERNEL against_the_order(int *flags) {
    if (blockIdx.x == gridDim.x - 1 && threadIdx.x == blockDim.x - 1) nvshmem_int_p(&flags[0], 1, next_pe());
    if (blockIdx.x == 0 && threadIdx.x == blockDim.x - 1) nvshmem_int_wait(&flags[0], 0), nvshmem_int_p(&flags[1], 1, nvshmem_my_pe());
    if (threadIdx.x == 0) nvshmem_int_wait_until(&flags[1], NVSHMEM_CMP_GT, 0), atomicAdd(&flags[2], 1);
}

__device__ __noinline__ void wait_in_function(int *flag) { nvshmem_int_wait(flag, 0); }

KERNEL wait_then_copy(int *flag, int *to, const int *from) {
    if (threadIdx.x == 0) wait_in_function(flag);
    __syncthreads();
    *to = *from;
}

template <class T> __global__ void wait_in_template(T *flag) { wait_in_function(flag); }

KERNEL poll_with_get(int *flag) {
    while (nvshmem_int_g(flag, 0) == 0) {}
}

KERNEL poll_with_block_get(int *flags) {
    __shared__ int seen[2];
    do nvshmemx_int_get_block(seen, flags, 2, nvshmem_my_pe());
    while (seen[0] == 0);
}

// No abort ends this one, only the flag or a deadline of its own.
KERNEL ignore_aborts(volatile int *flag) {
    for (long long start = clock64(); *flag == 0 && clock64() - start < 100000000000LL;) __nanosleep(1000);
}

// Its stack is larger than the driver starts with, and it can print, allocate and assert.
KERNEL release_from_deep_stack(int *flag, int one) {
    volatile int deep[1000];
    for (int i = 0; i < 1000; i++) deep[i * one] = one;
    if (one != 1) printf("%p\n", malloc(one));
    assert(one == 1);
    nvshmem_int_p(flag, deep[999 * one], next_pe());
}

__device__ int calls;
KERNEL count_calls(int *out) { *out = ++calls; }

KERNEL misbehave(int *x, int *other, int how) {
    int local = 0;
    if (how == 0) nvshmem_int_p(x, 1, nvshmem_n_pes());
    if (how == 1) nvshmem_int_g(x, -1);
    if (how == 2) nvshmem_int_p(other, 1, 0);
    if (how == 3) nvshmem_int_put(x, &local, -1, 0);
    if (how == 4) nvshmem_int_wait_until(x, 6, 1);
    if (how == 5) nvshmem_int_atomic_add((int *)((char *)x + 1), 1, 0);
    if (how == 6) nvshmemx_signal_op((uint64_t *)x, 1, 0, 0);
    if (how == 7) __trap();
}

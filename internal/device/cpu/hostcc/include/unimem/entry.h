// Turns a kernel into a unimem_entry.
#pragma once

#include "thread.h"

namespace __unimem {

constexpr unsigned max_shared_bytes = 227 << 10;

// Every extern __shared__ array is made an alias of the buffer that this defines.
#define __UNIMEM_DYNAMIC_SHARED \
    __attribute__((used, aligned(1024))) __thread char __unimem_dynamic_shared[__unimem::max_shared_bytes];

__UNIMEM_PART bool next_block() {
    if (turn || run->blocks_to_come == 0) return false;
    run->blocks_to_come--;
    if (++blockIdx.x < gridDim.x) return true;
    blockIdx.x = 0;
    if (++blockIdx.y < gridDim.y) return true;
    blockIdx.y = 0;
    blockIdx.z++;
    return true;
}

template <class... Params> struct Unread {};

// How a kernel's threads run.
enum class Mode {
    plain,
    in_rows, // as plain, with a second copy of the kernel for run_inner_row. It suits a small kernel that never waits
    in_step, // see steps.h
};

// Runs a row of threads of a kernel that never waits, in a form that compilers can vectorise. The loop counts the int
// that most kernels compute first, so their addresses visibly advance evenly. And that int is known to be past the left
// edge, which leaves one test of a typical stencil's two. g++ can split a loop at one test, and vectorise the parts.
template <auto kernel, class... Args> __UNIMEM_PART bool run_inner_row(Args &...args) {
    constexpr int left_edge = 16, last_base = __INT_MAX__ - max_threads;
    const int base = blockIdx.x * blockDim.x;
    const unsigned width = blockDim.x;
    if (base < left_edge || base > last_base) return false;
    if (width == 0 || width > max_threads) __builtin_unreachable();
    unsigned x = 0;
    for (int index = base; x < width; index++, x++) {
        threadIdx.x = unsigned(index) - base;
        kernel(args...);
    }
    return true;
}

// Returns false after the last thread, and true after one that has waited.
template <auto kernel, Mode mode, class... Args>
__UNIMEM_PART bool run_box(const uint3 first, const uint3 end, Args &...args) {
    has_waited = false;
    for (unsigned z = first.z; z < end.z; z++) {
        for (unsigned y = first.y; y < end.y; y++) {
            threadIdx.y = y;
            threadIdx.z = z;
            if constexpr (mode == Mode::in_rows) {
                if (run_inner_row<kernel>(args...)) continue;
            }
            for (unsigned x = first.x; x < end.x; x++) {
                threadIdx.x = x;
                kernel(args...);
                if (has_waited) return true;
            }
        }
    }
    return false;
}

// Reads the arguments one at a time, laid out as the members of a C struct, and passes them all on.
template <auto kernel, Mode mode, size_t, class... Args>
__UNIMEM_PART void unpack(const char *, uint3 first, uint3 end, Unread<>, Args &...args) {
    for (bool is_one_thread = false;;) {
        if (run_box<kernel, mode>(first, end, args...)) is_one_thread = true;
        if (is_one_thread) {
            finish_thread();
            first = {threadIdx.x, threadIdx.y, threadIdx.z};
            end = {first.x + 1, first.y + 1, first.z + 1};
        } else if (!next_block()) {
            return;
        }
    }
}

template <auto kernel, Mode mode, size_t used, class Param, class... Rest, class... Args>
__UNIMEM_PART void unpack(const char *params, uint3 first, uint3 end, Unread<Param, Rest...>, Args &...args) {
    constexpr size_t offset = (used + alignof(Param) - 1) / alignof(Param) * alignof(Param);
    Param arg = *reinterpret_cast<const Param *>(params + offset);
    unpack<kernel, mode, offset + sizeof(Param)>(params, first, end, Unread<Rest...>{}, args..., arg);
}

// A reference is passed as an address.
template <class T> struct Address {
    T *address;
    operator T &() const { return *address; }
};
template <class T> struct Passed { using Type = T; };
template <class T> struct Passed<T &> { using Type = Address<T>; };

template <class... Params> Unread<typename Passed<Params>::Type...> parameters_of(void (*)(Params...));

// Picks the kernel from among the functions of its name.
template <class... Params> constexpr auto kernel_among(void (*kernel)(Params...)) { return kernel; }

template <auto kernel, Mode mode> __UNIMEM_PART void run_threads(const void *params, uint3 first, uint3 end) {
    unpack<kernel, mode, 0>(static_cast<const char *>(params), first, end, decltype(parameters_of(kernel)){});
}

// The checker and warps in step need to know the running thread at all times, so their threads are scheduled from the
// start.
__UNIMEM_RUNTIME void start_threads() {
    if (__builtin_setjmp(run->exit)) return;
    if (!run->in_step && !is_checked)
        return run->loop(run->launch.params, {0, 0, 0}, {blockDim.x, blockDim.y, blockDim.z});
    begin_scheduling(0);
    unimem_thread abandoned;
    switch_threads(&abandoned, turn->current);
}

__UNIMEM_RUNTIME void run_blocks(const unimem_launch &launch, Loop loop, Mode mode, unsigned long long first,
                                 unsigned long long end) {
    if (!&unimem_worker_schedules)
        launch.fail("its image was built by a later release of unimem; upgrade, or build it again");
    if (first >= end) return;
    Run this_run = {launch, loop, mode == Mode::in_step, end - first - 1, nobody, 0, {}, {}, {}};
    run = &this_run;
    turn = nullptr;
    if (launch.shared_bytes > max_shared_bytes) fail("a block has more than 227 KiB of dynamic shared memory");
    const unsigned nx = launch.blocks[0], ny = launch.blocks[1];
    gridDim.x = nx;
    gridDim.y = ny;
    gridDim.z = launch.blocks[2];
    blockDim.x = launch.threads[0];
    blockDim.y = launch.threads[1];
    blockDim.z = launch.threads[2];
    blockIdx.x = first % nx;
    blockIdx.y = first / nx % ny;
    blockIdx.z = first / nx / ny;
    start_threads();
    this_run.output.close();
}

} // namespace __unimem

// Defines an entry point, and its Loop under a name by which the compiler's options can refer to it.
#define __UNIMEM_ENTRY(symbol, mode, ...)                                                                            \
    extern "C" __UNIMEM_LOOP_##mode void symbol##_loop(const void *__params, uint3 __first, uint3 __end) {           \
        __unimem::run_threads<__unimem::kernel_among(&__VA_ARGS__), __unimem::Mode::mode>(__params, __first, __end); \
    }                                                                                                                \
    __UNIMEM_HOOK __attribute__((visibility("default"))) void symbol(                                                \
        const unimem_launch *__launch, unsigned long long __first, unsigned long long __end) {                       \
        __unimem::run_blocks(*__launch, symbol##_loop, __unimem::Mode::mode, __first, __end);                        \
    }

#define __UNIMEM_LOOP_plain __attribute__((flatten, used))
#define __UNIMEM_LOOP_in_rows __UNIMEM_LOOP_plain
#ifdef __clang__
#define __UNIMEM_LOOP_in_step __UNIMEM_LOOP_plain
#else
// These options keep one copy of each statement. Lanes that are in different copies would not meet.
#define __UNIMEM_LOOP_in_step                                                                                    \
    __UNIMEM_LOOP_plain __attribute__((optimize("no-unswitch-loops", "no-split-paths", "no-crossjumping",        \
                                                "no-tree-tail-merge", "no-reorder-blocks", "no-thread-jumps",    \
                                                "no-tree-ch", "no-tree-dominator-opts", "no-tree-loop-optimize", \
                                                "no-tree-sink", "no-optimize-sibling-calls", "no-strict-aliasing")))
#endif

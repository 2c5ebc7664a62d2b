// What NVSHMEM's calls need of a device: ordered accesses, a way to idle, and a way out.
#include <stdint.h>

namespace __unimem_shmem {

typedef unsigned long long Word;

template <int bytes> struct Sized;
template <> struct Sized<1> { typedef unsigned char Bits; };
template <> struct Sized<2> { typedef unsigned short Bits; };
template <> struct Sized<4> { typedef unsigned Bits; };
template <> struct Sized<8> { typedef Word Bits; };
template <class T> using Bits = typename Sized<sizeof(T)>::Bits;

template <class To, class From> __device__ inline To recast(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

__device__ inline unsigned thread_in_block() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
__device__ inline unsigned threads_in_block() { return blockDim.x * blockDim.y * blockDim.z; }

#ifdef __UNIMEM_CPU__

constexpr unsigned spins_per_pause = 1;

// Volatile accesses would make a kernel run its warps in step, which is slower.
template <class B> inline B load(const B *p) { return __atomic_load_n(p, __ATOMIC_RELAXED); }
template <class B> inline void store(B *p, B value) { __atomic_store_n(p, value, __ATOMIC_RELAXED); }
template <class B> inline B acquire(const B *p) { return __atomic_load_n(p, __ATOMIC_ACQUIRE); }
inline void fence(bool) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void give_way() { __unimem::poll(); }
inline bool now_and_then() { return true; }
inline void leave() { __unimem::leave(); }

// The block's other threads go first, then other blocks and PEs, of which there may be more than cores.
inline void idle(Word pauses) {
    static __thread unsigned turns;
    __unimem::yield();
    __unimem::Time nap = {0, 50000};
    turns++;
    if (turns % (threads_in_block() + 64)) __builtin_ia32_pause();
    else if (pauses * threads_in_block() < 1 << 16) __unimem::yield_processor();
    else __unimem::sleep_for(&nap, nullptr);
}

inline void copy(void *to, const void *from, size_t bytes, unsigned thread, unsigned) {
    if (thread == 0) __builtin_memmove(to, from, bytes);
}

#else

// A pause reads host memory, which takes as long as a round trip between two kernels.
constexpr unsigned spins_per_pause = 256;

// Volatile accesses are relaxed ones at the system's scope.
template <class B> __device__ inline B load(const B *p) { return *(const volatile B *)p; }
template <class B> __device__ inline void store(B *p, B value) { *(volatile B *)p = value; }

#if __CUDA_ARCH__ >= 700

__device__ inline unsigned acquire(const unsigned *p) {
    unsigned value;
    asm volatile("ld.acquire.sys.u32 %0, [%1];" : "=r"(value) : "l"(p) : "memory");
    return value;
}

__device__ inline Word acquire(const Word *p) {
    Word value;
    asm volatile("ld.acquire.sys.u64 %0, [%1];" : "=l"(value) : "l"(p) : "memory");
    return value;
}

__device__ inline void fence(bool wide) {
    if (wide) asm volatile("fence.acq_rel.sys;" ::: "memory");
    else asm volatile("fence.acq_rel.gpu;" ::: "memory");
}

#else // nvcc 12 compiles for sm_52 unless it is told otherwise

__device__ inline void fence(bool) { __threadfence_system(); }

template <class B> __device__ inline B acquire(const B *p) {
    B value = load(p);
    fence(true);
    return value;
}

#endif

__device__ inline void give_way() {}
// A thread has nowhere to count its calls, but a loop meets this microsecond of each half millisecond.
__device__ inline bool now_and_then() { return (clock64() & 0xfffff) < 0x800; }
__device__ inline void leave() { asm volatile("exit;"); }
__device__ inline void idle(Word) {}

// Loading several before storing any keeps enough on its way to fill the memory's bandwidth.
template <class Unit> __device__ inline size_t copy_units(void *to, const void *from, size_t bytes, unsigned thread, unsigned threads) {
    Unit *out = (Unit *)to;
    const Unit *in = (const Unit *)from;
    size_t n = bytes / sizeof(Unit), i = thread;
    for (; i + 3 * threads < n; i += 4 * threads) {
        Unit a = in[i], b = in[i + threads], c = in[i + 2 * threads], d = in[i + 3 * threads];
        out[i] = a;
        out[i + threads] = b;
        out[i + 2 * threads] = c;
        out[i + 3 * threads] = d;
    }
    for (; i < n; i += threads) out[i] = in[i];
    return n * sizeof(Unit);
}

__device__ inline void copy(void *to, const void *from, size_t bytes, unsigned thread, unsigned threads) {
    asm volatile("" ::: "memory");
    Word both = (Word)to | (Word)from;
    size_t done = both % 16 == 0 ? copy_units<uint4>(to, from, bytes, thread, threads) : 0;
    if (both % 8 == 0) done += copy_units<Word>((char *)to + done, (const char *)from + done, bytes - done, thread, threads);
    if (both % 4 == 0) done += copy_units<unsigned>((char *)to + done, (const char *)from + done, bytes - done, thread, threads);
    copy_units<char>((char *)to + done, (const char *)from + done, bytes - done, thread, threads);
}

#endif

// A thread ends rather than going on with what it has waited for in vain.
__device__ inline void pause(Word mailbox, Word pauses) {
    if (load(&((unimem_mailbox *)mailbox)->aborted)) leave();
    idle(pauses);
}

__device__ inline void await(const Word *word, Word least, Word mailbox) {
    for (Word spins = 1; acquire(word) < least; spins++)
        if (spins % spins_per_pause == 0) pause(mailbox, spins / spins_per_pause);
}

#if __CUDA_ARCH__ >= 600
#define __UNIMEM_WIDEST(atomic) atomic##_system
#else
#define __UNIMEM_WIDEST(atomic) atomic
#endif

template <class B> __device__ inline B apply(unsigned op, B *word, B value, B expected) {
    switch (op) {
    case UNIMEM_SWAP: return __UNIMEM_WIDEST(atomicExch)(word, value);
    case UNIMEM_COMPARE_SWAP: return __UNIMEM_WIDEST(atomicCAS)(word, expected, value);
    case UNIMEM_ADD: return __UNIMEM_WIDEST(atomicAdd)(word, value);
    case UNIMEM_AND: return __UNIMEM_WIDEST(atomicAnd)(word, value);
    case UNIMEM_OR: return __UNIMEM_WIDEST(atomicOr)(word, value);
    case UNIMEM_XOR: return __UNIMEM_WIDEST(atomicXor)(word, value);
    }
    return load(word);
}

} // namespace __unimem_shmem

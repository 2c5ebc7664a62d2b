// NVSHMEM's names for the operations.
#ifndef __UNIMEM_NVCC // where the host has these too
__device__ inline int nvshmem_my_pe() { return nvshmemi_self.rank; }
__device__ inline int nvshmem_n_pes() { return nvshmemi_self.size; }
__device__ inline void *nvshmem_ptr(const void *local, int pe) { return __unimem_shmem::locate((void *)local, 1, 1, pe); }
#endif
__device__ inline void nvshmem_fence() { __unimem_shmem::fence(nvshmemi_self.wide); }
__device__ inline void nvshmem_quiet() { __unimem_shmem::fence(nvshmemi_self.wide); }

// Compilers disagree on which type uint64_t is, so a signal may be either.
#define __UNIMEM_PUT_SIGNAL(name, block_name, T, S, put, put_block)                                                    \
    __device__ inline void name(T *target, const T *source, size_t n, S *word, uint64_t value, int op, int pe) {       \
        put(target, source, n, pe);                                                                                    \
        __unimem_shmem::release(word, value, op, pe);                                                                  \
    }                                                                                                                  \
    __device__ inline void block_name(T *target, const T *source, size_t n, S *word, uint64_t value, int op, int pe) { \
        put_block(target, source, n, pe);                                                                              \
        if (__unimem_shmem::thread_in_block() == 0) __unimem_shmem::release(word, value, op, pe);                      \
    }

#define __UNIMEM_TRANSFERS(put_name, get_name, T, Element)                                                             \
    __device__ inline void nvshmem_##put_name(T *target, const T *source, size_t n, int pe) {                          \
        __unimem_shmem::put((Element *)target, (const Element *)source, n, pe);                                        \
    }                                                                                                                  \
    __device__ inline void nvshmem_##get_name(T *target, const T *source, size_t n, int pe) {                          \
        __unimem_shmem::get((Element *)target, (const Element *)source, n, pe);                                        \
    }                                                                                                                  \
    __device__ inline void nvshmem_##put_name##_nbi(T *target, const T *source, size_t n, int pe) {                    \
        nvshmem_##put_name(target, source, n, pe);                                                                     \
    }                                                                                                                  \
    __device__ inline void nvshmem_##get_name##_nbi(T *target, const T *source, size_t n, int pe) {                    \
        nvshmem_##get_name(target, source, n, pe);                                                                     \
    }                                                                                                                  \
    __device__ inline void nvshmemx_##put_name##_block(T *target, const T *source, size_t n, int pe) {                 \
        __unimem_shmem::transfer_block<UNIMEM_PUT>(target, source, __unimem_shmem::bytes_of(n, sizeof(Element)), pe);  \
    }                                                                                                                  \
    __device__ inline void nvshmemx_##get_name##_block(T *target, const T *source, size_t n, int pe) {                 \
        __unimem_shmem::transfer_block<UNIMEM_GET>(source, target, __unimem_shmem::bytes_of(n, sizeof(Element)), pe);  \
    }                                                                                                                  \
    __UNIMEM_PUT_SIGNAL(nvshmem_##put_name##_signal, nvshmemx_##put_name##_signal_block, T, unsigned long,             \
                        nvshmem_##put_name, nvshmemx_##put_name##_block)                                               \
    __UNIMEM_PUT_SIGNAL(nvshmem_##put_name##_signal, nvshmemx_##put_name##_signal_block, T, unsigned long long,        \
                        nvshmem_##put_name, nvshmemx_##put_name##_block)

#define __UNIMEM_ELEMENT(name, T)                                                                                      \
    __UNIMEM_TRANSFERS(name##_put, name##_get, T, T)                                                                   \
    __device__ inline void nvshmem_##name##_p(T *target, T value, int pe) { __unimem_shmem::p(target, value, pe); }    \
    __device__ inline T nvshmem_##name##_g(const T *source, int pe) { return __unimem_shmem::g(source, pe); }

#define __UNIMEM_WORD(name, T)                                                                                         \
    __UNIMEM_ELEMENT(name, T)                                                                                          \
    __device__ inline T nvshmem_##name##_atomic_fetch(const T *source, int pe) {                                       \
        return __unimem_shmem::fetch<T>(UNIMEM_FETCH, source, 0, 0, pe);                                               \
    }                                                                                                                  \
    __device__ inline void nvshmem_##name##_atomic_set(T *target, T value, int pe) { __unimem_shmem::p(target, value, pe); } \
    __device__ inline T nvshmem_##name##_atomic_swap(T *target, T value, int pe) {                                     \
        return __unimem_shmem::fetch<T>(UNIMEM_SWAP, target, value, 0, pe);                                            \
    }

#define __UNIMEM_UPDATE(name, T, plain, fetching, op)                                                                  \
    __device__ inline void nvshmem_##name##plain(T *target, T value, int pe) { __unimem_shmem::update<T>(op, target, value, 0, pe); } \
    __device__ inline T nvshmem_##name##fetching(T *target, T value, int pe) { return __unimem_shmem::fetch<T>(op, target, value, 0, pe); }

#define __UNIMEM_INTEGER(name, T)                                                                                      \
    __UNIMEM_WORD(name, T)                                                                                             \
    __UNIMEM_UPDATE(name, T, _atomic_add, _atomic_fetch_add, UNIMEM_ADD)                                               \
    __UNIMEM_UPDATE(name, T, _atomic_and, _atomic_fetch_and, UNIMEM_AND)                                               \
    __UNIMEM_UPDATE(name, T, _atomic_or, _atomic_fetch_or, UNIMEM_OR)                                                  \
    __UNIMEM_UPDATE(name, T, _atomic_xor, _atomic_fetch_xor, UNIMEM_XOR)                                               \
    __device__ inline void nvshmem_##name##_atomic_inc(T *target, int pe) { nvshmem_##name##_atomic_add(target, 1, pe); } \
    __device__ inline T nvshmem_##name##_atomic_fetch_inc(T *target, int pe) {                                         \
        return nvshmem_##name##_atomic_fetch_add(target, 1, pe);                                                       \
    }                                                                                                                  \
    __device__ inline T nvshmem_##name##_atomic_compare_swap(T *target, T expected, T value, int pe) {                 \
        return __unimem_shmem::fetch(UNIMEM_COMPARE_SWAP, target, value, expected, pe);                                \
    }                                                                                                                  \
    __device__ inline void nvshmem_##name##_wait_until(const volatile T *word, int cmp, T value) {                     \
        __unimem_shmem::wait_until(word, cmp, value);                                                                  \
    }                                                                                                                  \
    __device__ inline void nvshmem_##name##_wait(const volatile T *word, T value) {                                    \
        __unimem_shmem::wait_until(word, NVSHMEM_CMP_NE, value);                                                       \
    }                                                                                                                  \
    __device__ inline int nvshmem_##name##_test(const volatile T *word, int cmp, T value) {                            \
        return __unimem_shmem::holds(__unimem_shmem::peek(word), cmp, value);                                          \
    }

#define __UNIMEM_SIGNAL(S)                                                                                             \
    __device__ inline void nvshmemx_signal_op(S *word, uint64_t value, int op, int pe) { __unimem_shmem::signal(word, value, op, pe); } \
    __device__ inline uint64_t nvshmem_signal_fetch(const volatile S *word) { return __unimem_shmem::peek(word); }     \
    __device__ inline uint64_t nvshmem_signal_wait_until(const volatile S *word, int cmp, uint64_t value) {            \
        return __unimem_shmem::wait_until<S>(word, cmp, value);                                                        \
    }

__UNIMEM_TRANSFERS(putmem, getmem, void, char)
__UNIMEM_ELEMENT(char, char)
__UNIMEM_ELEMENT(int8, int8_t)
__UNIMEM_ELEMENT(uint8, uint8_t)
__UNIMEM_ELEMENT(short, short)
__UNIMEM_ELEMENT(int16, int16_t)
__UNIMEM_ELEMENT(uint16, uint16_t)
__UNIMEM_WORD(float, float)
__UNIMEM_WORD(double, double)
__UNIMEM_INTEGER(int, int)
__UNIMEM_INTEGER(int32, int)
__UNIMEM_INTEGER(uint, unsigned)
__UNIMEM_INTEGER(uint32, unsigned)
__UNIMEM_INTEGER(long, long)
__UNIMEM_INTEGER(longlong, long long)
__UNIMEM_INTEGER(int64, long)
__UNIMEM_INTEGER(int64, long long)
__UNIMEM_INTEGER(ulong, unsigned long)
__UNIMEM_INTEGER(ulonglong, unsigned long long)
__UNIMEM_INTEGER(uint64, unsigned long)
__UNIMEM_INTEGER(uint64, unsigned long long)
__UNIMEM_INTEGER(size, size_t)
__UNIMEM_SIGNAL(unsigned long)
__UNIMEM_SIGNAL(unsigned long long)

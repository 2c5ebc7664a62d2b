// Pointers of 4 bytes into a window of shared memory, as Go's unimem.Ptr32.
#ifndef UNIMEM_WINDOW_H
#define UNIMEM_WINDOW_H

namespace unimem {

// The parameter that takes a *unimem.Window.
struct window {
    char *base;
};

// It has no constructor, so that it may be __shared__. ptr32<T>{} is null.
template <class T> struct ptr32 {
    unsigned offset;

    // Fails the kernel if p is neither null nor in w.
    static __device__ ptr32 to(window w, T *p) {
        unsigned long long distance = p ? (unsigned long long)p - (unsigned long long)w.base : 0;
        if (distance >> 32) __trap();
        return {(unsigned)distance};
    }

    __device__ T *get(window w) const { return offset ? (T *)(w.base + offset) : nullptr; }
    __device__ explicit operator bool() const { return offset != 0; }
    __device__ bool operator==(ptr32 other) const { return offset == other.offset; }
    __device__ bool operator!=(ptr32 other) const { return offset != other.offset; }
};

} // namespace unimem

#endif

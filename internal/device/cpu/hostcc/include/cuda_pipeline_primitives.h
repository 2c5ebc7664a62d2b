// A thread's asynchronous copies, which are done at once here.
#pragma once

// The last `zeros` of the bytes are cleared instead of copied.
inline void __pipeline_memcpy_async(void *to, const void *from, size_t bytes, size_t zeros = 0) {
    memcpy(to, from, bytes - zeros);
    memset(static_cast<char *>(to) + bytes - zeros, 0, zeros);
}
inline void __pipeline_commit() {}
inline void __pipeline_wait_prior(size_t) {}

// Finding the buffers that a system call's vectors and messages lead to. buffers.c holds those of Go's calls, and
// package capi those of C's.
#ifndef UNIMEM_PAGER_VISIT_H
#define UNIMEM_PAGER_VISIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

// A call on cached memory may be cut short, but not below this. No datagram is longer.
#define UM_SHORTEST_CALL ((size_t)1 << 20)

struct um_buffer {
    uintptr_t addr;
    size_t bytes;
    bool writes;  // the call stores into it
    size_t least; // the call can do with this many of its first bytes
};

static inline struct um_buffer um_whole_buffer(uintptr_t addr, size_t bytes, bool writes) {
    return (struct um_buffer){addr, bytes, writes, bytes};
}

// The only data of a call that may come up short.
static inline struct um_buffer um_data_buffer(uintptr_t addr, size_t bytes, bool writes) {
    return (struct um_buffer){addr, bytes, writes, bytes < UM_SHORTEST_CALL ? bytes : UM_SHORTEST_CALL};
}

// visit returns 0, or an errno that ends the search. It may shorten the buffer, down to its least. It also gets each
// vector and each message's header, before that is read, since those may themselves lie in shared memory.
struct um_visitor {
    int (*visit)(void *context, struct um_buffer *);
    void *context;
};

// The array of struct iovec that a call is given. Visiting it lowers count if a buffer has been shortened. If that is
// the first with any bytes, then the call must be given only the buffer `cut` instead.
struct um_vector {
    uintptr_t addr;
    size_t count;
    struct iovec cut; // empty unless it applies
};

// These return what has ended the search, which is EFAULT if a vector or a header cannot be read. A message is never
// changed: Linux ends the call short by itself when it meets a closed page.
int um_visit_vector(struct um_visitor, int file, struct um_vector *, bool writes);
int um_visit_message(struct um_visitor, uintptr_t header, bool writes);
int um_visit_messages(struct um_visitor, uintptr_t headers, size_t count, bool writes);

#endif

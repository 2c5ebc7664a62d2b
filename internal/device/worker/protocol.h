// What passes between a program and its worker process. doc.go gives the outline.
#ifndef UNIMEM_WORKER_PROTOCOL_H
#define UNIMEM_WORKER_PROTOCOL_H

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// The worker's descriptors at its start.
enum {
    UM_FD_CONTROL = 3, // a stream of um_request, each answered by an um_reply
    UM_FD_WORK,        // packets of um_work, never answered
    UM_FD_STATUS,      // an um_shared_status
    UM_FD_HOST,        // the host's memory
    UM_FD_SIM,         // the memory of all discrete workers
    UM_FD_PROGRAM,     // the C++ worker's executable. A worker in Go finds the program's standard error here
};

// With this variable set, the process that the program has started ends at once, and the worker is an orphan of it.
#define UM_ORPHAN_VARIABLE "UM_WORKER_IS_ORPHAN"

// A worker calls this first, while it has one thread. It inherits whatever descriptors the program's C code has open,
// and would keep their pipes from ending.
static inline void um_leave_program(void) {
    enum { CLOSE_RANGE = 436, MOST_TRIED = 1 << 16 }; // Linux has that call from 5.9 on
    if (syscall(CLOSE_RANGE, UM_FD_PROGRAM + 1, UINT_MAX, 0))
        for (int file = UM_FD_PROGRAM + 1; file < MOST_TRIED; file++) close(file);
    if (getenv(UM_ORPHAN_VARIABLE) && fork() != 0) _exit(0);
}

enum um_request_kind {
    UM_ATTACH_IN_PLACE, // addr and bytes: the user's view
    UM_ATTACH_DISCRETE,
    UM_BACK,
    UM_UNBACK,
    UM_MAP_IN_PLACE,
    UM_MAP_PEER,
    UM_UNMAP,    // in place, or a peer's
    UM_LOAD,     // the text is a description of that many bytes, for the checker, and then code; answers with a module
    UM_FUNCTION, // addr: a module; the text is a symbol, a NUL and a name; bytes: whether it waits; answers with a
                 // kernel
    UM_VARIABLE, // addr: a module; the text is the symbol of a pointer; answers with its value
    UM_SET,      // the text goes to addr
    UM_UNLOAD,   // addr: a module, whose kernels have finished
    UM_MADE,     // addr and bytes: an allocation; the text is the time, in 8 bytes, and its name, if any, in quotes
    UM_FREED_AT, // addr: an allocation; the text is the time
    UM_IMPORT,   // addr and bytes: where to map the descriptor that comes with the request
    UM_RELEASE,
    UM_GET,    // addr and bytes: a variable; answers with its contents
    UM_SHADOW, // bytes: the size of the file of shadow.h, whose descriptor comes with the request
};

// text_bytes of text follow each of these. A reply's text is an error. The contents that UM_GET asks for follow a reply
// that has none.
struct um_request {
    uint64_t kind, addr, bytes, text_bytes;
};

struct um_reply {
    uint64_t value, text_bytes;
};

// A worker makes a queue when the first work with its number arrives. After UM_CLOSE_QUEUE that queue finishes the
// work that it has and ends, and further work with the same number makes a new one.
enum um_work_kind {
    UM_COPY,
    UM_ZERO,
    UM_LAUNCH,
    UM_FENCE,
    UM_FOLLOW,
    UM_GRANT,
    UM_CLOSE_QUEUE,
    UM_START_STOPWATCH,
    UM_STOP_STOPWATCH
};

#define UM_MAX_PARAM_BYTES 32768
#define UM_MAX_QUEUES 4096
#define UM_TIMES_RING 1024

// The parameters follow a launch, in the same packet.
struct um_work {
    uint32_t kind, queue, timed;
    uint64_t dst, src, bytes;
    uint64_t other, seq;
    uint64_t kernel;
    uint32_t blocks[3], threads[3], shared_bytes;
    uint32_t cooperative; // all blocks of the launch must run at once
};

// What the queue's next launch may touch follows an UM_GRANT, whose bytes is the size of that list
// and whose seq is the launch's time. A long list takes several packets.
struct um_grant {
    uint64_t addr, bytes, shift, writable;
    // If these are not 0, the entry grants nothing. It says that the bytes are an output, in the sense of shadow.h.
    uint64_t element_bytes, launch;
};

struct um_grants {
    uint64_t time, count;
};

// How far the queue with one number has got. Fences go on counting up when a new queue takes the number.
struct um_progress {
    uint64_t reached; // the last fence
    uint32_t changes; // a futex
    uint32_t waiters;
    int64_t stopwatch;     // for how long it has run, up to its last start or stop
    int64_t running_since; // 0 while the stopwatch stands
} __attribute__((aligned(64)));

struct um_times {
    int64_t start, end;
};

// Both processes map the shared status, so the program sees a fence without asking. Its file at first
// ends before times, and um_set_times extends it. Otherwise mlockall would make all 64 MiB resident.
struct um_shared_status {
    struct um_progress queues[UM_MAX_QUEUES];
    char failure[448]; // why the worker has exited
    int64_t dma_get_bytes, dma_put_bytes;
    struct um_times times[UM_MAX_QUEUES][UM_TIMES_RING]; // of timed work, by fence
};

// The worker calls this before it announces a timed fence. It returns an error number, or 0.
static inline int um_set_times(struct um_shared_status *shared_status, uint32_t queue, uint64_t seq,
                               struct um_times times) {
    struct um_times *ring = shared_status->times[queue];
    off_t offset = (char *)ring - (char *)shared_status;
    int error = EINTR;
    while (error == EINTR) error = posix_fallocate(UM_FD_STATUS, offset, sizeof shared_status->times[queue]);
    if (!error) ring[seq % UM_TIMES_RING] = times;
    return error;
}

static inline int um_reached(const struct um_progress *p, uint64_t seq) {
    return __atomic_load_n(&p->reached, __ATOMIC_SEQ_CST) >= seq;
}

static inline void um_announce(struct um_progress *p, uint64_t seq) {
    __atomic_store_n(&p->reached, seq, __ATOMIC_SEQ_CST);
    __atomic_add_fetch(&p->changes, 1, __ATOMIC_SEQ_CST);
    if (__atomic_load_n(&p->waiters, __ATOMIC_SEQ_CST)) syscall(SYS_futex, &p->changes, FUTEX_WAKE, INT_MAX, 0, 0, 0);
}

// A worker calls this for UM_START_STOPWATCH and UM_STOP_STOPWATCH.
static inline void um_set_stopwatch(struct um_progress *p, int running) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    int64_t now = t.tv_sec * 1000000000LL + t.tv_nsec;
    if (p->running_since) __atomic_add_fetch(&p->stopwatch, now - p->running_since, __ATOMIC_SEQ_CST);
    p->running_since = running ? now : 0;
}

// May return early. A null timeout is none.
static inline void um_sleep_until(struct um_progress *p, uint64_t seq, const struct timespec *timeout) {
    __atomic_add_fetch(&p->waiters, 1, __ATOMIC_SEQ_CST);
    uint32_t changes = __atomic_load_n(&p->changes, __ATOMIC_SEQ_CST);
    if (!um_reached(p, seq)) syscall(SYS_futex, &p->changes, FUTEX_WAIT, changes, timeout, 0, 0);
    __atomic_sub_fetch(&p->waiters, 1, __ATOMIC_SEQ_CST);
}

#endif

// The C library's system calls that are given data, or room for it. Each holds its buffers that are shared memory.
// One call stays one, since a datagram or a short write must not be cut. It may come up short, where the host has no
// room for all of its data.
#undef _FORTIFY_SOURCE
#include <fcntl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "hold.h"
#include "next.h"

// Defines a function that takes the holds, which are an expression in h, and calls the C library's.
#define SYSTEM_CALL(Result, name, params, args, holds)                                       \
    Result name params;                                                                      \
    DECLARE_NEXT(name)                                                                       \
    static __attribute__((noinline)) Result held_##name(struct um_holds *h, UNPACK params) { \
        return UM_HELD_CALL(h, NEXT(name) args, -1);                                         \
    }                                                                                        \
    Result name params {                                                                     \
        struct um_holds taken = {0}, *h = &taken;                                            \
        if (um_any_shared()) holds;                                                          \
        return h->count || h->error ? held_##name(h, UNPACK args) : NEXT(name) args;         \
    }
#define UNPACK(...) __VA_ARGS__

// An offset always has 64 bits here, so the forms with 64 in their names are the same functions.
#define ALIAS(name, of) __typeof__(of) name __attribute__((alias(#of)));

#define LOADS_BYTES (bytes = um_hold_data(h, p, bytes, UM_LOADS))
#define STORES_BYTES (bytes = um_hold_data(h, p, bytes, UM_STORES))
#define LOADS_VECTOR um_hold_vector(h, file, &parts, &count, UM_LOADS)
#define STORES_VECTOR um_hold_vector(h, file, &parts, &count, UM_STORES)

SYSTEM_CALL(ssize_t, read, (int file, void *p, size_t bytes), (file, p, bytes), STORES_BYTES)
SYSTEM_CALL(ssize_t, write, (int file, const void *p, size_t bytes), (file, p, bytes), LOADS_BYTES)
SYSTEM_CALL(ssize_t, pread, (int file, void *p, size_t bytes, off_t at), (file, p, bytes, at), STORES_BYTES)
SYSTEM_CALL(ssize_t, pwrite, (int file, const void *p, size_t bytes, off_t at), (file, p, bytes, at), LOADS_BYTES)
ALIAS(pread64, pread)
ALIAS(pwrite64, pwrite)

// std::ofstream writes with writev.
SYSTEM_CALL(ssize_t, readv, (int file, const struct iovec *parts, int count), (file, parts, count), STORES_VECTOR)
SYSTEM_CALL(ssize_t, writev, (int file, const struct iovec *parts, int count), (file, parts, count), LOADS_VECTOR)
SYSTEM_CALL(ssize_t, preadv, (int file, const struct iovec *parts, int count, off_t at), (file, parts, count, at),
            STORES_VECTOR)
SYSTEM_CALL(ssize_t, pwritev, (int file, const struct iovec *parts, int count, off_t at), (file, parts, count, at),
            LOADS_VECTOR)
SYSTEM_CALL(ssize_t, preadv2, (int file, const struct iovec *parts, int count, off_t at, int flags),
            (file, parts, count, at, flags), STORES_VECTOR)
SYSTEM_CALL(ssize_t, pwritev2, (int file, const struct iovec *parts, int count, off_t at, int flags),
            (file, parts, count, at, flags), LOADS_VECTOR)
ALIAS(preadv64, preadv)
ALIAS(pwritev64, pwritev)
ALIAS(preadv64v2, preadv2)
ALIAS(pwritev64v2, pwritev2)

static void hold_sender(struct um_holds *h, __SOCKADDR_ARG from, const socklen_t *length) {
    if (!from.__sockaddr__ || !length) return;
    um_hold_bytes(h, length, sizeof *length, UM_STORES);
    if (!h->error) um_hold_bytes(h, from.__sockaddr__, *length, UM_STORES);
}

SYSTEM_CALL(ssize_t, recv, (int file, void *p, size_t bytes, int flags), (file, p, bytes, flags), STORES_BYTES)
SYSTEM_CALL(ssize_t, send, (int file, const void *p, size_t bytes, int flags), (file, p, bytes, flags), LOADS_BYTES)
SYSTEM_CALL(ssize_t, recvfrom, (int file, void *p, size_t bytes, int flags, __SOCKADDR_ARG from, socklen_t *length),
            (file, p, bytes, flags, from, length), (STORES_BYTES, hold_sender(h, from, length)))
SYSTEM_CALL(ssize_t, sendto,
            (int file, const void *p, size_t bytes, int flags, __CONST_SOCKADDR_ARG to, socklen_t length),
            (file, p, bytes, flags, to, length), (LOADS_BYTES, um_hold_bytes(h, to.__sockaddr__, length, UM_LOADS)))
SYSTEM_CALL(ssize_t, recvmsg, (int file, struct msghdr *message, int flags), (file, message, flags),
            um_visit_message(um_holder(h), (uintptr_t)message, true))
SYSTEM_CALL(ssize_t, sendmsg, (int file, const struct msghdr *message, int flags), (file, message, flags),
            um_visit_message(um_holder(h), (uintptr_t)message, false))
SYSTEM_CALL(int, recvmmsg, (int file, struct mmsghdr *messages, unsigned count, int flags, struct timespec *timeout),
            (file, messages, count, flags, timeout), um_visit_messages(um_holder(h), (uintptr_t)messages, count, true))
SYSTEM_CALL(int, sendmmsg, (int file, struct mmsghdr *messages, unsigned count, int flags),
            (file, messages, count, flags), um_visit_messages(um_holder(h), (uintptr_t)messages, count, false))

SYSTEM_CALL(ssize_t, getrandom, (void *p, size_t bytes, unsigned flags), (p, bytes, flags), STORES_BYTES)
SYSTEM_CALL(int, getentropy, (void *p, size_t bytes), (p, bytes), STORES_BYTES)

// With _FORTIFY_SOURCE a program calls these instead, wherever the compiler knows the size of the buffer.
SYSTEM_CALL(ssize_t, __read_chk, (int file, void *p, size_t bytes, size_t room), (file, p, bytes, room), STORES_BYTES)
SYSTEM_CALL(ssize_t, __pread_chk, (int file, void *p, size_t bytes, off_t at, size_t room), (file, p, bytes, at, room),
            STORES_BYTES)
SYSTEM_CALL(ssize_t, __recv_chk, (int file, void *p, size_t bytes, size_t room, int flags),
            (file, p, bytes, room, flags), STORES_BYTES)
SYSTEM_CALL(ssize_t, __recvfrom_chk,
            (int file, void *p, size_t bytes, size_t room, int flags, __SOCKADDR_ARG from, socklen_t *length),
            (file, p, bytes, room, flags, from, length), (STORES_BYTES, hold_sender(h, from, length)))
ALIAS(__pread64_chk, __pread_chk)

// What the host and the kernels of a symmetric heap share. It is C for the one and C++ for the others.
// Programs that nvcc has built hold all of this, so a later release may add to it and must change nothing.
#ifndef UNIMEM_SYMMETRIC_LAYOUT_H
#define UNIMEM_SYMMETRIC_LAYOUT_H

enum {
    UNIMEM_MAX_PES = 4096,
    UNIMEM_REMOTE = 255, // the local rank of a PE whose segment is not mapped here
    UNIMEM_REQUESTS = 64,
    UNIMEM_PAYLOAD_BYTES = 4096,
    UNIMEM_HEADER_BYTES = 2 << 20, // of a segment, before its heap
};

enum unimem_op {
    UNIMEM_PUT,
    UNIMEM_GET,
    UNIMEM_FETCH,
    UNIMEM_SWAP,
    UNIMEM_COMPARE_SWAP,
    UNIMEM_ADD,
    UNIMEM_AND,
    UNIMEM_OR,
    UNIMEM_XOR,
};

// What a kernel has done wrong in one of NVSHMEM's calls.
enum unimem_misuse {
    UNIMEM_BAD_RANK = 1,
    UNIMEM_NOT_SYMMETRIC,
    UNIMEM_NOT_ALIGNED,
    UNIMEM_BAD_COMPARISON,
    UNIMEM_BAD_SIGNAL_OP
};

// Each module has one, for the PE that compiled it. Mapped segments lie a stride apart, by local rank.
struct unimem_pe {
    unsigned long long segment, stride, heap_bytes, mailbox;
    int rank, size, local_rank;
    int wide; // some PE is outside this GPU's context
    unsigned char local_ranks[UNIMEM_MAX_PES];
};

// The start of a segment. Only its PE's kernels use it, so their atomics never cross to the host.
struct unimem_header {
    unsigned long long tickets, turns[UNIMEM_REQUESTS];
    unsigned has_reported;
};

// An operation on a remote PE, which a kernel hands to the host. Ticket t takes request t % UNIMEM_REQUESTS
// in its turn, t / UNIMEM_REQUESTS. The kernel sets posted to t + 1, and the host then sets done to that.
struct unimem_request {
    unsigned long long posted, done;
    unsigned long long op, rank, offset, bytes, value, expected;
    unsigned long long local; // if not 0, the data is at this offset of the PE's own segment
    unsigned long long unused[7];
    char payload[UNIMEM_PAYLOAD_BYTES];
};

// Host memory of one PE, which its kernels use in place. Through it they learn that the run is aborted, report a misuse
// of a call, and hand over requests.
struct unimem_mailbox {
    unsigned long long aborted, misuse, detail, unused[13];
    struct unimem_request requests[UNIMEM_REQUESTS];
};

// A PE's arrival at its seq-th collective call. seq is written last. A barrier slot has two, for even and odd
// calls, since a PE may be one call ahead of another that has yet to read its last.
struct unimem_arrival {
    unsigned long long seq, rank, kind, args[3], unused[2];
};

#endif

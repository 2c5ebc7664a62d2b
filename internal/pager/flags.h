// The flags of a block. pager.h has the table of the states.
#ifndef UNIMEM_PAGER_FLAGS_H
#define UNIMEM_PAGER_FLAGS_H

#include <stdint.h>

typedef uint64_t um_flags;

enum um_flag {
    // A block of an allocation has exactly one of these states. A free block has none.
    DIRTY = 1 << 0,
    CLEAN = 1 << 1,
    INVALID = 1 << 2,
    ARRIVING = 1 << 3,
    LOST = 1 << 4,

    BLANK = 1 << 5, // it reads as zeros, which the host's copy does not hold yet

    // The protection of the whole block in the user's view.
    READABLE = 1 << 6,
    WRITABLE = 1 << 7, // implies READABLE

    HELD_READ = 1 << 8,       // a hold keeps it readable
    HELD_WRITE = 1 << 9,      // a hold keeps it writable
    LEASED = 1 << 10,         // it has a lease, which may have run out
    FILLING = 1 << 11,        // a thread is backing or zeroing the host's copy, outside the lock
    UPLOADED_EARLY = 1 << 12, // it was uploaded ahead of a launch, and no launch has used it since
    WANTED_READ = 1 << 13,    // it is being prefetched to the host, and is to be opened once it is there
    WANTED_WRITE = 1 << 14,
    INTACT = 1 << 15, // if it is invalid or arriving: only a prefetch made it so, and the host's copy is still right
};

// That device's replica has the block, which is then not writable.
#define COPIED(device) (1ULL << (16 + (device)))
#define COPIED_ANYWHERE (COPIED(16) - COPIED(0))

// These two say that one of the block's page masks applies. Any change of state ends them, also one to the same state.
#define PARTLY_DIRTY (1ULL << 32)   // it is dirty, but its home lacks only a few pages
#define PARTLY_FETCHED (1ULL << 33) // it is invalid, but a few pages have been fetched or are on their way

// Those few pages allow more than the block does, until the block's protection is next set.
#define PARTLY_READABLE (1ULL << 34)
#define PARTLY_WRITABLE (1ULL << 35)

#define TWINNED (1ULL << 36) // it has a twin; see twin.c

// It is dirty, and its home has the bytes of its snapshot; see snapshot.c. Any change of state ends this too.
#define SNAPPED (1ULL << 37)

#define STAMPED (1ULL << 38) // work has written it whose results depend on an alarm; see alarm.c

#define UM_FLAGS 39
#define ALL_FLAGS (~0ULL)

#define STATE (DIRTY | CLEAN | INVALID | ARRIVING | LOST)
#define PROTECTION (READABLE | WRITABLE)
#define PARTLY_OPEN (PARTLY_READABLE | PARTLY_WRITABLE)
#define HELD (HELD_READ | HELD_WRITE)
#define WANTED (WANTED_READ | WANTED_WRITE)

#endif

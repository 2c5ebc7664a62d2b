// What passes between a compiled module and the worker that loads it. Images hold such modules, so every later
// worker must keep to this: a member or a constant may be added at the end, and nothing may change.
#ifndef UNIMEM_ABI_H
#define UNIMEM_ABI_H

// A module's thread-local variables, of which the __shared__ ones are most, lie at a fixed distance from the thread
// pointer, %fs. All modules use the same bytes, which start undefined, since a host thread runs one block at a time.
// The thread pointer is aligned to 1,024 bytes.
enum { UNIMEM_BLOCK_MEMORY_OFFSET = 1 << 20, UNIMEM_BLOCK_MEMORY_BYTES = 32 << 20 };

// A worker exports this if it has block memory and unimem_launch's schedule. The first release has neither.
extern "C" __attribute__((weak, visibility("default"))) const char unimem_worker_schedules;

// A thread of a block, while it is not running. All else that it needs is on its own stack.
struct unimem_thread {
    void *stack, *frame, *code; // rsp, rbp and rip
    unsigned short x, y, z, rank;
};

enum unimem_warp_function {
    UNIMEM_ACTIVE_MASK, // the value is the call's place in the source
    UNIMEM_SYNC_WARP,
    UNIMEM_SHUFFLE,
    UNIMEM_BALLOT, // the result's low half has the lanes that voted yes, and its high half all that voted
    UNIMEM_MATCH,  // the result's low half has the lanes with an equal value, and its high half all lanes
    UNIMEM_REDUCE_ADD,
    UNIMEM_REDUCE_MIN, // of 64-bit numbers with a sign, as is the next
    UNIMEM_REDUCE_MAX,
    UNIMEM_REDUCE_AND,
    UNIMEM_REDUCE_OR,
    UNIMEM_REDUCE_XOR,
};

// A warp is 32 threads, its lanes. Before a lane passes control on, it sets its bit in one of the masks, or in none
// if it is at the block's barrier.
struct unimem_warp {
    unsigned long long value[32];  // a warp function's operand, or a stepping lane's place in the code
    unsigned long long result[32]; // of the warp function
    unsigned long long call[32];   // an unimem_warp_function << 32 | the mask of lanes that are to make it
    unsigned source[32];           // the lane that a shuffle reads
    unsigned suspicion[32];        // grows, by 256 for a clear sign, when a stepping lane does what a spin loop does
    unsigned returned;
    unsigned meeting;  // in a warp function
    unsigned yielded;  // able to go on, but perhaps waiting for other threads
    unsigned stepping; // able to go on, once no other lane is at an earlier place
};

// The warps of a block take turns. Within a turn, the module passes control from lane to lane by itself.
struct unimem_turn {
    struct unimem_thread *current, *first_lane;
    struct unimem_warp *warp;
    unsigned still_to_run; // lanes
    unsigned votes, tally; // at the barrier being reached, and at the one last passed
    unsigned barrier_is_for_grid;
    unsigned block[3]; // the index of the block
    // Begins the next turn, which may be of the next block. Leaves still_to_run zero after the last block.
    // Returns null, or why the kernel cannot go on.
    const char *(*pass)(struct unimem_turn *);
};

// What a module says when it has the worker schedule its threads.
struct unimem_threads {
    unsigned block[3];                 // the index of the block
    unsigned first;                    // the threads of this block before it have returned
    unsigned long long blocks_to_come; // after this one
    void (*body)();                    // where a thread starts, unless it is running. It never returns
};

// The kind of an access is a sum of these.
enum unimem_access {
    UNIMEM_READ = 1,
    UNIMEM_WRITE = 2,
    UNIMEM_ATOMIC = 4,      // or volatile
    UNIMEM_COUNTS = 8,      // an atomic sum, whose value means nothing before all have added to it
    UNIMEM_RELEASES = 16,   // a fence comes before it. A fence alone has no bytes
    UNIMEM_MISALIGNED = 32, // its address is no multiple of its bytes, and must be
    UNIMEM_EXCHANGES = 64,  // an atomic write that returns the old value, which is often ignored and may be undefined
};

// Only modules that were compiled with checks use this. Their threads are scheduled from the start.
struct unimem_checker {
    // Comes before each access. site is the address of the code that makes it. Returns null, or why the kernel fails.
    const char *(*access)(unsigned long long addr, unsigned long long bytes, unsigned kind, const void *site);
};

struct unimem_launch {
    unsigned blocks[3], threads[3]; // each at least 1
    unsigned shared_bytes;          // dynamic __shared__ memory for each block
    const void *params;             // the packed arguments, aligned to 64 bytes
    // Ends the worker and reports message as the reason why this kernel failed. It does not return.
    void (*fail)(const char *message);
    const struct unimem_checker *checker; // null unless the device checks
    // Returns the first turn, in which no lane has run. A call of an entry point may call it once.
    struct unimem_turn *(*schedule)(const struct unimem_threads *);
    unsigned cooperative; // whether all blocks run at once
};

// A kernel's entry point runs the blocks [first, end) of a launch, numbered with x fastest, and
// returns when they are done. Many threads call it at once, for one launch or for several.
typedef void unimem_entry(const struct unimem_launch *, unsigned long long first, unsigned long long end);

#endif

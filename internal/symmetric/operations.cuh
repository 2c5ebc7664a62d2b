// Put, get, atomics and waits, on a PE whose segment is mapped or through the host.
enum { NVSHMEM_CMP_EQ, NVSHMEM_CMP_NE, NVSHMEM_CMP_GT, NVSHMEM_CMP_LE, NVSHMEM_CMP_LT, NVSHMEM_CMP_GE };
enum { NVSHMEM_SIGNAL_SET = 9, NVSHMEM_SIGNAL_ADD };

#ifdef __UNIMEM_NVCC
static // each translation unit registers its own
#endif
__constant__ unimem_pe nvshmemi_self;

namespace __unimem_shmem {

__device__ inline unimem_mailbox *mailbox() { return (unimem_mailbox *)nvshmemi_self.mailbox; }
__device__ inline unimem_header *header() { return (unimem_header *)nvshmemi_self.segment; }

// The host finds the first misuse, and aborts the run with it.
__device__ __attribute__((noinline)) inline void report_misuse(unimem_misuse what, Word detail) {
    if (atomicExch(&header()->has_reported, 1u) == 0) {
        store(&mailbox()->detail, detail);
        fence(true);
        store(&mailbox()->misuse, (Word)what);
    }
    leave();
}

// Any call that reads another PE's memory may be one turn of a loop that waits for it.
__device__ inline void may_be_spinning() {
    if (now_and_then() && load(&mailbox()->aborted)) leave();
    give_way();
}

__device__ inline bool symmetric(const void *p, size_t bytes) {
    Word offset = (Word)p - nvshmemi_self.segment - UNIMEM_HEADER_BYTES;
    return offset < nvshmemi_self.heap_bytes && bytes <= nvshmemi_self.heap_bytes - offset;
}

__device__ inline void check(const void *p, size_t bytes, size_t alignment) {
    if (!symmetric(p, bytes)) report_misuse(UNIMEM_NOT_SYMMETRIC, (Word)p);
    if ((Word)p % alignment) report_misuse(UNIMEM_NOT_ALIGNED, (Word)p);
}

// Returns null for a remote PE.
template <class T> __device__ inline T *locate(T *p, size_t bytes, size_t alignment, int pe) {
    if ((unsigned)pe >= (unsigned)nvshmemi_self.size) report_misuse(UNIMEM_BAD_RANK, pe);
    check(p, bytes, alignment);
    int local_rank = nvshmemi_self.local_ranks[pe];
    return local_rank == UNIMEM_REMOTE ? nullptr : (T *)((Word)p + (local_rank - nvshmemi_self.local_rank) * nvshmemi_self.stride);
}

} // namespace __unimem_shmem

// Reaching one of these two gives a kernel its traits, so they must keep their symbols.
extern "C" __device__ __attribute__((noinline)) inline void unimem_shmem_waits(unsigned long long pauses) {
    __unimem_shmem::pause(nvshmemi_self.mailbox, pauses);
}

// The operation is complete when this returns, so a fence has nothing to wait for.
extern "C" __device__ __attribute__((noinline)) inline unsigned long long unimem_shmem_forwards(
    unsigned op, int pe, const void *remote, void *local, size_t bytes, unsigned long long value, unsigned long long expected) {
    using namespace __unimem_shmem;
    const bool by_reference = op <= UNIMEM_GET && bytes > UNIMEM_PAYLOAD_BYTES && symmetric(local, bytes);
    for (size_t at = 0, n; at < bytes; at += n) {
        n = by_reference || bytes - at < UNIMEM_PAYLOAD_BYTES ? bytes - at : (size_t)UNIMEM_PAYLOAD_BYTES;
        Word ticket = atomicAdd(&header()->tickets, 1ull);
        Word *turn = &header()->turns[ticket % UNIMEM_REQUESTS];
        unimem_request *r = &mailbox()->requests[ticket % UNIMEM_REQUESTS];
        await(turn, ticket / UNIMEM_REQUESTS, nvshmemi_self.mailbox);
        r->op = op;
        r->rank = pe;
        r->offset = (Word)remote + at - nvshmemi_self.segment;
        r->bytes = n;
        r->value = value;
        r->expected = expected;
        r->local = by_reference ? (Word)local - nvshmemi_self.segment : 0;
        if (op == UNIMEM_PUT && !by_reference) copy(r->payload, (char *)local + at, n, 0, 1);
        fence(true);
        store(&r->posted, ticket + 1);
        await(&r->done, ticket + 1, nvshmemi_self.mailbox);
        if (op == UNIMEM_GET && !by_reference) copy((char *)local + at, r->payload, n, 0, 1);
        value = load(&r->value);
        fence(true);
        store(turn, ticket / UNIMEM_REQUESTS + 1);
    }
    return value;
}

namespace __unimem_shmem {

template <class T> __device__ inline void p(T *target, T value, int pe) {
    if (T *there = locate(target, sizeof(T), sizeof(T), pe)) return store((Bits<T> *)there, recast<Bits<T>>(value));
    T copied = value; // so that value itself needs no address
    unimem_shmem_forwards(UNIMEM_PUT, pe, target, &copied, sizeof(T), 0, 0);
}

template <class T> __device__ inline T g(const T *source, int pe) {
    may_be_spinning();
    if (const T *there = locate(source, sizeof(T), sizeof(T), pe)) return recast<T>(load((const Bits<T> *)there));
    T value;
    unimem_shmem_forwards(UNIMEM_GET, pe, source, &value, sizeof(T), 0, 0);
    return value;
}

// A count that overflows becomes one that no heap has.
__device__ inline size_t bytes_of(size_t n, size_t size) { return n > ~0ull / size ? ~0ull : n * size; }

template <unsigned op>
__device__ inline void transfer(const void *remote, const void *local, size_t bytes, int pe, unsigned thread, unsigned threads) {
    if (bytes == 0) return;
    if (op == UNIMEM_GET) may_be_spinning();
    void *there = locate((void *)remote, bytes, 1, pe);
    void *here = (void *)local;
    if (!there && thread == 0) unimem_shmem_forwards(op, pe, remote, here, bytes, 0, 0);
    if (there) copy(op == UNIMEM_PUT ? there : here, op == UNIMEM_PUT ? here : there, bytes, thread, threads);
}

template <class T> __device__ inline void put(T *target, const T *source, size_t n, int pe) {
    // One element may be a flag, which must be stored once and whole.
    if (n == 1) p(target, *source, pe);
    else transfer<UNIMEM_PUT>(target, source, bytes_of(n, sizeof(T)), pe, 0, 1);
}

template <class T> __device__ inline void get(T *target, const T *source, size_t n, int pe) {
    if (n == 1) *target = g(source, pe);
    else transfer<UNIMEM_GET>(source, target, bytes_of(n, sizeof(T)), pe, 0, 1);
}

template <unsigned op> __device__ inline void transfer_block(const void *remote, const void *local, size_t bytes, int pe) {
    __syncthreads();
    transfer<op>(remote, local, bytes, pe, thread_in_block(), threads_in_block());
    __syncthreads();
}

template <class T> __device__ inline T update(unsigned op, const T *target, T value, T expected, int pe) {
    typedef Bits<T> B;
    B v = recast<B>(value), e = recast<B>(expected);
    B *there = (B *)locate(target, sizeof(T), sizeof(T), pe);
    return recast<T>(there ? apply(op, there, v, e) : (B)unimem_shmem_forwards(op, pe, target, nullptr, sizeof(T), v, e));
}

// What it returns may say that a lock is taken, so later accesses stay behind it.
template <class T> __device__ inline T fetch(unsigned op, const T *target, T value, T expected, int pe) {
    may_be_spinning();
    T old = update(op, target, value, expected, pe);
    fence(nvshmemi_self.wide);
    return old;
}

template <class T> __device__ inline void signal(T *word, Word value, int op, int pe) {
    if (op != NVSHMEM_SIGNAL_SET && op != NVSHMEM_SIGNAL_ADD) report_misuse(UNIMEM_BAD_SIGNAL_OP, op);
    if (op == NVSHMEM_SIGNAL_SET) p((Word *)word, value, pe);
    else update(UNIMEM_ADD, (Word *)word, value, 0ull, pe);
}

template <class T> __device__ inline void release(T *word, Word value, int op, int pe) {
    fence(nvshmemi_self.wide);
    signal(word, value, op, pe);
}

template <class T> __device__ inline bool holds(T seen, int cmp, T value) {
    switch (cmp) {
    case NVSHMEM_CMP_EQ: return seen == value;
    case NVSHMEM_CMP_NE: return seen != value;
    case NVSHMEM_CMP_GT: return seen > value;
    case NVSHMEM_CMP_LE: return seen <= value;
    case NVSHMEM_CMP_LT: return seen < value;
    case NVSHMEM_CMP_GE: return seen >= value;
    }
    report_misuse(UNIMEM_BAD_COMPARISON, cmp);
    return false;
}

template <class T> __device__ inline T wait_until(const volatile T *word, int cmp, T value) {
    check((const T *)word, sizeof(T), sizeof(T));
    for (Word spins = 1;; spins++) {
        T seen = recast<T>(acquire((const Bits<T> *)word));
        if (holds(seen, cmp, value)) return seen;
        if (spins % spins_per_pause == 0) unimem_shmem_waits(spins / spins_per_pause);
    }
}

// A loop around this is a wait, and must end with the run too.
template <class T> __device__ inline T peek(const volatile T *word) {
    check((const T *)word, sizeof(T), sizeof(T));
    if (now_and_then()) unimem_shmem_waits(0);
    return recast<T>(acquire((const Bits<T> *)word));
}

} // namespace __unimem_shmem

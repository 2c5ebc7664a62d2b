// Barriers of a block and of a grid, and memory fences.
#pragma once

#include "thread.h"

// The first pass's call graph shows which kernels reach this.
extern "C" inline void unimem_syncs_grid() {}

namespace __unimem {

__UNIMEM_WAIT void barrier() { suspend(arrive()); }

// Returns how many of the threads that have not returned say yes.
__UNIMEM_WAIT int vote(bool yes) {
    arrive()->votes += yes;
    suspend(turn);
    return turn->tally;
}

__UNIMEM_RUNTIME void wait_for_grid() {
    arrive()->barrier_is_for_grid = true;
    suspend(turn);
}

inline void sync_grid() {
    unimem_syncs_grid();
    wait_for_grid();
}

} // namespace __unimem

inline void __syncthreads() { __unimem::barrier(); }
inline int __syncthreads_count(int predicate) { return __unimem::vote(predicate); }
inline int __syncthreads_or(int predicate) { return __unimem::vote(predicate) != 0; }
inline int __syncthreads_and(int predicate) { return __unimem::vote(!predicate) == 0; }

inline void __threadfence_block() {
    __atomic_signal_fence(__ATOMIC_SEQ_CST); // one host thread runs the whole block
    __unimem::poll();
}
inline void __threadfence() {
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    __unimem::poll();
}
inline void __threadfence_system() { __threadfence(); }

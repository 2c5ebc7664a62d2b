// The locks of the pager and of mirrors. Each has a rank, and a thread waits only for a lock of a higher rank than
// all that it holds. Package invariant documents that order, and invariants.c checks it.
#ifndef UNIMEM_PAGER_LOCK_H
#define UNIMEM_PAGER_LOCK_H

#include <pthread.h>

#include "base.h"

enum um_rank {
    UM_RANK_SEGMENT,
    UM_RANK_SYNC_QUEUE,
    UM_RANK_FLUSHER,
    UM_RANK_HEADERS,
    UM_RANK_STAGING,
    UM_RANK_REGION,
    UM_RANK_QUEUE,
    UM_RANK_SNAPSHOTS,
    UM_RANK_TIMES,
    UM_RANK_LOSS,
    UM_RANK_FENCE,
    UM_RANK_CACHE,
    UM_RANK_TRACE,
    UM_RANKS,
};

struct um_lock {
    pthread_mutex_t mutex;
    enum um_rank rank;
    bool spins;
};

#define UM_LOCK_INIT(rank) ((struct um_lock){PTHREAD_MUTEX_INITIALIZER, rank, false})
// For a lock that is contended, and held briefly: a waiter spins for a while before it sleeps.
#define UM_SPINNING_LOCK_INIT(rank) ((struct um_lock){PTHREAD_MUTEX_INITIALIZER, rank, true})

#ifdef UM_INVARIANTS
void um_verify_lock_order(enum um_rank, uintptr_t key); // before a thread waits for a lock
void um_verify_no_lock_from(enum um_rank);              // the thread holds no lock of this rank or a higher one
void um_note_locked(enum um_rank, uintptr_t key);
void um_note_unlocked(enum um_rank);
#else
#define um_verify_lock_order(rank, key) ((void)(key))
#define um_verify_no_lock_from(rank) ((void)0)
#define um_note_locked(rank, key) ((void)(key))
#define um_note_unlocked(rank) ((void)0)
#endif

// Set while the thread is in a device's launch, for which it holds the locks that serving a fault would need.
extern __thread bool um_is_launching;

void um_spin_then_lock(pthread_mutex_t *);

// Takes one of several locks of the same rank. They must come in the order of their keys, which are not 0.
static inline void um_lock_in_order(struct um_lock *lock, uintptr_t key) {
    um_verify_lock_order(lock->rank, key);
    if (!lock->spins)
        pthread_mutex_lock(&lock->mutex);
    else if (pthread_mutex_trylock(&lock->mutex))
        um_spin_then_lock(&lock->mutex);
    um_note_locked(lock->rank, key);
}

static inline void um_lock(struct um_lock *lock) { um_lock_in_order(lock, 0); }

// This never waits, so it may be called out of order.
static inline bool um_try_lock(struct um_lock *lock) {
    if (pthread_mutex_trylock(&lock->mutex)) return false;
    um_note_locked(lock->rank, 0);
    return true;
}

// Reports whether it got the lock before the deadline.
bool um_lock_until(struct um_lock *, int64_t deadline);

static inline void um_unlock(struct um_lock *lock) {
    um_note_unlocked(lock->rank);
    pthread_mutex_unlock(&lock->mutex);
}

#endif

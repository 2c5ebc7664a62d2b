// Waiting for a lock without sleeping. Holders leave within microseconds. A thread that slept would take longer than
// that to wake, and would find the lock taken again, time after time.
#include "lock.h"

#include <sched.h>

#include "../device/device.h"
#include "arch.h"

__thread bool um_is_launching;

static bool spin_until(pthread_mutex_t *mutex, int64_t deadline) {
    enum { SPINS_BEFORE_YIELDING = 200 };
    for (int spins = 0; pthread_mutex_trylock(mutex); spins++) {
        if (spins < SPINS_BEFORE_YIELDING)
            um_spin_hint();
        else if (um_now() < deadline)
            sched_yield();
        else
            return false;
    }
    return true;
}

void um_spin_then_lock(pthread_mutex_t *mutex) {
    if (!spin_until(mutex, um_now() + UM_MILLISECOND)) pthread_mutex_lock(mutex);
}

bool um_lock_until(struct um_lock *lock, int64_t deadline) {
    if (deadline == UM_NEVER) {
        um_lock(lock);
        return true;
    }
    um_verify_lock_order(lock->rank, 0);
    if (!spin_until(&lock->mutex, deadline)) return false;
    um_note_locked(lock->rank, 0);
    return true;
}

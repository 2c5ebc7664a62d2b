// Waiting for a lock with a deadline, as a fault must.
#include "lock.h"

#include <sched.h>

#include "../device/device.h"
#include "arch.h"

// Holders leave within microseconds. A thread that slept would wake to find the lock taken again, time after time.
__thread bool um_is_launching;

bool um_lock_until(struct um_lock *lock, int64_t deadline) {
    enum { SPINS_BEFORE_YIELDING = 1000 };
    if (deadline == UM_NEVER) {
        um_lock(lock);
        return true;
    }
    um_verify_lock_order(lock->rank, 0);
    for (int spins = 0; !um_try_lock(lock); spins++) {
        if (spins < SPINS_BEFORE_YIELDING)
            um_spin_hint();
        else if (um_now() < deadline)
            sched_yield();
        else
            return false;
    }
    return true;
}

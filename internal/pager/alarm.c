// Results that a kernel's panic has left undefined.
//
// A kernel that is written in Go reports a panic by raising its stream's alarm, and its device goes on working. So no
// fence fails, and the pager has to remember by itself whose results a block holds. Work on a queue that has a stamp
// leaves that stamp on the blocks that it writes. Once those blocks' writers have finished, the host may use the blocks
// only if no alarm that their stamps name is raised. The blocks then lose their stamps.
//
// A stamp is an alarm's index, and above that an epoch. Go settles an epoch once it has waited for all its work, and
// has taken any panic. Every stamp of that epoch or an earlier one is void from then on, with no visit to any block.
#include <stdlib.h>
#include <sys/mman.h>

#include "region.h"

static size_t index_of(uint64_t stamp) { return stamp % (UM_MAX_DEVICES * UM_ALARMS); }

const struct um_alarm *um_alarm_at(struct um_space *space, size_t index) {
    return &space->devices[index / UM_ALARMS].alarms->alarms[index % UM_ALARMS];
}

static bool is_void(const struct um_space *space, uint64_t stamp) {
    size_t index = index_of(stamp);
    return !stamp || stamp <= space->devices[index / UM_ALARMS].alarms->settled[index % UM_ALARMS];
}

uint64_t um_stamp_of(const struct um_queue *q) {
    uint64_t stamp = q->stamp;
    return is_void(q->dev->space, stamp) ? 0 : stamp;
}

// A block keeps the stamps of the last two streams that have written it.
static void stamp_block(struct um_region *r, size_t b, uint64_t stamp) {
    struct um_stamps *stamps = &r->stamps[b];
    if (!um_is(r, b, STAMPED))
        *stamps = (struct um_stamps){0};
    else if (index_of(stamps->last) != index_of(stamp) && !is_void(r->space, stamps->last))
        stamps->other = stamps->last;
    stamps->last = stamp;
}

// A loop of launches on the same blocks visits them only once in an epoch.
void um_stamp(struct um_region *r, struct um_run run, uint64_t stamp) {
    bool all_stamped = um_all(r, run, STAMPED);
    bool follows = r->last_stamp == stamp && r->last_stamped.lo <= run.hi && run.lo <= r->last_stamped.hi;
    struct um_run known = follows ? r->last_stamped : (struct um_run){run.lo, run.lo};
    if (all_stamped && known.lo <= run.lo && run.hi <= known.hi) return;
    for (size_t b = run.lo; b < run.hi; b++) stamp_block(r, b, stamp);
    if (!all_stamped) um_mark(r, run, 0, STAMPED);
    r->last_stamp = stamp;
    r->last_stamped = (struct um_run){UM_MIN(known.lo, run.lo), UM_MAX(known.hi, run.hi)};
}

static int check_stamp(struct um_space *space, uint64_t stamp) {
    if (is_void(space, stamp) || !um_alarm_at(space, index_of(stamp))->raised) return UM_OK;
    return UM_PANICKED + index_of(stamp);
}

int um_find_panic(const struct um_region *r, struct um_run run) {
    UM_EACH_RUN(stamped, r, run, STAMPED, 0) {
        for (size_t b = stamped.lo; b < stamped.hi; b++) {
            UM_TRY(check_stamp(r->space, r->stamps[b].last));
            UM_TRY(check_stamp(r->space, r->stamps[b].other));
        }
    }
    return UM_OK;
}

int um_accept_results(struct um_region *r, struct um_run run) {
    if (!um_any(r, run, STAMPED)) return UM_OK;
    UM_TRY(um_find_panic(r, run));
    um_mark(r, run, STAMPED, 0);
    return UM_OK;
}

// It may be called again if the device then cannot map the page.
struct um_alarms *um_open_alarms(struct um_space *space, int device, uintptr_t addr) {
    struct um_attached_device *dev = &space->devices[device];
    if (!dev->alarms) dev->alarms = calloc(1, sizeof *dev->alarms);
    if (!dev->alarms || mprotect((void *)addr, UM_HUGE_PAGE, PROT_READ | PROT_WRITE)) return NULL;
    if (dev->ops->pin && dev->ops->pin(dev->ops, addr, UM_HUGE_PAGE)) return NULL;
    dev->alarms->alarms = (const struct um_alarm *)addr;
    return dev->alarms;
}

uint64_t *um_queue_stamp(struct um_queue *q) { return (uint64_t *)&q->stamp; }

int um_check_defined(struct um_space *space, uintptr_t addr, size_t bytes) {
    struct um_region *r = um_lock_at(space, addr);
    int status = um_find_panic(r, um_touched(r, addr, bytes));
    um_unlock_region(r);
    um_show_output(space); // the caller is about to give the host a result
    return status;
}

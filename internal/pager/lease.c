// Leases and tickets, which keep the host and launches from starving each other.
//
// A loop of launches could take a block away again before the instruction that faulted on it has run. So a thread
// leases a block while it waits for it, and for a short grace afterwards, and a job that conflicts with a lease waits.
// A lease ends by the clock, because its goroutine may not be running.
//
// A job could in turn be overtaken for ever by other jobs. So one that has met an obstacle posts a numbered ticket on
// its blocks, and later jobs and early uploads that conflict with the ticket wait.
#include "region.h"

static void lease(struct um_region *r, size_t b, bool write, int64_t until, uintptr_t thread) {
    struct um_block *block = &r->blocks[b];
    block->lease_writes = write;
    block->lease_until = until;
    block->lease_thread = thread;
    um_mark(r, um_one(b), 0, LEASED);
}

static bool leased(const struct um_region *r, size_t b, int64_t now) {
    return um_is(r, b, LEASED) && r->blocks[b].lease_until > now;
}

void um_lease_waiting(struct um_region *r, struct um_run run, bool write) {
    int64_t now = um_now();
    for (size_t b = run.lo; b < run.hi; b++)
        lease(r, b, write || (leased(r, b, now) && r->blocks[b].lease_writes), now + r->space->paging.lease_timeout, 0);
}

// Starts the grace, unless another thread still waits to write the block. The served thread is exempt from its own
// lease: if it launches, its instruction has run.
void um_lease_served(struct um_region *r, size_t b, bool write) {
    int64_t now = um_now();
    bool writer_waits = leased(r, b, now) && r->blocks[b].lease_writes && !um_is(r, b, WRITABLE | PARTLY_WRITABLE);
    if (!writer_waits) lease(r, b, write, now + r->space->paging.grace, (uintptr_t)pthread_self());
}

void um_lease_extend(struct um_region *r, size_t b, int64_t until) {
    if (!leased(r, b, until)) lease(r, b, um_is(r, b, WRITABLE | PARTLY_WRITABLE), until, (uintptr_t)pthread_self());
}

// Cuts the leases of waiting threads down to a grace. Once a block is open those threads fault no more, so they cannot
// do that themselves. A lease for writing is left alone unless the block has become writable.
void um_shorten_leases(struct um_region *r, struct um_run run, bool writable) {
    UM_EACH_RUN(some, r, run, LEASED, 0) {
        int64_t until = um_now() + r->space->paging.grace;
        for (size_t b = some.lo; b < some.hi; b++) {
            struct um_block *block = &r->blocks[b];
            if (writable || !block->lease_writes) block->lease_until = UM_MIN(block->lease_until, until);
        }
    }
}

int um_check_leases(struct um_region *r, struct um_run run, bool kernel_writes, struct um_obstacle *obstacle) {
    UM_EACH_RUN(some, r, run, LEASED, 0) {
        int64_t now = um_now();
        for (size_t b = some.lo; b < some.hi; b++) {
            const struct um_block *block = &r->blocks[b];
            if (block->lease_until <= now || block->lease_thread == (uintptr_t)pthread_self())
                um_mark(r, um_one(b), LEASED, 0);
            else if (kernel_writes || block->lease_writes)
                return um_pause(obstacle, block->lease_until);
        }
    }
    return UM_OK;
}

// Checks that no earlier ticket conflicts with this one. A ticket that has not been posted is the latest. The oldest
// ticket waits for no other, so tickets cannot deadlock.
int um_check_tickets(const struct um_region *r, const struct um_ticket *mine, struct um_obstacle *obstacle) {
    for (const struct um_ticket *t = r->tickets; t; t = t->next) {
        bool earlier = !mine->number || t->number < mine->number;
        bool overlap = t->run.lo < mine->run.hi && mine->run.lo < t->run.hi;
        if (earlier && (t->writes || mine->writes) && overlap) return um_pause(obstacle, UM_NEVER);
    }
    return UM_OK;
}

// Whether the program may be queuing work on some blocks right now, of which no use tells yet.
bool um_in_external_use(const struct um_region *r, struct um_run run) {
    for (const struct um_ticket *t = r->tickets; t; t = t->next)
        if (t->queuing && t->run.lo < run.hi && run.lo < t->run.hi) return true;
    return false;
}

void um_post_ticket(struct um_region *r, struct um_ticket *ticket) {
    ticket->next = r->tickets;
    r->tickets = ticket;
}

void um_withdraw_ticket(struct um_region *r, struct um_ticket *ticket) {
    struct um_ticket **link = &r->tickets;
    while (*link != ticket) link = &(*link)->next;
    *link = ticket->next;
}

// Trapped pages: keeping them closed, and serving the host's touches of them. checker.h has the rules.
#include <sys/mman.h>

#include "checker.h"
#include "decode.h"

// Each stretch of trapped pages takes two memory mappings, which protection.c does not count. A block's further
// stretches are forgiven.
#define MOST_STRETCHES 3

// A touch of a trapped page takes two signals, and counts as a step. A page that has had its steps is forgiven,
// and so is any page while the space has none left. The space gains some with each launch that has outputs.
#define STEPS_OF_A_PAGE 8192
#define STEPS_OF_A_SPACE 32768
#define STEPS_OF_A_LAUNCH 1024

static struct um_shadow *shadow_of(const struct um_region *r) { return r->space->checker->shadow; }
static uintptr_t page_at(uintptr_t addr) { return addr / UM_SMALL_PAGE * UM_SMALL_PAGE; }

static bool has_taints(const struct um_region *r, uintptr_t page) {
    return um_any_taints(r->space, page, UM_SMALL_PAGE);
}

static int protect(uintptr_t lo, uintptr_t hi, int prot) {
    return lo < hi && mprotect((void *)lo, hi - lo, prot) ? UM_NO_MAPPINGS : UM_OK;
}

// A hold for reading may need the block's tainted pages. A hold for writing has had its own pages forgiven.
static int protection_of_trap(const struct um_region *r, size_t b) {
    return um_is(r, b, HELD_READ) ? PROT_READ : PROT_NONE;
}

// No trapped page is open for a moment, in which another thread could write it.
int um_open_around_taints(struct um_region *r, uintptr_t lo, uintptr_t hi, int prot) {
    struct um_shadow *s = shadow_of(r);
    hi = page_at(hi + UM_SMALL_PAGE - 1);
    size_t last_block = SIZE_MAX, stretches = 0;
    for (uintptr_t start, end = lo; (start = page_at(um_next_taint(s, end, hi))) < hi;) {
        size_t b = um_block_of(r, start);
        for (end = start + UM_SMALL_PAGE; end < UM_MIN(hi, um_start(r, b + 1)) && has_taints(r, end);)
            end += UM_SMALL_PAGE;
        stretches = b == last_block ? stretches + 1 : 1;
        last_block = b;
        if (stretches > MOST_STRETCHES) {
            um_forgive(s, start, end);
            continue;
        }
        UM_TRY(protect(lo, start, prot));
        UM_TRY(protect(start, end, protection_of_trap(r, b)));
        lo = end;
    }
    return protect(lo, hi, prot);
}

static int protect_again(struct um_region *r, struct um_run run) {
    UM_EACH_RUN(writable, r, run, WRITABLE, 0) UM_TRY(um_protect(r, writable, PROTECTION));
    UM_EACH_RUN(readable, r, run, READABLE, WRITABLE) UM_TRY(um_protect(r, readable, READABLE));
    return UM_OK;
}

// A page that has lost its taints stays closed until its next fault, which a holder cannot take.
int um_untrap_held(struct um_region *r, uintptr_t addr, size_t bytes, bool write) {
    struct um_run run = um_touched(r, addr, bytes);
    if (write) um_forgive_range(r->space, addr, bytes);
    int status = protect_again(r, run);
    if (status) um_drop_hold(r, run, write);
    return status;
}

// A failure leaves some reads unchecked.
void um_trap_released(struct um_region *r, struct um_run run) {
    uintptr_t lo = um_start(r, run.lo);
    if (um_any_taints(r->space, lo, um_start(r, run.hi) - lo)) protect_again(r, run);
}

static bool pager_allows(const struct um_region *r, uintptr_t addr, bool write) {
    size_t b = um_block_of(r, addr), page = (addr - um_start(r, b)) / UM_SMALL_PAGE;
    if (um_is(r, b, write ? WRITABLE : READABLE)) return true;
    if (um_is(r, b, PARTLY_WRITABLE) && um_has_page(&r->masks[b].dirty, page)) return true;
    return !write && um_is(r, b, PARTLY_READABLE) && um_has_page(&r->masks[b].valid, page);
}

bool um_faults_at_taints(const struct um_region *r, const struct um_fault *f) {
    return pager_allows(r, f->addr, f->write) && has_taints(r, page_at(f->addr));
}

static bool spend_step(struct um_region *r, uintptr_t page) {
    struct um_checker *checker = r->space->checker;
    uint64_t gained = STEPS_OF_A_LAUNCH * um_shadow_load(&checker->shadow->launches);
    um_atomic_max(&checker->steps, gained); // the space can save up no more than it had at first
    if (checker->steps >= gained + STEPS_OF_A_SPACE) return false;
    checker->steps++;
    return __atomic_add_fetch(&um_shadow_page_at(checker->shadow, page)->steps, 1, __ATOMIC_RELAXED) <= STEPS_OF_A_PAGE;
}

// The memory may have been freed since the step began, and its Runtime closed.
static void close_again(uintptr_t page) {
    struct um_watch *w = um_enter_watch(page);
    if (!w) return;
    struct um_region *r;
    if (w->owner == w->space && w->space->checker && um_try_lock_at(w->space, page, UM_NEVER, &r) == UM_OK) {
        bool closes = protection_of_trap(r, um_block_of(r, page)) == PROT_NONE && has_taints(r, page);
        if (closes) protect(page, page + UM_SMALL_PAGE, PROT_NONE);
        um_unlock_region(r);
    }
    um_leave_watch(w);
}

// Looks only at the page of the fault. An access that reaches into another trapped page faults there too.
static int judge(struct um_region *r, const struct um_touch *touch, uintptr_t page) {
    uintptr_t end = touch->addr + touch->bytes;
    uintptr_t lo = UM_MAX(touch->addr, page), hi = UM_MIN(end, page + UM_SMALL_PAGE);
    if (touch->kind == UM_LOAD) return um_find_unwritten(r, lo, hi);
    if (touch->kind != UM_LOOSE_LOAD || lo != touch->addr || hi != end) return UM_OK;
    return um_find_unwritten(r, hi - 1, hi) ? um_find_unwritten(r, lo, lo + 1) : UM_OK;
}

// Reports whether the instruction can go on with the page still trapped.
static bool let_through(struct um_region *r, const struct um_fault *f, const struct um_touch *touch) {
    uintptr_t page = page_at(f->addr), end = touch->addr + touch->bytes;
    if (!spend_step(r, page)) return false;
    if (!f->write)
        return um_take_step(f->context, close_again, page) && protect(page, page + UM_SMALL_PAGE, PROT_READ) == UM_OK;
    if (touch->kind != UM_STORE || touch->addr < page || end > page + UM_SMALL_PAGE) return false;
    um_clear_taints(shadow_of(r), touch->addr, end);
    um_do_store(&f->context->uc_mcontext, touch, um_transfer_view(r, touch->addr));
    return true;
}

int um_serve_trapped(struct um_region *r, const struct um_fault *f) {
    uintptr_t page = page_at(f->addr);
    struct um_touch touch = um_decode(&f->context->uc_mcontext, f->addr, f->write);
    UM_TRY(judge(r, &touch, page));
    if (!let_through(r, f, &touch)) um_forgive_range(r->space, page, UM_SMALL_PAGE); // the next fault opens it
    um_lease_served(r, um_block_of(r, f->addr), f->write);
    return UM_OK;
}

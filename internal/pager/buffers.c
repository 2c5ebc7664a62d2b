// Finding the buffers of a system call by its shape, and holding each through its watch. buffers.h says why.
#include "buffers.h"

#include <errno.h>
#include <stdlib.h>

#include "visit.h"
#include "watch.h"

// The program may change its vectors while the call runs, so the release goes by this list.
struct um_held_buffers {
    size_t count, capacity;
    struct iovec cut; // see struct um_vector
    struct um_buffer buffers[];
};

static bool make_room(struct um_call *call) {
    struct um_held_buffers *held = call->held;
    size_t count = held ? held->count : 0, capacity = 2 * count + 2;
    if (held && count < held->capacity) return true;
    held = realloc(held, sizeof *held + capacity * sizeof *held->buffers);
    if (!held) return false;
    held->count = count;
    held->capacity = capacity;
    call->held = held;
    return true;
}

static int hold_watched(struct um_call *call, struct um_watch *w, struct um_buffer *b) {
    if (!make_room(call)) return UM_NO_MEMORY;
    // The count comes first, so that whoever meets the hold also finds that a system call has it.
    um_count_call(b->addr, 1);
    int status = w->ops->hold(w->owner, b);
    if (status == UM_OK && b->bytes)
        call->held->buffers[call->held->count++] = *b;
    else
        um_count_call(b->addr, -1);
    return status;
}

static int errno_for(int status) {
    return status == UM_OK                               ? 0
           : status >= UM_LOST || status == UM_UNWRITTEN ? EIO
           : status == UM_FREED                          ? EFAULT
                                                         : ENOMEM;
}

static int hold(void *call, struct um_buffer *b) {
    struct um_watch *w = b->bytes ? um_enter_watch(b->addr) : NULL;
    if (!w) return 0;
    int status = hold_watched(call, w, b);
    if (status) um_report(w, "system call", b->addr, status);
    um_leave_watch(w);
    return errno_for(status);
}

// This and the next shorten the call to what they could hold.
static int hold_bytes(struct um_call *call, uintptr_t pointer, uintptr_t *count) {
    struct um_buffer b = um_data_buffer(pointer, *count, call->shape.writes);
    UM_TRY(hold(call, &b));
    *count = b.bytes;
    return 0;
}

static int hold_vector(struct um_call *call, uintptr_t *pointer, uintptr_t *count) {
    struct um_vector vector = {.addr = *pointer, .count = *count};
    UM_TRY(um_visit_vector((struct um_visitor){hold, call}, call->args[0], &vector, call->shape.writes));
    *count = vector.count;
    if (!vector.cut.iov_len) return 0;
    call->held->cut = vector.cut;
    *pointer = (uintptr_t)&call->held->cut;
    return 0;
}

static int hold_all(struct um_call *call) {
    uintptr_t pointer = call->args[call->shape.pointer], count = call->args[call->shape.count];
    struct um_visitor holder = {hold, call};
    bool writes = call->shape.writes;
    switch (call->shape.form) {
    case UM_BYTES: return hold_bytes(call, pointer, &call->args[call->shape.count]);
    case UM_VECTOR: return hold_vector(call, &call->args[call->shape.pointer], &call->args[call->shape.count]);
    case UM_MESSAGE: return um_visit_message(holder, pointer, writes);
    case UM_MESSAGES: return um_visit_messages(holder, pointer, count, writes);
    default: return 0;
    }
}

// The watch may have ended during the call. Its addresses are not given to another while a call is counted in them, so
// a watch that is found here is the one that gave the hold.
static void release(struct um_buffer b) {
    struct um_watch *w = um_enter_watch(b.addr);
    if (w) {
        w->ops->release(w->owner, b.addr, b.bytes, b.writes);
        um_leave_watch(w);
    }
    um_count_call(b.addr, -1);
}

static void release_all(struct um_held_buffers *held) {
    for (size_t i = 0; held && i < held->count; i++) release(held->buffers[i]);
    free(held);
}

// Takes the holds for the call's present arguments, which may be those of one piece. Returns 0, or an errno with
// nothing held.
static int hold_for_call(struct um_call *call) {
    call->held = NULL;
    int error = hold_all(call);
    if (error)
        release_all(call->held);
    else if (call->pieces)
        um_fetch_next_pieces(call);
    return error;
}

int um_before_call(void *arg) {
    struct um_call *call = arg;
    call->pieces = NULL;
    um_begin_pieces(call);
    int error = hold_for_call(call);
    if (error && call->pieces) um_end_pieces(call);
    return error;
}

// The next piece is held before the last is released, so that the memory cannot be freed in between.
int um_after_call(void *arg) {
    struct um_call *call = arg;
    struct um_held_buffers *finished = call->held;
    bool again = call->pieces && um_next_piece(call) && hold_for_call(call) == 0;
    release_all(finished);
    if (!again && call->pieces) um_end_pieces(call);
    return again;
}

#include "hold.h"

#include <stdlib.h>

#define FEW (sizeof((struct um_holds *)0)->few / sizeof(uintptr_t))

static uintptr_t *handle_at(struct um_holds *h, size_t i) { return i < FEW ? &h->few[i] : &h->more[i - FEW]; }

// The room in `more` doubles whenever it is full.
static bool make_room(struct um_holds *h) {
    if (h->count < FEW) return true;
    size_t used = h->count - FEW;
    if (used & (used - 1)) return true;
    uintptr_t *grown = realloc(h->more, (used ? 2 * used : 1) * sizeof *grown);
    if (grown) h->more = grown;
    return grown;
}

static int hold_buffer(void *holds, struct um_buffer *b) {
    struct um_holds *h = holds;
    if (h->error || !b->bytes || !um_is_shared((const void *)b->addr)) return h->error;
    int before = errno;
    int status = UNIMEM_OUT_OF_MEMORY;
    if (make_room(h)) status = GO(um_go_hold_briefly(handle_at(h, h->count), b->addr, &b->bytes, b->least, b->writes));
    errno = before;
    if (status == UNIMEM_OK)
        h->count++;
    else
        h->error = status == UNIMEM_OUT_OF_MEMORY ? ENOMEM : status == UNIMEM_DEVICE_LOST ? EIO : EFAULT;
    return h->error;
}

void um_hold_bytes(struct um_holds *h, const void *p, size_t bytes, enum um_buffer_use use) {
    struct um_buffer b = um_whole_buffer((uintptr_t)p, bytes, use == UM_STORES);
    hold_buffer(h, &b);
}

size_t um_hold_data(struct um_holds *h, const void *p, size_t bytes, enum um_buffer_use use) {
    struct um_buffer b = um_data_buffer((uintptr_t)p, bytes, use == UM_STORES);
    hold_buffer(h, &b);
    return b.bytes;
}

// A vector that cannot be read is left for Linux to refuse.
void um_hold_vector(struct um_holds *h, int file, const struct iovec **parts, int *count, enum um_buffer_use use) {
    struct um_vector vector = {.addr = (uintptr_t)*parts, .count = *count};
    if (um_visit_vector(um_holder(h), file, &vector, use == UM_STORES)) return;
    *count = vector.count;
    h->cut = vector.cut;
    if (h->cut.iov_len) *parts = &h->cut;
}

struct um_visitor um_holder(struct um_holds *h) {
    return (struct um_visitor){hold_buffer, h};
}

void um_release_all(void *holds) {
    struct um_holds *h = holds;
    int before = errno;
    for (; h->count > 0; h->count--) (void)GO(um_go_release(*handle_at(h, h->count - 1)));
    free(h->more);
    errno = before;
}

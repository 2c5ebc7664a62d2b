#include "visit.h"

#include <errno.h>
#include <limits.h>
#include <sys/socket.h>

#include "watch.h"

static int visit(struct um_visitor v, uintptr_t addr, size_t bytes, bool writes) {
    struct um_buffer b = um_whole_buffer(addr, bytes, writes);
    return v.visit(v.context, &b);
}

enum { ANY_SOCKET = -1 };

static bool may_be_datagram(int file) {
    int type, saved_errno = errno;
    socklen_t size = sizeof type;
    bool may = file == ANY_SOCKET || (getsockopt(file, SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type != SOCK_STREAM);
    errno = saved_errno;
    return may;
}

// Visits a buffer of a vector, behind `before` bytes in others. The file is asked about only if it matters.
static int visit_part(struct um_visitor v, int file, struct um_buffer *b, size_t before) {
    size_t wanted = b->bytes;
    if (before) b->least = 0;
    UM_TRY(v.visit(v.context, b));
    if (b->bytes == wanted || before + b->bytes >= UM_SHORTEST_CALL || !may_be_datagram(file)) return 0;
    b->bytes = UM_MIN(wanted, UM_SHORTEST_CALL);
    return visit(v, b->addr, b->bytes, b->writes);
}

int um_visit_vector(struct um_visitor v, int file, struct um_vector *vector, bool writes) {
    if (vector->count > IOV_MAX) return 0; // Linux refuses the call
    UM_TRY(visit(v, vector->addr, vector->count * sizeof(struct iovec), false));
    for (size_t i = 0, before = 0; i < vector->count; i++) {
        struct iovec part;
        if (!um_peek(&part, vector->addr + i * sizeof part, sizeof part)) return EFAULT;
        struct um_buffer b = um_data_buffer((uintptr_t)part.iov_base, part.iov_len, writes);
        UM_TRY(visit_part(v, file, &b, before));
        if (b.bytes == part.iov_len) {
            before += b.bytes;
        } else if (!before) {
            vector->cut = (struct iovec){part.iov_base, b.bytes};
            vector->count = 1;
            break;
        } else {
            // Leaving the buffer out would cut a datagram. That ends before the first page that may be closed.
            bool keeps_it = before < UM_SHORTEST_CALL && may_be_datagram(file);
            vector->count = i + keeps_it;
            break;
        }
    }
    return 0;
}

static int visit_message(struct um_visitor v, struct um_buffer header, bool writes) {
    struct msghdr message;
    UM_TRY(v.visit(v.context, &header));
    if (!um_peek(&message, header.addr, sizeof message)) return EFAULT;
    UM_TRY(visit(v, (uintptr_t)message.msg_name, message.msg_namelen, writes));
    UM_TRY(visit(v, (uintptr_t)message.msg_control, message.msg_controllen, writes));
    struct um_vector vector = {.addr = (uintptr_t)message.msg_iov, .count = message.msg_iovlen};
    return um_visit_vector(v, ANY_SOCKET, &vector, writes);
}

int um_visit_message(struct um_visitor v, uintptr_t header, bool writes) {
    return visit_message(v, um_whole_buffer(header, sizeof(struct msghdr), writes), writes);
}

// Linux stores each message's length in its header, also when it sends. It sends no more than IOV_MAX messages.
int um_visit_messages(struct um_visitor v, uintptr_t headers, size_t count, bool writes) {
    const size_t size = sizeof(struct mmsghdr);
    unsigned used = writes ? count : UM_MIN(count, IOV_MAX);
    for (size_t i = 0; i < used; i++) UM_TRY(visit_message(v, um_whole_buffer(headers + i * size, size, true), writes));
    return 0;
}

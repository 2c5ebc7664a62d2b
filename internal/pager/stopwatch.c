// The stopwatch of a queue, which adds up the time of some of its work. A call that is to be timed starts it, queues
// its work, and stops it. Each of these steps happens when the queue gets there. Such calls may overlap.
//
// A queue is parked only after its stream has closed. It then has no stopwatch, and nobody who would read one.
#include "queue.h"

// A failure loses the device, which the wait before the next reading reports.
static void change_users(struct um_queue *q, int change) {
    um_lock(&q->lock);
    q->stopwatch_users += change;
    if (!q->parked) {
        (void)UM_QUEUE_WORK(q, set_stopwatch, q->stopwatch_users > 0);
        q->stopwatch_fence = q->submitted + 1;
    }
    um_unlock(&q->lock);
}

void um_start_stopwatch(struct um_queue *q) { change_users(q, 1); }
void um_stop_stopwatch(struct um_queue *q) { change_users(q, -1); }

// Returns a submitted fence after which a reading includes all calls that have stopped the stopwatch by now.
uint64_t um_stopwatch_fence(struct um_queue *q) {
    um_lock(&q->lock);
    uint64_t seq = q->parked ? 0 : q->stopwatch_fence;
    if (seq > q->submitted) {
        um_next_fence(q, false);
        um_end(q, NULL);
    } else {
        um_unlock(&q->lock);
    }
    return seq;
}

int um_read_stopwatch(struct um_queue *q, int64_t *total) {
    um_lock(&q->lock);
    int status = q->parked ? UM_OK : UM_QUEUE_WORK(q, read_stopwatch, total);
    um_unlock(&q->lock);
    return status;
}

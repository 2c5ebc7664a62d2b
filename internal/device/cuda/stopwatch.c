// The stopwatch of a queue, which is a list of events.
#include <stdlib.h>

#include "table.h"

// A lap lasts from its event to that of the next lap.
struct lap {
    cu_event start;
    bool counts; // the stopwatch runs during it
    struct lap *next;
};

// Adds the laps that have ended to the total.
static cu_result collect(struct stopwatch *s) {
    for (struct lap *lap = s->first; lap != s->last; lap = s->first) {
        if (lap->counts) {
            float milliseconds;
            cu_result result = um_cu.cuEventElapsedTime(&milliseconds, lap->start, lap->next->start);
            if (result) return result == UM_CUDA_ERROR_NOT_READY ? 0 : result;
            s->total += (int64_t)((double)milliseconds * UM_MILLISECOND);
        }
        s->first = lap->next;
        lap->next = s->spare;
        s->spare = lap;
    }
    return 0;
}

static cu_result begin_lap(struct stopwatch *s, cu_stream stream) {
    if (!s->spare) s->spare = calloc(1, sizeof *s->spare);
    struct lap *lap = s->spare;
    if (!lap) return UM_CUDA_ERROR_OUT_OF_MEMORY;
    if (!lap->start) TRY(um_cu.cuEventCreate(&lap->start, 0));
    TRY(um_cu.cuEventRecord(lap->start, stream));
    s->spare = lap->next;
    lap->next = NULL;
    *(s->last ? &s->last->next : &s->first) = lap;
    s->last = lap;
    return 0;
}

cu_result um_cuda_set_stopwatch(struct stopwatch *s, cu_stream stream, bool running) {
    // An event costs the GPU about as much as a small kernel. While the stream has not got to the last one, it has no
    // idle time to leave out, and that event can also start the next lap.
    bool resumes =
        running && s->last && !s->last->counts && um_cu.cuEventQuery(s->last->start) == UM_CUDA_ERROR_NOT_READY;
    if (!resumes) TRY(begin_lap(s, stream));
    s->last->counts = running;
    return running ? 0 : collect(s); // the time that collecting takes must not count
}

cu_result um_cuda_read_stopwatch(struct stopwatch *s, int64_t *total) {
    cu_result result = collect(s);
    *total = s->total;
    return result;
}

static void free_laps(struct lap *lap) {
    for (struct lap *next; lap; lap = next) {
        next = lap->next;
        if (lap->start) um_cu.cuEventDestroy(lap->start);
        free(lap);
    }
}

void um_cuda_free_stopwatch(struct stopwatch *s) {
    free_laps(s->first);
    free_laps(s->spare);
}

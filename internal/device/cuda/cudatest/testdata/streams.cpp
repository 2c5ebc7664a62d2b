// Streams and events. A stream has a thread for as long as it has work.
#include <signal.h>

#include <chrono>

#include "driver.h"

using Time = std::chrono::steady_clock::time_point;

struct CUevent_st {
    CUcontext context;
    bool timed;
    Point point = {};
    std::shared_ptr<Time> time = {};
    std::shared_ptr<Capture> capture = {}; // in which it was last recorded
};

CUstream new_stream(CUcontext context, bool blocking) {
    auto stream = std::make_shared<CUstream_st>();
    stream->context = context;
    stream->blocking = blocking;
    static unsigned long long streams;
    stream->id = ++streams;
    return (driver.streams[stream.get()] = stream).get();
}

// A thread's own default stream is the legacy one too.
CUresult find_stream(CUstream *stream) {
    if (!*stream || *stream == CU_STREAM_LEGACY || *stream == CU_STREAM_PER_THREAD) {
        *stream = current->legacy;
        return check_legacy_use(current);
    }
    return driver.streams.count(*stream) && (*stream)->context == current ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

static Point end_of(const std::shared_ptr<CUstream_st> &stream) {
    return {stream, stream->finished + stream->work.size()};
}
Point end_of(CUstream stream) { return end_of(driver.streams.at(stream)); }

// After the end of the context, work finishes without running.
static void drain(std::shared_ptr<CUstream_st> stream) {
    Lock lock(driver.mutex);
    CUresult &sticky = stream->context->sticky;
    while (!stream->work.empty()) {
        CUresult result = sticky ? sticky : stream->work.front()(lock);
        if (!sticky) sticky = result;
        stream->work.pop_front();
        stream->finished++;
        driver.progress.notify_all();
    }
    driver.busy.erase(stream);
}

static void push(CUstream stream, Work work) {
    stream->work.push_back(std::move(work));
    auto [owner, was_idle] = driver.busy.insert(driver.streams.at(stream));
    if (!was_idle) return;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before); // the program's signals are not for this thread
    std::thread(drain, *owner).detach();
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

CUresult await(Lock &lock, const Point &point) {
    if (!point.stream) return CUDA_SUCCESS;
    driver.progress.wait(lock, [&] { return point.reached() || point.stream->context->sticky; });
    return point.stream->context->sticky;
}

static void follow(CUstream stream, Point point) {
    if (point.reached()) return;
    push(stream, [=](Lock &lock) { return await(lock, point); });
}

// The legacy stream and the blocking ones take turns.
static void take_turn(CUstream stream) {
    CUstream legacy = stream->context->legacy;
    if (stream->blocking) follow(stream, end_of(legacy));
    if (stream != legacy) return;
    for (auto &other : std::set(driver.busy))
        if (other->blocking && other->context == stream->context) follow(stream, end_of(other));
}

CUresult enqueue(CUstream stream, Work work) {
    if (stream->capture) {
        auto &ends = stream->capture->ends;
        ends = {add_node(stream->capture->graph, ends.data(), ends.size(), std::move(work))};
        return stream->capture->invalidated ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
    }
    take_turn(stream);
    push(stream, std::move(work));
    return CUDA_SUCCESS;
}

CUresult await_context(Lock &lock, CUcontext context) {
    std::vector<Point> ends;
    for (auto &stream : driver.busy)
        if (stream->context == context) ends.push_back(end_of(stream));
    for (auto &end : ends) TRY(await(lock, end));
    return context->sticky;
}

static CUresult synchronize(Lock &lock, Point point) {
    CUresult result = await(lock, point);
    show_output(lock, current);
    return result;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    ENTER(CONTEXT);
    *stream = new_stream(current, !(flags & CU_STREAM_NON_BLOCKING));
    return CUDA_SUCCESS;
}

// Its work goes on.
CUresult cuStreamDestroy(CUstream stream) {
    ENTER(CONTEXT);
    return driver.streams.erase(stream) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuStreamGetId(CUstream stream, unsigned long long *id) {
    ENTER(CONTEXT | CAPTURE_SAFE);
    TRY(find_stream(&stream));
    *id = stream->id;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) {
    ENTER(CONTEXT | CAPTURE_SAFE);
    TRY(find_stream(&stream));
    *context = stream->context;
    return CUDA_SUCCESS;
}

// Unlike the real driver, this calls nothing after the end of the context.
CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback callback, void *data, unsigned) {
    ENTER(CONTEXT | CAPTURE_SAFE);
    TRY(find_stream(&stream));
    return enqueue(stream, [=](Lock &lock) {
        lock.unlock();
        is_in_callback = true;
        callback(stream, CUDA_SUCCESS, data);
        is_in_callback = false;
        lock.lock();
        return CUDA_SUCCESS;
    });
}

CUresult cuStreamQuery(CUstream stream) {
    ENTER(CONTEXT);
    TRY(find_stream(&stream));
    if (stream->capture) return invalidate(*stream->capture);
    return stream->work.empty() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuStreamSynchronize(CUstream stream) {
    ENTER(CONTEXT);
    TRY(find_stream(&stream));
    if (stream->capture) return invalidate(*stream->capture);
    take_turn(stream);
    return synchronize(lock, end_of(stream));
}

static CUresult check(CUevent event) { return driver.events.count(event) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE; }

static CUresult check_uncaptured(CUevent event) {
    TRY(check(event));
    return event->capture ? invalidate(*event->capture, CUDA_ERROR_CAPTURED_EVENT) : CUDA_SUCCESS;
}

// A capture has one stream here. The real driver draws a stream that waits for a captured event into the capture.
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    ENTER(CONTEXT | CAPTURE_SAFE);
    TRY(find_stream(&stream));
    TRY(check(event));
    REQUIRE(flags == 0);
    if (event->capture != stream->capture)
        return invalidate(event->capture ? *event->capture : *stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    if (!stream->capture) follow(stream, event->point);
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    ENTER(CONTEXT | CAPTURE_SAFE);
    driver.events.insert(*event = new CUevent_st{current, !(flags & CU_EVENT_DISABLE_TIMING)});
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
    ENTER(CONTEXT);
    TRY(check(event));
    driver.events.erase(event);
    delete event;
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    ENTER(CONTEXT | CAPTURE_SAFE);
    TRY(find_stream(&stream));
    TRY(check(event));
    if (event->context != stream->context) return CUDA_ERROR_INVALID_HANDLE;
    event->capture = stream->capture;
    if (event->capture) return CUDA_SUCCESS;
    take_turn(stream);
    if (event->timed) {
        event->time = std::make_shared<Time>();
        push(stream, [time = event->time](Lock &) {
            *time = std::chrono::steady_clock::now();
            return CUDA_SUCCESS;
        });
    }
    event->point = end_of(stream);
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event) {
    ENTER(CONTEXT);
    TRY(check_uncaptured(event));
    return event->point.reached() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuEventSynchronize(CUevent event) {
    ENTER(CONTEXT);
    TRY(check_uncaptured(event));
    return synchronize(lock, event->point);
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    ENTER(CONTEXT);
    for (CUevent event : {start, end}) {
        TRY(check_uncaptured(event));
        if (!event->time) return CUDA_ERROR_INVALID_HANDLE;
        if (!event->point.reached()) return CUDA_ERROR_NOT_READY;
    }
    *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
    return CUDA_SUCCESS;
}

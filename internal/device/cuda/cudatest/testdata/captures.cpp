// Stream captures, by the rules that cuda.h gives at cuThreadExchangeStreamCaptureMode.
#include "driver.h"

static thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

CUresult invalidate(Capture &capture, CUresult cause) {
    capture.invalidated = true;
    return cause;
}

static bool forbids_unsafe_calls(const Capture &capture) {
    if (capture.thread == std::this_thread::get_id()) return capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL && thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

CUresult check_unsafe_call() {
    CUresult result = CUDA_SUCCESS;
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return result;
    for (auto &[handle, stream] : driver.streams)
        if (stream->capture && forbids_unsafe_calls(*stream->capture)) result = invalidate(*stream->capture);
    return result;
}

static Capture *blocking_capture(CUcontext context) {
    for (auto &[handle, stream] : driver.streams)
        if (stream->context == context && stream->blocking && stream->capture) return stream->capture.get();
    return nullptr;
}

CUresult check_legacy_use(CUcontext context) {
    Capture *capture = blocking_capture(context);
    return capture ? invalidate(*capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) : CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    REQUIRE(*mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    std::swap(*mode, thread_mode);
    return CUDA_SUCCESS;
}

static CUresult begin_capture(CUstream stream, CUstreamCaptureMode mode, CUgraph graph, std::vector<CUgraphNode> ends) {
    TRY(find_stream(&stream));
    if (stream == current->legacy) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (stream->capture) return CUDA_ERROR_ILLEGAL_STATE;
    stream->capture.reset(new Capture{mode, std::this_thread::get_id(), false, graph ? graph : new CUgraph_st, ends});
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    ENTER(CONTEXT | CAPTURE_SAFE);
    return begin_capture(stream, mode, nullptr, {});
}

CUresult cuStreamBeginCaptureToGraph(CUstream stream, CUgraph graph, const CUgraphNode *after, const CUgraphEdgeData *,
                                     size_t count, CUstreamCaptureMode mode) {
    ENTER(CONTEXT | CAPTURE_SAFE);
    return begin_capture(stream, mode, graph, {after, after + count});
}

CUresult cuStreamGetCaptureInfo_v3(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *, CUgraph *,
                                   const CUgraphNode **ends, const CUgraphEdgeData **, size_t *count) {
    ENTER(CONTEXT | CAPTURE_SAFE);
    TRY(find_stream(&stream));
    REQUIRE(stream->capture);
    *status = stream->capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    *ends = stream->capture->ends.data();
    *count = stream->capture->ends.size();
    return CUDA_SUCCESS;
}

// This one invalidates every capture of its context, whatever the thread and the mode.
CUresult cuCtxSynchronize() {
    ENTER(CONTEXT | CAPTURE_SAFE);
    CUresult result = CUDA_SUCCESS;
    for (auto &[handle, stream] : driver.streams)
        if (stream->context == current && stream->capture) result = invalidate(*stream->capture);
    return result ? result : await_context(lock, current);
}

// Asking about the legacy stream can fail, but leaves the capture valid.
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
    ENTER(CONTEXT | CAPTURE_SAFE);
    if (!driver.streams.count(stream) && blocking_capture(current)) return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    TRY(find_stream(&stream));
    *status = !stream->capture               ? CU_STREAM_CAPTURE_STATUS_NONE
              : stream->capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                             : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    ENTER(CONTEXT | CAPTURE_SAFE);
    TRY(find_stream(&stream));
    std::shared_ptr<Capture> capture = stream->capture;
    if (!capture) return CUDA_ERROR_ILLEGAL_STATE;
    if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED && capture->thread != std::this_thread::get_id())
        return CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
    stream->capture = nullptr;
    if (capture->invalidated) delete capture->graph;
    *graph = capture->invalidated ? nullptr : capture->graph;
    return *graph ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

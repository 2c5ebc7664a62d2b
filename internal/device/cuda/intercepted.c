#include "intercepted.h"

static cu_result locate(struct um_cuda_work *work) {
    cu_stream stream = (cu_stream)work->stream;
    unsigned status;
    // The legacy stream cannot be used while a blocking stream is captured, which the program's own call will find too.
    cu_result result = um_cu.cuStreamIsCapturing(stream, &status);
    if (result && result != UM_CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) return result;
    work->captured = result || status;
    cu_context context;
    TRY(result ? um_cu.cuCtxGetCurrent(&context) : um_cu.cuStreamGetCtx(stream, &context));
    if (!work->captured) TRY(um_cu.cuStreamGetId(stream, &work->stream_id));
    UM_CONTEXT_ONLY(context);
    TRY(um_cu.cuCtxGetDevice(&work->gpu));
    work->context = (uintptr_t)context;
    return 0;
}

// The CUDA runtime gives a thread its context only when a call fails for the lack of one. So these errors go to it.
cu_result um_cuda_locate(struct um_cuda_work *work) {
    work->result = locate(work);
    return work->result;
}

cu_result um_cuda_run(struct um_cuda_work *work) {
    work->result = work->queue(work);
    return work->result;
}

cu_result um_cuda_await_stream(uintptr_t stream) {
    UM_RELAXED;
    return um_cu.cuStreamSynchronize((cu_stream)stream);
}

// Freeing some memory is exactly the wait that a program expects of cudaFree. Unlike the driver's own wait for a
// context, it leaves stream captures valid.
cu_result um_cuda_await_context(uintptr_t context) {
    UM_IN_CONTEXT((cu_context)context);
    cu_address byte;
    return um_cu.cuMemAlloc(&byte, 1) ? um_cu.cuCtxSynchronize() : um_cu.cuMemFree(byte);
}

bool um_cuda_is_idle(uintptr_t stream) {
    UM_RELAXED;
    return um_cu.cuStreamQuery((cu_stream)stream) == 0;
}

// An event of a capturing stream would draw ours into the capture. For the legacy stream, the driver's answer is
// an error while a blocking stream is being captured.
static cu_result refuse_capture(cu_stream stream) {
    unsigned capturing;
    TRY(um_cu.cuStreamIsCapturing(stream, &capturing));
    return capturing ? UM_CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : 0;
}

cu_result um_cuda_order(cu_context context, uintptr_t first, uintptr_t then) {
    UM_IN_CONTEXT(context);
    TRY(refuse_capture((cu_stream)first));
    TRY(refuse_capture((cu_stream)then));
    cu_event event;
    TRY(um_cu.cuEventCreate(&event, UM_CU_EVENT_DISABLE_TIMING));
    cu_result result = um_cu.cuEventRecord(event, (cu_stream)first);
    if (!result) result = um_cu.cuStreamWaitEvent((cu_stream)then, event, 0);
    um_cu.cuEventDestroy(event);
    return result;
}

cu_result um_cuda_make_current(cu_context context) { return um_cu.cuCtxSetCurrent(context); }

int um_cuda_current_device(void) {
    int device;
    return um_cu.cuCtxGetDevice(&device) ? -1 : device;
}

// A launch takes a CUfunction or a CUkernel, and only the driver can tell them apart. This turns the second into the
// first, and returns its symbol, or NULL if the driver cannot describe it.
const char *um_cuda_describe_intercepted(uintptr_t context, uintptr_t *function) {
    UM_IN_CONTEXT((cu_context)context);
    const char *name = NULL;
    if (!*function || !um_cu.cuFuncGetName || !um_cu.cuFuncGetParamInfo) return NULL;
    size_t offset, size;
    cu_result first = um_cu.cuFuncGetName(&name, (cu_function)*function);
    if (!first) first = um_cu.cuFuncGetParamInfo((cu_function)*function, 0, &offset, &size);
    if (!first) return name;
    cu_function loaded;
    if (um_cu.cuKernelGetFunction && um_cu.cuKernelGetFunction(&loaded, (struct CUkern_st *)*function) == 0)
        *function = (uintptr_t)loaded;
    return um_cu.cuFuncGetName(&name, (cu_function)*function) ? NULL : name;
}

// Returns 0 past the last.
size_t um_cuda_intercepted_param(uintptr_t context, uintptr_t function, size_t index) {
    UM_IN_CONTEXT((cu_context)context);
    size_t offset, size;
    return um_cu.cuFuncGetParamInfo((cu_function)function, index, &offset, &size) ? 0 : size;
}

// Returns -1 for an address that the driver does not know.
int um_cuda_pointer_attribute(uintptr_t addr, unsigned attribute) {
    UM_RELAXED;
    int value;
    return um_cu.cuPointerGetAttribute(&value, attribute, addr) ? -1 : value;
}

// Queuing an intercepted copy or fill, with the driver's call that suits its shape.
#include "intercepted.h"

static cu_result fill(const struct um_cuda_copy *c, cu_stream stream) {
    cu_address to = c->shape.to.device;
    size_t pitch = c->shape.to.pitch, count = c->shape.width / c->fill_bytes, rows = c->shape.height;
    switch (c->fill_bytes) {
    case 1:
        return rows == 1 ? um_cu.cuMemsetD8Async(to, c->fill, count, stream)
                         : um_cu.cuMemsetD2D8Async(to, pitch, c->fill, count, rows, stream);
    case 2:
        return rows == 1 ? um_cu.cuMemsetD16Async(to, c->fill, count, stream)
                         : um_cu.cuMemsetD2D16Async(to, pitch, c->fill, count, rows, stream);
    default:
        return rows == 1 ? um_cu.cuMemsetD32Async(to, c->fill, count, stream)
                         : um_cu.cuMemsetD2D32Async(to, pitch, c->fill, count, rows, stream);
    }
}

// Copy.Normalise has made each side an array, or a unified address with no offsets.
cu_result um_cuda_queue_copy(struct um_cuda_work *work) {
    const struct um_cuda_copy *c = (const struct um_cuda_copy *)work;
    const struct cu_copy *shape = &c->shape;
    cu_stream stream = (cu_stream)work->stream;
    UM_RELAXED;
    if (c->fill_bytes) return fill(c, stream);
    bool is_linear = shape->height == 1 && shape->depth == 1 && !shape->from.array && !shape->to.array;
    if (is_linear) return um_cu.cuMemcpyAsync(shape->to.device, shape->from.device, shape->width, stream);
    return um_cu.cuMemcpy3DAsync((const void *)shape, stream);
}

// Returns 0 for a format whose elements are not simply channels of one type.
size_t um_cuda_element_bytes(uintptr_t array) {
    static const unsigned char channel_bytes[] = {
        [0x01] = 1, [0x02] = 2, [0x03] = 4, // unsigned
        [0x08] = 1, [0x09] = 2, [0x0a] = 4, // signed
        [0x10] = 2, [0x20] = 4,             // half and float
    };
    struct cu_array_shape shape;
    if (um_cu.cuArray3DGetDescriptor((void *)&shape, (struct CUarray_st *)array)) return 0;
    return shape.Format < sizeof channel_bytes ? channel_bytes[shape.Format] * shape.NumChannels : 0;
}

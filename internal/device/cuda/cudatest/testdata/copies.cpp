// Copies and fills. They look their addresses up when they run, so one whose memory is gone by then ends the context.
#include <algorithm>

#include "driver.h"

// A piece of a range that lies in one mapping, which it keeps alive.
struct Piece {
    std::shared_ptr<Memory> memory;
    char *data = nullptr;
    size_t bytes = 0;
};

static Piece piece_at(CUdeviceptr addr, size_t bytes) {
    auto after = driver.mappings.upper_bound(addr);
    if (after == driver.mappings.begin()) return {};
    auto &[start, mapping] = *--after;
    size_t offset = addr - start;
    if (offset >= mapping.memory->bytes || !mapping.access) return {};
    return {mapping.memory, mapping.memory->view + offset, std::min(bytes, mapping.memory->bytes - offset)};
}

// A range may span mappings of device memory, but only one piece of pinned memory.
static bool is_mapped(CUdeviceptr addr, size_t bytes) {
    for (size_t done = 0; done < bytes;) {
        Piece piece = piece_at(addr + done, bytes - done);
        if (!piece.memory || (piece.memory->gpu < 0 && piece.bytes < bytes)) return false;
        done += piece.bytes;
    }
    return true;
}

static bool is_pageable(CUdeviceptr addr) { return !piece_at(addr, 1).memory && !is_reserved(addr, 1); }

// Calls f for each piece, without the lock, and with how many bytes came before.
static CUresult each_piece(Lock &lock, CUdeviceptr addr, size_t bytes,
                           const std::function<void(const Piece &, size_t)> &f) {
    for (size_t done = 0; done < bytes;) {
        Piece piece = piece_at(addr + done, bytes - done);
        if (!piece.memory) return CUDA_ERROR_ILLEGAL_ADDRESS;
        lock.unlock();
        f(piece, done);
        lock.lock();
        done += piece.bytes;
    }
    return CUDA_SUCCESS;
}

// A word may be a flag that a kernel waits for and resets, and memcpy may store it twice.
static void move_bytes(char *to, const char *from, size_t bytes) {
    if (bytes == 8)
        *(volatile uint64_t *)to = *(const uint64_t *)from;
    else if (bytes == 4)
        *(volatile uint32_t *)to = *(const uint32_t *)from;
    else
        memcpy(to, from, bytes);
}

static CUresult write_mapped(Lock &lock, CUdeviceptr to, const char *from, size_t bytes) {
    return each_piece(lock, to, bytes,
                      [=](const Piece &piece, size_t at) { move_bytes(piece.data, from + at, piece.bytes); });
}

static CUresult copy_mapped(Lock &lock, CUdeviceptr to, CUdeviceptr from, size_t bytes) {
    for (size_t done = 0; done < bytes;) {
        Piece piece = piece_at(from + done, bytes - done);
        if (!piece.memory) return CUDA_ERROR_ILLEGAL_ADDRESS;
        TRY(write_mapped(lock, to + done, piece.data, piece.bytes));
        done += piece.bytes;
    }
    return CUDA_SUCCESS;
}

// The driver is done with pageable memory when a call returns.
static std::shared_ptr<std::string> stage(Lock &lock, CUdeviceptr from, size_t bytes) {
    lock.unlock();
    auto staged = std::make_shared<std::string>((const char *)from, bytes);
    lock.lock();
    return staged;
}

static CUresult download_to_pageable(Lock &lock, CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    if (stream->capture) return invalidate(*stream->capture);
    auto staged = std::make_shared<std::string>(bytes, 0);
    TRY(enqueue(stream, [=](Lock &lock) {
        return each_piece(lock, from, bytes,
                          [&](const Piece &piece, size_t at) { memcpy(staged->data() + at, piece.data, piece.bytes); });
    }));
    TRY(await(lock, end_of(stream)));
    lock.unlock();
    staged->copy((char *)to, bytes);
    lock.lock();
    return CUDA_SUCCESS;
}

static CUresult copy(Lock &lock, CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    TRY(find_stream(&stream));
    if (is_pageable(to)) {
        REQUIRE(is_mapped(from, bytes));
        return download_to_pageable(lock, to, from, bytes, stream);
    }
    REQUIRE(is_mapped(to, bytes));
    if (is_pageable(from)) {
        auto staged = stage(lock, from, bytes);
        return enqueue(stream, [=](Lock &lock) { return write_mapped(lock, to, staged->data(), bytes); });
    }
    REQUIRE(is_mapped(from, bytes));
    return enqueue(stream, [=](Lock &lock) { return copy_mapped(lock, to, from, bytes); });
}

// Only the runner has a module's variables. No other copies than these two reach them.
static CUresult set_variable(Lock &lock, CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    TRY(find_stream(&stream));
    REQUIRE(bytes <= current->variables[to]);
    auto staged = stage(lock, from, bytes);
    return enqueue(stream, [=, context = current](Lock &) {
        for (size_t at = 0; at < bytes; at += most_text)
            ask(context, {Request::WRITE, to + at}, staged->substr(at, most_text));
        return context->sticky;
    });
}

static CUresult get_variable(Lock &lock, CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    TRY(find_stream(&stream));
    REQUIRE(bytes <= current->variables[from] && is_pageable(to));
    TRY(await(lock, end_of(stream)));
    for (size_t at = 0; at < bytes; at += sizeof(uint64_t)) {
        size_t part = std::min(bytes - at, sizeof(uint64_t));
        uint64_t word = ask(current, {Request::READ, from + at, part});
        memcpy((char *)to + at, &word, part);
    }
    return current->sticky;
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    ENTER(CONTEXT);
    return copy(lock, to, from, bytes, stream);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    ENTER(CONTEXT);
    return (current->variables.count(to) ? set_variable : copy)(lock, to, (CUdeviceptr)from, bytes, stream);
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    ENTER(CONTEXT);
    return (current->variables.count(from) ? get_variable : copy)(lock, (CUdeviceptr)to, from, bytes, stream);
}

static CUresult copy_and_wait(Lock &lock, CUdeviceptr to, CUdeviceptr from, size_t bytes) {
    CUstream stream = nullptr;
    TRY(find_stream(&stream));
    TRY(copy(lock, to, from, bytes, stream));
    return await(lock, end_of(stream));
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
    ENTER(CONTEXT);
    return copy_and_wait(lock, to, from, bytes);
}

// Both sides must be unified addresses with no offsets.
CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D *c, CUstream stream) {
    ENTER(CONTEXT);
    if (c->srcMemoryType != CU_MEMORYTYPE_UNIFIED || c->dstMemoryType != CU_MEMORYTYPE_UNIFIED)
        return CUDA_ERROR_NOT_SUPPORTED;
    REQUIRE(!c->srcXInBytes && !c->srcY && !c->srcZ && !c->dstXInBytes && !c->dstY && !c->dstZ);
    for (size_t z = 0; z < c->Depth; z++)
        for (size_t y = 0; y < c->Height; y++)
            TRY(copy(lock, c->dstDevice + (z * c->dstHeight + y) * c->dstPitch,
                     c->srcDevice + (z * c->srcHeight + y) * c->srcPitch, c->WidthInBytes, stream));
    return CUDA_SUCCESS;
}

// It takes one row between pinned memory and the device's, with the type of each side spelled out.
CUresult cuGraphAddMemcpyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count,
                              const CUDA_MEMCPY3D *c, CUcontext context) {
    ENTER(CONTEXT | CAPTURE_SAFE);
    REQUIRE(context == current && c->Height == 1 && c->Depth == 1 && !c->reserved0 && !c->reserved1);
    bool uploads = c->srcMemoryType == CU_MEMORYTYPE_HOST;
    REQUIRE(c->dstMemoryType == (uploads ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST));
    CUdeviceptr to = uploads ? c->dstDevice : (CUdeviceptr)c->dstHost;
    CUdeviceptr from = uploads ? (CUdeviceptr)c->srcHost : c->srcDevice;
    size_t bytes = c->WidthInBytes;
    REQUIRE(is_mapped(to, bytes) && is_mapped(from, bytes));
    *node = add_node(graph, after, count, [=](Lock &lock) { return copy_mapped(lock, to, from, bytes); });
    return CUDA_SUCCESS;
}

CUresult cuArray3DGetDescriptor(CUDA_ARRAY3D_DESCRIPTOR *, CUarray) { return CUDA_ERROR_INVALID_HANDLE; }

template <class T>
static CUresult fill(CUdeviceptr to, size_t pitch, T value, size_t count, size_t rows, CUstream stream) {
    TRY(find_stream(&stream));
    REQUIRE(to % sizeof value == 0);
    for (size_t y = 0; y < rows; y++) {
        REQUIRE(is_mapped(to + y * pitch, count * sizeof value));
        TRY(enqueue(stream, [=](Lock &lock) {
            return each_piece(lock, to + y * pitch, count * sizeof value, [=](const Piece &piece, size_t) {
                if (sizeof value == 1)
                    memset(piece.data, value, piece.bytes);
                else
                    std::fill_n((T *)piece.data, piece.bytes / sizeof value, value);
            });
        }));
    }
    return CUDA_SUCCESS;
}

#define FILLS(bits, T)                                                                                  \
    CUresult cuMemsetD##bits##Async(CUdeviceptr to, T value, size_t count, CUstream stream) {           \
        ENTER(CONTEXT | CAPTURE_SAFE);                                                                  \
        return fill(to, 0, value, count, 1, stream);                                                    \
    }                                                                                                   \
    CUresult cuMemsetD2D##bits##Async(CUdeviceptr to, size_t pitch, T value, size_t count, size_t rows, \
                                      CUstream stream) {                                                \
        ENTER(CONTEXT | CAPTURE_SAFE);                                                                  \
        return fill(to, pitch, value, count, rows, stream);                                             \
    }

FILLS(8, unsigned char)
FILLS(16, unsigned short)
FILLS(32, unsigned)

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr addr) {
    ENTER(CAPTURE_SAFE);
    Piece piece = piece_at(addr, 1);
    REQUIRE(piece.memory);
    int gpu = piece.memory->gpu;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: *(int *)value = gpu < 0 ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE; break;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: *(int *)value = std::max(gpu, 0); break;
    default: return CUDA_ERROR_NOT_SUPPORTED;
    }
    return CUDA_SUCCESS;
}

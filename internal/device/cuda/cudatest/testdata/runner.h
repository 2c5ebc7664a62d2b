// What the driver asks of a runner: the process that runs one GPU's kernels, and whose address space is that GPU's.
// A request is one datagram, with text after it. It brings a pipe for the answer, and may bring a file.
#pragma once

#include <cstddef>
#include <cstdint>

constexpr int runner_socket = 3;
constexpr size_t most_text = 32 << 10;
constexpr unsigned multiprocessors = 8;
constexpr int most_shared_bytes = 227 << 10; // of a block whose kernel has opted in

struct Request {
    enum Kind {
        MAP, // the file from offset, at addr
        UNMAP,
        LOAD,    // the file, as a shared object; answers with its handle
        FIND,    // the symbol in the text, in the shared object at addr
        ADDRESS, // answers with the pointer that is stored at addr
        WRITE,   // the text to addr
        READ,    // answers with the bytes at addr, of which there are at most 8
        LAUNCH,  // the entry at addr, with the text as its arguments; answers when it has finished
    } kind;
    uint64_t addr = 0, bytes = 0, offset = 0;
    unsigned blocks[3] = {}, threads[3] = {}, shared_bytes = 0;
    bool cooperative = false;
};

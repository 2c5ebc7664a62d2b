// The state of the stand-in libcuda. One lock guards all of it. A call has the lock from start to end, but while it
// waits or touches the caller's pageable memory, which may fault and thus call the driver again.
#pragma once

#include <cuda.h>
#include <unistd.h>

#include <condition_variable>
#include <cstring>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "runner.h"

extern "C" {
#include "../control.h"
}

using Lock = std::unique_lock<std::mutex>;

// A GPU's primary context, which is the only kind.
struct CUctx_st {
    int gpu;
    CUresult sticky = CUDA_SUCCESS; // the error that has ended it
    int runner, output;             // the socket to its runner, and the file into which kernels print
    off_t shown = 0;                // how much of that file has gone to stdout
    size_t stack_bytes = 1024;
    CUstream legacy = nullptr;
    std::map<CUdeviceptr, size_t> variables; // their sizes, by their addresses in the runner
};

// Work runs on its stream's thread, with the lock, which it gives up for anything slow. An error ends the context.
using Work = std::function<CUresult(Lock &)>;

struct CUgraphNode_st {
    size_t index;
    std::vector<size_t> after;
    Work work;
    std::shared_ptr<bool> cooperative = {}; // null unless it is a kernel
};

struct CUgraph_st {
    std::deque<CUgraphNode_st> nodes;
};

struct Capture {
    CUstreamCaptureMode mode;
    std::thread::id thread;
    bool invalidated = false;
    CUgraph graph;
    std::vector<CUgraphNode> ends; // what the next work comes after
};

struct CUstream_st {
    CUcontext context;
    bool blocking;
    unsigned long long id;
    std::deque<Work> work; // unfinished
    uint64_t finished = 0;
    std::shared_ptr<Capture> capture;
};

// A place in a stream's work.
struct Point {
    std::shared_ptr<CUstream_st> stream;
    uint64_t count = 0;
    bool reached() const { return !stream || stream->finished >= count; }
};

// Memory that a GPU can use: its own, or pinned pages of the host's.
struct Memory {
    int gpu; // -1 for the host
    size_t bytes;
    int file; // -1 if the pages have none, and then only copies can use them
    off_t offset;
    char *view; // through which copies go, whatever the program does to its own mapping
    bool exportable = false;
    ~Memory();
};

struct Mapping {
    std::shared_ptr<Memory> memory;
    unsigned access = 0; // a bit for each GPU
};

struct Driver {
    std::mutex mutex;
    std::condition_variable progress; // some work has finished
    stand_in_machine machine = {CUDA_VERSION, 1,    {{90, size_t(8) << 30, 0, CU_COMPUTEMODE_DEFAULT, 0}},
                                true,         true, true};
    std::list<stand_in_failure> failures;
    bool initialized = false, has_exited = false;
    CUcontext contexts[STAND_IN_MOST_GPUS] = {};
    size_t used[STAND_IN_MOST_GPUS] = {};
    std::map<CUdeviceptr, size_t> reservations;
    std::map<CUdeviceptr, Mapping> mappings;
    std::map<CUstream, std::shared_ptr<CUstream_st>> streams;
    std::set<std::shared_ptr<CUstream_st>> busy; // those with unfinished work, destroyed or not
    std::set<CUevent> events;
    std::set<CUmodule> modules;
    size_t graphs = 0; // that have been instantiated
};

// It is never destroyed, since streams may be at work while the process exits.
inline Driver &driver = *new Driver;
inline thread_local CUcontext current;
inline thread_local bool is_in_callback;

// What a call needs. Unless it is known to be harmless beside a stream capture, it counts as unsafe.
enum Rules { ANY_TIME = 1, CONTEXT = 2, CAPTURE_SAFE = 4 };

#define TRY(call) \
    if (CUresult error_ = (call)) return error_
#define REQUIRE(condition) \
    if (!(condition)) return CUDA_ERROR_INVALID_VALUE

// Every function of CUDA's begins with this, which leaves it the variable lock.
#define ENTER(rules)         \
    Lock lock(driver.mutex); \
    TRY(admit(__func__, rules))

// devices.cpp
CUresult admit(const char *function, int rules);
bool is_gpu(int);
bool can_access(int gpu, int owner);
size_t free_bytes(int gpu);

// contexts.cpp
std::string own_folder();
// ask returns the runner's answer, and ends the context if there is none. It gives up the lock meanwhile, if it gets
// it.
uint64_t ask(CUcontext, const Request &, const std::string &text = "", int file = -1, Lock * = nullptr);
void show_output(Lock &, CUcontext);

// memory.cpp
void grant(CUdeviceptr, Mapping &, int gpu);
bool is_reserved(CUdeviceptr, size_t bytes);

// streams.cpp
CUstream new_stream(CUcontext, bool blocking);
CUresult find_stream(CUstream *); // also turns the default stream's names into that stream
CUresult enqueue(CUstream, Work);
Point end_of(CUstream);
CUresult await(Lock &, const Point &);
CUresult await_context(Lock &, CUcontext);

// captures.cpp
CUresult check_unsafe_call();
CUresult check_legacy_use(CUcontext);
CUresult invalidate(Capture &, CUresult cause = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);

// graphs.cpp
CUgraphNode add_node(CUgraph, const CUgraphNode *after, size_t count, Work);

// modules.cpp
CUresult kernel_work(const CUDA_KERNEL_NODE_PARAMS &, std::shared_ptr<bool> cooperative, Work *);

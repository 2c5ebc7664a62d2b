// A runner. Its kernels are those of the cpu device. Whatever goes wrong ends it, which the driver reports as an
// illegal address.
#include "runner.h"

#include <dlfcn.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unimem_abi.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <list>
#include <string>

#include "../../../cpu/worker/scheduler.h"

static void answer(int pipe, uint64_t value) {
    if (write(pipe, &value, sizeof value) != sizeof value) _exit(1);
    close(pipe);
}

static void stop(const char *cause) {
    fprintf(stderr, "stand-in GPU: %s\n", cause);
    _exit(1);
}

// Blocks run at once if the launch is cooperative or each can have a multiprocessor, so they may wait for each other.
static void run_kernel(Request r, std::string text, int pipe) {
    alignas(64) char params[most_text];
    text.copy(params, sizeof params);
    unimem_launch launch = {};
    memcpy(launch.blocks, r.blocks, sizeof r.blocks);
    memcpy(launch.threads, r.threads, sizeof r.threads);
    launch.shared_bytes = r.shared_bytes;
    launch.params = params;
    launch.fail = stop;
    launch.schedule = Scheduler::schedule;
    auto entry = (unimem_entry *)r.addr;
    uint64_t blocks = uint64_t(r.blocks[0]) * r.blocks[1] * r.blocks[2];
    GridBarrier grid(blocks);
    auto run = [&](uint64_t first, uint64_t end) {
        Scheduler scheduler(launch, r.cooperative ? &grid : nullptr, nullptr);
        entry(&launch, first, end);
        scheduler.end();
        grid.note_return();
    };
    std::list<HostThread> others;
    while (blocks > 1 && (r.cooperative || blocks <= multiprocessors)) {
        blocks--;
        others.emplace_back([=] { run(blocks, blocks + 1); });
    }
    run(0, blocks);
    others.clear(); // waits for them
    answer(pipe, 0);
}

static uint64_t serve(const Request &r, const std::string &text, int file) {
    void *addr = (void *)r.addr;
    switch (r.kind) {
    case Request::MAP:
        if (mmap(addr, r.bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED_NOREPLACE, file, r.offset) != addr)
            stop("cannot map memory");
        return close(file);
    case Request::UNMAP: return munmap(addr, r.bytes);
    // The file stays open, or the loader would take the next module with its number for this one.
    case Request::LOAD: return (uint64_t)dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW);
    case Request::FIND: return (uint64_t)dlsym(addr, text.c_str());
    case Request::ADDRESS: return *(uint64_t *)addr;
    case Request::WRITE: return text.copy((char *)addr, text.size());
    case Request::READ: {
        uint64_t word = 0;
        memcpy(&word, addr, r.bytes);
        return word;
    }
    default: return 0;
    }
}

static void serve_requests() {
    for (;;) {
        Request request;
        static char text[most_text];
        int files[2] = {-1, -1}; // the pipe, and the request's own
        alignas(cmsghdr) char rights[CMSG_SPACE(sizeof files)];
        iovec parts[] = {{&request, sizeof request}, {text, sizeof text}};
        msghdr message = {nullptr, 0, parts, 2, rights, sizeof rights, 0};
        ssize_t bytes = recvmsg(runner_socket, &message, 0);
        cmsghdr *header = CMSG_FIRSTHDR(&message);
        if (bytes <= 0 || !header) _exit(0);
        memcpy(files, CMSG_DATA(header), header->cmsg_len - CMSG_LEN(0));
        std::string given(text, bytes - sizeof request);
        if (request.kind == Request::LAUNCH)
            start_thread([=] { run_kernel(request, given, files[0]); });
        else
            answer(files[0], serve(request, given, files[1]));
    }
}

int main() {
    if (fork()) return 0;           // the program must not find a child that it has not started
    static um_shared_status unread; // where the scheduler says why it fails
    shared_status = &unread;
    for (int crash : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) signal(crash, [](int) { _exit(1); }); // with no core dump
    HostThread server(serve_requests); // a module's code runs only on such a thread, and so do its constructors
}

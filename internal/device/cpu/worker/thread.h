// Starts the worker's threads, any of which may run kernels.
#pragma once

#include <pthread.h>
#include <sys/mman.h>
#include <unimem_abi.h>

#include <functional>
#include <memory>
#include <mutex>
#include <utility>

#include "failure.h"

// The C library aligns the thread pointer as strictly as any thread-local variable of the program.
alignas(1024) __attribute__((used)) inline thread_local char aligns_thread_pointer;

// Returns where the thread-local variables of modules lie, for the calling thread.
inline uintptr_t block_memory() {
    uintptr_t thread_pointer;
    asm("mov %%fs:0, %0" : "=r"(thread_pointer));
    return thread_pointer + UNIMEM_BLOCK_MEMORY_OFFSET;
}

// A HostThread runs some work, and can report the overflow of its stack. Its destructor waits for it.
//
// The C library puts the thread pointer near the top of a stack that it is given. So one mapping holds a guard, the
// stack, block memory, and the stack for signals, in that order.
class HostThread {
public:
    explicit HostThread(std::function<void()> work) : work(std::move(work)) {
        memory =
            (char *)mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (memory == MAP_FAILED || mprotect(memory, guard_bytes, PROT_NONE)) fail("cannot start a thread");
        madvise(memory, bytes, MADV_NOHUGEPAGE); // fails only where there are no huge pages
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstack(&attributes, memory + guard_bytes, stack_bytes);
        if (pthread_create(&thread, &attributes, run, this)) fail("cannot start a thread");
        pthread_attr_destroy(&attributes);
    }
    HostThread(const HostThread &) = delete;
    ~HostThread() {
        pthread_join(thread, nullptr);
        munmap(memory, bytes);
    }

private:
    static constexpr size_t guard_bytes = 1 << 20, stack_bytes = 8 << 20, signal_bytes = 64 << 10;
    static constexpr size_t bytes =
        guard_bytes + stack_bytes + UNIMEM_BLOCK_MEMORY_OFFSET + UNIMEM_BLOCK_MEMORY_BYTES + signal_bytes;

    static void *run(void *argument) {
        HostThread &self = *static_cast<HostThread *>(argument);
        const uintptr_t stack_top = (uintptr_t)self.memory + guard_bytes + stack_bytes;
        if (block_memory() % 1024 || block_memory() - stack_top > UNIMEM_BLOCK_MEMORY_OFFSET)
            fail("the C library has put a thread's data in an unexpected place");
        stack_t stack = {self.memory + bytes - signal_bytes, 0, signal_bytes};
        if (sigaltstack(&stack, nullptr)) fail("cannot give a thread its stack for signals");
        self.work();
        return nullptr;
    }

    const std::function<void()> work;
    char *memory;
    pthread_t thread;
};

// Runs work on a thread for which nobody waits. A thread cannot free its own stack, so the next one to end does.
inline void start_thread(std::function<void()> work) {
    static std::mutex mutex;
    static HostThread *last_to_end;
    auto self = std::make_shared<HostThread *>();
    std::lock_guard until_self_is_set(mutex);
    *self = new HostThread([work = std::move(work), self] {
        work();
        std::lock_guard lock(mutex);
        delete std::exchange(last_to_end, *self);
    });
}

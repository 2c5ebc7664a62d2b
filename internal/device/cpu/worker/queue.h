// A queue does its work in order, on a thread of its own. That thread deletes the queue once it is closed and empty.
#pragma once

#include <chrono>
#include <cstring>
#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "cores.h"
#include "grants.h"

class Queue {
public:
    static Queue *start(Cores &cores) {
        Queue *queue = new Queue(cores);
        start_thread([queue] { queue->serve(); });
        return queue;
    }

    void push(const um_work &work, const char *params, size_t bytes) {
        Item item{work, std::vector<CacheLine>((bytes + sizeof(CacheLine) - 1) / sizeof(CacheLine))};
        if (bytes) memcpy(item.params.data(), params, bytes);
        std::unique_lock lock(mutex);
        items.push_back(std::move(item));
        lock.unlock();
        changed.notify_one();
    }

    // The caller must not use the queue afterwards.
    void close() {
        // The notice is given under the lock, since the queue may be deleted as soon as that is released.
        std::lock_guard lock(mutex);
        closed = true;
        changed.notify_one();
    }

    void serve() {
        while (std::optional<Item> item = take()) perform(item->work, item->params.data());
        delete this;
    }

private:
    struct alignas(64) CacheLine {
        char bytes[64];
    };

    struct Item {
        um_work work;
        std::vector<CacheLine> params;
    };

    explicit Queue(Cores &cores) : cores(cores) {}

    // Waits for the next item. Returns none once the queue is closed and empty.
    std::optional<Item> take() {
        std::unique_lock lock(mutex);
        changed.wait(lock, [&] { return closed || !items.empty(); });
        if (items.empty()) return std::nullopt;
        Item item = std::move(items.front());
        items.pop_front();
        return item;
    }

    void time(const um_work &w) {
        int64_t now = std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
        if (w.kind == UM_FENCE) {
            if (int error = um_set_times(shared_status, w.queue, w.seq, {std::exchange(started, 0), now}))
                fail(strerror(error));
        } else if (w.kind != UM_FOLLOW && !started) {
            started = now;
        }
    }

    void perform(const um_work &w, const void *params) {
        if (w.kind == UM_START_STOPWATCH || w.kind == UM_STOP_STOPWATCH)
            return um_set_stopwatch(&shared_status->queues[w.queue], w.kind == UM_START_STOPWATCH);
        if (w.timed) time(w);
        switch (w.kind) {
        case UM_COPY: copy(w); break;
        case UM_ZERO: memset((void *)w.dst, 0, w.bytes); break;
        case UM_FENCE: um_announce(&shared_status->queues[w.queue], w.seq); break;
        case UM_FOLLOW:
            while (!um_reached(&shared_status->queues[w.other], w.seq))
                um_sleep_until(&shared_status->queues[w.other], w.seq, nullptr);
            break;
        case UM_GRANT:
            granted.insert(granted.end(), (const um_grant *)params,
                           (const um_grant *)params + w.bytes / sizeof(um_grant));
            granted_at = w.seq;
            break;
        case UM_LAUNCH: launch(w, params); break;
        }
    }

    // A word may be a flag that a kernel waits for and resets, and memcpy may store it twice.
    static void copy(const um_work &w) {
        if (w.bytes == 8 && (w.dst | w.src) % 8 == 0)
            *(volatile uint64_t *)w.dst = *(volatile uint64_t *)w.src;
        else if (w.bytes == 4 && (w.dst | w.src) % 4 == 0)
            *(volatile uint32_t *)w.dst = *(volatile uint32_t *)w.src;
        else
            memcpy((void *)w.dst, (void *)w.src, w.bytes);
    }

    void launch(const um_work &w, const void *params) {
        std::optional<Grants> grants;
        if (granted_at) grants.emplace(std::exchange(granted, {}), *granted_at);
        static constexpr unimem_checker checker = {Scheduler::access};
        const unimem_launch launch = {{w.blocks[0], w.blocks[1], w.blocks[2]},
                                      {w.threads[0], w.threads[1], w.threads[2]},
                                      w.shared_bytes,
                                      params,
                                      fail,
                                      grants ? &checker : nullptr,
                                      Scheduler::schedule,
                                      w.cooperative};
        cores.run(*(Kernel *)w.kernel, launch, w.cooperative, grants ? &*grants : nullptr);
        if (grants) grants->outputs.finish(((Kernel *)w.kernel)->name);
    }

    Cores &cores;
    int64_t started = 0;           // the first work since the last fence
    std::vector<um_grant> granted; // to the next launch
    std::optional<uint64_t> granted_at;
    std::mutex mutex;
    std::condition_variable changed;
    std::deque<Item> items; // guarded by mutex
    bool closed = false;    // guarded by mutex
};

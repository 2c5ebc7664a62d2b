// The barrier of all blocks of a cooperative launch, each of which has a host thread.
#pragma once

#include <condition_variable>
#include <mutex>

class GridBarrier {
public:
    explicit GridBarrier(unsigned long long blocks) : blocks(blocks) {}

    // The last block to arrive calls all_have_arrived, before any goes on. Returns false if a block has returned
    // instead, for which a GPU would wait for ever.
    template <class Call> bool wait(Call all_have_arrived) {
        std::unique_lock lock(mutex);
        const unsigned long long awaited = passed + 1;
        if (++arrived == blocks) {
            all_have_arrived();
            arrived = 0;
            passed++;
            changed.notify_all();
        }
        changed.wait(lock, [&] { return passed == awaited || a_block_has_returned; });
        return passed == awaited;
    }

    void note_return() {
        std::lock_guard lock(mutex);
        a_block_has_returned = true;
        changed.notify_all();
    }

private:
    const unsigned long long blocks;
    std::mutex mutex;
    std::condition_variable changed;
    unsigned long long arrived = 0, passed = 0;
    bool a_block_has_returned = false;
};

// The latest accesses to each byte of memory, within one launch.
#pragma once

#include <atomic>
#include <cstdint>
#include <cstring>
#include <memory>
#include <mutex>
#include <unordered_map>

// A Stamp is one access. It fits a word, so that host threads can share it without a lock. All zero is none.
struct Stamp {
    enum Kind : uint64_t {
        plain,
        atomic,   // or volatile
        counting, // an atomic sum
        agreed,   // a plain write of the value that was there, or that another thread has written too
    };
    static constexpr unsigned site_bits = 20, site_step = 4; // a call is longer than the step

    uint64_t kind : 2, site : site_bits, thread : 10;
    uint64_t when : 32; // the block and its time, as Order packs them

    explicit operator bool() const { return when; }
    bool operator==(const Stamp &other) const { return memcmp(this, &other, sizeof other) == 0; }
};

// A Cell has the last plain write, an atomic write since then, and two reads, which are enough for a later writer to
// find one that is not its own.
struct Cell {
    std::atomic<Stamp> write, atomic_write, reads[2];
};

// A History has a Cell for each four bytes, and also one for each byte of the pages that have smaller accesses.
class History {
public:
    static constexpr uint64_t page_bytes = 4096, word = 4;

    struct Page {
        Cell words[page_bytes / word];
        std::atomic<Cell *> bytes;
        ~Page() { delete[] bytes.load(); }
    };

    // These return null once the history is full.
    Page *page(uint64_t number) {
        std::lock_guard lock(mutex);
        if (auto found = pages.find(number); found != pages.end()) return found->second.get();
        return has_room(sizeof(Page)) ? (pages[number] = std::make_unique<Page>()).get() : nullptr;
    }

    Cell *byte_cells(Page &page) {
        if (Cell *cells = page.bytes) return cells;
        std::lock_guard lock(mutex);
        if (!page.bytes && has_room(page_bytes * sizeof(Cell))) page.bytes = new Cell[page_bytes]();
        return page.bytes;
    }

    // No thread may be running.
    void forget() {
        for (auto &[number, page] : pages) {
            memset((void *)page->words, 0, sizeof page->words);
            if (Cell *cells = page->bytes) memset((void *)cells, 0, page_bytes * sizeof(Cell));
        }
    }

private:
    static constexpr size_t most_bytes = 1 << 30;

    bool has_room(size_t more) { return (taken += more) <= most_bytes; }

    std::mutex mutex;
    std::unordered_map<uint64_t, std::unique_ptr<Page>> pages;
    size_t taken = 0;
};

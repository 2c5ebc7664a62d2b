// Spreads a launch's blocks over the cores.
#pragma once

#include <sched.h>
#include <unimem_abi.h>

#include <algorithm>
#include <condition_variable>
#include <list>
#include <mutex>
#include <string>

#include "scheduler.h"

struct Kernel {
    unimem_entry *entry;
    std::string name;
    bool waits;             // for other PEs, perhaps in one block for what another block is to cause
    const Symbols *symbols; // null unless it was compiled with checks
};

class Cores {
public:
    Cores() {
        cpu_set_t allowed;
        count = sched_getaffinity(0, sizeof allowed, &allowed) ? sysconf(_SC_NPROCESSORS_ONLN) : CPU_COUNT(&allowed);
        for (unsigned i = 1; i < count; i++) start_thread([this] { serve(); });
    }

    // The caller takes part, so a launch goes on even while other streams' kernels occupy the cores.
    void run(const Kernel &kernel, const unimem_launch &launch, bool cooperative, const Grants *grants) {
        const unsigned long long blocks = 1ULL * launch.blocks[0] * launch.blocks[1] * launch.blocks[2];
        std::optional<LaunchCheck> check;
        if (grants && kernel.symbols) check.emplace(*grants, *kernel.symbols, blocks);
        Job job{kernel, launch, check ? &*check : nullptr, blocks};
        if (cooperative || (kernel.waits && job.blocks > 1)) return run_together(job, cooperative);
        if (job.blocks == 1) return work_on(job);
        std::unique_lock lock(mutex);
        jobs.push_back(&job);
        lock.unlock();
        offered.notify_all();
        work_on(job);
        lock.lock();
        jobs.remove(&job);
        left.wait(lock, [&] { return job.helpers == 0; });
    }

    void serve() {
        std::unique_lock lock(mutex);
        for (;;) {
            offered.wait(lock, [&] { return !jobs.empty(); });
            Job *job = jobs.front();
            jobs.splice(jobs.end(), jobs, jobs.begin());
            job->helpers++;
            lock.unlock();
            work_on(*job);
            lock.lock();
            jobs.remove(job);
            job->helpers--;
            if (job->helpers == 0) left.notify_all();
        }
    }

private:
    struct Job {
        const Kernel &kernel;
        const unimem_launch &launch;
        LaunchCheck *const check;
        const unsigned long long blocks;
        std::atomic<unsigned long long> next{0};
        unsigned helpers = 0; // guarded by mutex
    };

    static void run_together(const Job &job, bool cooperative) {
        GridBarrier grid(job.blocks);
        std::list<HostThread> threads;
        for (unsigned long long i = 0; i < job.blocks; i++) {
            threads.emplace_back([&, i] {
                running_kernel = job.kernel.name.c_str();
                Scheduler scheduler(job.launch, cooperative ? &grid : nullptr, job.check);
                job.kernel.entry(&job.launch, i, i + 1);
                scheduler.end();
                grid.note_return();
            });
        }
    }

    // Shares shrink as the blocks run out: few and long at first, yet all threads end together.
    void work_on(Job &job) {
        running_kernel = job.kernel.name.c_str();
        Scheduler scheduler(job.launch, nullptr, job.check);
        for (auto first = job.next.load(); first < job.blocks;) {
            auto end = first + std::max((job.blocks - first) / (4 * count), 1ULL);
            if (!job.next.compare_exchange_weak(first, end)) continue;
            job.kernel.entry(&job.launch, first, end);
            scheduler.end();
            first = job.next;
        }
        running_kernel = nullptr;
    }

    unsigned count;
    std::mutex mutex;
    std::condition_variable offered, left;
    std::list<Job *> jobs; // those that may have blocks left
};

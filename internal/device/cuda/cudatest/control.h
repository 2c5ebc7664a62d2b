// What the stand-in driver offers to tests, beside CUDA's own calls.
#ifndef UNIMEM_CUDATEST_CONTROL_H
#define UNIMEM_CUDATEST_CONTROL_H

#include <stdbool.h>
#include <stddef.h>

enum { STAND_IN_MOST_GPUS = 32 };

struct stand_in_gpu {
    int arch;         // 90 for sm_90
    size_t memory;    // in bytes
    size_t taken;     // by other processes, which exist if this is not 0
    int compute_mode; // a CUcomputemode
    int lacks;        // a CUdevice_attribute that is 0 on this GPU, or 0 for none
};

struct stand_in_machine {
    int version; // of the driver: 1000 × major + 10 × minor
    int gpu_count;
    struct stand_in_gpu gpus[STAND_IN_MOST_GPUS];
    bool peer_access, peer_atomics, nvml;
};

struct stand_in_failure {
    char function[64]; // with no suffix such as _v2
    int error;
    int after, times; // calls that still work, and then calls that fail
    bool ends_context;
};

// What the process has now.
struct stand_in_usage {
    unsigned contexts; // a bit for each GPU
    size_t device_bytes, pinned_bytes, reserved_bytes, modules, graphs;
};

void stand_in_set_machine(const struct stand_in_machine *); // only what others have taken may change after cuInit
void stand_in_fail(const struct stand_in_failure *);
void stand_in_cancel_failures(int *unspent);
void stand_in_get_usage(struct stand_in_usage *);

#endif

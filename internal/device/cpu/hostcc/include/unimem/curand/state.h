// What the states of all generators have in common.
//
// A state has the layout that it has on a GPU, because programs allocate states by their size and move them between
// devices.
#pragma once

// Normal numbers come in pairs. A flag says which distribution the spare one belongs to, and is 0 if there is none.
#define __UNIMEM_SPARE_NORMALS                 \
    int boxmuller_flag, boxmuller_flag_double; \
    float boxmuller_extra;                     \
    double boxmuller_extra_double;

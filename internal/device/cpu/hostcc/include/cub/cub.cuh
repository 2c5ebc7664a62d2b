// CUB's algorithms for a thread block and for a warp. Its other header names all lead here.
//
// Where a GPU spreads work over threads, one thread does it here between two barriers, since a barrier costs more than
// the work. So the choice of algorithm matters only if it changes the result. As on a GPU, the threads must synchronise
// before they use a TempStorage again.
#pragma once

#define CUB_MAJOR_VERSION 2
#define CUB_MINOR_VERSION 8
#define CUB_SUBMINOR_VERSION 0
#define CUB_VERSION 200800

#include <unimem/cuda_std/cuda_functions.h>
#include "../unimem/cub/exchange.h"
#include "../unimem/cub/histogram.h"
#include "../unimem/cub/load_store.h"
#include "../unimem/cub/neighbours.h"
#include "../unimem/cub/reduce.h"
#include "../unimem/cub/scan.h"
#include "../unimem/cub/sort.h"
#include "../unimem/cub/utilities.h"

#ifndef UNIMEM_CUDA_SHARER_H
#define UNIMEM_CUDA_SHARER_H

#include "driver.h"

bool um_cuda_joins(int device, int owner);
cu_result um_cuda_create(cu_context, int device, uintptr_t addr, size_t bytes, int *file);
cu_result um_cuda_import(cu_context, int device, uintptr_t addr, size_t bytes, int file, bool *joins);
cu_result um_cuda_pin(cu_context, uintptr_t addr, size_t bytes);
cu_result um_cuda_make_stack_room(cu_context, uintptr_t function);

#endif

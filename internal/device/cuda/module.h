#ifndef UNIMEM_CUDA_MODULE_H
#define UNIMEM_CUDA_MODULE_H

#include "driver.h"

// log gets the messages of the driver's compiler.
cu_result um_cuda_load_module(cu_context, const void *image, cu_module *, char *log, size_t log_size);
cu_result um_cuda_unload_module(cu_context, cu_module);
cu_result um_cuda_function(cu_context, int device, cu_module, const char *symbol, uintptr_t *function, int *max_threads,
                           int *max_shared_bytes);
cu_result um_cuda_variable(cu_context, cu_module, const char *symbol, cu_address *, size_t *bytes);
cu_result um_cuda_set(cu_context, cu_address, const void *data, size_t bytes);
cu_result um_cuda_get(cu_context, cu_address, void *data, size_t bytes);
cu_result um_cuda_occupancy(cu_context, uintptr_t function, int threads, size_t shared_bytes, int *per_multiprocessor);

// The three calls after this one need it to be true, as it is from CUDA 12.4 on.
bool um_cuda_describes_kernels(void);
cu_result um_cuda_count_kernels(cu_context, cu_module, unsigned *count);
cu_result um_cuda_list_kernels(cu_context, cu_module, unsigned count, cu_function *, const char **symbols);
cu_result um_cuda_param_size(cu_context, uintptr_t function, size_t index,
                             size_t *size); // an invalid value past the last

#endif

package hostcode

import "path"

// hostHeaders declare nothing for device code that the compilers lack, so an #include of one is left out.
var hostHeaders = wordSet(`
	any barrier bit bitset charconv chrono codecvt compare concepts condition_variable deque exception execution filesystem
	format forward_list fstream future iomanip ios iosfwd iostream istream latch list locale map memory memory_resource
	mutex numbers optional ostream queue random ranges ratio regex scoped_allocator semaphore set shared_mutex
	source_location span sstream stack stdexcept stop_token streambuf string string_view syncstream system_error thread
	typeindex typeinfo unordered_map unordered_set valarray variant vector bits/stdc++.h

	cctype cerrno cfenv clocale csetjmp csignal ctime cuchar cwchar cwctype
	ctype.h errno.h fenv.h locale.h setjmp.h signal.h threads.h time.h uchar.h wchar.h wctype.h

	aio.h alloca.h byteswap.h dirent.h dlfcn.h endian.h err.h error.h execinfo.h fcntl.h fnmatch.h getopt.h glob.h grp.h
	libgen.h malloc.h memory.h netdb.h poll.h pthread.h pwd.h regex.h sched.h semaphore.h spawn.h strings.h sysexits.h
	syslog.h termios.h unistd.h utime.h omp.h mpi.h emmintrin.h immintrin.h xmmintrin.h x86intrin.h

	builtin_types.h channel_descriptor.h device_atomic_functions.h device_functions.h device_types.h driver_functions.h
	driver_types.h host_defines.h math_functions.h texture_types.h vector_functions.h vector_types.h

	cudaProfiler.h cuda_gl_interop.h cuda_occupancy.h cuda_profiler_api.h cudnn.h cufile.h cupti.h curand.h nccl.h npp.h
	nvjpeg.h nvml.h nvrtc.h nvToolsExt.h nvToolsExtCudaRt.h cudaEGL.h cudaGL.h cuda_egl_interop.h

	helper_cuda.h helper_cuda_drvapi.h helper_functions.h helper_gl.h helper_image.h helper_string.h helper_timer.h

	thrust/adjacent_difference.h thrust/binary_search.h thrust/copy.h thrust/count.h thrust/device_free.h
	thrust/device_malloc.h thrust/device_ptr.h thrust/device_vector.h thrust/equal.h thrust/execution_policy.h
	thrust/extrema.h thrust/fill.h thrust/find.h thrust/for_each.h thrust/gather.h thrust/generate.h thrust/host_vector.h
	thrust/inner_product.h thrust/merge.h thrust/partition.h thrust/random.h thrust/reduce.h thrust/remove.h thrust/replace.h
	thrust/reverse.h thrust/scan.h thrust/scatter.h thrust/sequence.h thrust/sort.h thrust/transform.h
	thrust/transform_reduce.h thrust/transform_scan.h thrust/unique.h thrust/universal_vector.h cub/util_allocator.cuh`)

// hostFolders hold only headers of that kind.
var hostFolders = wordSet("sys linux arpa net netinet X11 GL GLES2 GLES3 EGL GLFW vulkan nvtx3 cub/device")

// The headers of NVIDIA's math libraries are for the host too, but kernels rely on the number types that they bring.
var (
	blasHeaders = wordSet("cublas.h cublas_v2.h cublasLt.h cublasXt.h cusolverDn.h cusolverSp.h cusparse.h cusparse_v2.h")
	fftHeaders  = wordSet("cufft.h cufftXt.h")
)

const (
	complexTypes = `#if __has_include(<cuComplex.h>)
#include <cuComplex.h>
#endif
`
	blasTypes = complexTypes + `#if __has_include(<cuda_bf16.h>)
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif
`
	fftTypes = complexTypes + `typedef float cufftReal;
typedef double cufftDoubleReal;
typedef float2 cufftComplex;
typedef double2 cufftDoubleComplex;
`
)

// hostHeader returns the text that replaces a header, if that is one which only host code needs.
func hostHeader(name string) (text string, ok bool) {
	switch {
	case blasHeaders[name]:
		return blasTypes, true
	case fftHeaders[name]:
		return fftTypes, true
	}
	return "", hostHeaders[name] || hostFolders[path.Dir(name)]
}

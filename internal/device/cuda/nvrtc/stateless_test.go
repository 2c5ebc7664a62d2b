package nvrtc

import (
	"strings"
	"testing"

	"github.com/unimem/unimem/internal/image"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

func TestWhichKernelsAreStateless(t *testing.T) {
	compiler, err := Load()
	if err != nil {
		testneed.Missing(t, "nvrtc", err)
	}
	program, err := compiler.Build(kernel.Source{Instances: []string{"pure_template<int>", "counts_in_template<int>"}, Text: `
constexpr int N = 32;
__constant__ float gain;
__device__ int n;
__device__ __noinline__ int next() { return n++; }
__device__ __noinline__ int twice(int x) { return 2 * x; }
template <class T> __global__ void pure_template(T *x) { *x = twice(N); }
__global__ void pure(float *x, int i) { __shared__ float s[N]; s[i] = gain; assert(*x > 0); *x = sinf(*x) + s[1]; }
template <class T> __global__ void counts_in_template(T *x) { *x = n; }
__global__ void counts(int *x) { *x = next(); }
__global__ void counts_in_static(int *x) { static int own = 1; *x = own++; }
__global__ void allocates(void **x) { *x = malloc(4); }
__global__ void prints(int *x) { printf("%d", *x); }
__global__ void calls_anything(unsigned long long f) { ((void (*)())f)(); }`}, image.Target{Arch: 90})
	must.Succeed(t, err)
	must.Equal(t, "kernels", len(program.Kernels), 8)
	for _, k := range program.Kernels {
		must.Equal(t, k.Name+" is stateless", k.Stateless, strings.HasPrefix(k.Name, "pure"))
	}
}

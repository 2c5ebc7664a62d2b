package kernel_test

import (
	"os/exec"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/device/cuda/nvrtc"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

func headersOf(files map[string]string) unimem.CompileOption {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return unimem.IncludeFS(fsys)
}

func TestAWholeProgramCompiles(t *testing.T) {
	const source = `#include <chrono>
#include <iostream>
#include <sys/time.h>
#include <time.h>
#include <cufft.h>
#include "lib/common.h"
#include "lib/common.h"
using namespace std;
typedef unsigned long long uint64_t;
static_assert(__LINE__ == 10 && OWN_TIME && std::is_same<uint, uint32_t>::value && RAND_MAX == std::numeric_limits<int>::max());
template <class T> __global__ void scale(T *x, uint64_t n) { x[n] = twice(std::min(x[0], x[1])); }
__global__ void k(Image image, cufftComplex *z, int64_t n) { register int i = pow(2, n); image[i] = std::fabsf(z->x) + FLT_MAX; }
int main() {
    auto start = chrono::steady_clock::now();
    Image image(4);
    k<<<1, 1>>>(image, nullptr, 0);
    CHECK(cudaDeviceSynchronize());
    cout << "done" << endl;
}`
	headers := headersOf(map[string]string{
		"time.h":      "#define OWN_TIME 1",
		"lib/twice.h": "template <class T> T twice(T x) { return 2 * x; }",
		"lib/common.h": `#pragma once
#ifdef __linux__
#include <unistd.h>
#else
#error unknown system
#endif
#include "twice.h"
static_assert(__LINE__ == 8);
#define CHECK(call) check(call, __FILE__)
inline void check(cudaError_t e, const char *file) { if (e != cudaSuccess) throw std::runtime_error(file); }
struct Image {
    float *pixels;
    cudaStream_t stream;
    Image(int n) { CHECK(cudaMalloc(&pixels, n)); }
    void save(const std::string &path) { std::ofstream(path) << *pixels; }
    __device__ float &operator[](int i) { return pixels[i]; }
};`,
	})
	eachImage(t, source, func(t *testing.T, p *kernel.Program) {
		if size := paramsOf(t, p, "k")[0].Size; size != 16 {
			t.Errorf("an Image has %d bytes, want 16", size)
		}
		paramsOf(t, p, "scale<ushort>")
	}, headers, unimem.Instance("scale<ushort>"))
}

func TestOwnNamesAndHeadersStayTheSources(t *testing.T) {
	const source = `#include <type_traits>
typedef unsigned long long uint64_t;
typedef unsigned char uint;
static_assert(sizeof(uint) == 1 && std::is_same<int>::own);
__global__ void ushort(uint64_t time) {}`
	headers := headersOf(map[string]string{"type_traits": "namespace std { template <class> struct is_same { enum { own = 1 }; }; }"})
	eachImage(t, source, func(t *testing.T, p *kernel.Program) { paramsOf(t, p, "ushort") }, headers)
}

func TestAKernelCannotUseTheHost(t *testing.T) {
	dice := headersOf(map[string]string{"dice.h": "__global__ void k(int *x) {\n*x = rand(); }"})
	for target, find := range map[string]func() (need string, err error){
		"cpu":   func() (string, error) { _, err := exec.LookPath("g++"); return "g++", err },
		"sm_80": func() (string, error) { _, err := nvrtc.Load(); return "nvrtc", err },
	} {
		t.Run(target, func(t *testing.T) {
			if need, err := find(); err != nil {
				testneed.Missing(t, need, err)
			}
			for source, want := range map[string]string{
				"#include <vector>\n__global__ void k() { std::vector<int> v; }": "kernel.cu:2: std::vector is for the host only; do that work in Go",
				"#include \"dice.h\"\nint main() {}":                             "IncludeFS1/dice.h:2: rand is for the host only",
				"#include <unistd.h>\n__global__ void k() { isatty(0); }":        "the names of <unistd.h> are for the host only",
				// The call must not fall to the other overload.
				"#include <time.h>\nint f(int) { return time(0); }\n__device__ int f(long) { return 0; }\n" +
					"__global__ void k(int *x) { *x = f(*x); }": "kernel.cu:2: f is for the host only, since it needs time at kernel.cu:2",
			} {
				if _, err := unimem.Build(source, []string{target}, dice); err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("%q: got %v, want %q", source, err, want)
				}
			}
		})
	}
}

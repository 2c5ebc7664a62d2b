package nvrtc

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testmode"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

const addSource = `extern "C" __global__ void add(float *c, const float *a, size_t n) {
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (i < n) c[i] += a[i];
}`

func TestKernelsOfEveryLinkage(t *testing.T) {
	program, err := load(t).Compile(kernel.Source{Text: `
namespace { __global__ void hidden(int *p) { *p = 1; } }
static __global__ void local(int *p) { *p = 2; }
namespace a::b { __global__ void __launch_bounds__(64) nested(int *p) { *p = 3; } }
int helper() { return 4; }
__global__ void norm(int *p) { *p = helper(); } // also a function of CUDA's
extern "C" __global__ void plain(int *p) { printf("\n.entry fake()"); }
__global__ void twice(int *) {}
__global__ void twice(float *) {}
template <class T> __global__ void generic(T *) {}
template __global__ void generic(int *);
// The last line ends in a backslash \`}, 80)
	must.Succeed(t, err)
	if got, want := kernel.Names(program.Kernels), []string{"a::b::nested", "hidden", "local", "norm", "plain"}; !slices.Equal(got, want) {
		t.Errorf("got kernels %v, want %v", got, want)
	}
	if s := program.Skipped; len(s) != 2 || s[0].Name != "generic" || s[1].Name != "twice" {
		t.Errorf("skipped %v", s)
	}
	if !bytes.HasPrefix(program.Code, []byte(elf.ELFMAG)) {
		t.Errorf("got %.20q, want a cubin", program.Code)
	}
	for _, info := range program.Kernels {
		if !bytes.Contains(program.Code, []byte(".text."+info.Symbol+"\x00")) || len(info.Signature.Params) != 1 {
			t.Errorf("the cubin has no code for %+v, or its signature is wrong", info)
		}
	}
}

func TestSourceWithoutKernels(t *testing.T) {
	program, err := load(t).Compile(kernel.Source{Text: ""}, 80)
	if err != nil || len(program.Kernels) != 0 {
		t.Errorf("got %v, %v", program, err)
	}
}

func TestArchitectures(t *testing.T) {
	c := load(t)
	program, err := c.Compile(kernel.Source{Text: addSource}, 990)
	must.Succeed(t, err)
	if ptx := program.Code; !bytes.Contains(ptx, []byte(".entry add(")) || bytes.IndexByte(ptx, 0) != len(ptx)-1 {
		t.Errorf("a future architecture got %.40q, want PTX that ends in NUL", ptx)
	}
	if size := program.Kernels[0].Signature.Size; size != 24 {
		t.Errorf("got %d bytes of parameters", size)
	}
	if _, err := c.Compile(kernel.Source{Text: addSource}, 30); err == nil || !strings.Contains(err.Error(), "not for sm_30") {
		t.Errorf("an obsolete architecture got %v", err)
	}
}

func TestErrors(t *testing.T) {
	c := load(t)
	managed := "__" + "managed" + "__"
	for source, want := range map[string]string{
		"\n\n__global__ void k() { oops(); }":                            `kernel.cu(3): error: identifier "oops" is undefined`,
		"#include <cstdint>\n#include <absent>":                          "kernel.cu(2)",
		"\n__global__ void k() {}\x00 oops":                              "kernel.cu:2: the source has a NUL byte",
		`namespace n { extern "C" __global__ void k() {} }`:              `keep extern "C" kernels out of namespaces`,
		`__global__ void k() { asm("oops;"); }`:                          "oops",
		managed + " int count; __global__ void k() { count++; }":         "variable count is in CUDA managed memory",
		"__device__ " + managed + " int table[2] = {1, 2};":              "variable table is in CUDA managed memory",
		"struct S { int a; }; __device__ " + managed + " S state[2][3];": "variable state is in CUDA managed memory",
	} {
		if _, err := c.Compile(kernel.Source{Text: source}, 80); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", source, err, want)
		}
	}
}

func TestBuiltinHeaders(t *testing.T) {
	c := load(t)
	c = &Compiler{library: c.library, archs: c.archs} // without the toolkit's headers
	const withoutIncludes = `
static_assert(INT_MAX == 0x7fffffff && LLONG_MIN < 0 && ULONG_MAX + 1 == 0 && sizeof(size_t) == 8);
static_assert(INFINITY > 3e38f && M_PI > 3.14159 && M_PI < 3.1416);
struct Pair { int a; double b; };
static_assert(offsetof(Pair, b) == 8);
__global__ void k(float *p, ptrdiff_t i) {
    assert(p != NULL);
    p[i] = isnan(*p) ? NAN : sqrtf(*p);
    printf("%f\n", *p);
}`
	_, err := c.Compile(kernel.Source{Text: withoutIncludes}, 80)
	must.Succeed(t, err)

	var includes strings.Builder
	for _, name := range slices.Repeat(slices.Sorted(maps.Keys(builtinHeaders())), 2) {
		fmt.Fprintf(&includes, "#include <%s>\n", name)
	}
	_, err = c.Compile(kernel.Source{Text: includes.String() + withoutIncludes + `
static_assert(sizeof(int8_t) == 1 && sizeof(std::uint16_t) == 2 && sizeof(uint32_t) == 4 && sizeof(std::uintptr_t) == 8);
static_assert(UINT64_C(1) << 63 == (uint64_t)INT64_MIN && UINT32_MAX + 1 == 0 && SIZE_MAX == ~std::size_t(0));
static_assert(FLT_MAX == 3.40282347e38f && FLT_MIN == 1.17549435e-38f && FLT_EPSILON == 1.1920929e-7f);
static_assert(DBL_MAX == 1.7976931348623157e308 && DBL_MIN == 2.2250738585072014e-308 && DBL_EPSILON == 2.220446049250313e-16);
static_assert(sizeof(std::sqrt(1.0f)) == 4);
__global__ void uses_std(double *p) { std::memset(p, 0, 8); std::printf("%f", std::pow(std::abs(p[1]), 2.0)); }`}, 80)
	must.Succeed(t, err)
}

func TestTheLibraryNeedsNoToolkit(t *testing.T) {
	c := load(t)
	c = &Compiler{library: c.library, archs: c.archs}
	var includes strings.Builder
	for _, name := range c.headers(kernel.Source{}).names {
		if !strings.HasPrefix(name, "unimem/") {
			fmt.Fprintf(&includes, "#include <%s>\n", name)
		}
	}
	_, err := c.Compile(kernel.Source{Text: includes.String() + `
__global__ void k(int *p) {
    auto [a, b] = cuda::std::make_tuple(std::numeric_limits<int>::max(), cuda::maximum<>()(p[1], 2));
    cuda::atomic_ref<int, cuda::thread_scope_device>(*p).fetch_min(a - b);
}`}, 80)
	must.Succeed(t, err)
}

func TestAnOldToolkitFindsItsOwnFiles(t *testing.T) {
	dir := t.TempDir()
	must.Succeed(t, os.MkdirAll(dir+"/cuda/std", 0o700))
	must.Succeed(t, os.WriteFile(dir+"/cuda/std/type_traits", []byte(`#include "limits"`), 0o600))
	must.Succeed(t, os.WriteFile(dir+"/cuda/std/limits", []byte("struct OfTheToolkit {};"), 0o600))
	c := load(t)
	c = &Compiler{library: c.library, archs: c.archs, includeDirs: []string{dir}}
	_, err := c.Compile(kernel.Source{Text: `#include <cuda/std/type_traits>
#include <limits>
__global__ void k(OfTheToolkit, std::numeric_limits<int>) {}`}, 80)
	must.Succeed(t, err)
}

func TestToolkitHeaders(t *testing.T) {
	testmode.OnlyLong(t, "the headers take seconds to compile")
	c := load(t)
	if c.includeDirs == nil {
		testneed.Missing(t, "cuda-headers", errors.New("there is no cuda_fp16.h near "+c.Path))
	}
	program, err := c.Compile(kernel.Source{Text: `#include <cstdint>
#include <cuda_fp16.h>
#include <cuda_bf16.h>
#include <cooperative_groups.h>
#include <tuple>
#include <cub/cub.cuh>
#include <cuda/std/cmath>
#include <cuda/std/limits>
__global__ void k(half *a, __half2 *b, nv_bfloat16 *c, __nv_bfloat162 *d) { cooperative_groups::this_thread_block().sync(); }`}, 80)
	must.Succeed(t, err)
	for _, p := range program.Kernels[0].Signature.Params {
		if err := p.CheckSlice(reflect.TypeFor[uint16](), 0); err != nil {
			t.Errorf("the slice %v", err)
		}
	}
}

func TestCompileUsesTheCache(t *testing.T) {
	c := load(t)
	programs := make([]*kernel.Program, 6)
	var group sync.WaitGroup
	for i := range programs {
		group.Go(func() {
			var err error
			if programs[i], err = c.Compile(kernel.Source{Text: addSource}, []int{80, 90}[i%2]); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	entries, err := os.ReadDir(os.Getenv("UNIMEM_CACHE"))
	must.Succeed(t, err)
	if len(entries) != 2 || !reflect.DeepEqual(programs[0], programs[2]) || reflect.DeepEqual(programs[0], programs[1]) {
		t.Errorf("want one entry and one program for each architecture; the cache has %d", len(entries))
	}
}

func TestChangedHeaderIsRecompiled(t *testing.T) {
	c := load(t)
	header := filepath.Join(t.TempDir(), "real.h")
	for _, want := range []string{"float", "double"} {
		must.Succeed(t, os.WriteFile(header, []byte("typedef "+want+" real;\n"), 0o600))
		program, err := c.Compile(kernel.Source{Text: fmt.Sprintf("#include %q\n__global__ void k(real) {}", header)}, 80)
		must.Succeed(t, err)
		if got := program.Kernels[0].Signature.Params[0].String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

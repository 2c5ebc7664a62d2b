//go:build linux && amd64 && cgo

package shmem

import (
	"testing"

	"github.com/unimem/unimem/internal/device/cpu/hostcc"
	"github.com/unimem/unimem/internal/device/cuda/nvrtc"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/symmetric"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

// Kernels without a trait stand before and after those with one, whose text a parser might give them.
const traitsSource = `
#define KERNEL extern "C" __global__ void
typedef int (*Step)(int *);
__device__ __noinline__ int idle(int *x) { return *x + 1; }
__device__ __noinline__ int waiting(int *x) { nvshmem_int_wait(x, 0); return *x; }
__device__ int odd(int *x, int n);
__device__ __noinline__ int even(int *x, int n) { return n ? 3 * odd(x, n - 1) + odd(x + 1, n / 2) : waiting(x); }
__device__ __noinline__ int odd(int *x, int n) { return n ? 5 * even(x, n - 1) + even(x + 1, n / 2) : 0; }
__device__ Step steps[] = {idle, waiting};
__constant__ Step constant_steps[] = {idle, waiting};
struct Base { __device__ virtual int step(int *x) { return idle(x); } };
struct Derived : Base { __device__ int step(int *x) override { return waiting(x); } };
__device__ __noinline__ int step_of(Base *b, int *x) { return b->step(x); }

KERNEL plain(int *x) { *x = nvshmem_my_pe() + idle(x); nvshmem_quiet(); printf("unimem_shmem_waits"); }
KERNEL waits(int *x) { nvshmem_int_wait_until(x, NVSHMEM_CMP_EQ, 1); }
KERNEL points(int *x) { *(int *)nvshmem_ptr(x, 0) = 1; }
KERNEL tests(int *x) { while (!nvshmem_int_test(x, NVSHMEM_CMP_EQ, 1)) {} }
KERNEL fetches_signal(uint64_t *x) { x[1] = nvshmem_signal_fetch(x); }
KERNEL recurses(int *x) { *x = odd(x, *x); }
KERNEL through_table(int *x) { *x = steps[*x](x); }
KERNEL through_constant(int *x) { *x = constant_steps[*x](x); }
KERNEL through_virtual(int *x) { Base b; Derived d; *x = step_of(*x ? &b : &d, x); }
KERNEL puts_one(int *x) { nvshmem_int_p(x, 1, 0); }
KERNEL gets_block(int *x) { nvshmemx_int_get_block(x, x + 8, 8, 0); }
KERNEL adds_and_waits(int *x) { nvshmem_int_atomic_add(x, 1, 0); [=] { waiting(x); }(); }
namespace n { __global__ void mangled(int *x) { waiting(x); } }
static __global__ void local(int *x) { waiting(x); }
template <bool waits> __global__ void generic(int *x) { if constexpr (waits) waiting(x); }
KERNEL last(int *x) { *x = idle(x); }
`

func checkTraits(t *testing.T, compile func(kernel.Source) (*kernel.Program, error)) {
	const waits, forwards = kernel.Waits, kernel.Forwards
	wanted := map[string]kernel.Traits{
		"plain": 0, "points": 0, "last": 0, "generic<0>": 0,
		"waits": waits, "tests": waits, "fetches_signal": waits, "recurses": waits, "n::mangled": waits, "local": waits, "generic<1>": waits,
		"through_table": waits, "through_constant": waits, "through_virtual": waits,
		"puts_one": forwards, "gets_block": forwards, "adds_and_waits": waits | forwards,
	}
	program, err := compile(kernel.Source{Text: traitsSource, Instances: []string{"generic<0>", "generic<1>"}, Library: symmetric.Library})
	if err != nil {
		t.Fatal(err)
	}
	if len(program.Kernels) != len(wanted) {
		t.Errorf("got the kernels %v", kernel.Names(program.Kernels))
	}
	for _, k := range program.Kernels {
		if k.Traits != wanted[k.Name] {
			t.Errorf("%s has the traits %02b, want %02b", k.Name, k.Traits, wanted[k.Name])
		}
	}
}

func TestTraitsFromRelocations(t *testing.T) {
	checkTraits(t, func(s kernel.Source) (*kernel.Program, error) { return must1(hostcc.Find()).Compile(s, hostcc.Native) })
}

func TestTraitsFromPTX(t *testing.T) {
	t.Setenv("UNIMEM_CACHE", t.TempDir())
	compiler, err := nvrtc.Load()
	if err != nil {
		testneed.Missing(t, "nvrtc", err)
	}
	checkTraits(t, func(s kernel.Source) (*kernel.Program, error) { return compiler.Compile(s, 90) })
}

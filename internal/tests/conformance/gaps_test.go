package conformance

import (
	"strings"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/device/cuda/nvrtc"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

const sourceWithGaps = `struct Image { cudaTextureObject_t texture; int width;
    __device__ float operator[](int i) const { return tex1Dfetch<float>(texture, i); } };
__device__ float get(Image image) { return image[0]; }
__device__ int get(int x) { return x + sizeof(Image); }
#define START(kernel, x) kernel<<<1, 1>>>(x)
texture<float, 1> old;
__global__ void whole(int *x) {
#if __CUDA_ARCH__ < 500
    START(whole, x);
#endif
    *x = get(*x) + __LINE__;
}
__global__ void samples(float *x, Image image) { *x = get(image); }
template <class T> __device__ void start(T *x) { START(whole, x); }
template <class T, int n> __global__ void parent(T *x) { start(x); }
__global__ void legacy(float *x) { *x = tex1Dfetch(old, 0); }
__global__ void predicate(int *x) { asm("{ .reg .pred p; setp.eq.s32 p, %0, 0; @p mov.s32 %0, 1; }" : "+r"(*x)); }
__device__ void relay(int *x) { START(whole, x); }
__device__ void (*table[])(int *) = {relay};
__global__ void indirect(int *x) { table[*x](x); }
#ifdef __UNIMEM_CPU__
__device__ size_t address = (size_t)relay;
#endif
__global__ void call(size_t f, int *x) { ((void (*)(int *))f)(x); }
`

// checkGaps tests what find says of each kernel of sourceWithGaps.
func checkGaps(t *testing.T, onGPU bool, find func(name string) error) {
	t.Helper()
	for _, k := range []struct {
		name, problem string
		gpuHasIt      bool
	}{
		{"samples", "kernel.cu:2: textures", true},
		{"parent<int, 2>", "kernel.cu:14: dynamic parallelism", false},
		{"legacy", "kernel.cu:6: ", false},
		{"predicate", "kernel.cu:17: some forms of inline PTX", true},
		{"indirect", "kernel.cu:18: dynamic parallelism", false},
	} {
		if err := find(k.name); onGPU && k.gpuHasIt {
			must.Succeed(t, err)
		} else if err == nil || !strings.Contains(err.Error(), "kernel "+k.name+" was left out: "+k.problem) {
			t.Errorf("%s: got %v, want %q", k.name, err, k.problem)
		}
	}
	must.Succeed(t, find("whole"))
}

func TestAMissingFeatureCostsOnlyItsKernels(t *testing.T) {
	for _, device := range devices {
		t.Run(device, func(t *testing.T) {
			rt := open(t, device)
			m, err := rt.Compile(sourceWithGaps, unimem.Instance("parent<int, 2>"))
			must.Succeed(t, err)
			checkGaps(t, device == "cuda", func(name string) error { _, err := m.Kernel(name); return err })
			f := &fixture{t, rt, m, sourceWithGaps, device == "cuda"}
			x := shared(f, int32(100))
			f.run("whole", grid(1, 1), x)
			expect(f, x, 100+16+11)
			if !f.onGPU { // where a failed kernel would take the device from the other tests
				var address uint64
				must.Succeed(t, m.Global("address", &address))
				if err := f.try("call", grid(1, 1), address, x); err == nil || !strings.Contains(err.Error(), "trap") {
					t.Errorf("a kernel that got to a gap behind the compiler's back gave %v", err)
				}
			}
		})
	}
	t.Run("NVRTC", func(t *testing.T) {
		compiler, err := nvrtc.Load()
		if err != nil {
			testneed.Missing(t, "nvrtc", err)
		}
		program, err := compiler.Compile(kernel.Source{Text: sourceWithGaps, Instances: []string{"parent<int, 2>"}}, 90)
		must.Succeed(t, err)
		checkGaps(t, true, func(name string) error { _, err := program.Find(name); return err })
	})
}

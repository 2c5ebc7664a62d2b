package conformance

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/image"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

// Each line is refused for the reason beside it.
var refusedLines = []struct{ line, reason string }{
	{`__global__ void big(int *x) { __shared__ int s[12289]; s[x[0]] = 1; x[1] = s[x[2]]; }`, "kernel big uses 49156 bytes of static __shared__"},
	{`template <int n> __device__ int part(int *x) { __shared__ char s[n]; s[x[0]] = 1; return s[x[1]]; }`, ""},
	{`template <int n> __global__ void sum(int *x) { *x = part<n>(x) + part<n + 1>(x); }`, "kernel sum<30000> uses 60001 bytes"},
	{`__constant__ int table[16384];`, "the module has 65552 bytes of __constant__"},
	{`namespace n { __constant__ struct { int a[3], b; } c; }`, ""},
	{`extern "C" __global__ void vla(int *x) { int a[x[0]]; a[x[2]] = 1; x[1] = a[0]; }`, "a GPU has no variable-length arrays"},
	{`__global__ void zero(int *x) { __shared__ int a, s = 0; *x = s; }`, "a __shared__ variable cannot have an initializer"},
	{`__global__ void braces(int *x) { __shared__ int s[2]{}; *x = s[*x]; }`, "a __shared__ variable cannot have an initializer"},
	{`__shared__ int outside(1);`, "a __shared__ variable cannot have an initializer"},
	{`__global__ void store(int *x) { if (*x) table[*x] = 1; }`, "table is __constant__"},
	{`__device__ void add(int i) { n::c.a[i] += 1; } __global__ void adds(int i) { add(i); }`, "c is __constant__"},
	{`extern "C" __global__ void step() { ++n::c.b; }`, "c is __constant__"},
}

// takenSource comes close to each refusal, and NVRTC takes it.
const takenSource = `
template <int n> __device__ int part(int *x) { __shared__ char s[n]; s[x[0]] = 1; return s[x[1]]; }
__global__ void full(int *x) { *x = part<49152>(x); }
__global__ void other(int *x) { extern __shared__ int more[]; *x = part<40000>(x) + part<40000>(x + 1) + more[*x]; }
__global__ void unread(int *x) { __shared__ int s[20000]; s[*x] = 1; }
__device__ int either(int *x, bool large) { return large ? part<60000>(x) : part<8>(x); }
__global__ void untaken(int *x) { *x = either(x, false); }
template <class T> __device__ void unused(int n) { __shared__ T s = 0; T a[n]; }

template <bool> struct Pair { int a, b; };
struct WithDefault { int a = 1; };
__global__ void declarations(int *x) {
	__shared__ Pair<1 == 1> p;
	__shared__ union { int a; float b; } u;
	__shared__ WithDefault d;
	__shared__ int (*rows)[4];
	*x = sizeof p + sizeof u + sizeof d + sizeof rows;
}

struct View { int *p; __device__ int &operator[](int i) { return p[i]; } };
__constant__ struct { int *p; View v; } pointers;
struct Small { int a; } __constant__ small;
__constant__ int table[16378];
__device__ void uncalled() { table[0] = 1; }
__device__ void hidden(int *table) { table[0] = 1; }
__global__ void stores(int *x) {
	pointers.p[1] = 1;
	pointers.v[2] = 2;
	*(int *)pointers.p = 3;
	if (sizeof(int) == 2) table[1] = 1;
	hidden(x);
	int small;
	small = table[*x];
	*x = small;
}`

// withEachHostCompiler runs a test with the default compiler and with clang++.
func withEachHostCompiler(t *testing.T, test func(*testing.T)) {
	t.Helper()
	t.Run("default", test)
	t.Run("clang++", func(t *testing.T) {
		if _, err := exec.LookPath("clang++"); err != nil {
			testneed.Missing(t, "clang++", err)
		}
		t.Setenv("UNIMEM_CXX", "clang++")
		test(t)
	})
}

func TestWhatNoGPUTakesIsRefused(t *testing.T) {
	var source strings.Builder
	for _, c := range refusedLines {
		source.WriteString(c.line + "\n")
	}
	withEachHostCompiler(t, func(t *testing.T) {
		_, err := unimem.Build(source.String(), []string{"cpu"}, unimem.Instance("sum<30000>"))
		refused := 0
		for i, c := range refusedLines {
			if c.reason != "" {
				must.Fail(t, err, nil, fmt.Sprintf("kernel.cu:%d: error: %s", i+1, c.reason))
				refused++
			}
		}
		must.Equal(t, "the errors", strings.Count(err.Error(), "error: "), refused)
	})
}

func TestWhatAGPUTakesIsNotRefused(t *testing.T) {
	check := func(t *testing.T, targets []string) {
		data, err := unimem.Build(takenSource, targets)
		must.Succeed(t, err)
		read, err := image.Read(data)
		must.Succeed(t, err)
		for name, want := range map[string]int{"full": 49152, "other": 40000, "untaken": 8, "stores": 0} {
			info, err := read.Programs[targets[0]].Find(name)
			must.Succeed(t, err)
			must.Equal(t, "the static shared bytes of "+name, info.StaticSharedBytes, want)
		}
	}
	withEachHostCompiler(t, func(t *testing.T) { check(t, []string{"cpu"}) })
	t.Run("nvrtc", func(t *testing.T) {
		needNVRTC(t)
		check(t, []string{"sm_90"})
	})
}

// The test leaves cuda out, where the failure would end all later tests of the process.
func TestAStoreThroughAPointerToAConstantFailsTheKernel(t *testing.T) {
	withEachHostCompiler(t, func(t *testing.T) {
		f := newFixture(t, "cpu", `
			static __constant__ int gain = 2, zeros[3];
			__device__ int count;
			__global__ void read(int *out) { *out = gain + zeros[2] + ++count; }
			__global__ void write(int i) { int *p = zeros; p[i] = 1; }`)
		out := zeros[int32](f, 1)
		f.run("read", grid(1, 1), out)
		expect(f, out, 3)
		must.Succeed(t, f.module.SetGlobal("gain", 10))
		must.Succeed(t, f.module.SetGlobal("zeros", []int32{0, 0, 100}))
		f.run("read", grid(1, 1), out)
		expect(f, out, 112)
		must.Fail(t, f.try("write", grid(1, 1), 1), unimem.ErrDeviceLost, "it stored to __constant__ memory")
	})
}

func TestAConstantMayBeDeclaredAfterAStar(t *testing.T) {
	_, err := open(t, "cpu").Compile("int *__constant__ rows[2];")
	must.Succeed(t, err)
}

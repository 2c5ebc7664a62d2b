package hostcc

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testmode"
)

// Package conformance runs the kernels. These tests cover what happens before that.

func find(t *testing.T) *Compiler {
	t.Helper()
	c, err := Find()
	must.Succeed(t, err)
	return c
}

func TestCompileListsKernels(t *testing.T) {
	program, err := find(t).Compile(kernel.Source{Text: "\ufeff" + `extern "C" __global__ void plain(const float *, size_t) {}
		__global__ void mangled(float4 *, int &) {}
		static __global__ void local() {}
		namespace a { namespace { __global__ void nested(char) {} } }
		__global__ void min(dim3) {}
		__device__ __noinline__ void not_a_kernel() {}
		template <class T> __global__ void generic(T) {}
		template __global__ void generic(int);
		__global__ void twice(int) {}
		__global__ void twice(float) {} // and no newline \`}, Native)
	must.Succeed(t, err)
	var got []string
	for _, k := range program.Kernels {
		var params []string
		for _, p := range k.Signature.Params {
			params = append(params, p.String())
		}
		got = append(got, k.Name+"("+strings.Join(params, ", ")+")")
	}
	for _, s := range program.Skipped {
		got = append(got, "skipped "+s.Name)
	}
	want := []string{
		"a::nested(char)", "local()", "mangled(float4*, int*)", "min(dim3)", "plain(const float*, unsigned long)",
		"skipped generic", "skipped twice",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestCompileEmptySource(t *testing.T) {
	program, err := find(t).Compile(kernel.Source{Text: ""}, Native)
	must.Succeed(t, err)
	if len(program.Kernels) != 0 || len(program.Code) == 0 {
		t.Errorf("got %d kernels and %d bytes of code", len(program.Kernels), len(program.Code))
	}
}

// Any of these faults would go unseen until a worker had loaded many modules.
func TestModuleCanBeLoadedManyTimes(t *testing.T) {
	program, err := find(t).Compile(kernel.Source{Text: `
		inline __device__ int &counter() { static int n; return n; }
		__global__ void k(int *out) {
			__shared__ int fixed[100];
			extern __shared__ int dynamic[];
			fixed[threadIdx.x] = dynamic[threadIdx.x] = counter()++;
			__syncthreads();
			*out = fixed[1] + dynamic[2];
		}`}, Native)
	must.Succeed(t, err)
	file, err := elf.NewFile(bytes.NewReader(program.Code))
	must.Succeed(t, err)
	data, err := file.Section(".rela.dyn").Data()
	must.Succeed(t, err)
	for r := range slices.Chunk(data, binary.Size(elf.Rela64{})) {
		if elf.R_X86_64(elf.R_TYPE64(file.ByteOrder.Uint64(r[8:]))) == elf.R_X86_64_TPOFF64 {
			t.Error("the module needs static TLS, of which a process has little")
		}
	}
	symbols, err := file.DynamicSymbols()
	must.Succeed(t, err)
	var exported []string
	for _, s := range symbols {
		if s.Section != elf.SHN_UNDEF && elf.ST_TYPE(s.Info) != elf.STT_NOTYPE {
			exported = append(exported, s.Name)
		}
	}
	if !slices.Contains(exported, program.Kernels[0].Symbol) {
		t.Errorf("the entry point is not among %q", exported)
	}
	for _, name := range exported {
		// The compiler always exports operator new and operator delete, which have no state.
		if !strings.HasPrefix(name, "unimem_") && !strings.HasPrefix(name, "_Zn") && !strings.HasPrefix(name, "_Zd") {
			t.Errorf("%s is exported, so loads could share it", name)
		}
	}
}

func TestCompileErrors(t *testing.T) {
	const unsupportedHere = " are not supported on cpu and sim"
	for _, test := range []struct{ name, source, want string }{
		{"syntax", "\n\n__global__ void k() { int x = ; }", "kernel.cu:3:"},
		{"unclosed brace", "\n__global__ void k() {", "kernel.cu:2:"},
		{"unknown name", "__global__ void k() {\n  mystery();\n}", "kernel.cu:2:3: error: "},
		{"NUL", "\n\x00", "kernel.cu:2: the source has a NUL byte"},
		{"undefined function", "__device__ int f(int);\n__global__ void k(int *p) { *p = f(1); }", "f(int) is used but never defined"},
		{"undefined variable", "extern __device__ int lost;\n__global__ void k(int *p) { *p = lost; }", "lost is used but never defined"},
		{"missing header", "#include <absent>", "absent"},
		{"hidden kernel", `namespace n { extern "C" __global__ void k() {} }`, `keep extern "C" kernels out of namespaces`},
		{"PTX", "__global__ void k() {\n" + `asm volatile("exit;"); }`, "inline PTX is not supported on cpu and sim"},
		{"texture", "\n__global__ void k(cudaTextureObject_t t) { tex1D<float>(t, 0); }", "kernel.cu:2: textures and surfaces" + unsupportedHere},
		{"wmma", "#include <mma.h>\nnvcuda::wmma::experimental::precision::u4 *p;", "wmma's types of fewer than 8 bits" + unsupportedHere},
		{"dynamic parallelism", "\n__global__ void k() { k<<<1, 1>>>(); }", "kernel.cu:2: dynamic parallelism"},
		{"mistake beside a gap", "__global__ void k() { k<<<1, 1>>>(); }\n__global__ void m() { mystery(); }", "mystery"},
		{"managed", "__device__ __managed__\tint n;", "managed variables" + unsupportedHere},
		{"cluster", "__global__ void __cluster_dims__(2) k() {}", "thread block clusters" + unsupportedHere},
		{"barrier", "#include <cuda_awbarrier.h>", "the barriers of cuda_awbarrier.h" + unsupportedHere},
		{"iterator of CUB", "#include <cub/cub.cuh>\ncub::CountingInputIterator<int> i(0);", "CUB's device-wide algorithms and iterators" + unsupportedHere},
		{"Mersenne Twister", "#include <curand_kernel.h>\ncurandStateMtgp32 s;", "kernel.cu:2: cuRAND's Mersenne Twister"},
		{"libcu++", "#include <cuda/annotated_ptr>", "Thrust and some parts of libcu++" + unsupportedHere},
		{"fp4", "#include <cuda_fp4.h>", "floating-point types of fewer than 8 bits" + unsupportedHere},
		{"address space", "__device__ int f(int *p) { return __isGridConstant(p); }", "address space functions for __grid_constant__" + unsupportedHere},
		{"old shuffle", "__device__ int f() { return __shfl_down(1, 2); }", "warp functions without _sync" + unsupportedHere},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			_, err := find(t).Compile(kernel.Source{Text: test.source}, Native)
			if err == nil || !strings.Contains(err.Error(), test.want) {
				t.Fatalf("got %v, want %q", err, test.want)
			}
			if strings.Contains(err.Error(), os.TempDir()+"/") {
				t.Errorf("the error has a temporary path: %v", err)
			}
		})
	}
}

func TestInlinePTXErrorHasItsLine(t *testing.T) {
	_, err := find(t).Compile(kernel.Source{Text: "__global__ void k() {\n\n" + `asm("exit;"); }`}, Native)
	if err == nil || !strings.Contains(err.Error(), kernel.FileName+":3:") {
		t.Errorf("got %v, want an error on line 3", err)
	}
}

func TestOrdinaryErrorBlamesNoFeature(t *testing.T) {
	_, err := find(t).Compile(kernel.Source{Text: "int tex2D;\nint x = ;"}, Native)
	if err == nil || strings.Contains(err.Error(), "not supported") {
		t.Errorf("got %v", err)
	}
}

func TestHeadersHaveNoWarnings(t *testing.T) {
	testmode.OnlyLong(t, "it compiles every header twice")
	c := find(t)
	files, err := headers()
	must.Succeed(t, err)
	ownHeaders, err := c.ownHeaderFlags()
	must.Succeed(t, err)
	ownHeaders = []string{"-isystem", strings.TrimPrefix(ownHeaders[0], "-I")} // their warnings are not ours
	var source strings.Builder
	for path := range files {
		if name := strings.TrimPrefix(path, "include/"); !strings.Contains(name, "/") {
			source.WriteString("#include <" + name + ">\n")
		}
	}
	// Templates draw most of their warnings only when they are used.
	source.WriteString(`__global__ void k(float *p, half h, unsigned &n) {
		extern __shared__ int s[];
		__syncthreads();
		*p = __shfl_sync(n, __fadd_rd(*p, h), __activemask()) + atomicMax(s, __reduce_add_sync(n, 1)) + printf("%d", 1);
	}
	`)
	entries := []entry{{kernel.Info{Name: "k", Symbol: "entry"}, plain}}
	source.WriteString(entrySource(entries, []string{"s"}))
	_, err = inWorkspace(c, files, func(w workspace) ([]byte, error) {
		must.Succeed(t, w.write("all.cc", source.String()))
		strict := []string{"all.cc", "-Wall", "-Wextra", "-Wno-missing-field-initializers", "-Werror"}
		if _, err := w.run(languageFlags, ownHeaders, strict, c.buildFlags(Checked), c.hookFlags(entries, Checked)); err != nil {
			return nil, err
		}
		return w.run(languageFlags, ownHeaders, strict, c.buildFlags(Native))
	})
	must.Succeed(t, err)
}

// Package conformance checks that the same CUDA C++ gives the same results on every device.
//
// The test binary needs no source tree, so that it can be copied to a machine with a GPU. On a GPU
// it checks only what CUDA defines.
package conformance

import (
	"embed"
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/device/cuda/nvrtc"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

var devices = []string{"cpu", "sim", "cuda"}

//go:embed testdata
var testdata embed.FS

//go:embed testdata/spin.cuh
var spin string

//go:embed testdata/expect.cuh
var expectations string

// source pastes the headers in, since a compiler cannot see embedded files.
func source(name string) string {
	text, err := testdata.ReadFile("testdata/" + name + ".cu")
	if err != nil {
		panic(err)
	}
	return strings.NewReplacer(`#include "spin.cuh"`, spin, `#include "expect.cuh"`, expectations).Replace(string(text))
}

// A module is a source and the checks of its kernels.
type module struct {
	name, source string
	checks       []check
}

type check struct {
	name string
	run  func(*fixture)
}

var modules = []module{
	{"blocks", source("blocks"), blockChecks},
	{"warps", source("warps"), warpChecks},
	{"steps", source("steps"), stepChecks},
	{"atomics", source("atomics"), atomicChecks},
	{"language", source("language"), languageChecks},
	{"stdlib", stdlibSource(), stdlibChecks},
	selfCheckingModule("groups", groupThreads, check{"grid", checkGridGroup}, check{"grid of a plain launch", checkPlainGrid}),
	selfCheckingModule("cub", cubThreads),
	selfCheckingModule("builtins", builtinThreads),
	selfCheckingModule("wmma", builtinThreads),
	selfCheckingModule("ptx", builtinThreads),
	{"curand", source("curand"), curandChecks},
	expressionModule("math", "", mathExpressions()),
	expressionModule("intrinsics", "", intrinsicExpressions()),
	expressionModule("narrow", source("narrow"), narrowExpressions(), check{"storage", checkNarrowStorage}, check{"wait", checkNarrowWait}),
}

func TestKernels(t *testing.T) {
	for _, device := range devices {
		t.Run(device, func(t *testing.T) {
			rt := open(t, device)
			for _, m := range modules {
				t.Run(m.name, func(t *testing.T) {
					compiled := compile(t, rt, m.source)
					for _, c := range m.checks {
						t.Run(c.name, func(t *testing.T) { c.run(&fixture{t, rt, compiled, m.source, device == "cuda"}) })
					}
				})
			}
		})
	}
}

var compileAll = flag.Bool("nvrtc.all", false, "compile the tests of the toolkit's large libraries with NVRTC too")

// This needs no GPU, and shows that the kernels are real CUDA.
func TestKernelsCompileWithNVRTC(t *testing.T) {
	compiler, err := nvrtc.Load()
	if err != nil {
		testneed.Missing(t, "nvrtc", err)
	}
	for _, m := range append([]module{{name: "failures", source: source("failures")}}, modules...) {
		t.Run(m.name, func(t *testing.T) {
			if slices.Contains([]string{"groups", "cub", "curand", "stdlib"}, m.name) && !*compileAll {
				t.Skip("NVRTC takes seconds to read this library; give -nvrtc.all")
			}
			_, err := compiler.Compile(kernel.Source{Text: m.source}, 90)
			requireCompiled(t, err)
		})
	}
}

func open(t testing.TB, device string) *unimem.Runtime {
	t.Helper()
	rt, err := unimem.Open(unimem.Options{Devices: []string{device}})
	if err != nil && device == "cuda" {
		testneed.Missing(t, "cuda", err)
	}
	must.Succeed(t, err)
	// Some tests lose the device on purpose, and the others have checked every launch.
	t.Cleanup(func() { _ = rt.Close() })
	return rt
}

func compile(t testing.TB, rt *unimem.Runtime, source string) *unimem.Module {
	t.Helper()
	m, err := rt.Compile(source)
	requireCompiled(t, err)
	return m
}

// NVRTC can be installed without the toolkit's headers.
func requireCompiled(t testing.TB, err error) {
	t.Helper()
	for header, need := range map[string]string{
		"cuda_bf16.h": "cuda-headers", "cuComplex.h": "cuda-headers", "cooperative_groups.h": "cuda-headers",
		"cub/cub.cuh": "cuda-headers", "mma.h": "cuda-headers", "curand_kernel.h": "curand-headers",
	} {
		if err != nil && strings.Contains(err.Error(), `open source file "`+header+`"`) {
			testneed.Missing(t, need, err)
		}
	}
	must.Succeed(t, err)
}

// A fixture is a module on a device.
type fixture struct {
	testing.TB
	rt     *unimem.Runtime
	module *unimem.Module
	source string
	onGPU  bool
}

func newFixture(t testing.TB, device, source string) *fixture {
	t.Helper()
	rt := open(t, device)
	return &fixture{t, rt, compile(t, rt, source), source, device == "cuda"}
}

func (f *fixture) try(name string, g unimem.Grid, args ...any) error {
	f.Helper()
	k, err := f.module.Kernel(name)
	must.Succeed(f, err)
	if err := f.rt.Launch(k, g, args...); err != nil {
		return err
	}
	return f.rt.Sync()
}

func (f *fixture) run(name string, g unimem.Grid, args ...any) {
	f.Helper()
	must.Succeed(f, f.try(name, g, args...))
}

func grid(blocks, threads int) unimem.Grid {
	return unimem.Grid{Blocks: [3]int{blocks}, Threads: [3]int{threads}}
}

func zeros[T any](f *fixture, n int) []T {
	f.Helper()
	s, err := unimem.Make[T](f.rt, n)
	must.Succeed(f, err)
	return s
}

func shared[T any](f *fixture, values ...T) []T {
	f.Helper()
	s := zeros[T](f, len(values))
	copy(s, values)
	return s
}

func tabulate[T any](n int, value func(i int) T) []T {
	s := make([]T, n)
	for i := range s {
		s[i] = value(i)
	}
	return s
}

func newRandom() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func expect[T comparable](f *fixture, got []T, want ...T) {
	f.Helper()
	if len(got) != len(want) {
		f.Fatalf("got %d elements, want %d", len(got), len(want))
	}
	expectEach(f, got, func(i int) T { return want[i] })
}

func expectEach[T comparable](f *fixture, got []T, want func(i int) T) {
	f.Helper()
	for i := range got {
		if w := want(i); got[i] != w {
			f.Fatalf("element %d of %d is %v, want %v", i, len(got), got[i], w)
		}
	}
}

// expectRows compares what each thread wrote, a row of width elements.
func expectRows[T comparable](f *fixture, got []T, width int, want func(thread int) []T) {
	f.Helper()
	for thread := range len(got) / width {
		row, wanted := got[thread*width:][:width], want(thread)
		for i := range row {
			if row[i] != wanted[i] {
				f.Fatalf("thread %d wrote %v, want %v", thread, row, wanted)
			}
		}
	}
}

func bit[T int32 | uint32 | uint64 | float64](condition bool) T {
	if condition {
		return 1
	}
	return 0
}

package conformance

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/device/cuda/nvrtc"
	"github.com/unimem/unimem/internal/image"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

// onEachCompiler runs a test on cpu and on cuda. sim compiles as cpu does.
func onEachCompiler(t *testing.T, test func(t *testing.T, device string)) {
	t.Helper()
	for _, device := range []string{"cpu", "cuda"} {
		t.Run(device, func(t *testing.T) { test(t, device) })
	}
}

// forEachCompiler runs a test for a target of each compiler. It needs no GPU.
func forEachCompiler(t *testing.T, test func(t *testing.T, targets []string)) {
	t.Helper()
	t.Run("cpu", func(t *testing.T) { test(t, []string{"cpu"}) })
	t.Run("sm_90", func(t *testing.T) {
		needNVRTC(t)
		test(t, []string{"sm_90"})
	})
}

func needNVRTC(t *testing.T) {
	t.Helper()
	if _, err := nvrtc.Load(); err != nil {
		testneed.Missing(t, "nvrtc", err)
	}
}

func fixtureWith(t *testing.T, device, source string, options ...unimem.CompileOption) *fixture {
	t.Helper()
	rt := open(t, device)
	m, err := rt.Compile(source, options...)
	must.Succeed(t, err)
	return &fixture{t, rt, m, source, device == "cuda"}
}

const arithmeticSource = `
__global__ void residues(float *out, const float *x) {
	out[0] = x[0] * x[1] + x[2];
	out[1] = fmaf(x[0], x[1], x[2]);
}
__global__ void products(float2 *out, const float2 *a, const float2 *b, int n) {
	for (int i = 0; i < n; i++) out[i] = {a[i].x * b[i].x - a[i].y * b[i].y, a[i].x * b[i].y + a[i].y * b[i].x};
}
__global__ void dots(float *out, const float *x, int n) {
	float sum = 0;
	for (int i = 0; i < n - threadIdx.x; i++) sum += x[i] * x[i + threadIdx.x];
	out[threadIdx.x] = sum;
}
__global__ void specials(int *out, const float *nan, const double *tiny) {
	out[0] = isnan(*nan);
	out[1] = *nan != *nan;
	out[2] = *tiny * 0.5 > 0;
#ifdef __USE_FAST_MATH__
	out[3] = 1;
#endif
}`

// The product of the first two is 1 + 2^-11 + 2^-24, whose last term only a fused sum keeps.
var residueOperands = []float32{1 + 0x1p-12, 1 + 0x1p-12, -1 - 0x1p-11}

func randomFloats(f *fixture, n int) []float32 {
	random := newRandom()
	return shared(f, tabulate(n, func(int) float32 { return random.Float32() - 0.5 })...)
}

func TestFastMathWithoutFusing(t *testing.T) {
	onEachCompiler(t, func(t *testing.T, device string) {
		f := fixtureWith(t, device, arithmeticSource, unimem.FusedMultiplyAdd(false), unimem.FastMath(true))
		residues := zeros[float32](f, 2)
		f.run("residues", grid(1, 1), residues, shared(f, residueOperands...))
		expect(f, residues, 0, 0x1p-24)

		const n = 64
		x, out := randomFloats(f, 4*n), zeros[float32](f, 2*n)
		a, b := x[:2*n], x[2*n:]
		f.run("products", grid(1, 1), out, a, b, n)
		expectEach(f, out, func(i int) float32 {
			if i%2 == 0 {
				return float32(a[i]*b[i]) - float32(a[i+1]*b[i+1])
			}
			return float32(a[i-1]*b[i]) + float32(a[i]*b[i-1])
		})

		specials := zeros[int32](f, 4)
		f.run("specials", grid(1, 1), specials, shared(f, float32(math.NaN())), shared(f, 0x1p-1060))
		expect(f, specials, 1, 1, 1, 1)
	})
}

func TestCompileAndBuildFuseAlike(t *testing.T) {
	compiled := fixtureWith(t, "cpu", arithmeticSource)
	data, err := unimem.Build(arithmeticSource, []string{"cpu"})
	must.Succeed(t, err)
	loaded := *compiled
	loaded.module, err = compiled.rt.Load(data)
	must.Succeed(t, err)

	const n = 203
	results := func(f *fixture) []float32 {
		out := zeros[float32](f, 2+32)
		f.run("residues", grid(1, 1), out[:2], shared(f, residueOperands...))
		f.run("dots", grid(1, 32), out[2:], randomFloats(f, n), n)
		return slices.Clone(out)
	}
	expect(compiled, results(&loaded), results(compiled)...)

	// A processor without FMA gets the image's other code.
	read, err := image.Read(data)
	must.Succeed(t, err)
	program := read.Programs["cpu"]
	must.Equal(t, "the image has code for FMA", program.FMACode != nil, true)
	program.FMACode = nil
	data, err = image.Write(map[image.Target]*kernel.Program{image.CPU: program})
	must.Succeed(t, err)
	loaded.module, err = compiled.rt.Load(data)
	must.Succeed(t, err)
	expect(compiled, results(&loaded)[:2], 0, 0x1p-24)
}

func headerFS(files map[string]string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

func TestIncludeFS(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"order.h": "#error", "disk.h": "#include <late.h>\nconstexpr int disk = late;"} {
		must.Succeed(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	first := headerFS(map[string]string{
		"lib/a.h":   "\ufeff#pragma once\r\n#include \"b.h\"\r\n#include \"../order.h\"\r\n#define A \\\r\n b\r\nstruct Once {};\r\n",
		"lib/b.h":   "constexpr int b = 2;",
		"b.h":       "#error",
		"order.h":   "#pragma once\nconstexpr int order = 3;",
		"limits.h":  "constexpr int own = 4;",
		"by/name.h": "#include \"../lib/a.h\"\nconstexpr int named = 6;",
	})
	last := headerFS(map[string]string{"disk.h": "#error", "late.h": "constexpr int late = 5;"})
	const source = `#include "lib/a.h"
		#include <./lib/a.h>
		#include <order.h>
		#include <limits.h>
		#include "limits.h"
		#include "disk.h"
		#include NAME
		#if !__has_include("lib/b.h") || __has_include("none.h")
		#error
		#endif
		static_assert(A == 2 && order == 3 && own == 4 && disk == 5 && named == 6 && CHAR_BIT == 8);`
	forEachCompiler(t, func(t *testing.T, targets []string) {
		_, err := unimem.Build(source, targets,
			unimem.IncludeFS(first), unimem.IncludeDir(dir), unimem.IncludeFS(last), unimem.Define("NAME", `"by/name.h"`))
		must.Succeed(t, err)
	})
}

func TestAChangedFileSystemIsCompiledAgain(t *testing.T) {
	forEachCompiler(t, func(t *testing.T, targets []string) {
		fsys := headerFS(map[string]string{"a.h": `#include "sub/b.h"`, "sub/b.h": ""})
		_, err := unimem.Build(`#include "a.h"`, targets, unimem.IncludeFS(fsys))
		must.Succeed(t, err)
		fsys["sub/b.h"].Data = []byte("\n#error changed")
		_, err = unimem.Build(`#include "a.h"`, targets, unimem.IncludeFS(fsys))
		must.Fail(t, err, nil, "IncludeFS1/sub/b.h")
	})
}

// An oddFS has one kind of file under every name.
type oddFS func() (fs.File, error)

func (o oddFS) Open(string) (fs.File, error) { return o() }

// An endlessFile claims to be small.
type endlessFile struct{ fs.File }

func (endlessFile) Read(p []byte) (int, error) { return len(p), nil }

func TestBadFileSystems(t *testing.T) {
	build := func(source string, fsys fs.FS) error {
		_, err := unimem.Build(source, []string{"cpu"}, unimem.IncludeFS(fsys))
		return err
	}
	const include = `#include "a.h"`
	must.Fail(t, build(include, nil), nil, "the file system is nil")

	broken := errors.New("the disk is on fire")
	must.Fail(t, build(include, oddFS(func() (fs.File, error) { return nil, broken })), broken, "read a.h")

	opening := func(text string) (fs.File, error) { return headerFS(map[string]string{"a.h": text}).Open("a.h") }
	must.Fail(t, build(include, oddFS(func() (fs.File, error) {
		file, err := opening("")
		return endlessFile{file}, err
	})), nil, "more than 64 MiB")

	must.Fail(t, build(include, oddFS(func() (fs.File, error) {
		return opening("#include \"x/a.h\"\n#include \"y/a.h\"\n")
	})), nil, "folders deep")
}

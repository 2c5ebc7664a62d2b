// Package cudatest gives tests a stand-in for NVIDIA's driver, so that they can use the cuda device with no GPU.
//
// The stand-in is a libcuda.so.1 that is compiled against the real cuda.h, from the C++ in testdata. It has device
// memory, pinned memory, streams, events, stream captures and several GPUs, and fails where a test asks it to. Each GPU
// runs its kernels in a process that maps only what the GPU has been given, so a stray access ends the context.
//
// To add one of CUDA's functions, define it in the file for its topic, beginning with ENTER.
//
// A process loads its driver once, so a test builds the stand-in, and runs a child with [Driver.Environment]. There it
// may call [SetMachine], [Fail] and [Used].
package cudatest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/unimem/unimem/internal/device/cpu/hostcc"
	"github.com/unimem/unimem/internal/device/cuda/nvrtc"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/testkit/testc"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

// A Driver is a stand-in that has been built.
type Driver struct{ folder string }

// Library returns the path of the stand-in, for a C program to link.
func (d Driver) Library() string { return filepath.Join(d.folder, "libcuda.so.1") }

// Environment returns the variables with which a process takes the stand-in, and its GPUs by default.
func (d Driver) Environment() []string {
	return []string{"UNIMEM_LIBCUDA=" + d.Library(), "UNIMEM_DEVICES="}
}

// Build builds a stand-in that lasts until the test ends. It can load the code of these sources and of no other. It
// tells them apart by the names of their kernels.
func Build(t *testing.T, sources ...kernel.Source) Driver {
	t.Helper()
	include := os.Getenv("UNIMEM_CUDA_INCLUDE")
	if include == "" {
		testneed.Missing(t, "cuda-headers", errors.New("UNIMEM_CUDA_INCLUDE does not name the folder of cuda.h"))
	}
	if _, err := exec.LookPath("g++"); err != nil {
		testneed.Missing(t, "g++", err)
	}
	if _, err := nvrtc.Load(); err != nil {
		testneed.Missing(t, "nvrtc", err)
	}
	_, self, _, _ := runtime.Caller(0)
	testdata := filepath.Join(filepath.Dir(self), "testdata")
	gather, err := os.ReadFile(filepath.Join(testdata, "gather.cu"))
	if err != nil {
		testneed.Missing(t, "source", err)
	}
	d := Driver{t.TempDir()}
	if err := d.compile(testdata, include); err != nil {
		t.Fatal(err)
	}
	if err := d.writeTwins(append(slices.Clip(sources), kernel.Source{Text: string(gather)})); err != nil {
		t.Fatal(err)
	}
	return d
}

func (d Driver) compile(testdata, include string) error {
	files, err := filepath.Glob(filepath.Join(testdata, "*.cpp"))
	if err != nil {
		return err
	}
	// As one unit the files compile several times faster.
	library := []string{"-shared", "-fPIC", "-Wl,-Bsymbolic,-soname,libcuda.so.1,--version-script=exports.map", "-isystem", include, "-xc++", os.DevNull}
	for _, file := range files {
		if filepath.Base(file) != "runner.cpp" {
			library = append(library, "-include", file)
		}
	}
	for name, arguments := range map[string][]string{
		"libcuda.so.1": library,
		"runner":       {"-idirafter", "../../../cpu/hostcc/include", "runner.cpp", "-rdynamic"},
	} {
		arguments = append(arguments, "-std=c++17", "-Wall", "-Wextra", "-Werror", "-pthread", "-ldl")
		build := testc.Compilation{Compiler: "g++", Dir: testdata, Args: arguments, LinkerInputs: []string{"exports.map"}}
		if err := build.WriteTo(filepath.Join(d.folder, name)); err != nil {
			return fmt.Errorf("build the stand-in's %s: %w", name, err)
		}
	}
	return os.Symlink("libcuda.so.1", filepath.Join(d.folder, "libnvidia-ml.so.1"))
}

// writeTwins compiles each source for the host, and lists the results as modules.cpp describes.
func (d Driver) writeTwins(sources []kernel.Source) error {
	var list strings.Builder
	for i, source := range sources {
		program, twin, err := compileBoth(source)
		if err != nil {
			return err
		}
		file := fmt.Sprintf("twin%d.so", i)
		if err := os.WriteFile(filepath.Join(d.folder, file), twin.Code, 0o644); err != nil {
			return err
		}
		fmt.Fprintln(&list, "twin", file)
		for _, k := range program.Kernels {
			other, err := twin.Find(k.Name)
			if err != nil {
				return err
			}
			fmt.Fprint(&list, "kernel ", k.Symbol, " ", other.Symbol)
			for _, p := range k.Signature.Params {
				fmt.Fprint(&list, " ", p.Offset, " ", p.Size)
			}
			fmt.Fprintln(&list)
		}
		for _, v := range program.Variables {
			if other, err := twin.FindVariable(v.Name); err == nil {
				fmt.Fprintln(&list, "variable", v.Symbol, other.Symbol, v.Param.Size)
			}
		}
	}
	return os.WriteFile(filepath.Join(d.folder, "twins"), []byte(list.String()), 0o644)
}

func compileBoth(source kernel.Source) (program, twin *kernel.Program, err error) {
	forGPU, err := nvrtc.Load()
	if err != nil {
		return nil, nil, err
	}
	forHost, err := hostcc.Find()
	if err != nil {
		return nil, nil, err
	}
	if program, err = forGPU.Compile(source, Idle.Arch); err != nil {
		return nil, nil, err
	}
	twin, err = forHost.Compile(source, hostcc.Native)
	return program, twin, err
}

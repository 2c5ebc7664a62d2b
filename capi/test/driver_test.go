//go:build linux && amd64 && cgo

package test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/unimem/unimem/internal/device/cuda/cudatest"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testmode"
)

// A driver is NVIDIA's or the stand-in, for programs that use its interface themselves.
type driver struct {
	link        []string
	environment []string
}

func nvcc(t *testing.T) string {
	t.Helper()
	name := cmp.Or(os.Getenv("UNIMEM_NVCC"), "nvcc")
	need(t, "nvcc", name)
	path, _ := exec.LookPath(name)
	return path
}

func cudaInclude(t *testing.T) string {
	return cmp.Or(os.Getenv("UNIMEM_CUDA_INCLUDE"), filepath.Join(filepath.Dir(nvcc(t)), "..", "include"))
}

func compile(t *testing.T, output string, command ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), output)
	if log, err := exec.Command(command[0], append(command[1:], "-o", path)...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, log)
	}
	return path
}

const driverKernels = "testdata/driver_kernels.cu"

func kernelVariables(t *testing.T) []string {
	return []string{"KERNELS=" + compile(t, "kernels.ptx", nvcc(t), "-ptx", driverKernels), fmt.Sprint("SEED=", testmode.Seed(t))}
}

// findDriver returns the GPU's if there is one, and else the stand-in.
func findDriver(t *testing.T) driver {
	if findGPU() != nil {
		return standIn(t)
	}
	return driver{[]string{"-L" + filepath.Join(cudaInclude(t), "..", "lib64", "stubs"), "-lcuda"}, kernelVariables(t)}
}

func standIn(t *testing.T) driver {
	text, err := os.ReadFile(driverKernels)
	must.Succeed(t, err)
	library := cudatest.Build(t, kernel.Source{Text: string(text)}).Library()
	return driver{[]string{library}, append(kernelVariables(t), "LD_LIBRARY_PATH="+filepath.Dir(library))}
}

// build compiles a source with the libraries in the given order.
func (d driver) build(t *testing.T, source string, libraries ...[]string) string {
	t.Helper()
	options := []string{"cc", "-O2", "-Wall", "-Wextra", "-Werror", "-isystem", cudaInclude(t), "testdata/" + source, "-Wl,--no-as-needed"}
	return compile(t, "program", slices.Concat(options, slices.Concat(libraries...), []string{"-ldl"})...)
}

func (d driver) command(t *testing.T, program ...string) *exec.Cmd {
	cmd := command(t, program...)
	cmd.Env = append(cmd.Env, d.environment...)
	return cmd
}

func underRun(t *testing.T, program ...string) []string {
	return append([]string{filepath.Join(prefix(t), "bin", "unimem"), "run"}, program...)
}

// passes runs a case, which must not get managed memory from the stand-in.
func (d driver) passes(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if text, err := output(cmd, "cuda"); err != nil || !strings.Contains(text, "passed") || strings.Contains(text, "stand-in:") {
		t.Errorf("got %v and\n%s", err, text)
	}
}

func TestAtTheDriver(t *testing.T) {
	t.Parallel()
	d := findDriver(t)
	ours := flags(t, "unimem")
	for source, cases := range map[string]struct{ all, managed, cached []string }{
		"driver.c": {
			all: []string{
				"look_ups", "launches", "arguments_in_shared_memory", "many_allocations", "graphs", "callbacks", "callbacks_beside_launches",
				"synchronous_calls", "late_reads", "changes_between_launches",
			},
			managed: []string{
				"calls_beside_waiting_ones", "kernels_side_by_side", "host_beside_a_kernel", "hints", "allocations", "beside_gmac",
				"free_in_a_capture", "forked_child", "resets",
			},
			cached: []string{"launches", "callbacks", "host_beside_a_kernel"},
		},
		"driver_copies.c": {all: []string{"shapes", "sides", "stream_order", "refusals"}, cached: []string{"shapes", "sides"}},
	} {
		program := d.build(t, source, ours, d.link)
		run := func(name string, args ...string) {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				cmd := d.command(t, args...)
				if strings.HasPrefix(name, "graphs") {
					cmd.Env = append(cmd.Env, "UNIMEM_MEMORY_LIMIT=64MiB")
				}
				d.passes(t, cmd)
			})
		}
		for _, name := range cases.all {
			run(name+"/gmac", program, name)
		}
		for _, name := range slices.Concat(cases.all, cases.managed) {
			run(name+"/managed", underRun(t, program, name)...)
		}
		for _, name := range cases.cached {
			run(name+"/cached", underRun(t, "--host-memory-limit", "16MiB", program, name)...)
		}
	}

	on(t, gpu, func(t *testing.T, _ string) {
		program := d.build(t, "driver.c", ours, d.link)
		d.passes(t, d.command(t, underRun(t, program, "own_contexts")...))
		d.passes(t, d.command(t, program, "other_launches"))
	})
	t.Run("the driver is linked first", func(t *testing.T) {
		t.Parallel()
		program := d.build(t, "driver.c", d.link, ours, []string{"-Wl,-z,now"})
		d.passes(t, d.command(t, program, "launches"))
	})
	t.Run("another library comes first and goes last", func(t *testing.T) {
		t.Parallel()
		library := d.build(t, "driver_global.c", []string{"-shared", "-fPIC", "-I" + filepath.Join(prefix(t), "include")}, d.link)
		program := d.build(t, "driver_loader.c", []string{library}, d.link)
		d.passes(t, d.command(t, underRun(t, program, strings.TrimPrefix(d.environment[0], "KERNELS="))...))
	})
	t.Run("the library comes by dlopen", func(t *testing.T) {
		t.Parallel()
		plugin := d.build(t, "driver_plugin.c", []string{"-shared", "-fPIC"}, ours, d.link)
		d.passes(t, d.command(t, d.build(t, "driver_host.c"), plugin))
	})
}

func TestOtherMachinesAtTheDriver(t *testing.T) {
	t.Parallel()
	d := standIn(t)
	program := d.build(t, "driver_machines.c", flags(t, "unimem"), d.link)
	wantOutput(t, d.command(t, underRun(t, program, "small_gpu")...), "cuda", "passed")
	wantOutput(t, d.command(t, underRun(t, program, "two_gpus")...), "cuda:0,cuda:1", "passed")
}

//go:build linux && amd64 && cgo

package test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/unimem/unimem/internal/symmetric/mpi/mpitest"
	"github.com/unimem/unimem/internal/testkit/testmode"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

var gpu = []string{"cuda"}

// needGPUOrLongForm is for a test that would only build its program where there is no GPU. The long form does that
// for each program, and the short form for one.
func needGPUOrLongForm(t *testing.T) {
	t.Helper()
	if findGPU() != nil && !testmode.Long() {
		testneed.Missing(t, "cuda", fmt.Errorf("%w; UNIMEM_TEST_LONG=1 builds the program all the same", findGPU()))
	}
}

func TestCUDAExamples(t *testing.T) {
	for name, check := range map[string]func(t *testing.T, program string){
		"vecadd": func(t *testing.T, program string) { addsFiles(t, program, "cuda") },
		"gmem":   func(t *testing.T, program string) { wantOutput(t, command(t, program), "cuda", "0 elements are wrong") },
		"pipeline": func(t *testing.T, program string) {
			wantOutput(t, command(t, program), "cuda", "0 elements are wrong; the stages moved 64 MiB to the GPU and 0 back")
		},
		"launches": func(t *testing.T, program string) {
			wantOutput(t, command(t, program, "1"), "cuda", "two threads: a bare launch")
		},
		"managed": func(t *testing.T, program string) {
			wantOutput(t, command(t, underRun(t, program, "8", "1")...), "cuda", "k-means, a later run")
			wantOutput(t, command(t, underRun(t, "--memory-limit=64MiB", program, "scan", "64", "1")...), "cuda", "a pass and its floor")
		},
		"roundtrip": func(t *testing.T, program string) {
			wantOutput(t, command(t, program, "72", "1"), "cuda", "8 threads: by hand")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name != "vecadd" {
				needGPUOrLongForm(t)
			}
			program := buildCUDA(t, example("cuda/"+name+".cu"))
			on(t, gpu, func(t *testing.T, _ string) { check(t, program) })
		})
	}
}

func TestLaunchesAndCopies(t *testing.T) {
	needGPUOrLongForm(t)
	for _, options := range [][]string{{"-O2"}, {"--default-stream=per-thread"}} {
		t.Run(options[0], func(t *testing.T) {
			t.Parallel()
			program := buildCUDA(t, "testdata/launches.cu", options...)
			on(t, gpu, func(t *testing.T, device string) {
				for _, name := range []string{"any_stream", "hidden_pointers", "copies", "errors"} {
					wantOutput(t, command(t, program, name), device, "passed")
				}
			})
		})
	}
}

// Only a whole toolkit has cuBLAS and cuFFT, so this builds nothing where there is no GPU.
func TestLibraries(t *testing.T) {
	t.Parallel()
	cases := []string{
		"blas", "fft", "sort", "captured_graph", "built_graph", "textures_and_arrays", "batches", "host_functions", "new_threads",
		"arguments_in_shared_memory", "queries",
	}
	options := []string{"-O2", "-lcublas", "-lcufft"}
	on(t, gpu, func(t *testing.T, device string) {
		passes := func(t *testing.T, name string, program ...string) {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				wantOutput(t, command(t, program...), device, "passed")
			})
		}
		t.Run("gmac", func(t *testing.T) {
			t.Parallel()
			program := buildCUDA(t, "testdata/libraries.cu", options...)
			for _, name := range cases {
				passes(t, name, program, name)
			}
		})
		t.Run("managed", func(t *testing.T) {
			t.Parallel()
			program := compile(t, "program", append([]string{nvcc(t), "testdata/libraries.cu", "-DMANAGED", "-I" + example("cuda")}, options...)...)
			for _, name := range append(cases, "resets", "failures") {
				passes(t, name, underRun(t, program, name)...)
			}
		})
	})
}

func TestCuPy(t *testing.T) {
	t.Parallel()
	on(t, gpu, func(t *testing.T, device string) {
		if log, err := exec.Command("python3", "-c", "import cupy").CombinedOutput(); err != nil {
			testneed.Missing(t, "cupy", fmt.Errorf("%w: %s", err, log))
		}
		wantOutput(t, command(t, underRun(t, "--stats", "python3", "testdata/cupy_managed.py")...), device, "passed", "unimem: moved")
	})
}

func TestOldNamesFromNVCC(t *testing.T) {
	needGPUOrLongForm(t)
	t.Parallel()
	program := buildCUDA(t, "testdata/old_names.cu")
	on(t, gpu, func(t *testing.T, device string) { wantOutput(t, command(t, program), device, "passed") })
}

func TestBesideACapture(t *testing.T) {
	needGPUOrLongForm(t)
	t.Parallel()
	program := buildCUDA(t, "testdata/captures.cu")
	on(t, gpu, func(t *testing.T, device string) {
		for _, name := range []string{"first_call", "faults", "unpinning", "modules", "copies", "first_sync"} {
			t.Run(name, func(t *testing.T) { wantOutput(t, command(t, program, name), device, "passed") })
		}
	})
}

func TestNVSHMEMFromNVCC(t *testing.T) {
	needGPUOrLongForm(t)
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		program := buildCUDA(t, example("cuda/nvshmem.cu"), "-ccbin", strings.Replace(m.Compiler(t), "mpicc", "mpicxx", 1))
		on(t, gpu, func(t *testing.T, _ string) {
			for _, tcp := range transports(m) {
				wantOutput(t, underMPI(t, m, program, tcp), "", "PE 0 of 2: 0 values are wrong", "PE 1 of 2: 0 values are wrong")
			}
		})
	})
}

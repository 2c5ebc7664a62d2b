//go:build linux && amd64 && cgo

package test

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

// targetsRanOn is what omp_target.c prints.
const targetsRanOn = "0 elements are wrong; the regions ran on "

// With no device to offload to, the regions run on the host, and the numbers are unimem's.
func TestTargetRegionsWithGCC(t *testing.T) {
	t.Parallel()
	source := example("c/omp_target.c")
	wantOutput(t, command(t, build(t, "unimem", source, "cc", "-O2", "-fopenmp", "-foffload=disable")), "sim", targetsRanOn+"the host")

	on(t, gpu, func(t *testing.T, device string) {
		options := []string{"cc", "-O2", "-fopenmp", "-foffload=nvptx-none", "-foffload-options=-misa=sm_80", "-no-pie", "-fcf-protection=none", "-fno-stack-protector"}
		// gcc looks for its offloading compiler only if a program has a target region.
		probe := exec.Command(options[0], append(options[1:], "-xc", "-", "-o", filepath.Join(t.TempDir(), "probe"))...)
		probe.Stdin = strings.NewReader("int main(void) {\n#pragma omp target\n;\n}\n")
		if log, err := probe.CombinedOutput(); err != nil {
			testneed.Missing(t, "gcc-offload", fmt.Errorf("%w: %s", err, log))
		}
		wantOutput(t, command(t, build(t, "unimem", source, options...)), device, targetsRanOn+"the device")
	})
}

func TestTargetRegionsWithClang(t *testing.T) {
	t.Parallel()
	const clang = "clang-19"
	need(t, "clang-offload", clang)
	resources, err := exec.Command(clang, "-print-resource-dir").Output()
	must.Succeed(t, err)
	libraries := filepath.Join(strings.TrimSpace(string(resources)), "..", "..")
	if !exists(filepath.Join(libraries, "libomptarget.so")) {
		testneed.Missing(t, "clang-offload", fmt.Errorf("%s has no libomptarget.so", libraries))
	}
	run := func(t *testing.T, device string, target ...string) {
		compiler := append([]string{clang, "-O2", "-fopenmp", "-Wl,-rpath," + libraries}, target...)
		// The first program checks that a GPU's memory is ours, before the second asks for any that could be managed.
		text, err := output(command(t, build(t, "unimem", "testdata/omp_alloc.c", compiler...), device), device)
		if strings.Contains(text, "has no device") {
			testneed.Missing(t, "clang-offload", errors.New("OpenMP has no device; LLVM 19 needs libcuda.so, and a toolkit of CUDA 12"))
		}
		if err != nil || !strings.Contains(text, "passed") {
			t.Fatalf("got %v and\n%s", err, text)
		}
		wantOutput(t, command(t, build(t, "unimem", example("c/omp_target.c"), compiler...)), device, targetsRanOn+"the device")
	}
	t.Run("host plug-in", func(t *testing.T) { run(t, "sim", "-fopenmp-targets=x86_64-pc-linux-gnu") })
	on(t, gpu, func(t *testing.T, device string) {
		run(t, device, "--offload-arch=native", "--libomptarget-nvptx-bc-path="+libraries)
	})
}

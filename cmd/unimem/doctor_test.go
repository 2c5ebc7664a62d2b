//go:build linux && amd64 && cgo

package main

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/unimem/unimem/internal/device/cuda"
	"github.com/unimem/unimem/internal/testkit/testmode"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

const noDriver = "UNIMEM_LIBCUDA=./none "

func TestDoctorWithoutGPU(t *testing.T) {
	shell(t, noDriver+"UNIMEM_NVRTC=./none unimem doctor").expect(t, 0,
		"^missing +NVIDIA driver .*UNIMEM_LIBCUDA",
		"^missing +NVRTC .*set it to libnvrtc.so",
		`^ok +C\+\+ compiler`,
		"^(ok|warning) +huge pages",
		"^ok +host memory",
		"^ok +device go +goroutines",
		`^ok +device cpu .*\d+ cores, architecture cpu,`,
		"^ok +device sim",
		"^ok +device wasm32",
		"^ok +default .* get cpu;",
		"^ok +system calls")
}

func TestDoctorSaysWhereTheCheckerHasNoEffect(t *testing.T) {
	shell(t, noDriver+"UNIMEM_CHECK=1 UNIMEM_DEVICES=cpu unimem doctor").expect(t, 0, "^warning +checker .*checks nothing on cpu; .*UNIMEM_DEVICES=sim")
}

func TestDoctorWithGPU(t *testing.T) {
	if _, err := cuda.Load(); err != nil {
		testneed.Missing(t, "cuda", err)
	}
	shell(t, "unimem doctor").expect(t, 0, "^ok +NVIDIA driver", "^ok +NVRTC", `^ok +device cuda:0 .*\d+ multiprocessors, architecture sm_\d+,`, "^ok +default .* get cuda")
}

func TestDoctorFailsWhenNoDeviceRunsCUDA(t *testing.T) {
	shell(t, noDriver+"UNIMEM_CXX=./none unimem doctor").expect(t, 1,
		`^missing +C\+\+ compiler .*set it to g\+\+`, "^failed +device cpu", "^failed +device sim", "^ok +device wasm32", `^Error: no device runs CUDA C\+\+`)
}

func TestDoctorNamesTheLimitInTheWay(t *testing.T) {
	shell(t, "ulimit -f 1048576; "+noDriver+"unimem doctor").expect(t, 1,
		"^warning +file size +limited to 1 GiB.*ulimit -f unlimited", "^failed +device cpu .*ulimit -f")
}

func TestDoctorReportsBadSettingsThatLeaveADevice(t *testing.T) {
	testmode.OnlyLong(t, "with no cache, the doctor compiles the worker for each device")
	shell(t, "mkdir -m 777 open; "+noDriver+"UNIMEM_CACHE=open UNIMEM_DEVICES=abacus UNIMEM_SYSCALLS=off unimem doctor").expect(t, 0,
		"^warning +kernel cache .*chmod go-w", `^failed +default .*"abacus" in \$UNIMEM_DEVICES`, `^ok +device cpu .*\d+ cores, architecture cpu,`, `^warning +system calls .*is off.*use Hold`)
}

func TestDoctorSeesThatItsProcessMayHaveNoHugePages(t *testing.T) {
	if err := unix.Prctl(unix.PR_SET_THP_DISABLE, 1, 0, 0, 0); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Prctl(unix.PR_SET_THP_DISABLE, 0, 0, 0, 0) }()
	if f := checkHugePages(); f.status != statusWarning || !strings.Contains(f.text, "PR_SET_THP_DISABLE") {
		t.Errorf("got %q", f)
	}
}

func TestRemedies(t *testing.T) {
	for want, f := range map[string]finding{
		"Linux 6.1":               explainHugePages(fmt.Errorf("MADV_COLLAPSE: %w", unix.EINVAL)),
		"compact_memory":          explainHugePages(fmt.Errorf("MADV_COLLAPSE: %w", unix.ENOMEM)),
		"sysctl vm.max_map_count": explainMappings(1000),
	} {
		if f.status != statusWarning || !strings.Contains(f.text, want) {
			t.Errorf("got %q, want a warning with %q", f, want)
		}
	}
}

//go:build linux && amd64 && cgo

package test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/unimem/unimem/internal/symmetric/mpi/mpirun"
	"github.com/unimem/unimem/internal/symmetric/mpi/mpitest"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testc"
)

var devices = []string{"sim", "cpu", "cuda"}

func TestInstalledLibrary(t *testing.T) {
	library, err := elf.Open(filepath.Join(prefix(t), "lib", "libgmem.so"))
	must.Succeed(t, err)
	defer func() { must.Succeed(t, library.Close()) }()
	if names, _ := library.DynString(elf.DT_SONAME); len(names) != 1 || names[0] != "libunimem.so.1" {
		t.Errorf("the soname is %q", names)
	}
	needed, err := library.ImportedLibraries()
	must.Succeed(t, err)
	if all := strings.Join(needed, " "); strings.Contains(all, "cuda") || strings.Contains(all, "mpi") {
		t.Errorf("the library needs %s", all)
	}
	wantOutput(t, command(t, filepath.Join(prefix(t), "bin", "unimem"), "--help"), "", "doctor")
}

func TestOpenedByName(t *testing.T) {
	program := filepath.Join(t.TempDir(), "program")
	wantOutput(t, command(t, "cc", "-o", program, "testdata/opens.c", "-ldl"), "")
	libraries := filepath.Join(prefix(t), "lib") // before a command's deadline starts, since this may have to build
	for _, preload := range []string{"", "libgmem.so"} {
		cmd := command(t, program)
		cmd.Env = append(cmd.Env, "LD_LIBRARY_PATH="+libraries, "LD_PRELOAD="+preload)
		wantOutput(t, cmd, "sim")
	}
}

func TestTheGoDeviceIsRefused(t *testing.T) {
	text, err := output(command(t, buildC(t, "cc", example("c/unimem.c"))), "go")
	if err == nil || !strings.Contains(text, "go is only for programs in Go") {
		t.Errorf("got %v, and the output:\n%s", err, text)
	}
}

func TestEachHeaderStandsAlone(t *testing.T) {
	for _, header := range []string{"gmac.h", "gmac/cuda.h", "libgmem.h", "nvshmem.h", "nvshmem_device.h", "unimem.h", "unimem/omp.h"} {
		for _, language := range [][]string{{"-xc", "-std=c99"}, {"-xc++", "-std=c++11"}} {
			compile := exec.Command("cc", append(language, "-Wall", "-Wextra", "-Werror", "-pedantic", "-fsyntax-only", "-I"+prefix(t)+"/include", "-")...)
			compile.Stdin = strings.NewReader("#include <" + header + ">\n#include <" + header + ">\nint unused;\n")
			if log, err := compile.CombinedOutput(); err != nil {
				t.Errorf("%s as %s: %v\n%s", header, language, err, log)
			}
		}
	}
}

// passes runs one case of a test program.
func passes(t *testing.T, program, name, devices string, env ...string) {
	t.Helper()
	cmd := command(t, program, name)
	cmd.Env = append(cmd.Env, env...)
	wantOutput(t, cmd, devices, "passed")
}

// dies runs a case that must print some text, and be ended by a signal.
func dies(t *testing.T, program, name, devices string, signal syscall.Signal, text string) {
	t.Helper()
	got, err := output(command(t, program, name), devices)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.Sys().(syscall.WaitStatus).Signal() != signal || !strings.Contains(got, text) {
		t.Errorf("%s: got %v and\n%s", name, err, got)
	}
}

func TestIO(t *testing.T) {
	program := buildC(t, "cc", "testdata/io.c")
	on(t, devices, func(t *testing.T, device string) {
		for _, name := range []string{"plain_calls", "positioned_vectors", "sockets", "random_bytes", "fortified_calls", "strings", "stream_buffers"} {
			passes(t, program, name, device)
		}
	})
	passes(t, program, "plain_calls", "sim", "GMAC_PROTOCOL=Lazy", "UNIMEM_CHECK=1")
	passes(t, program, "short_calls", "sim", "UNIMEM_HOST_MEMORY_LIMIT=8MiB")
	dies(t, program, "fortified_overflow", "sim", syscall.SIGABRT, "buffer overflow")
}

func TestHabitsOfC(t *testing.T) {
	program := buildC(t, "cc", "testdata/habits.c")
	on(t, devices, func(t *testing.T, device string) {
		for _, name := range []string{"first_handler", "early_handler", "late_handler", "all_signals_blocked", "reap_all", "main_thread_exits", "closed_streams"} {
			passes(t, program, name, device)
		}
		for name, text := range map[string]string{"real_crash": "", "reported_crash": "reported", "touch_after_free": "the memory has been freed"} {
			dies(t, program, name, device, syscall.SIGSEGV, text)
		}
	})
	for _, name := range []string{
		"handler_after_vfork", "pipe_ends", "children_ignored", "cancelled", "own_signals", "no_stray_signals",
		"calls_beside_waiting_ones", "calls_on_bad_memory", "interrupted",
	} {
		passes(t, program, name, "sim")
	}
	t.Run("the user's GODEBUG", func(t *testing.T) {
		cmd := command(t, program, "no_stray_signals")
		cmd.Env = append(cmd.Env, "GODEBUG=asyncpreemptoff=0,inittrace=1")
		wantOutput(t, cmd, "sim", "init runtime", "passed")
	})
	dies(t, program, "crash_in_report", "sim", syscall.SIGSEGV, "")
	passes(t, program, "reap_all", "wasm32")
	passes(t, program, "pipe_ends", "wasm32")
}

// A sanitizer and the C library itself have functions of the same names as ours, and may come before those.
func TestBehindOtherLibraries(t *testing.T) {
	t.Run("the C library", func(t *testing.T) {
		library := build(t, "unimem", "testdata/faces.c", "cc", "-shared", "-fPIC")
		program := filepath.Join(t.TempDir(), "program")
		wantOutput(t, command(t, "cc", "-o", program, library), "")
		passes(t, program, "gmac_memory", "sim")
	})
	t.Run("ThreadSanitizer", func(t *testing.T) {
		program := testc.BuildSanitized(t, append([]string{"testdata/faces.c"}, flags(t, "unimem")...)...)
		t.Setenv("UNIMEM_DEVICES", "sim")
		if text, err := testc.RunSanitized(t, program, "gmac_memory"); err != nil || !strings.Contains(text, "passed") {
			t.Errorf("got %v and\n%s", err, text)
		}
	})
}

func TestGMACFromCPlusPlus(t *testing.T) {
	need(t, "g++", "g++")
	program := build(t, "unimem", "testdata/gmac.cpp", "g++", "-std=c++11", "-Wall", "-Wextra", "-Werror")
	on(t, devices, func(t *testing.T, device string) {
		wantOutput(t, command(t, program), device, "passed with blocks of 1024")
	})
}

func TestFaces(t *testing.T) {
	program := buildC(t, "cc", "testdata/faces.c")
	on(t, devices, func(t *testing.T, device string) {
		for _, name := range []string{"gmac_memory", "gmac_errors", "virtual_gpus", "gmem", "other_mappings", "omp", "own_calls"} {
			passes(t, program, name, device)
		}
		passes(t, program, "two_devices", device+","+device)
		passes(t, program, "alone_with_nvshmem", device, "NVSHMEM_HEAP_SIZE=4M")
	})
	passes(t, program, "own_environment", "sim")
	passes(t, program, "no_device", "nonsense")
	passes(t, program, "on_wasm32", "wasm32,sim")
	if got, _ := output(&exec.Cmd{Path: program, Args: []string{program, "gmac_memory"}, Env: append(os.Environ(), "GMAC_MANAGER=Eager")}, "sim"); !strings.Contains(got, "Rolling or Lazy") {
		t.Errorf("with an unknown protocol, got\n%s", got)
	}

	trace := filepath.Join(t.TempDir(), "trace.json")
	passes(t, program, "gmac_memory", "sim", "UNIMEM_TRACE="+trace)
	if text, err := os.ReadFile(trace); err != nil || !json.Valid(text) || !bytes.Contains(text, []byte("gmacGlobalMalloc")) {
		t.Errorf("the trace is not whole: %v", err)
	}
}

// addsFiles checks a program that takes two files of floats and writes their sum.
func addsFiles(t *testing.T, program, device string) {
	const n = 3<<20 + 7
	dir, contents := t.TempDir(), [3][]float32{make([]float32, n), make([]float32, n), make([]float32, n)}
	fillAddends(contents)
	var encoded [3][]byte
	for i, name := range []string{"a", "b", "wanted"} {
		encoded[i], _ = binary.Append(nil, binary.NativeEndian, contents[i])
		must.Succeed(t, os.WriteFile(filepath.Join(dir, name), encoded[i], 0o600))
	}
	cmd := command(t, program, "a", "b", "sum")
	cmd.Dir = dir
	wantOutput(t, cmd, device)
	if got, err := os.ReadFile(filepath.Join(dir, "sum")); err != nil || !bytes.Equal(got, encoded[2]) {
		t.Errorf("the sum is wrong: %v", err)
	}
}

//go:norace
func fillAddends(x [3][]float32) {
	for i := range x[0] {
		x[0][i], x[1][i], x[2][i] = float32(i), float32(i%7), float32(i+i%7)
	}
}

func TestCExamples(t *testing.T) {
	programs := map[string]string{}
	for _, name := range []string{"gmac", "gmem", "omp", "unimem"} {
		programs[name] = buildC(t, "cc", example("c/"+name+".c"))
	}
	on(t, []string{"sim", "cuda"}, func(t *testing.T, device string) {
		addsFiles(t, programs["gmac"], device)
		wantOutput(t, command(t, programs["gmem"]), device, "the pages hold 7 0 7 7")
		wantOutput(t, command(t, programs["omp"]), device, "four times: 4 8 12")
		wantOutput(t, command(t, programs["unimem"]), device, "the total is 3145728, and 4194304 bytes went to "+device)
	})
}

// mpirun's flags keep each MPI on loopback. A plain MPI_Init takes its thread level from these variables.
func underMPI(t *testing.T, m mpitest.MPI, program string, tcp bool) *exec.Cmd {
	cmd := m.Command(deadline(t), mpirun.Options{Ranks: 2, TCP: tcp}, program)
	if tcp {
		cmd.Env = append(cmd.Env, "OMPI_MPI_THREAD_LEVEL=2", "MPIR_CVAR_DEFAULT_THREAD_LEVEL=MPI_THREAD_SERIALIZED")
	}
	return cmd
}

// transports says whether each run is over TCP. There, MPICH 4.0 may hang in the program's own MPI_Finalize.
func transports(m mpitest.MPI) []bool {
	if m.Name == "mpich" {
		return []bool{false}
	}
	return []bool{false, true}
}

func TestNVSHMEMInAProgramThatOwnsMPI(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		program := buildC(t, m.Compiler(t), example("c/nvshmem.c"))
		on(t, []string{"sim", "cuda"}, func(t *testing.T, device string) {
			for _, tcp := range transports(m) {
				wantOutput(t, underMPI(t, m, program, tcp), device, "PE 0 of 2 got 101", "PE 1 of 2 got 100")
			}
		})
	})
}

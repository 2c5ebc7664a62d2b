//go:build linux && amd64 && cgo

package test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testmode"
)

func statusOf(t *testing.T, cmd *exec.Cmd) (syscall.WaitStatus, string) {
	t.Helper()
	text, err := output(cmd, "")
	if _, hasRun := errors.AsType[*exec.ExitError](err); err != nil && !hasRun {
		t.Fatal(err)
	}
	return cmd.ProcessState.Sys().(syscall.WaitStatus), text
}

func TestRunPassesAllOn(t *testing.T) {
	t.Parallel()
	const script = `printf '[%s]' "$@" "$UNIMEM_MEMORY_LIMIT" "$UNIMEM_HOST_MEMORY_LIMIT"; cat; exit 7`
	cmd := command(t, underRun(t, "--memory-limit", "1GiB", "--host-memory-limit", "2G", "sh", "-c", script, "sh", "--stats", "a b", "$HOME")...)
	cmd.Stdin = strings.NewReader("input")
	status, text := statusOf(t, cmd)
	must.Equal(t, "output", text, "[--stats][a b][$HOME][1GiB][2G]input")
	must.Equal(t, "exit status", status.ExitStatus(), 7)

	for name, signal := range map[string]syscall.Signal{"TERM": syscall.SIGTERM, "PIPE": syscall.SIGPIPE, "SEGV": syscall.SIGSEGV} {
		status, _ = statusOf(t, command(t, underRun(t, "sh", "-c", "ulimit -c 0; kill -"+name+" $$; sleep 5")...))
		must.Equal(t, "signal", status.Signal(), signal)
	}

	_, text = statusOf(t, command(t, append([]string{"sh", "-c", `ulimit -Sn 200; exec "$@"`, "sh"}, underRun(t, "sh", "-c", "sleep 0.1; ulimit -Sn")...)...))
	must.Equal(t, "limit on open files", text, "200\n")

	// As under nohup.
	status, text = statusOf(t, command(t, append([]string{"sh", "-c", `trap '' HUP INT QUIT PIPE; exec "$@"`, "sh"},
		underRun(t, "sh", "-c", "for s in HUP INT QUIT PIPE; do kill -$s $$; done; echo alive")...)...))
	must.Equal(t, "output with ignored signals", text, "alive\n")
	must.Equal(t, "exit status", status.ExitStatus(), 0)
}

// What a shell script starts must find its process as it would without the library.
func TestRunLeavesOtherProgramsAlone(t *testing.T) {
	t.Parallel()
	const script = `grep -E 'Threads|SigIgn|SigBlk' /proc/self/status; ls /proc/self/fd/; cat; echo $?`
	start := []string{"env", "--ignore-signal=PIPE,TERM", "--block-signal=USR1", "sh", "-c", `exec "$@" <&-`, "sh"}
	_, want := statusOf(t, command(t, append(start, "env", "sh", "-c", script)...))
	_, got := statusOf(t, command(t, append(start, underRun(t, "env", "sh", "-c", script)...)...))
	must.Equal(t, "what the script sees", got, want)
}

func TestRunRefusals(t *testing.T) {
	t.Parallel()
	folder := filepath.Join(t.TempDir(), "a b")
	must.Succeed(t, os.Symlink(filepath.Join(prefix(t), "lib"), folder))
	for _, c := range []struct {
		args   []string
		status int
		want   string
	}{
		{nil, 1, "name the program"},
		{[]string{"no-such-program"}, 127, "no-such-program"},
		{[]string{"testdata/check.h"}, 126, "permission denied"},
		{[]string{"--memory-limit", "much", "true"}, 1, "--memory-limit"},
		{[]string{"--trace", "no/such/folder", "true"}, 1, "--trace"},
		{[]string{"--trace", "testdata", "true"}, 1, "is a folder"},
		{[]string{"--library", "nowhere.so", "true"}, 1, "make install"},
		{[]string{"--library", "/bin/sh", "true"}, 1, "is another file"},
		{[]string{"--library", filepath.Join(folder, "libunimem.so"), "true"}, 1, "has a space"},
	} {
		if status, text := statusOf(t, command(t, underRun(t, c.args...)...)); status.ExitStatus() != c.status || !strings.Contains(text, c.want) {
			t.Errorf("%q: got status %d and %q; want %d and %q", c.args, status.ExitStatus(), text, c.status, c.want)
		}
	}
}

// This test needs the stand-in, since a real driver must not get such code if the refusal fails.
func TestRunRefusesManagedVariables(t *testing.T) {
	testmode.OnlyLong(t, "it compiles one source in six ways")
	t.Parallel()
	d := standIn(t)
	const source, names = "testdata/managed_variables.cu", "the program has: state::counter;"
	loader := d.build(t, "driver_loader.c", d.link)
	for _, options := range [][]string{
		{"-ptx"}, {"-cubin"}, {"-fatbin"}, {"-fatbin", "-Xfatbin=-compress-all"}, {"-fatbin", "-Xfatbin=-compress-all", "--compress-mode=speed"},
	} {
		code := compile(t, "code", append([]string{nvcc(t), source}, options...)...)
		wantOutput(t, d.command(t, underRun(t, loader, code)...), "", names, "from memory: 801", "from a file: 801")
	}

	// Other code goes on to the driver, as does all code of a program that is not under the command.
	plain := compile(t, "code", nvcc(t), "-ptx", "testdata/driver_kernels.cu")
	wantOutput(t, d.command(t, underRun(t, loader, plain)...), "", "from memory: 0")

	object := compile(t, "code.o", nvcc(t), "-c", source)
	runtime := filepath.Join(cudaInclude(t), "..", "lib", "libcudart_static.a")
	program := d.build(t, "driver_loader.c", []string{"-DOWN_CODE", object, runtime, "-lstdc++", "-lrt", "-lpthread"}, d.link)
	if status, text := statusOf(t, d.command(t, underRun(t, program)...)); status.ExitStatus() != 1 || !strings.Contains(text, names) {
		t.Errorf("got status %d and %q", status.ExitStatus(), text)
	}
}

func TestRunPrintsAndTraces(t *testing.T) {
	t.Parallel()
	d := findDriver(t)
	program, trace := d.build(t, "driver.c", flags(t, "unimem"), d.link), filepath.Join(t.TempDir(), "trace")
	cmd := d.command(t, underRun(t, "--stats", "--trace", trace, program, "arguments_in_shared_memory")...)
	wantOutput(t, cmd, "cuda", "passed", "unimem: moved ", "launches: 3,")
	text, err := os.ReadFile(trace)
	must.Succeed(t, err)
	if !strings.Contains(string(text), `"add"`) || !strings.Contains(string(text), "cudaMallocManaged") {
		t.Errorf("the trace lacks the kernel or the allocation:\n%s", text)
	}
}

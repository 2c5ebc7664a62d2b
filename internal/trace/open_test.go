//go:build linux

package trace

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/unimem/unimem/internal/testkit/must"
)

func newLog(t *testing.T, flags int) *os.File {
	t.Helper()
	log, err := os.OpenFile(filepath.Join(t.TempDir(), "log"), flags|os.O_CREATE, 0o644)
	must.Succeed(t, err)
	t.Cleanup(func() { _ = log.Close() })
	must.Succeed(t, log.Chmod(0o644))
	return log
}

// traceBetweenLines has two Runtimes write an event each, with a line of the log before, between and after them.
func traceBetweenLines(t *testing.T, path string, log io.Writer) {
	t.Helper()
	fmt.Fprintln(log, "log 0")
	for i := range 2 {
		r, s := start(t, path)
		s.fault(1)
		must.Succeed(t, r.Stop())
		fmt.Fprintln(log, "log", i+1)
	}
}

func wantLinesAndTrace(t *testing.T, text string) {
	t.Helper()
	var log, trace string
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "log ") {
			log += line
		} else {
			trace += line
		}
	}
	if log != "log 0\nlog 1\nlog 2\n" || !strings.HasPrefix(text, "log 0\n") || len(parse(t, []byte(trace+"]"))) != 2 {
		t.Errorf("the stream holds %s", text)
	}
}

// redirect points a standard descriptor at a file until restore.
func redirect(t *testing.T, fd int, to *os.File) (restore func()) {
	saved, err := unix.Dup(fd)
	must.Succeed(t, err)
	must.Succeed(t, unix.Dup3(int(to.Fd()), fd, 0))
	return func() {
		must.Succeed(t, unix.Dup3(saved, fd, 0))
		must.Succeed(t, unix.Close(saved))
	}
}

func TestADescriptorsFileKeepsItsContents(t *testing.T) {
	t.Chdir(t.TempDir())
	must.Succeed(t, os.Symlink("/dev/stderr", "first"))
	must.Succeed(t, os.Symlink("first", "second"))
	must.Succeed(t, os.Symlink("/dev/fd", "folder"))
	for _, c := range []struct {
		path       string // FD stands for the log's descriptor, and LOG for its path
		redirected int
	}{
		{"/dev/stderr", unix.Stderr}, {"/dev/stdout", unix.Stdout}, {"second", unix.Stderr}, {"LOG", unix.Stderr}, {"LOG", unix.Stdout},
		{"/dev/fd/FD", 0}, {"/proc/self/fd/FD", 0}, {"/proc/thread-self/fd/FD", 0}, {"folder/FD", 0},
	} {
		for operator, flags := range map[string]int{">>": os.O_WRONLY | os.O_APPEND, ">": os.O_WRONLY} {
			log := newLog(t, flags)
			func() {
				if c.redirected != 0 {
					defer redirect(t, c.redirected, log)()
				}
				traceBetweenLines(t, strings.NewReplacer("FD", fmt.Sprint(log.Fd()), "LOG", log.Name()).Replace(c.path), log)
			}()
			text, err := os.ReadFile(log.Name())
			must.Succeed(t, err)
			wantLinesAndTrace(t, string(text))
			if info, err := log.Stat(); err != nil || info.Mode() != 0o644 {
				t.Errorf("with %s and %s the log is %v, %v", c.path, operator, info, err)
			}
		}
	}
}

func TestAnotherProcessesDescriptor(t *testing.T) {
	log := newLog(t, os.O_WRONLY|os.O_APPEND)
	other := exec.CommandContext(t.Context(), "sleep", "60")
	other.Stdout = log
	must.Succeed(t, other.Start())
	t.Cleanup(func() { _ = other.Wait() })
	traceBetweenLines(t, fmt.Sprintf("/proc/%d/fd/1", other.Process.Pid), log)
	text, err := os.ReadFile(log.Name())
	must.Succeed(t, err)
	wantLinesAndTrace(t, string(text))
}

// A service's standard error is often a socket, which no path can open.
func TestPipesAndSocketsAsDescriptors(t *testing.T) {
	var pipe [2]int
	must.Succeed(t, unix.Pipe(pipe[:]))
	sockets, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	must.Succeed(t, err)
	for _, ends := range [][2]int{pipe, sockets} {
		reader, writer := os.NewFile(uintptr(ends[0]), "reader"), os.NewFile(uintptr(ends[1]), "writer")
		traceBetweenLines(t, fmt.Sprint("/dev/fd/", ends[1]), writer)
		text := make([]byte, 1<<16)
		n, err := reader.Read(text)
		must.Succeed(t, err)
		wantLinesAndTrace(t, string(text[:n]))
		must.Succeed(t, reader.Close())
		must.Succeed(t, writer.Close())
	}
}

func TestDescriptorsThatAreNotForTheTrace(t *testing.T) {
	input := newLog(t, os.O_RDONLY)
	must.Succeed(t, os.WriteFile(input.Name(), []byte("input"), 0))
	memory, err := unix.MemfdCreate("unimem", unix.MFD_CLOEXEC)
	must.Succeed(t, err)
	sockets, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	must.Succeed(t, err)
	for fd, want := range map[int]string{
		int(input.Fd()): "not open for writing", memory: "not started with that descriptor", sockets[0]: "not started with that descriptor", 1 << 20: "no such file",
	} {
		if _, err := Start(fmt.Sprint("/dev/fd/", fd), nil, &script{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error that says %q", err, want)
		}
	}
	if text, _ := os.ReadFile(input.Name()); string(text) != "input" {
		t.Errorf("the input became %q", text)
	}
	for _, fd := range append(sockets[:], memory) {
		must.Succeed(t, unix.Close(fd))
	}
}

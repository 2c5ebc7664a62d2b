package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/examples/internal/exampletest"
	"github.com/unimem/unimem/gpu"
)

// These are the outputs that docs/tutorial.md shows.
const (
	shortSlice = `unimem: sync: a kernel has panicked: kernel square, at kernels.go:17: index out of range [999] with length 999`

	strayAccess = `unimem: sync: sim: device lost: kernel square failed: it read offset 4000 of allocation "x" (4000 bytes at
0x480000000000), which is out of bounds, in block (3, 0, 0), thread (232, 0, 0), at kernel.cu:3`

	wastefulRun = `medians [16 25 36 49]
uploaded 7 MiB, fetched 8 MiB`

	wastefulTransfers = `2 fetch readings (fault)
      2 fetch readings (rolling)
      2 fetch squares (fault)
      2 fetch squares (rolling)
      4 upload readings (launch)
      3 upload squares (launch)`

	leanRun = `medians [16 25 36 49]
uploaded 4 MiB, fetched 4 MiB`
)

// words drops the differences in spacing and line breaks.
func words(text string) string { return strings.Join(strings.Fields(text), " ") }

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if words(got) != words(want) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

// The tests that the tutorial shows name no device, so this one gives them each in turn.
func TestKernelsOnEachDevice(t *testing.T) {
	exampletest.On(t, exampletest.WithGo, func(t *testing.T, _ *unimem.Runtime) {
		t.Run("square", TestSquare)
		t.Run("sum", TestSum)
		t.Run("blockSum", TestBlockSum)
	})
}

func TestAPanicIsAnError(t *testing.T) {
	exampletest.On(t, exampletest.WithGo, func(t *testing.T, _ *unimem.Runtime) {
		rt, x, y := setUp(t)
		must(t, gpu.For(rt, len(x), square{y[:999], x}))
		err := rt.Sync()
		if !errors.Is(err, gpu.ErrPanicked) {
			t.Errorf("got %v, want ErrPanicked", err)
		}
		wantText(t, fmt.Sprint(err), shortSlice)
	})
}

func TestTheCheckerFindsAStrayAccess(t *testing.T) {
	t.Setenv("UNIMEM_CHECK", "1")
	exampletest.Open(t, "sim")
	rt, x, y := setUp(t)
	s, err := newSquarer(rt, strings.Replace(cppSource, "i < n", "i <= n", 1))
	must(t, err)

	must(t, s.square(y, x))
	err = rt.Sync()
	if !errors.Is(err, unimem.ErrDeviceLost) {
		t.Errorf("got %v, want ErrDeviceLost", err)
	}
	// The address depends on the machine's memory, and on the other Runtimes of the process.
	wantText(t, fmt.Sprint(err), strings.Replace(strayAccess, "0x480000000000", fmt.Sprintf("%p", x), 1))
}

func TestWhatEachKernelMoves(t *testing.T) {
	exampletest.Open(t, "sim")
	for kernel, want := range map[string]string{"go": leanRun, "cpp": wastefulRun, "tuned": leanRun} {
		var out strings.Builder
		must(t, run(&out, kernel))
		wantText(t, out.String(), want)
	}
}

func TestMediansOnEachDevice(t *testing.T) {
	exampletest.On(t, exampletest.WithGo, func(t *testing.T, _ *unimem.Runtime) {
		var out strings.Builder
		must(t, run(&out, "go"))
		exampletest.WantLines(t, out.String(), `^medians \[16 25 36 49\]$`)
	})
}

func TestUnknownKernel(t *testing.T) {
	exampletest.WantError(t, run(io.Discard, "rust"), "must be go, cpp or tuned")
}

func TestTheTraceShowsTheNeedlessTransfers(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace.json")
	exampletest.Open(t, "sim")
	t.Setenv("UNIMEM_TRACE", path)
	must(t, run(io.Discard, "cpp"))

	trace, err := os.ReadFile(path)
	must(t, err)
	var events []struct {
		Name, Cat string
		Args      struct{ Cause string }
	}
	must(t, json.Unmarshal(trace, &events))
	counts := map[string]int{}
	for _, event := range events {
		if event.Cat == "upload" || event.Cat == "fetch" {
			counts[fmt.Sprintf("%s (%s)", event.Name, event.Args.Cause)]++
		}
	}
	var summary strings.Builder
	for _, transfer := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintln(&summary, counts[transfer], transfer)
	}
	wantText(t, summary.String(), wastefulTransfers)
}

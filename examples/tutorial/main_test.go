//go:build linux && amd64 && cgo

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
)

// These are the outputs that docs/tutorial.md shows.
const (
	wrongType = `unimem: launch square: argument 2 is a []float64, but the kernel takes float*; use elements of type float32`

	strayAccess = `unimem: sync: sim: device lost: kernel square failed: it read offset 4000 of allocation "x" (4000 bytes at
0x480000000000), which is out of bounds, in block (3, 0, 0), thread (232, 0, 0)`

	plainRun = `medians [16 25 36 49]
uploaded 7 MiB, fetched 8 MiB`

	plainTransfers = `2 fetch readings (fault)
      2 fetch readings (rolling)
      2 fetch squares (fault)
      2 fetch squares (rolling)
      4 upload readings (launch)
      3 upload squares (launch)`

	tunedRun = `medians [16 25 36 49]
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

func TestMistakes(t *testing.T) {
	t.Setenv("UNIMEM_CHECK", "1")
	rt, err := unimem.Open(unimem.Options{Devices: []string{"sim"}})
	must(t, err)
	defer func() { must(t, rt.Close()) }()
	s, err := newSquarer(rt, strings.Replace(source, "i < n", "i <= n", 1))
	must(t, err)
	x, err := unimem.Make[float32](rt, 1000, unimem.Name("x"))
	must(t, err)
	y, err := unimem.Make[float32](rt, 1000, unimem.Name("y"))
	must(t, err)
	doubles, err := unimem.Make[float64](rt, 1000)
	must(t, err)

	err = rt.Launch(s.kernel, unimem.Over(len(x)), y, doubles, len(x))
	wantText(t, fmt.Sprint(err), wrongType)

	must(t, s.square(y, x))
	err = rt.Sync()
	if !errors.Is(err, unimem.ErrDeviceLost) {
		t.Errorf("got %v, want ErrDeviceLost", err)
	}
	// The address depends on the machine's memory, and on the other Runtimes of the process.
	wantText(t, fmt.Sprint(err), strings.Replace(strayAccess, "0x480000000000", fmt.Sprintf("%p", x), 1))
}

func TestTuningSavesTransfers(t *testing.T) {
	t.Setenv("UNIMEM_DEVICES", "sim")
	for tuned, want := range map[bool]string{false: plainRun, true: tunedRun} {
		var out strings.Builder
		must(t, run(&out, tuned))
		wantText(t, out.String(), want)
	}
}

func TestTheTraceShowsTheNeedlessTransfers(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace.json")
	t.Setenv("UNIMEM_DEVICES", "sim")
	t.Setenv("UNIMEM_TRACE", path)
	must(t, run(io.Discard, false))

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
	wantText(t, summary.String(), plainTransfers)
}

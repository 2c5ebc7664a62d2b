//go:build linux && amd64 && cgo

package wasm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/sysmem"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testmode"
	"github.com/unimem/unimem/internal/testkit/testneed"
	"github.com/unimem/unimem/internal/testkit/testproc"
)

// patience bounds a wait that only a bug makes long.
func patience(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func TestFailuresNameTheKernelAndLoseOnlyItsDevice(t *testing.T) {
	const start, end = device.WindowStart, device.WindowEnd
	pad := blocks(1, 1024)
	var word []uint32 // stands for a slice in the window
	for name, c := range map[string]struct {
		kernel string
		grid   unimem.Grid
		args   []any
		cause  string
	}{
		"trap":                   {"trap", unimem.Over(1024), []any{word}, "trap in function give_up, in block (3, 0, 0), thread (5, 0, 0)"},
		"division":               {"divide", one, []any{nil, 0}, "integer divide by zero in function divide"},
		"load past the memory":   {"peek", one, []any{word, 1<<32 - 4}, "out of bounds memory access"},
		"store that wraps":       {"poke", one, []any{1<<32 - 2, 1}, "out of bounds memory access"},
		"store past scratchpad":  {"poke_scratchpad", pad, []any{1024}, "out of bounds memory access"},
		"deep recursion":         {"recurse", one, []any{word, 1 << 20}, "stack overflow: it may use"},
		"endless recursion":      {"recurse_forever", one, []any{word}, "stack overflow"},
		"frame that wraps":       {"local_array", one, []any{word, 100 * mib}, "stack overflow"},
		"local array overrun":    {"overrun_local", one, []any{0, 9}, "it wrote past the top of its stack"},
		"overrun of the indices": {"overrun_local", one, []any{1<<32 - 1, 100}, "it wrote past the top of its stack, as by overrunning a local array, in block (0, 0, 0)"},
		"get before the window":  {"dma", pad, []any{false, 0, start - 1, 16, 0}, "a DMA get is out of range: 16 bytes at 0xffffff are not in the window"},
		"put past the window":    {"dma", pad, []any{true, 0, end - 15, 16, 0}, "a DMA put is out of range: 16 bytes at 0xffdffff1 are not in the window"},
		"get past scratchpad":    {"dma", pad, []any{false, 1009, start, 16, 0}, "a DMA get is out of range: 16 bytes at 0xffe3fff1 are not in the scratchpad"},
		"put before scratchpad":  {"dma", pad, []any{true, -1, start, 16, 0}, "a DMA put is out of range: 16 bytes at 0xffe3fbff are not in the scratchpad"},
		"get with no scratchpad": {"dma", one, []any{false, 0, start, 1, 0}, "a DMA get is out of range"},
		"length that wraps":      {"dma", pad, []any{false, 0, start, 1<<32 - 1, 0}, "a DMA get is out of range"},
		"tag":                    {"dma", pad, []any{false, 0, start, 16, 32}, "the DMA tag 32 is out of range"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			kept := r.words(1)
			kept[0] = 7
			if _, ok := c.args[0].([]uint32); ok {
				c.args[0] = r.words(1024)
			}
			r.run(c.kernel, c.grid, c.args...)
			must.Fail(t, r.Sync(), unimem.ErrDeviceLost, fmt.Sprintf("wasm32: device lost: kernel %s failed: %s", c.kernel, c.cause))
			must.Equal(t, "data that the kernel was not given", kept[0], 7)
		})
	}
}

func TestAnotherDeviceGoesOnAfterATrap(t *testing.T) {
	r := newRig(t, "wasm32")
	second := r.Devices()[1]
	x, err := unimem.Make[uint32](r.Runtime, 10, unimem.OnDevice(second))
	must.Succeed(t, err)
	fill := r.kernel("fill")
	r.run("divide", one, nil, 0)
	must.Fail(t, r.device.Stream().Sync(), unimem.ErrDeviceLost, "divide")
	must.Fail(t, r.Launch(fill, one, nil, 0, 0), unimem.ErrDeviceLost, "divide")
	must.Succeed(t, second.Stream().Launch(fill, unimem.Over(10), x, 10, 5))
	wantSteps(t, x, 5, 1)
}

// The guest reads and writes the low half of addresses that it must not reach.
func TestGuestReachesNothingOutsideItsWindow(t *testing.T) {
	r := newRig(t, "wasm32")
	const secret = 0x5ec2e7
	ordinary, err := unimem.Make[uint32](r.Runtime, 8*mib)
	must.Succeed(t, err)
	neighbours, err := unimem.Make[uint32](r.Runtime, mib, unimem.OnDevice(r.Devices()[1]))
	must.Succeed(t, err)
	r.words(2 * mib) // what the offsets below stand for in the guest's own window
	seen := r.words(1)
	for _, p := range []*uint32{&ordinary[0], &ordinary[mib], &ordinary[5*mib+1], &neighbours[0]} {
		*p = secret
		r.run("peek", one, seen, offsetOf(p))
		must.Equal(t, "what the guest reads", seen[0], 0)
		r.run("poke", one, offsetOf(p), 1)
		must.Succeed(t, r.Sync())
		must.Equal(t, "what it has left there", *p, secret)
	}

	// Nor could it if wazero let it: the worker maps no other part of the program's memory.
	mapped := 0
	for _, worker := range workers(t) {
		maps, err := os.ReadFile(worker + "/maps")
		must.Succeed(t, err)
		for line := range strings.Lines(string(maps)) {
			if !strings.Contains(line, "/memfd:unimem ") && !strings.Contains(line, "/memfd:unimem-sim ") {
				continue
			}
			var from, to, inFile uint64
			var protection string
			_, err := fmt.Sscanf(line, "%x-%x %s %x", &from, &to, &protection, &inFile)
			if mapped++; err != nil || to-from != device.WindowEnd-device.WindowStart || uint32(inFile) != device.WindowStart {
				t.Errorf("the worker maps %s", line)
			}
		}
	}
	if mapped == 0 {
		t.Error("found no mapping of a window")
	}
}

func TestHeapEndsWithTheModulesOwnMemory(t *testing.T) {
	r := newRig(t)
	pages := r.words(2)
	r.run("fill_heap", one, pages)
	must.Succeed(t, r.Sync())
	wantSlice(t, pages, 2, 2)
}

// workers returns the folders in /proc of this process's.
func workers(t *testing.T) (folders []string) {
	all, err := filepath.Glob("/proc/[0-9]*")
	must.Succeed(t, err)
	for _, folder := range all {
		stat, _ := os.ReadFile(folder + "/stat")
		if fields := strings.Fields(string(stat)); len(fields) > 3 && fields[1] == "(unimem-wasm32)" && fields[3] == fmt.Sprint(os.Getpid()) {
			folders = append(folders, folder)
		}
	}
	return folders
}

func TestOffsetsUpToTheLastWord(t *testing.T) {
	const words = (device.WindowEnd - device.WindowStart) / 4
	if spare := sysmem.Spare(); spare < 5*words {
		testneed.Missing(t, "memory", fmt.Errorf("%d MiB are spare", spare>>20))
	}
	r := newRig(t)
	all := r.words(words)
	_, err := unimem.Make[byte](r.Runtime, 1, unimem.InWindow(r.window))
	must.Fail(t, err, unimem.ErrOutOfMemory, "the window")
	info := r.device.Info()
	must.Equal(t, "memory, and how much is free", [2]int64{info.Memory, info.Free}, [2]int64{4 * words, 0})

	const half = (1<<31 - device.WindowStart) / 4
	across, end, out := all[half-500:half+500], all[words-1000:], all[:2]
	r.run("fill", unimem.Over(1000), across, 1000, 1)
	r.run("fill", unimem.Over(1000), end, 1000, 2)
	r.run("add", unimem.Over(1000), end, across, 1000)
	wantSteps(t, end, 3, 2)
	r.run("peek_high", one, out, unimem.Reaches(unimem.In(across), unimem.In(end)))
	wantSlice(t, out, 501, 2001)
	r.run("reverse_tiles", blocks(1, 4000), end, across)
	wantSteps(t, end, 1000, 1<<32-1)

	last, err := unimem.Ptr32To(r.window, &all[words-1])
	must.Succeed(t, err)
	r.run("fill", one, last, 1, 42, unimem.Reaches(end))
	must.Equal(t, "the last word", *last.Get(r.window), 42)
}

func TestEndlessGuestHoldsUpNothingAndCloseEndsIt(t *testing.T) {
	r := newRig(t)
	g, endless := r.gate(), r.stream()
	must.Succeed(t, endless.Launch(r.kernel("wait_for_flag"), blocks(runtime.NumCPU(), 0), g.arg()))
	g.awaitThreads(runtime.NumCPU())
	for range 3 {
		runtime.GC()
	}
	// Loading makes garbage in the worker, whose collector must not wait for the guest either.
	x := r.words(1000)
	for i := range 30 {
		r.load(testKernels)
		r.run("fill", unimem.Over(len(x)), x, len(x), i)
		must.Succeed(t, r.device.Stream().Wait(patience(t)))
		wantSteps(t, x, uint32(i), 1)
		must.Succeed(t, r.module.Close())
	}
	must.Fail(t, r.Close(), unimem.ErrDeviceLost, "ended the kernels that wasm32 had not finished after 1s: wasm32: device lost: the worker process was killed during kernel wait_for_flag")
	must.Equal(t, "workers", len(workers(t)), 0)
}

// Each running guest keeps one of the worker's processors, so these could starve the stream that is left.
func TestManyGuestsRunAtOnceAndMoreWaitTheirTurn(t *testing.T) {
	testmode.OnlyLong(t, "64 guests spin")
	r := newRig(t)
	const atOnce = 64
	g, x, wait, fill := r.gate(), r.words(1), r.kernel("wait_for_flag"), r.kernel("fill")
	for range atOnce - 1 {
		must.Succeed(t, r.stream().Launch(wait, one, g.arg()))
	}
	g.awaitThreads(atOnce - 1)
	must.Succeed(t, r.Launch(fill, one, x, 1, 7))
	must.Succeed(t, r.device.Stream().Wait(patience(t)))
	for range 5 {
		must.Succeed(t, r.stream().Launch(wait, one, g.arg()))
	}
	g.open()
	must.Succeed(t, r.Sync())
	must.Equal(t, "the result, and the guests that ran", [2]uint32{x[0], g.flags[0].Load()}, [2]uint32{7, atOnce + 4})
}

func TestCloseEndsAGuestThatCallsWaitFor(t *testing.T) {
	r := newRig(t)
	g := r.gate()
	r.run("wait_for_flag", one, g.arg())
	g.awaitThreads(1)
	waited := make(chan error)
	go func() { waited <- r.Sync() }()
	go func() { waited <- r.module.Close() }()
	time.Sleep(50 * time.Millisecond)
	must.Fail(t, errors.Join(r.Close(), <-waited, <-waited), unimem.ErrDeviceLost, "kernel wait_for_flag")
}

func TestCloseLetsShortKernelsFinish(t *testing.T) {
	r := newRig(t)
	r.run("divide", one, nil, 0)
	if err := r.Close(); !errors.Is(err, unimem.ErrDeviceLost) || !strings.HasPrefix(err.Error(), "unimem: close: wasm32: device lost: kernel divide failed") {
		t.Errorf("got %v, want the kernel's own failure", err)
	}
}

func TestTheWindowStaysOutOfCoreDumps(t *testing.T) {
	newRig(t)
	mappings := testproc.MappingsOf(testproc.Descendants(os.Getpid())[0].ID, regexp.MustCompile("/memfd:unimem"))
	must.Equal(t, "the worker maps the shared status and the window", len(mappings) >= 2, true)
	for _, m := range mappings {
		must.Equal(t, "a core dump has "+m.Line, m.Dumped, false)
	}
}

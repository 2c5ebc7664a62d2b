//go:build linux && amd64 && cgo

package wasm

import (
	"bytes"
	"runtime"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/testkit/must"
)

func TestKernelsUseSlicesInPlace(t *testing.T) {
	r := newRig(t)
	const n = mib + 3
	a, b := r.words(n), r.words(n+1)
	for i := range a {
		a[i] = uint32(i)
	}
	r.run("fill", unimem.Over(n), unimem.Out(b[1:]), n, 100)
	r.run("add", unimem.Over(n), a, b[1:], n)
	wantSteps(t, a, 100, 2)
	must.Equal(t, "the element before the argument", b[0], 0)
	stats := r.Stats()
	must.Equal(t, "launches, and bytes moved", [2]int64{stats.Launches, stats.BytesToDevice + stats.BytesToHost}, [2]int64{2, 0})
	must.Equal(t, "kind", r.device.Info().Kind, "wasm32")
}

func TestWhatTheDeviceTellsAboutItself(t *testing.T) {
	r := newRig(t)
	fill, x, info := r.kernel("fill"), r.words(10), r.device.Info()
	blocks, err := fill.Occupancy(r.device, 256, 0)
	must.Succeed(t, err)
	must.Equal(t, "blocks at once", blocks, info.Multiprocessors)
	must.Equal(t, "architecture", info.Arch, "wasm32")

	grid := unimem.Over(len(x))
	took, err := r.device.Stream().Time(func() error { return r.Launch(fill, grid, x, len(x), 0) })
	must.Succeed(t, err)
	must.Equal(t, "whether a kernel takes time", took > 0, true)

	grid.Cooperative = true
	must.Fail(t, r.Launch(fill, grid, x, len(x), 0), nil, "wasm32 cannot promise to run all blocks at once")
	must.Fail(t, r.module.Global("anything", new(int)), nil, "cannot be set or read")
}

func TestEveryThreadRunsOnceWithItsIndices(t *testing.T) {
	r := newRig(t)
	type dim3 struct{ x, y, z uint32 }
	threads, blocks := dim3{5, 2, 3}, dim3{7, 3, 2}
	const count = 5 * 2 * 3 * 7 * 3 * 2
	list, length := inWindow[[4]dim3](r, 2*count), r.words(1)
	r.run("indices", unimem.Grid{Blocks: [3]int{7, 3, 2}, Threads: [3]int{5, 2, 3}}, list, length)
	must.Equal(t, "threads", length[0], count)
	within := func(a, b dim3) bool { return a.x < b.x && a.y < b.y && a.z < b.z }
	seen := map[[4]dim3]bool{}
	for _, entry := range list[:count] {
		if seen[entry] || !within(entry[0], threads) || !within(entry[1], blocks) || entry[2] != threads || entry[3] != blocks {
			t.Fatalf("a thread has the indices %v, which are wrong or another's", entry)
		}
		seen[entry] = true
	}
}

// The kernel ends only if every core runs a block at the same time.
func TestEachCoreHasItsOwnStackScratchpadAndVariables(t *testing.T) {
	r := newRig(t)
	intact := r.words(runtime.NumCPU())
	r.run("private_memory", blocks(len(intact), 4), intact, r.words(1))
	must.Succeed(t, r.device.Stream().Wait(patience(t)))
	wantSteps(t, intact, 3, 0)
}

func TestModulesKeepTheirDataAndTables(t *testing.T) {
	r := newRig(t)
	out := inWindow[int32](r, 1)
	r.run("grow", one, out)
	must.Equal(t, "memory.grow", out[0], -1)
	first := r.module
	r.load(testKernels)
	must.Succeed(t, first.Close())
	word := r.words(1)
	r.run("use_data", one, word, 7, 1)
	must.Equal(t, "the square of a letter", word[0], 'd'*'d')
	r.run("recurse", one, word, 10_000)
	must.Equal(t, "frames of 1 KiB", word[0], 10_001)
}

func TestScalars(t *testing.T) {
	r := newRig(t)
	out := inWindow[float64](r, 12)
	r.run("scalars", one, out, -1, 255, int16(-300), 65535, -5, 1<<32-1, -1<<40, 0.5, 3, true, 7, nil)
	wantSlice(t, out, -1, 255, -300, 65535, -5, 1<<32-1, -1<<40, 0.5, 3, 1, 7, 1)
}

type node struct {
	next  unimem.Ptr32[node]
	value uint32
}

// newList returns a list with the values 1 to n, each node in an allocation of its own.
func (r *rig) newList(n uint32) (head unimem.Ptr32[node]) {
	for value := n; value > 0; value-- {
		at := &inWindow[node](r, 1)[0]
		*at = node{head, value}
		var err error
		head, err = unimem.Ptr32To(r.window, at)
		must.Succeed(r.t, err)
	}
	return head
}

func TestKernelFollowsAndReturnsPointers(t *testing.T) {
	r := newRig(t)
	head, sum, last := r.newList(100), r.words(1), inWindow[unimem.Ptr32[node]](r, 1)
	r.run("walk", one, sum, last, head)
	must.Equal(t, "a node that the launch did not name", head.Get(r.window).next.Get(r.window).value, 3)
	must.Equal(t, "sum", sum[0], 5150)
	must.Succeed(t, last[0].Check(r.window))
	must.Equal(t, "last node", *last[0].Get(r.window), node{value: 101})

	r.run("walk", one, sum, last, unimem.Ptr32[node]{})
	must.Equal(t, "sum of no list", sum[0], 0)
	r.run("walk", one, sum, last, unimem.PtrTo(last[0].Get(r.window)))
	must.Equal(t, "sum from a Ptr", sum[0], 102)
}

func TestArgumentsAreCheckedAgainstCTypes(t *testing.T) {
	r := newRig(t)
	x, pointers := r.words(4), inWindow[unimem.Ptr32[node]](r, 1)
	for text, launch := range map[string]struct {
		kernel string
		args   []any
	}{
		"got 1 argument, but the kernel takes 3: (uint32_t*, const uint32_t*, size_t)": {"add", []any{x}},
		"argument 2 is a []float32, but the kernel takes const uint32_t*":              {"add", []any{x, inWindow[float32](r, 4), 4}},
		"argument 2 is marked Out, but the kernel takes const uint32_t*":               {"add", []any{x, unimem.Out(x), 4}},
		"argument 3 is 4294967296, which does not fit the kernel's size_t":             {"add", []any{x, x, 1 << 32}},
		"argument 3 is a []uint32, but the kernel takes size_t":                        {"add", []any{x, x, x}},
		"argument 1 is an int, but the kernel takes uint32_t*":                         {"add", []any{16 * mib, x, 4}},
		"argument 1 is a Window, but the kernel takes uint32_t*":                       {"add", []any{r.window, x, 4}},
		"argument 3 is a Ptr32[uint32], but the kernel takes node*":                    {"walk", []any{x, pointers, unimem.Ptr32[uint32]{}}},
		"but the kernel takes node**":                                                  {"walk", []any{x, inWindow[unimem.Ptr[node]](r, 1), nil}},
	} {
		must.Fail(t, r.Launch(r.kernel(launch.kernel), one, launch.args...), nil, text)
	}
	must.Fail(t, r.Launch(r.kernel("poke_scratchpad"), blocks(1, 256<<10+1), 0), nil, "may have 0 to 262144")
	must.Equal(t, "launches", r.Stats().Launches, 0)
}

// As a linker's --strip-all leaves it.
func stripped(code []byte) []byte {
	code = bytes.ReplaceAll(code, []byte(".debug_"), []byte("unknown"))
	return bytes.ReplaceAll(code, []byte("\x04name"), []byte("\x04none"))
}

func TestModuleWithoutDebuggingInformation(t *testing.T) {
	r := newRig(t)
	r.load(stripped(testKernels))
	out := inWindow[float64](r, 12)
	r.run("scalars", one, out, -1, 255, int32(-300), 65535, -5, uint32(1<<32-1), -1<<40, 0.5, 3, 1, 7, nil)
	wantSlice(t, out, -1, 255, -300, 65535, -5, 1<<32-1, -1<<40, 0.5, 3, 1, 7, 1)
	sum := r.words(1)
	r.run("walk", one, sum, r.words(1), r.newList(3))
	must.Equal(t, "sum", sum[0], 9)

	fill := r.kernel("fill")
	must.Fail(t, r.Launch(fill, one, sum), nil, "the kernel takes 3: (i32, i32, i32)")
	must.Fail(t, r.Launch(fill, one, sum, 1, 0.5), nil, "argument 3 is a float64, but the kernel takes i32")
	must.Fail(t, r.Launch(fill, one, sum, 1<<32, 0), nil, "does not fit the kernel's i32")
	r.run("recurse", one, sum, 1<<20)
	must.Fail(t, r.Sync(), unimem.ErrDeviceLost, "kernel recurse failed: stack overflow")
}

func TestMemoryOutsideTheWindowIsRefusedByName(t *testing.T) {
	r := newRig(t, "wasm32")
	other, err := r.Devices()[1].Window()
	must.Succeed(t, err)
	x, add := r.words(4), r.kernel("add")
	for _, option := range []unimem.AllocOption{{}, unimem.OnHost(), unimem.InWindow(other)} {
		outside, err := unimem.Make[uint32](r.Runtime, 4, unimem.Name("weights"), option)
		must.Succeed(t, err)
		must.Fail(t, r.Launch(add, one, x, outside, 4), unimem.ErrNotShared,
			`launch add: argument 2 ("weights") is outside the window of wasm32; allocate it with unimem.InWindow`)
		must.Fail(t, r.Launch(add, one, x, x, 4, unimem.Reaches(outside)), nil, `argument 4 reaches a slice that ("weights") is outside`)
		must.Fail(t, r.Launch(add, one, x, unimem.PtrTo(&outside[0]), 1), nil, `argument 2 ("weights") is outside`)
		must.Succeed(t, unimem.Free(outside))
		must.Fail(t, r.Launch(add, one, x, outside, 4), unimem.ErrNotShared, "argument 2 has been freed")
	}
	must.Fail(t, r.Launch(add, one, x, make([]uint32, 4), 4), unimem.ErrNotShared, "argument 2 is Go memory")
	must.Equal(t, "launches", r.Stats().Launches, 0)
}

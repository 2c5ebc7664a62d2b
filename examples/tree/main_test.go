package main

import (
	"io"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/examples/internal/exampletest"
	"github.com/unimem/unimem/internal/testkit/must"
)

func wantValues(t *testing.T, tr *tree, keys []uint32, want ...int32) {
	t.Helper()
	shared, err := unimem.Make[uint32](tr.rt, len(keys))
	must.Succeed(t, err)
	values, err := unimem.Make[int32](tr.rt, len(keys))
	must.Succeed(t, err)
	copy(shared, keys)
	must.Succeed(t, tr.lookUp(values, shared))
	if !slices.Equal(values, want) {
		t.Errorf("keys %v: got %v, want %v", keys, values, want)
	}
}

func TestKernelSeesEachChange(t *testing.T) {
	exampletest.On(t, exampletest.WithGo, func(t *testing.T, rt *unimem.Runtime) {
		tr := &tree{rt: rt}
		keys := []uint32{0, 5, 6, 1<<32 - 1}
		wantValues(t, tr, keys, absent, absent, absent, absent)
		must.Succeed(t, tr.set(5, 50))
		wantValues(t, tr, keys, absent, 50, absent, absent)
		must.Succeed(t, tr.set(0, 1))
		must.Succeed(t, tr.set(1<<32-1, 2))
		must.Succeed(t, tr.set(5, 51))
		wantValues(t, tr, keys, 1, 51, absent, 2)
	})
}

func TestNodesAreUploadedOnceAndNeverFetched(t *testing.T) {
	exampletest.On(t, exampletest.Discrete, func(t *testing.T, rt *unimem.Runtime) {
		tr := &tree{rt: rt}
		const scatter, last = 0x9E3779B1, 2*slabNodes - 1
		key := func(i uint32) uint32 { return i * scatter }
		for i := range uint32(last + 1) {
			must.Succeed(t, tr.set(key(i), int32(i)))
		}
		for range 3 {
			wantValues(t, tr, []uint32{key(0), key(last), key(last + 1)}, 0, last, absent)
			if got := tr.root.Get().left; got != (unimem.Ptr[node]{}) {
				t.Errorf("the root has the least key, yet its left link is %v", got)
			}
		}
		for i, slab := range tr.slabs {
			stats, err := unimem.StatsOf(slab)
			must.Succeed(t, err)
			if stats.BytesToDevice != slabNodes*int64(unsafe.Sizeof(node{})) || stats.BytesToHost != 0 {
				t.Errorf("slab %d has %+v", i, stats)
			}
		}
	})
}

func TestCommand(t *testing.T) {
	exampletest.On(t, exampletest.WithGo, func(t *testing.T, rt *unimem.Runtime) {
		moved := "4000 bytes to the device, 4000 back$"
		if kind := exampletest.Kind(rt); kind == "cpu" || kind == "go" {
			moved = "0 bytes to the device, 0 back$"
		}
		var out strings.Builder
		must.Succeed(t, run(200_000, 1000, &out))
		exampletest.WantLines(t, out.String(), "nodes in 2 allocations", `^batch 2: \d{3} of 1000 keys found, and Go agrees; `+moved)
	})
}

func TestCheckCatchesWrongValues(t *testing.T) {
	for _, values := range [][]int32{{absent, absent}, {8, absent}, {7, 0}} {
		_, err := check(values, []uint32{1, 2}, map[uint32]int32{1: 7})
		exampletest.WantError(t, err, "but Go finds")
	}
}

func TestBadCounts(t *testing.T) {
	for _, counts := range [][2]int{{0, 1}, {1, 0}, {-1, 1}, {1, 1 << 40}} {
		exampletest.WantError(t, run(counts[0], counts[1], io.Discard), "must be from 1 to")
	}
}

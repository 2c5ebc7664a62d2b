package api

import (
	"fmt"
	"strings"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/mem"
	. "github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
)

func TestCheckNamesAFreedSlice(t *testing.T) {
	sizes := []int{10, 1 << 18, 300 << 18} // the last is too large for the pool
	was := func(n int) string {
		return fmt.Sprintf(`has been freed: it was in allocation "stale" (%d bytes at 0x`, 4*n)
	}
	if !IsChild(t) {
		output, err := RunChild(t)
		if err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		for _, n := range sizes {
			must.Equal(t, "standard error has "+was(n), strings.Contains(output, was(n)), true)
		}
		return
	}
	for _, n := range sizes {
		s := newOutputSuspect(t)
		where, stale := pointerCell(s), s.named("stale", n)
		where[0] = unimem.PtrTo(&stale[1])
		stale[1] = 1
		must.Succeed(t, unimem.Free(stale))
		for range max(3, 6000/n) {
			other := s.Make(n)
			must.Equal(t, "a new slice has the freed one's addresses", mem.SpanOf(other).Overlaps(mem.SpanOf(stale)), false)
			must.Succeed(t, unimem.Free(other))
		}
		must.Fail(t, unimem.Free(stale), unimem.ErrNotShared, was(n))
		must.Fail(t, unimem.Copy(stale[1:2], []uint32{1}, nil), unimem.ErrNotShared, was(n))
		must.Fail(t, s.Launch(s.KernelOf(s.module, "fill"), OneThread, stale, 1), unimem.ErrNotShared, "argument 1 "+was(n))
		WantPanic(t, func() { kept = stale[1] })
		must.Fail(t, s.try("write_through", where), unimem.ErrDeviceLost, `it wrote offset 4 of allocation "stale"`, "which had been freed")
	}
}

func TestQuarantineTakesNoMemory(t *testing.T) {
	t.Setenv("UNIMEM_CHECK", "1")
	const limit = 8 << 20
	r := NewRig(t, unimem.Options{Devices: []string{"sim"}, MemoryLimit: limit})
	onDevice := unimem.OnDevice(r.Devices()[0])
	for range 8 {
		r.MakeWith(1<<16, onDevice) // together these fill one slab, unless the next ones leave holes
		for range 8 {
			must.Succeed(t, unimem.Free(r.MakeWith(1<<16, onDevice)))
		}
		must.Succeed(t, unimem.Free(r.MakeWith(limit/8, onDevice)))
	}
	// This takes more addresses than a Runtime has.
	for range 600 {
		must.Succeed(t, unimem.Free(r.Make(128<<20)))
	}
}

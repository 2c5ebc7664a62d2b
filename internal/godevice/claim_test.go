package godevice

import (
	"runtime"
	"sync"
	"testing"

	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/testkit/must"
)

// isWaiting reports whether the work has a claim that may not run yet.
//
//go:norace
func isWaiting(w *Work) bool {
	lock()
	defer unlock()
	return newestClaim != nil && newestClaim.work == w && newestClaim.awaited > 0
}

// waits reports whether the later work has to wait while the earlier is running.
func waits(t *testing.T, h *Heap, earlier, later *Work) (waited bool) {
	var second sync.WaitGroup
	ran := make(chan struct{}, 1)
	must.Succeed(t, h.Run(earlier, func() {
		second.Go(func() {
			if err := h.Run(later, func() {}); err != nil {
				t.Error(err)
			}
			ran <- struct{}{}
		})
		for len(ran) == 0 && !waited {
			runtime.Gosched()
			waited = isWaiting(later)
		}
	}))
	second.Wait()
	return waited
}

func TestWhichWorkWaits(t *testing.T) {
	h := NewHeap(nil, 0)
	defer h.Close()
	memory, err := h.Alloc(100)
	must.Succeed(t, err)
	use := func(from, to int, writes, concurrent bool) Work {
		span := mem.Span{Addr: uintptr(memory) + uintptr(from), Bytes: int64(to - from)}
		return Work{Uses: []Use{{Span: span, Allocation: Find(span.Addr), Writes: writes, Concurrent: concurrent}}}
	}
	reads := func(from, to int) Work { return use(from, to, false, false) }
	writes := func(from, to int) Work { return use(from, to, true, false) }
	all := Work{UsesAll: true}
	for name, test := range map[string]struct {
		earlier, later Work
		waits          bool
	}{
		"two reads":                 {reads(0, 50), reads(0, 50), false},
		"a read after a write":      {writes(0, 50), reads(49, 60), true},
		"a write after a read":      {reads(49, 60), writes(0, 50), true},
		"neighbours":                {writes(0, 50), writes(50, 100), false},
		"after a concurrent use":    {use(0, 50, true, true), writes(0, 50), false},
		"a concurrent use":          {writes(0, 50), use(0, 50, true, true), true},
		"a read after work on all":  {all, reads(0, 1), true},
		"work on all after a read":  {reads(0, 1), all, true},
		"work on all, twice":        {all, all, true},
		"nothing after work on all": {all, Work{}, false},
	} {
		must.Equal(t, name+" waits", waits(t, h, &test.earlier, &test.later), test.waits)
	}
}

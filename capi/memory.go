package main

// #include "core.h"
import "C"

import (
	"errors"
	"fmt"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/engine"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/pager"
)

//export um_go_copy
func um_go_copy(to, from C.uintptr_t, bytes C.size_t) C.int {
	return serve(func(l *library) error {
		dst, err := l.anyBytes(to, bytes)
		src, problem := l.anyBytes(from, bytes)
		if err := errors.Join(err, problem); err != nil {
			return err
		}
		return unimem.Copy(dst, src, nil)
	})
}

//export um_go_set
func um_go_set(to C.uintptr_t, value C.int, bytes C.size_t) C.int {
	return serve(func(l *library) error {
		dst, err := l.anyBytes(to, bytes)
		if err != nil || len(dst) == 0 {
			return err
		}
		if byte(value) == 0 && l.shared.Contains(mem.SpanOf(dst)) && l.migrates(mem.SpanOf(dst).Addr) {
			return unimem.Discard(dst, nil)
		}
		return l.fill(dst, repeat([]byte{byte(value)}, len(dst)))
	})
}

// migrates is false for memory that a kernel may be using at the same time.
func (l *library) migrates(addr uintptr) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.allocationAtLocked(addr)
	return a != nil && a.kind != C.UM_OMP_HOST
}

//export um_go_hold
func um_go_hold(handle *C.uintptr_t, addr C.uintptr_t, bytes C.size_t) C.int {
	return serve(func(l *library) error {
		memory, err := l.sharedBytes(addr, bytes)
		if err != nil {
			return err
		}
		release, err := unimem.Hold(memory)
		if err == nil {
			*handle = l.handles.holds.add(release)
		}
		return err
	})
}

// um_go_hold_briefly is for one call of C's library. It may lower bytes, down to least.
//
//export um_go_hold_briefly
func um_go_hold_briefly(handle *C.uintptr_t, addr C.uintptr_t, bytes *C.size_t, least C.size_t, writes C.bool) C.int {
	return serve(func(l *library) error {
		memory, err := l.sharedBytes(addr, *bytes)
		if err != nil {
			return err
		}
		need := pager.Read
		if writes {
			need = pager.Write
		}
		held, release, err := engine.HoldPiece(mem.SpanOf(memory), int64(least), need)
		if err == nil {
			*handle, *bytes = l.handles.holds.add(release), C.size_t(held)
		}
		return err
	})
}

//export um_go_release
func um_go_release(handle C.uintptr_t) C.int {
	return serve(func(l *library) error {
		release, err := l.handles.holds.take(handle, "hold")
		if err == nil {
			release()
		}
		return err
	})
}

//export um_go_advise
func um_go_advise(addr C.uintptr_t, bytes C.size_t, advice, deviceIndex C.int) C.int {
	return serve(func(l *library) error {
		memory, err := l.sharedBytes(addr, bytes)
		if err != nil {
			return err
		}
		switch advice {
		case C.UNIMEM_READ_MOSTLY, C.UNIMEM_NOT_READ_MOSTLY:
			return unimem.Advise(memory, unimem.ReadMostly(advice == C.UNIMEM_READ_MOSTLY))
		case C.UNIMEM_NO_PREFERENCE:
			return unimem.Advise(memory, unimem.NoPreference())
		case C.UNIMEM_PREFER:
			location, err := l.location(deviceIndex)
			if err != nil {
				return err
			}
			return unimem.Advise(memory, unimem.Prefer(location))
		}
		return fmt.Errorf("%d is no unimem_advice", advice)
	})
}

//export um_go_prefetch
func um_go_prefetch(addr C.uintptr_t, bytes C.size_t, deviceIndex C.int, stream C.uintptr_t, gmem C.bool) C.int {
	return serve(func(l *library) error {
		location, err := l.location(deviceIndex)
		if err != nil {
			return err
		}
		return l.inStreamOrder(addr, bytes, stream, bool(gmem), func(memory []byte, s *unimem.Stream) error { return unimem.Prefetch(memory, location, s) })
	})
}

//export um_go_discard
func um_go_discard(addr C.uintptr_t, bytes C.size_t, stream C.uintptr_t, gmem C.bool) C.int {
	return serve(func(l *library) error { return l.inStreamOrder(addr, bytes, stream, bool(gmem), unimem.Discard) })
}

// inStreamOrder calls f with a range and the stream that it is to use. For GMEM, no stream means to wait, and a stream may be CUDA's.
func (l *library) inStreamOrder(addr C.uintptr_t, bytes C.size_t, stream C.uintptr_t, gmem bool, f func([]byte, *unimem.Stream) error) error {
	memory, err := l.sharedBytes(addr, bytes)
	switch {
	case err != nil && gmem:
		return fmt.Errorf("%w; mmap gives MAP_PEER_SHARED memory only if this library is linked or preloaded", err)
	case err != nil:
		return err
	case gmem && stream == 0:
		return f(memory, nil)
	case gmem && !isHandle(stream):
		s, d, err := l.currentStream()
		if err != nil {
			return err
		}
		return alsoInOrderOf(s, d, uintptr(stream), func() error { return f(memory, s) })
	}
	s, err := l.stream(stream)
	if err != nil {
		return err
	}
	return f(memory, s)
}

// alsoInOrderOf calls queue, which puts work on s. That work also takes its place in the order of theirs, a stream of CUDA.
func alsoInOrderOf(s *unimem.Stream, d *device, theirs uintptr, queue func() error) error {
	if d.gpu == nil {
		return fmt.Errorf("%#x is no unimem_stream, and %s has no streams of CUDA", theirs, d)
	}
	if err := s.Do(func(ours unimem.Native) error { return d.gpu.Order(theirs, ours.Stream) }); err != nil {
		return err
	}
	if err := queue(); err != nil {
		return err
	}
	return s.Do(func(ours unimem.Native) error { return d.gpu.Order(ours.Stream, theirs) })
}

//export um_go_stats
func um_go_stats(out *C.unimem_stats, addr C.uintptr_t) C.int {
	return serve(func(l *library) error {
		s := l.rt.Stats()
		if addr != 0 {
			memory, err := l.sharedBytes(addr, 1)
			if err == nil {
				s, err = unimem.StatsOf(memory)
			}
			if err != nil {
				return err
			}
		}
		*out = C.unimem_stats{
			C.int64_t(s.BytesToDevice), C.int64_t(s.BytesToHost), C.int64_t(s.ReadFaults), C.int64_t(s.WriteFaults),
			C.int64_t(s.Launches), C.int64_t(s.Evictions), C.int64_t(s.DeviceBytes), C.int64_t(s.HostBytes),
		}
		return nil
	})
}

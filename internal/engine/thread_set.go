//go:build linux && amd64 && cgo

package engine

import (
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// A threadSet knows goroutines by their locked threads. Asking an empty one takes no system call.
type threadSet struct {
	count atomic.Int32
	ids   sync.Map
}

// add adds the calling thread, which must stay locked until remove.
func (s *threadSet) add() (remove func()) {
	id := unix.Gettid()
	s.ids.Store(id, nil)
	s.count.Add(1)
	return func() {
		s.count.Add(-1)
		s.ids.Delete(id)
	}
}

func (s *threadSet) hasCaller() bool {
	if s.count.Load() == 0 {
		return false
	}
	// Or the caller could move on, and another goroutine add this thread, between the two looks.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_, ok := s.ids.Load(unix.Gettid())
	return ok
}

package main

// #include "core.h"
import "C"

import (
	"errors"
	"maps"
	"slices"

	"github.com/unimem/unimem"
)

// stream returns the stream of a handle, where 0 stands for that of the caller's virtual GPU.
func (l *library) stream(handle C.uintptr_t) (s *unimem.Stream, err error) {
	if handle == 0 {
		s, _, err = l.currentStream()
		return s, err
	}
	return l.handles.streams.find(handle, "stream")
}

//export um_go_stream
func um_go_stream(handle *C.uintptr_t, index C.int) C.int {
	return serve(func(l *library) error {
		d, err := l.device(index)
		if err != nil {
			return err
		}
		s, err := d.NewStream()
		if err == nil {
			*handle = l.handles.streams.add(s)
		}
		return err
	})
}

//export um_go_close_stream
func um_go_close_stream(handle C.uintptr_t) C.int {
	return serve(func(l *library) error {
		s, err := l.handles.streams.find(handle, "stream")
		if err == nil {
			err = s.Close()
		}
		if err == nil {
			_, err = l.handles.streams.take(handle, "stream")
		}
		return err
	})
}

//export um_go_sync
func um_go_sync(handle C.uintptr_t) C.int {
	return serve(func(l *library) error {
		if handle != 0 {
			s, err := l.stream(handle)
			if err != nil {
				return err
			}
			return s.Sync()
		}
		l.mu.Lock()
		gpu, err := l.virtualGPULocked(l.callerLocked())
		streams := slices.Collect(maps.Values(gpu.streams))
		d := gpu.device
		l.mu.Unlock()
		// The thread may have launched before it had a virtual GPU, or while there was no shared memory.
		if d.gpu != nil && C.um_take_unseen_work() {
			C.um_await_callbacks()
			err = errors.Join(err, d.gpu.Finish())
		}
		for _, s := range streams {
			err = errors.Join(err, s.Sync())
		}
		return err
	})
}

//go:build linux && amd64 && cgo

package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/unimem/unimem/internal/device"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/mem"
)

// StreamHooks let the owner of a stream take part in all work on it. Package shmem has them for the stream of each PE,
// whose kernels also take symmetric memory, which is not the Runtime's.
type StreamHooks interface {
	// Admit checks an argument in mem.Symmetric. The error is a sentence fragment, such as "has been freed".
	Admit(mem.Span) error
	// Submit calls queue, which puts the work on the stream, unless it refuses the work.
	Submit(work Work, queue func() error) error
	// Aborted returns why a wait for the stream should give up, or nil.
	Aborted() error
	// Await calls wait, which only the stream or an abort can end. wait calls giveUp after each look that was in vain.
	Await(wait func(giveUp func() error) error) error
	// Waited comes after a wait for the stream, with the wait's result, and gives the call's.
	Waited(error) error
}

// Work describes a launch or a Do to the hooks.
type Work struct {
	Kernel string // empty for a Do
	Traits kernel.Traits
	Blocks int64 // thread blocks
	// Cooperative says that the kernel starts only when the device has room for all its thread blocks.
	Cooperative bool
	// Ordered is the Runtime's memory that the work is given, but for that marked Concurrent.
	Ordered []mem.Access
	// Everything says that it may also use all of the Runtime's other memory.
	Everything bool
}

// Hooks returns nil unless the stream is a PE's.
func (s *Stream) Hooks() StreamHooks { return s.hooks }

var errOccupied = errors.New("the Runtime is in use by shmem.Run")

// Occupy keeps the Runtime from closing until leave is called.
func (rt *Runtime) Occupy() (leave func(), err error) {
	if err := rt.enter(); err != nil {
		return nil, err
	}
	rt.shmemRuns.Add(1)
	return func() {
		rt.shmemRuns.Add(-1)
		rt.leave()
	}, nil
}

// NewOwnedStream returns a stream that only end closes. The hooks may be nil.
func (d *Device) NewOwnedStream(hooks StreamHooks) (s *Stream, end func(), err error) {
	if err := d.start(); err != nil {
		return nil, nil, err
	}
	s, err = d.newStream()
	if err != nil {
		return nil, nil, err
	}
	rt := d.rt
	rt.mu.Lock()
	defer rt.mu.Unlock()
	s.hooks = hooks
	if hooks != nil {
		rt.hooks = append(slices.Clip(rt.hooks), hooks)
	}
	return s, func() {
		rt.mu.Lock()
		rt.hooks = slices.DeleteFunc(slices.Clone(rt.hooks), func(other StreamHooks) bool { return other == hooks })
		rt.mu.Unlock()
		s.close()
	}, nil
}

func (rt *Runtime) currentHooks() []StreamHooks {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	return rt.hooks
}

func (rt *Runtime) hooksAborted() error {
	for _, hooks := range rt.currentHooks() {
		if err := hooks.Aborted(); err != nil {
			return err
		}
	}
	return nil
}

// tellHooks comes after a wait for all streams.
func (rt *Runtime) tellHooks(err error) error {
	for _, hooks := range rt.currentHooks() {
		err = hooks.Waited(err)
	}
	return err
}

// Compile returns a module whose kernels run on this stream alone, and may call a library. It loads every kernel at once.
func (s *Stream) Compile(library kernel.Library, source string, options []CompileOption) (*Module, error) {
	withLibrary := CompileOption{func(s *kernel.Source) { s.Library = library }}
	m, err := s.device.rt.Compile(source, append(slices.Clip(options), withLibrary))
	if err != nil {
		return nil, err
	}
	m.stream = s
	if err := m.preload(); err != nil {
		return nil, errors.Join(Failed("compile", err), m.Close())
	}
	return m, nil
}

func (m *Module) preload() error {
	for _, loaded := range m.loaded {
		preloader, ok := loaded.(device.Preloader)
		if !ok {
			continue
		}
		names, err := preloader.Preload()
		if err != nil {
			return err
		}
		for _, name := range names {
			if _, err := m.kernel(name); err != nil {
				return err
			}
		}
	}
	return nil
}

// waitBeforeTransfer waits for a PE's stream, and does nothing for any other stream or for nil. Without it there could be
// a circle: a fault waits for the transfer, the transfer for a kernel, the kernel for another PE, and that PE for Go's
// collector, which waits for the fault.
func (s *Stream) waitBeforeTransfer() error {
	if s == nil || s.hooks == nil {
		return nil
	}
	return s.await(context.Background())
}

// work returns the part of a Work that is about memory.
func (f *footprint) work() Work {
	work := Work{Everything: f.Zones != 0}
	for _, access := range slices.Concat(f.Named, f.Listed) {
		if access.Mode&mem.Concurrent == 0 {
			work.Ordered = append(work.Ordered, access)
		}
	}
	return work
}

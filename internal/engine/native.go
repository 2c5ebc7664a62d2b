//go:build linux && amd64 && cgo

package engine

import (
	"io"

	"github.com/unimem/unimem/internal/mem"
)

// This is the native side of the seam in calls.go. The native handles implement their calls themselves.

func (rt *Runtime) nativeCalls() RuntimeCalls { return rt }
func (d *Device) nativeCalls() DeviceCalls    { return d }
func (s *Stream) nativeCalls() StreamCalls    { return s }
func (b *Batch) nativeCalls() BatchCalls      { return b }

type nativeMemory struct{}

func (nativeMemory) Free(span mem.Span) error                      { return Free(span) }
func (nativeMemory) Hold(span mem.Span) (func(), error)            { return Hold(span) }
func (nativeMemory) ReadFull(r io.Reader, b []byte) (int64, error) { return ReadFull(r, b) }
func (nativeMemory) Write(w io.Writer, b []byte) (int64, error)    { return Write(w, b) }
func (nativeMemory) Advise(span mem.Span, advice []Advice) error   { return Advise(span, advice) }
func (nativeMemory) Discard(span mem.Span, st *Stream) error       { return Discard(span, st) }
func (nativeMemory) StatsOf(span mem.Span) (Stats, error)          { return StatsOf(span) }

func (nativeMemory) Where(span mem.Span, size uintptr) ([]Extent, error) { return Where(span, size) }

func (nativeMemory) Prefetch(span mem.Span, to Location, st *Stream) error {
	return Prefetch(span, to, st)
}

//go:build linux && amd64 && cgo

package engine

import (
	"fmt"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/mem"
)

// OffsetOf returns the offset of a target in w. It fails unless the target lies in a live allocation there.
func OffsetOf(w *Window, target mem.Span) (kernel.Offset, error) {
	if err := w.checkLive(target); err != nil {
		return 0, err
	}
	return kernel.Offset(target.Addr - w.base), nil
}

// TargetAt returns the bytes of a value at an offset in w, if one can lie there. It takes no lock.
func TargetAt(w *Window, offset kernel.Offset, size, align uintptr) (mem.Span, error) {
	if w == nil || w.device == nil {
		return mem.Span{}, errNoWindow
	}
	span := mem.Span{Addr: w.base + uintptr(offset), Bytes: int64(size)}
	switch {
	case !w.holds(span):
		return span, fmt.Errorf("a target of %d bytes at offset %#x is %w", span.Bytes, offset, errs.ErrNotShared)
	case span.Addr%align != 0:
		return span, fmt.Errorf("the offset %#x is not aligned to %d bytes", offset, align)
	}
	return span, nil
}

func (w *Window) checkLive(target mem.Span) error {
	if w == nil || w.device == nil {
		return errNoWindow
	}
	rt := w.device.rt
	if err := rt.enter(); err != nil {
		return err
	}
	defer rt.leave()
	var err error
	switch owner := runtimeAt(target.Addr); {
	case owner == nil:
		err = notOfRuntime(target.Addr)
	case owner != rt:
		err = errOtherRuntime
	case !w.holds(target):
		err = w.outside()
	default:
		err = rt.heap.CheckLive(target)
	}
	if err != nil {
		return fmt.Errorf("the target %w", err)
	}
	return nil
}

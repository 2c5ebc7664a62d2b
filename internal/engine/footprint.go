//go:build linux && amd64 && cgo

package engine

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/mem"
)

// A footprint is the memory that a launch or a Do may touch, with what errors need to name its arguments.
// A footprintBuilder makes it, and nothing changes it afterwards.
type footprint struct {
	heap.Footprint
	origins      []origin // of each named access
	fields       fields
	ofVariables  bool // some of the implied memory is what the module's variables point at
	ofTranslated bool // the kernel is written in Go, and may also write its stream's alarm
}

// An origin says which argument a named access comes from.
type origin struct {
	position int // in the argument list
	// addressAt is where the work takes the access's address: the offset of a kernel's parameter, or an index in Native.Args.
	// It is inReaches if the work takes none.
	addressAt int
	elemBytes int64 // for the checker; it may be 0 unless the argument is marked Out
}

const inReaches = -1

// A footprintBuilder collects what the arguments say about memory.
type footprintBuilder struct {
	device *Device
	hooks  StreamHooks

	named   []mem.Access
	origins []origin
	fields  fields
	listed  []mem.Access // whole allocations that the work may reach, in order
	targets []mem.Access // the memory of listed, where the module's variables have given it

	windows       heap.ZoneSet // those that are arguments
	holdsPointers bool         // some argument holds a Ptr
	onlyReads     bool         // through the pointers
	holdsOffsets  bool         // some argument holds a Ptr32
	hasReaches    bool         // the caller has said all that the work gets at through those
}

// reset prepares b for work on a stream, and keeps its memory.
func (b *footprintBuilder) reset(s *Stream) {
	*b = footprintBuilder{device: s.device, hooks: s.hooks, named: b.named[:0], origins: b.origins[:0], targets: b.targets[:0]}
}

// add notes the bytes of an argument. Symmetric memory is only checked, since it is not the heap's.
func (b *footprintBuilder) add(access mem.Access, from origin) error {
	switch {
	case access.Bytes == 0:
		return nil
	case b.device.rt.heap.Spans(access.Addr):
		b.named = append(b.named, access)
		b.origins = append(b.origins, from)
		return nil
	case b.hooks != nil && mem.Symmetric.Contains(access.Span):
		return b.fields.explain(from, b.hooks.Admit(access.Span))
	case runtimeAt(access.Addr) == nil:
		return b.fields.explain(from, notOfRuntime(access.Addr))
	}
	return b.fields.explain(from, errOtherRuntime)
}

// addSlice is add for a slice, whose elements may hold stored pointers.
func (b *footprintBuilder) addSlice(elem reflect.Type, access mem.Access, from origin) error {
	if access.Bytes > 0 {
		from.elemBytes = int64(elem.Size())
		b.holdsPointers = b.holdsPointers || kernel.HoldsAddresses(elem)
		b.holdsOffsets = b.holdsOffsets || kernel.HoldsOffsets(elem)
	}
	return b.add(access, from)
}

func (b *footprintBuilder) addReaches(r *reach, position int) error {
	b.hasReaches = true
	if r.err != nil {
		return argumentError(position, r.err)
	}
	b.named = slices.Grow(b.named, len(r.accesses))
	b.origins = slices.Grow(b.origins, len(r.accesses))
	for i, access := range r.accesses {
		if err := b.add(access, origin{position, inReaches, r.elemBytes[i]}); err != nil {
			return err
		}
	}
	return nil
}

func (b *footprintBuilder) addWindow(w *Window, position int) error {
	if err := w.checkOf(b.device.rt); err != nil {
		return argumentError(position, err)
	}
	b.windows |= w.zone.Set()
	return nil
}

// addListed says that the work reaches these allocations and no others.
func (b *footprintBuilder) addListed(allocations []mem.Access) {
	b.hasReaches = true
	b.listed = allocations
}

func (b *footprintBuilder) followsPointers() bool {
	return b.holdsPointers || b.holdsOffsets || b.windows != 0
}

// impliedZones returns the zones into which the arguments' pointers may lead.
func (b *footprintBuilder) impliedZones() heap.ZoneSet {
	switch {
	case b.hasReaches || !b.followsPointers():
		return 0
	case b.device.confined != nil:
		return b.device.window.zone.Set()
	case b.holdsPointers:
		return heap.AllZones
	case b.windows != 0:
		return b.windows
	}
	return heap.AllWindows // the kernel may have any window's address in a variable
}

// build fills in f, which shares b's memory until the next reset.
func (b *footprintBuilder) build(f *footprint) {
	f.Named = b.named
	f.Zones, f.OnlyReadsZones = b.impliedZones(), b.onlyReads
	f.Listed = b.listed
	// A stored pointer would miss what a kernel does to an argument's replica.
	f.Relocatable = !b.followsPointers() && !b.hasReaches && len(b.listed) == 0
	f.origins, f.fields = b.origins, b.fields
	f.ofVariables, f.ofTranslated = len(b.targets) > 0, false
	b.device.rt.heap.FoldListed(&f.Footprint)
}

// checkSeenBy refuses named memory for which a 32-bit device has no address.
func (f *footprint) checkSeenBy(d *Device) error {
	for i, access := range f.Named {
		if d.sees(access.Span) {
			continue
		}
		problem := d.window.outside()
		if name, err := d.rt.heap.NameAt(access.Span); err != nil {
			problem = err
		} else if name != "" {
			problem = fmt.Errorf("(%q) %w", name, problem)
		}
		return f.origins[i].explain(problem)
	}
	return nil
}

// explain has an error of placing the footprint on d say which argument it is about, or why other memory was involved.
func (f *footprint) explain(err error, d *Device) error {
	if bad, ok := errors.AsType[*heap.SpanError](err); ok {
		if bad.Index < len(f.origins) {
			return f.fields.explain(f.origins[bad.Index], bad.Err)
		}
		return fmt.Errorf("%s, and some %w", f.whyImplied(), bad.Err)
	}
	otherIsLost := errors.Is(err, errs.ErrDeviceLost) && d.rt.heap.Space.Loss(d.index) == nil
	if otherIsLost && (f.Zones != 0 || f.ofVariables) {
		return fmt.Errorf("%s, and some was on %w", f.whyImplied(), err)
	}
	return err
}

func (f *footprint) whyImplied() string {
	switch {
	case f.Zones == heap.AllZones && f.ofTranslated:
		return "a kernel that follows a Ptr uses all memory"
	case f.Zones == heap.AllZones:
		return "with a Ptr and no Reaches the kernel uses all memory"
	case f.Zones != 0:
		return "with a Window or a stored pointer and no Reaches the kernel uses all of the window"
	case f.ofVariables:
		return "the kernel uses the memory that its module's variables point at"
	}
	return "the kernel may reach several allocations"
}

// explain makes a sentence of a fragment, such as "has been freed", about the argument. It returns nil for nil.
func (from origin) explain(fragment error) error {
	if fragment != nil && from.addressAt == inReaches {
		fragment = fmt.Errorf("reaches a slice that %w", fragment)
	}
	return argumentError(from.position, fragment)
}

// argumentError puts an argument's number in front of a sentence fragment. It returns nil for nil.
func argumentError(position int, fragment error) error {
	if fragment == nil {
		return nil
	}
	if _, isSentence := errors.AsType[kernel.FieldError](fragment); isSentence {
		return fmt.Errorf("argument %d: %w", position+1, fragment)
	}
	return fmt.Errorf("argument %d %w", position+1, fragment)
}

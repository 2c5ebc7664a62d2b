//go:build linux && amd64 && cgo

package engine

import (
	"cmp"
	"reflect"
	"slices"
	"sort"

	"github.com/unimem/unimem/internal/heap"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/mem"
)

// A kernel can follow a pointer that SetGlobal has stored in one of its module's variables, although no argument names
// the target. So a Module remembers those targets, and each launch adds them to its footprint.

// targets is the memory that some stored pointers lead to.
type targets struct {
	allocations []mem.Access // each whole

	holdPointers, holdOffsets bool // a Ptr or a Ptr32 in them leads further
}

// variableTargets has the targets of the pointers that SetGlobal has stored in a Module's variables, by name.
type variableTargets map[string]targets

// targetsOf returns the targets of a variable's next value, whose bytes are in s. It leaves out a pointer
// that leads to none of rt's allocations, unless that is the whole value: then it returns a sentence fragment.
func (rt *Runtime) targetsOf(value any, s setting) (found targets, err error) {
	if arg, ok := pointerArg(value); ok && arg.span.Addr != 0 {
		if _, err := rt.allocationAt(arg.span.Addr); err != nil {
			return found, err
		}
	}
	t := reflect.TypeOf(value)
	if t != nil && t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	for _, pointer := range s.variable.Type.HeldPointers(t, s.data) {
		if pointer.Address != 0 {
			found.add(rt, uintptr(pointer.Address), pointer)
			continue
		}
		for _, d := range rt.devices { // a Ptr32 does not know its window
			found.add(rt, d.window.base+uintptr(pointer.Offset), pointer)
		}
	}
	found.allocations = mergeAccesses(found.allocations)
	return found, nil
}

func (t *targets) add(rt *Runtime, addr uintptr, pointer kernel.HeldPointer) {
	span, err := rt.allocationAt(addr)
	if err != nil {
		return
	}
	access := mem.Access{Span: span, Mode: mem.ReadsAndWrites}
	if pointer.ReadOnly {
		access.Mode = mem.Reads
	}
	t.allocations = append(t.allocations, access)
	t.holdPointers = t.holdPointers || kernel.HoldsAddresses(pointer.Target)
	t.holdOffsets = t.holdOffsets || kernel.HoldsOffsets(pointer.Target)
}

// allocationAt returns all of the allocation that an address lies in. The error is a sentence fragment.
func (rt *Runtime) allocationAt(addr uintptr) (mem.Span, error) {
	if owner := runtimeAt(addr); owner != nil && owner != rt {
		return mem.Span{}, errOtherRuntime
	}
	a, err := rt.heap.Borrow(mem.Span{Addr: addr, Bytes: 1}, heap.Brief)
	if err != nil {
		return mem.Span{}, err
	}
	defer rt.heap.Return(a, heap.Brief)
	return a.Span(), nil
}

// mergeAccesses sorts accesses to whole allocations, and leaves one for each. It works in place.
func mergeAccesses(accesses []mem.Access) []mem.Access {
	merged := accesses[:0]
	slices.SortFunc(accesses, func(a, b mem.Access) int { return cmp.Compare(a.Addr, b.Addr) })
	for _, access := range accesses {
		if last := len(merged) - 1; last >= 0 && merged[last].Span == access.Span {
			merged[last].Mode |= access.Mode
		} else {
			merged = append(merged, access)
		}
	}
	return merged
}

// set replaces the targets of a variable.
func (v variableTargets) set(rt *Runtime, name string, next targets) {
	name = kernel.CanonicalName(name)
	if len(next.allocations) == 0 {
		delete(v, name)
		return
	}
	v[name] = next

	// A launch passes over freed memory by itself. But a later allocation may overlap that memory.
	freed := func(access mem.Access) bool {
		span, _ := rt.allocationAt(access.Addr)
		return span != access.Span
	}
	for name, t := range v {
		t.allocations = slices.DeleteFunc(t.allocations, freed)
		v[name] = t
		if len(t.allocations) == 0 {
			delete(v, name)
		}
	}
}

// addTargets adds the targets of some of a module's variables, or of all if names is nil, to a launch whose arguments
// have been packed. It leaves out an allocation whose use the launch states itself: by naming all of it in Reaches,
// or a part of it as Concurrent.
func (b *footprintBuilder) addTargets(variables variableTargets, names []string) {
	for name, t := range variables {
		if names == nil || slices.Contains(names, name) {
			b.holdsPointers = b.holdsPointers || t.holdPointers
			b.holdsOffsets = b.holdsOffsets || t.holdOffsets
			b.targets = append(b.targets, t.allocations...)
		}
	}
	b.targets = mergeAccesses(b.targets)
	for i, wanted := range b.named {
		first := sort.Search(len(b.targets), func(j int) bool { return b.targets[j].End() > wanted.Addr })
		for j := first; j < len(b.targets) && b.targets[j].Overlaps(wanted.Span); j++ {
			if wanted.Mode&mem.Concurrent != 0 || b.origins[i].addressAt == inReaches && wanted.Contains(b.targets[j].Span) {
				b.targets[j].Mode = 0
			}
		}
	}
	b.targets = slices.DeleteFunc(b.targets, func(a mem.Access) bool { return a.Mode == 0 })
	b.listed = b.targets
}

//go:build linux && amd64 && cgo

package engine

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/mem"
)

// A packer checks a launch's arguments against the kernel's signature, and lays them out as the device takes them.
type packer struct {
	footprintBuilder
	params []byte
}

// reachOf returns nil unless v comes from Reaches.
func reachOf(v any) *reach {
	// An assertion that keeps its value would clear a whole Arg for every other argument.
	if _, ok := v.(Arg); !ok {
		return nil
	}
	return v.(Arg).reach
}

// pack gives pointers the host's addresses, until it is known where the device finds their targets.
func (p *packer) pack(f *function, args []any) (err error) {
	signature, given := &f.Signature, len(args)
	for _, v := range args {
		if reachOf(v) != nil {
			given--
		}
	}
	if given != len(signature.Params) {
		return countError(signature, given)
	}
	p.params = slices.Grow(p.params[:0], signature.Size)[:signature.Size]
	for i, next := 0, 0; i < len(args) && err == nil; i++ {
		if r := reachOf(args[i]); r != nil {
			err = p.addReaches(r, i)
			continue
		}
		param, known := &signature.Params[next], &f.argTypes[next]
		if first := known.Load(); first == nil || !p.packKnownType(param, first, i, args[i]) {
			if err = p.packOne(param, i, args[i]); err == nil && first == nil {
				known.Store(argTypeOf(param, args[i]))
			}
		}
		next++
	}
	return err
}

// An argType is the first Go type that a parameter has taken, which spares later arguments of that type most checks.
// The zero argType stands for a type that needs them all.
type argType struct {
	typ       reflect.Type
	elemBytes int64    // 0 for a number
	mode      mem.Mode // of a slice
}

func argTypeOf(param *kernel.Param, v any) *argType {
	t := reflect.TypeOf(v)
	switch {
	case t == nil:
	case t.Kind() <= reflect.Complex128:
		return &argType{typ: t}
	case t.Kind() == reflect.Slice && param.Pointer && param.Value.Align > 0 && !kernel.HoldsAddresses(t.Elem()) && !kernel.HoldsOffsets(t.Elem()):
		if access, err := (Arg{elem: t.Elem()}).access(param); err == nil && t.Elem().Size() > 0 {
			return &argType{t, int64(t.Elem().Size()), access.Mode}
		}
	}
	return &argType{}
}

// packKnownType reports whether v is packed. If not, packOne does it, or says what is wrong.
func (p *packer) packKnownType(param *kernel.Param, f *argType, position int, v any) bool {
	if f.typ == nil || reflect.TypeOf(v) != f.typ {
		return false
	}
	if f.elemBytes == 0 {
		return param.PackScalar(p.params, v) == nil
	}
	value := reflect.ValueOf(v)
	span := mem.Span{Addr: uintptr(value.UnsafePointer()), Bytes: int64(value.Len()) * f.elemBytes}
	if span.Bytes == 0 || span.Addr&uintptr(param.Value.Align-1) != 0 || !p.device.rt.heap.Spans(span.Addr) {
		return false
	}
	binary.NativeEndian.PutUint64(p.params[param.Offset:], uint64(span.Addr))
	return p.add(mem.Access{Span: span, Mode: f.mode}, origin{position: position, addressAt: param.Offset}) == nil
}

func (p *packer) packOne(param *kernel.Param, position int, v any) error {
	arg, ok := sliceArg(v)
	if !ok {
		if packed, err := p.packForWindow(param, position, v); packed {
			return err
		}
		p.holdsPointers = p.holdsPointers || (v != nil && kernel.HoldsAddresses(reflect.TypeOf(v)))
		arg, ok = pointerArg(v)
		if !ok || !param.IsPointer() {
			return argumentError(position, param.PackScalar(p.params, v))
		}
	}
	access, err := arg.access(param)
	if err != nil {
		return argumentError(position, err)
	}
	binary.NativeEndian.PutUint64(p.params[param.Offset:], uint64(access.Addr))
	return p.addSlice(arg.elem, access, origin{position: position, addressAt: param.Offset})
}

// packForWindow packs v if it is a Window, or a Ptr32 for a 32-bit pointer.
func (p *packer) packForWindow(param *kernel.Param, position int, v any) (packed bool, err error) {
	if w, ok := v.(*Window); ok {
		if err := p.addWindow(w, position); err != nil {
			return true, err
		}
		return true, argumentError(position, param.PackWindow(p.params, w.base))
	}
	if !kernel.HoldsOffsets(reflect.TypeOf(v)) {
		return false, nil
	}
	p.holdsOffsets = true
	offset, target, ok := kernel.Pointer32(v)
	if !ok || !param.IsPointer() || param.Size != 4 {
		return false, nil
	}
	binary.NativeEndian.PutUint32(p.params[param.Offset:], uint32(offset))
	return true, argumentError(position, param.CheckPointer32(target))
}

func countError(signature *kernel.Signature, given int) error {
	types := make([]string, len(signature.Params))
	for i := range signature.Params {
		types[i] = signature.Params[i].String()
	}
	noun := "arguments"
	if given == 1 {
		noun = "argument"
	}
	return fmt.Errorf("got %d %s, but the kernel takes %d: (%s)", given, noun, len(types), strings.Join(types, ", "))
}

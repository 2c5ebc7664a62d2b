//go:build linux && amd64 && cgo

package engine

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/mem"
)

// The C library has pointers where Go has slices. So its launches name no bytes, and imply whole allocations.

// RawArgs are a launch's arguments as C gives them: bytes, whose pointers have no length.
type RawArgs struct {
	Values []RawValue
	// Reach returns what the kernel may use, in order and with no overlaps, given the addresses among its
	// arguments. Each of those has the mode of its parameter, and 1 byte if it must be shared memory.
	Reach func(pointers []mem.Access) ([]mem.Access, error)
}

// A RawValue is one argument.
type RawValue struct {
	Bytes  []byte
	Number kernel.Number
}

const addressBytes = 8

func (p *packer) packRaw(signature *kernel.Signature, raw *RawArgs) (err error) {
	if len(raw.Values) != len(signature.Params) {
		return countError(signature, len(raw.Values))
	}
	p.params = slices.Grow(p.params[:0], signature.Size)[:signature.Size]
	clear(p.params)
	var pointers []mem.Access
	for i, value := range raw.Values {
		param := &signature.Params[i]
		if err := param.CheckNumber(value.Number); err != nil {
			return argumentError(i, err)
		}
		if pointers, err = p.packRawOne(param, value.Bytes, pointers); err != nil {
			return argumentError(i, err)
		}
	}
	reached, err := raw.Reach(pointers)
	p.addListed(slices.DeleteFunc(reached, func(a mem.Access) bool { return !p.device.sees(a.Span) }))
	return err
}

// pointerIn takes the first bytes of a value for an address through which the kernel may read and write.
func pointerIn(value []byte) mem.Access {
	return mem.Access{Span: mem.Span{Addr: uintptr(binary.NativeEndian.Uint64(value))}, Mode: mem.ReadsAndWrites}
}

// packRawOne appends the addresses that the value holds, or may hold. The error is a sentence fragment.
func (p *packer) packRawOne(param *kernel.Param, value []byte, pointers []mem.Access) ([]mem.Access, error) {
	d := p.device
	isAddress := param.IsPointer() && len(value) == addressBytes
	if !isAddress && (len(value) != param.Size || param.Pointer) {
		return nil, fmt.Errorf("has %d bytes, but the kernel takes %s", len(value), param)
	}
	copy(p.params[param.Offset:], value)
	if !isAddress || (!param.Pointer && !param.MayPoint) {
		for ; len(value) >= addressBytes; value = value[addressBytes:] {
			pointers = append(pointers, pointerIn(value))
		}
		return pointers, nil
	}
	access := pointerIn(value)
	access.Bytes = 1
	switch {
	case access.Addr == 0:
		return pointers, nil
	case p.hooks != nil && mem.Symmetric.Contains(access.Span):
		return pointers, p.hooks.Admit(access.Span)
	case mem.Symmetric.Contains(access.Span):
		return nil, errSymmetric
	case !d.rt.heap.Spans(access.Addr):
		return nil, errs.NotShared("does not point to shared memory")
	case !d.sees(access.Span):
		return nil, errs.NotShared("is outside the window of " + d.String() + "; allocate it for that device")
	case param.ReadOnly():
		access.Mode = mem.Reads
	}
	return append(pointers, access), nil
}

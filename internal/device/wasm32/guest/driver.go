package guest

import (
	"unsafe"

	"github.com/unimem/unimem/internal/kernel"
)

// driver returns the body of a function that calls a kernel for each thread of a block, with x fastest.
// A call from Go for each thread would cost many times what a small kernel does.
func driver(function uint32, t funcType, signature kernel.Signature) writer {
	const axes = 3 // and as many locals, which count the threads
	field := func(offset uintptr, axis int) uint32 { return RecordAt + uint32(offset) + 4*uint32(axis) }
	w := writer{1, axes, typeI32}
	for axis := axes - 1; axis >= 0; axis-- {
		w = w.constant(0).raw(opLocalSet, byte(axis), opLoop, emptyBlock)
		w = w.constant(field(unsafe.Offsetof(Record{}.Thread), axis)).raw(opLocalGet, byte(axis), opI32Store, 0, 0)
	}
	for i, p := range signature.Params {
		w = w.constant(ArgumentsAt+uint32(p.Offset)).raw(loadOf(&p, t.params[i]), 0, 0)
	}
	w = w.raw(opCall).uint(function)
	w = w.constant(StackTop).raw(opI32Load, 0, 0).constant(Canary).raw(opI32Ne, opIf, emptyBlock, opUnreachable, opEnd)
	for axis := range axes {
		w = w.raw(opLocalGet, byte(axis)).constant(1).raw(opI32Add, opLocalTee, byte(axis))
		w = w.constant(field(unsafe.Offsetof(Record{}.Threads), axis)).raw(opI32Load, 0, 0, opI32LtU, opBrIf, 0, opEnd)
	}
	return w.raw(opEnd)
}

// loadOf returns the instruction that reads an argument from its slot. Of an address it takes the low half.
func loadOf(p *kernel.Param, valueType byte) byte {
	switch {
	case valueType == typeI64:
		return opI64Load
	case valueType == typeF32:
		return opF32Load
	case valueType == typeF64:
		return opF64Load
	case p.Size == 1 && p.ExtendsSign():
		return opI32Load8S
	case p.Size == 1:
		return opI32Load8U
	case p.Size == 2 && p.ExtendsSign():
		return opI32Load16S
	case p.Size == 2:
		return opI32Load16U
	}
	return opI32Load
}

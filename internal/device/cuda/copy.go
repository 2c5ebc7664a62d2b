package cuda

// #include <stdlib.h>
// #include "intercepted.h"
import "C"

import (
	"encoding/binary"
	"errors"
	"iter"
	"math/bits"

	"github.com/unimem/unimem/internal/errs"
	"github.com/unimem/unimem/internal/mem"
)

// A Copy is a program's copy or fill, of any shape: some layers, each of some rows of bytes.
type Copy C.struct_um_cuda_copy

// A Side is the source or the destination of a Copy.
type Side int

const (
	From Side = iota
	To
)

func (c *Copy) side(s Side) *C.struct_cu_side {
	if s == From {
		return &c.shape.from
	}
	return &c.shape.to
}

// Work returns the copy as work for its stream.
func (c *Copy) Work() *Work { return (*Work)(&c.work) }

// Synchronous reports whether the program expects host memory to be done with when its call returns.
func (c *Copy) Synchronous() bool { return bool(c.synchronous) }

// Empty reports whether the copy has no bytes.
func (c *Copy) Empty() bool { return c.shape.width == 0 || c.shape.height == 0 || c.shape.depth == 0 }

// Pattern returns the bytes that a fill repeats, or nil for a copy.
func (c *Copy) Pattern() []byte {
	if c.fill_bytes == 0 {
		return nil
	}
	return binary.NativeEndian.AppendUint32(nil, uint32(c.fill))[:c.fill_bytes]
}

// No extent or offset is this large, so sums of a few cannot overflow.
const tooLarge = 1 << 56

func product(a, b C.size_t) C.size_t {
	if high, low := bits.Mul64(uint64(a), uint64(b)); high == 0 {
		return C.size_t(min(low, tooLarge))
	}
	return tooLarge
}

// offset returns how far a byte lies from the start of a side that is no array.
func offset(side *C.struct_cu_side, x, y, z C.size_t) C.size_t {
	return min(x, tooLarge) + product(y, side.pitch) + product(z, product(side.height, side.pitch))
}

// Normalise checks a copy that is not empty, and comes before the methods below. It makes each side an array, or else an
// address of any kind with no offsets. Rows that follow each other on both sides become one.
func (c *Copy) Normalise() error {
	shape := &c.shape
	for _, s := range []Side{From, To} {
		if s == From && c.fill_bytes != 0 {
			shape.from = C.struct_cu_side{}
			continue
		}
		if err := c.normalise(c.side(s)); err != nil {
			return err
		}
	}
	if c.fill_bytes != 0 && (C.size_t(shape.to.device)|shape.width|shape.to.pitch)%C.size_t(c.fill_bytes) != 0 {
		return errors.New("the memory is not aligned to the elements of the fill")
	}
	if c.Dense(To) && (c.fill_bytes != 0 || c.Dense(From)) {
		shape.width *= shape.height * shape.depth
		shape.height, shape.depth = 1, 1
	}
	return nil
}

func (c *Copy) normalise(side *C.struct_cu_side) error {
	shape := &c.shape
	addr := C.size_t(side.device)
	switch side._type {
	case C.UM_CU_MEMORYTYPE_ARRAY:
		*side = C.struct_cu_side{x: side.x, y: side.y, z: side.z, _type: side._type, array: side.array}
		if side.array == 0 {
			return errors.New("an array is NULL")
		}
		return nil
	case C.UM_CU_MEMORYTYPE_HOST:
		addr = side.host
	case C.UM_CU_MEMORYTYPE_DEVICE, C.UM_CU_MEMORYTYPE_UNIFIED:
	default:
		return errors.New("a memory type is no CUmemorytype")
	}
	if addr == 0 {
		return errors.New("a pointer is NULL")
	}
	addr = min(addr, tooLarge) + offset(side, side.x, side.y, side.z)
	pitch, height := side.pitch, side.height
	if shape.depth == 1 {
		height = shape.height
		if shape.height == 1 {
			pitch = shape.width
		}
	}
	*side = C.struct_cu_side{_type: C.UM_CU_MEMORYTYPE_UNIFIED, device: C.cu_address(addr), pitch: pitch, height: height}
	switch {
	case pitch < shape.width || height < shape.height:
		return errors.New("its rows or layers overlap")
	case addr+offset(side, shape.width, shape.height-1, shape.depth-1) >= tooLarge:
		return errors.New("its size overflows")
	}
	return nil
}

// Span returns all from the first byte of a side to its last. It is empty for an array, and for the source of a fill.
func (c *Copy) Span(s Side) mem.Span {
	side := c.side(s)
	if side.device == 0 {
		return mem.Span{}
	}
	return mem.Span{Addr: uintptr(side.device), Bytes: int64(offset(side, c.shape.width, c.shape.height-1, c.shape.depth-1))}
}

// Dense reports whether a side takes every byte of its Span.
func (c *Copy) Dense(s Side) bool {
	return c.side(s).device != 0 && C.size_t(c.Span(s).Bytes) == c.shape.width*c.shape.height*c.shape.depth
}

// A MemoryKind is what the driver takes a side for.
type MemoryKind int

const (
	// DeviceMemory includes arrays, and the source of a fill.
	DeviceMemory MemoryKind = iota
	PinnedMemory
	PageableMemory
)

// Kind is for a side that is not shared memory.
func (c *Copy) Kind(s Side) MemoryKind {
	addr := c.side(s).device
	if addr == 0 {
		return DeviceMemory
	}
	switch C.um_cuda_pointer_attribute(C.uintptr_t(addr), C.UM_CU_POINTER_ATTRIBUTE_MEMORY_TYPE) {
	case C.UM_CU_MEMORYTYPE_DEVICE:
		return DeviceMemory
	case C.UM_CU_MEMORYTYPE_HOST:
		return PinnedMemory
	}
	return PageableMemory
}

// Rows yields the destination and the source of each row, for the host to copy. The source of a fill is nil.
func (c *Copy) Rows() iter.Seq2[[]byte, []byte] {
	row := func(side *C.struct_cu_side, y, z C.size_t) []byte {
		if side.device == 0 {
			return nil
		}
		return mem.BytesAt(mem.Span{Addr: uintptr(side.device) + uintptr(offset(side, 0, y, z)), Bytes: int64(c.shape.width)})
	}
	return func(yield func(to, from []byte) bool) {
		for z := range c.shape.depth {
			for y := range c.shape.height {
				if !yield(row(&c.shape.to, y, z), row(&c.shape.from, y, z)) {
					return
				}
			}
		}
	}
}

const stagingBytes = 4 << 20

// Stage does a copy of which the host can reach only one side, in pieces, through a buffer. The driver does its half of
// each piece, and onHost the other half. The copy is complete when Stage returns.
func (c *Copy) Stage(hostSide Side, onHost func(*Copy) error) error {
	buffer := C.calloc(1, min(stagingBytes, product(c.shape.width, c.shape.height)))
	if buffer == nil {
		return errs.ErrOutOfMemory
	}
	defer C.free(buffer)
	for piece := range c.pieces() {
		staged := C.struct_cu_side{
			_type: C.UM_CU_MEMORYTYPE_UNIFIED, device: C.cu_address(uintptr(buffer)), pitch: piece.shape.width, height: piece.shape.height,
		}
		hosts, drivers := piece, piece
		*hosts.side(To - hostSide) = staged
		*drivers.side(hostSide) = staged
		halves := [2]func() error{func() error { return onHost(&hosts) }, drivers.runToEnd}
		err := halves[hostSide]()
		if err == nil {
			err = halves[To-hostSide]()
		}
		if err != nil {
			c.work.result = drivers.work.result
			return err
		}
	}
	return nil
}

func (c *Copy) runToEnd() error {
	if err := c.Work().Run(); err != nil {
		return err
	}
	return c.Work().Await()
}

// pieces cuts the copy into parts of one layer that fit the buffer.
func (c *Copy) pieces() iter.Seq[Copy] {
	whole := c.shape
	width := min(whole.width, stagingBytes)
	height := stagingBytes / width
	return func(yield func(Copy) bool) {
		for z := range whole.depth {
			for y := C.size_t(0); y < whole.height; y += height {
				for x := C.size_t(0); x < whole.width; x += width {
					piece := *c
					piece.shape = C.struct_cu_copy{
						from: moved(whole.from, x, y, z), to: moved(whole.to, x, y, z),
						width: min(width, whole.width-x), height: min(height, whole.height-y), depth: 1,
					}
					if !yield(piece) {
						return
					}
				}
			}
		}
	}
}

func moved(side C.struct_cu_side, x, y, z C.size_t) C.struct_cu_side {
	if side.array == 0 {
		side.device += C.cu_address(offset(&side, x, y, z))
		return side
	}
	side.x += x
	side.y += y
	side.z += z
	return side
}

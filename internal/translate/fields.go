package translate

import (
	"fmt"
	"go/token"
	"go/types"
	"strings"

	"github.com/unimem/unimem/internal/gokernel"
	"github.com/unimem/unimem/internal/mem"
	"github.com/unimem/unimem/internal/translate/ir"
	"github.com/unimem/unimem/internal/translate/lower"
	"github.com/unimem/unimem/internal/translate/source"
)

// A field is a slice or a pointer within a kernel's struct.
type field struct {
	name    string
	offset  int64
	elem    types.Type
	isSlice bool
}

// fieldsOf returns a [source.Refusal] if a device cannot be given values of the type.
func fieldsOf(t types.Type) (fields []field, err error) {
	pos := types.Unalias(t).(*types.Named).Obj().Pos()
	if size := source.Sizes.Sizeof(t); size > gokernel.MostBytes {
		problem := fmt.Sprintf("%s has %d bytes, and a kernel may have %d", lower.TypeName(t), size, gokernel.MostBytes)
		return nil, &source.Refusal{Pos: pos, Problem: problem, Remedy: "keep large arrays in slices"}
	}
	name := ""
	if _, isStruct := t.Underlying().(*types.Struct); !isStruct {
		name = lower.TypeName(t)
	}
	err = findFields(&fields, field{name: name}, t, pos)
	return fields, err
}

// findFields takes the name and the offset of a part of the struct.
func findFields(found *[]field, at field, t types.Type, pos token.Pos) error {
	refuse := func(problem, remedy string) error {
		return &source.Refusal{Pos: pos, Problem: fmt.Sprintf("field %s is a %s, %s", at.name, lower.TypeName(t), problem), Remedy: remedy}
	}
	if !lower.HasPointers(t) {
		return nil
	}
	switch under := t.Underlying().(type) {
	case *types.Struct:
		for i, offset := range lower.Offsets(under) {
			f := under.Field(i)
			part := field{name: strings.TrimPrefix(at.name+"."+f.Name(), "."), offset: at.offset + offset}
			if err := findFields(found, part, f.Type(), f.Pos()); err != nil {
				return err
			}
		}
		return nil
	case *types.Array:
		for i := range under.Len() {
			part := field{name: fmt.Sprintf("%s[%d]", at.name, i), offset: at.offset + i*source.Sizes.Sizeof(under.Elem())}
			if err := findFields(found, part, under.Elem(), pos); err != nil {
				return err
			}
		}
		return nil
	case *types.Slice:
		at.elem, at.isSlice = under.Elem(), true
	case *types.Pointer:
		at.elem = under.Elem()
	case *types.Signature, *types.Interface:
		return refuse("which a kernel cannot be given", "make the kernel generic, and call a method of its type parameter")
	default:
		return refuse("which a kernel cannot be given", "use a slice of shared memory, or a constant")
	}
	if lower.HasPointers(at.elem) {
		return refuse("and shared memory cannot hold Go's pointers", "use one flat slice with offsets into it, or unimem.Ptr")
	}
	*found = append(*found, at)
	return nil
}

func offsetsOf(fields []field) (offsets []int64) {
	for _, f := range fields {
		offsets = append(offsets, f.offset)
	}
	return offsets
}

func (f field) describe(pointers *ir.Pointers, makesPtr bool) gokernel.Field {
	size := source.Sizes.Sizeof(f.elem)
	use := pointers.UseOf(f.offset, size, dataBytes(f.elem))
	if makesPtr { // which may lead to any element
		use.Reads, use.OnlyAtIndex = true, false
	}
	d := gokernel.Field{
		Name: f.name, Offset: uintptr(f.offset), ElemBytes: uintptr(size), ElemAlign: uintptr(source.Sizes.Alignof(f.elem)),
	}
	switch {
	case use.Fills && use.Writes && !use.Reads:
		d.Mode = mem.Writes
	case use.Writes:
		d.Mode = mem.Reads | mem.Writes
	case use.Reads:
		d.Mode = mem.Reads
	}
	switch {
	case !f.isSlice:
		d.Extent = gokernel.One
	case use.OnlyAtIndex:
		d.Extent = gokernel.FirstN
	case use.PastLength:
		d.Extent = gokernel.Capacity
	default:
		d.Extent = gokernel.Length
	}
	return d
}

// dataBytes has a bit for each byte of a type that is no padding. It is 0 for a type of more than 64 bytes.
func dataBytes(t types.Type) (bits uint64) {
	size := source.Sizes.Sizeof(t)
	if size == 0 || size > 64 {
		return 0
	}
	switch t := t.Underlying().(type) {
	case *types.Struct:
		for i, offset := range lower.Offsets(t) {
			bits |= dataBytes(t.Field(i).Type()) << offset
		}
	case *types.Array:
		for i := range t.Len() {
			bits |= dataBytes(t.Elem()) << (i * size / t.Len())
		}
	default:
		bits = 1<<size - 1
	}
	return bits
}

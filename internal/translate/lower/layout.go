package lower

import (
	"go/constant"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/unimem/unimem/internal/translate/ir"
	"github.com/unimem/unimem/internal/translate/source"
)

// A value has an item for each leaf of its type.
type value []*ir.Value

// A leaf is a number, a pointer or a large array within a type. The leaves of a slice are its pointer, length and capacity,
// those of a string are the first two of these, and those of a complex number are its two parts.
//
// A large array is held as the address of a copy that nothing changes while the value is in use.
type leaf struct {
	offset int64
	typ    ir.Type
	large  *types.Array
}

// An array is large if it would have more leaves than this.
const mostLeavesOfArray = 16

var basicTypes = [...]ir.Type{
	types.Bool: ir.Bool, types.Int: ir.I64, types.Int8: ir.I8, types.Int16: ir.I16, types.Int32: ir.I32, types.Int64: ir.I64,
	types.Uint: ir.U64, types.Uint8: ir.U8, types.Uint16: ir.U16, types.Uint32: ir.U32, types.Uint64: ir.U64,
	types.Uintptr: ir.U64, types.Float32: ir.F32, types.Float64: ir.F64, types.Complex64: ir.F32, types.Complex128: ir.F64,
	types.UntypedNil: ir.Pointer,
}

func sizeOf(t types.Type) int64 { return source.Sizes.Sizeof(t) }

// Offsets returns that of each field.
func Offsets(t *types.Struct) []int64 { return source.Sizes.Offsetsof(slices.Collect(t.Fields())) }

func is(t types.Type, info types.BasicInfo) bool {
	basic, ok := t.Underlying().(*types.Basic)
	return ok && basic.Info()&info != 0
}

func (l *lowerer) leavesOf(t types.Type) []leaf {
	leaves, ok := l.layouts[t]
	if !ok {
		leaves = l.findLeaves(t)
		l.layouts[t] = leaves
	}
	return leaves
}

func (l *lowerer) findLeaves(t types.Type) (leaves []leaf) {
	add := func(part types.Type, offset int64) {
		for _, inner := range l.leavesOf(part) {
			leaves = append(leaves, leaf{offset + inner.offset, inner.typ, inner.large})
		}
	}
	switch under := types.Default(t).Underlying().(type) {
	case *types.Basic:
		switch typ := basicTypes[under.Kind()]; {
		case is(under, types.IsString):
			return []leaf{{0, ir.Pointer, nil}, {8, ir.I64, nil}}
		case is(under, types.IsComplex):
			return []leaf{{0, typ, nil}, {typ.Bytes(), typ, nil}}
		case typ != ir.Void:
			return []leaf{{0, typ, nil}}
		}
	case *types.Pointer:
		return []leaf{{0, ir.Pointer, nil}}
	case *types.Signature:
		return []leaf{{0, ir.Function, nil}}
	case *types.Slice:
		return []leaf{{0, ir.Pointer, nil}, {8, ir.I64, nil}, {16, ir.I64, nil}}
	case *types.Struct:
		for i, offset := range Offsets(under) {
			add(under.Field(i).Type(), offset)
		}
		return leaves
	case *types.Array:
		if sizeOf(under) == 0 {
			return nil
		}
		if l.isLarge(under) {
			return []leaf{{0, ir.Pointer, under}}
		}
		for i := range under.Len() {
			add(under.Elem(), i*sizeOf(under.Elem()))
		}
		return leaves
	}
	l.refuseType(t)
	return nil
}

func (l *lowerer) isLarge(t *types.Array) bool {
	return sizeOf(t) != 0 && t.Len()*int64(len(l.leavesOf(t.Elem()))) > mostLeavesOfArray
}

// field returns a field of a struct's value.
func (l *lowerer) field(v value, t *types.Struct, index int) value {
	for i := range index {
		v = v[len(l.leavesOf(t.Field(i).Type())):]
	}
	return v[:len(l.leavesOf(t.Field(index).Type()))]
}

// take removes a value from the start of a list of leaves.
func (l *lowerer) take(leaves *[]*ir.Value, t types.Type) value {
	n := len(l.leavesOf(t))
	first := slices.Clone((*leaves)[:n])
	*leaves = (*leaves)[n:]
	return first
}

// HasPointers reports whether a value may hold a pointer of Go. A Ptr is none.
func HasPointers(t types.Type) bool {
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return t.Info()&(types.IsNumeric|types.IsBoolean) == 0
	case *types.Array:
		return t.Len() > 0 && HasPointers(t.Elem())
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(f *types.Var) bool { return HasPointers(f.Type()) })
	}
	return true
}

func (l *lowerer) constant(c *ssa.Const) value {
	leaves := l.leavesOf(c.Type())
	switch {
	case c.Value == nil:
		return l.zero(leaves)
	case is(c.Type(), types.IsString):
		text := constant.StringVal(c.Value)
		return value{l.New(ir.Text, ir.Pointer, ir.Detail{Text: text}), l.Int(int64(len(text)))}
	case is(c.Type(), types.IsComplex):
		return value{l.number(leaves[0].typ, constant.Real(c.Value)), l.number(leaves[0].typ, constant.Imag(c.Value))}
	}
	return value{l.number(leaves[0].typ, c.Value)}
}

func (l *lowerer) number(t ir.Type, c constant.Value) *ir.Value {
	switch {
	case t == ir.Bool && constant.BoolVal(c):
		return l.Const(t, 1)
	case t == ir.Bool:
		return l.Const(t, 0)
	case t == ir.F32:
		x, _ := constant.Float32Val(constant.ToFloat(c))
		return l.Float(t, float64(x)+0) // no constant of Go rounds to -0
	case t == ir.F64:
		x, _ := constant.Float64Val(constant.ToFloat(c))
		return l.Float(t, x+0)
	}
	x, fits := constant.Int64Val(constant.ToInt(c))
	if !fits {
		large, _ := constant.Uint64Val(constant.ToInt(c))
		x = int64(large)
	}
	return l.Const(t, x)
}

func (l *lowerer) zero(leaves []leaf) value {
	v := make(value, len(leaves))
	for i, leaf := range leaves {
		if leaf.large != nil {
			v[i] = l.newLocal("an array", leaf.large)
			l.storeZero(v[i], leaf.large)
		} else {
			v[i] = l.Const(leaf.typ, 0)
		}
	}
	return v
}

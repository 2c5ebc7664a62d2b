package lower

import (
	"go/types"

	"golang.org/x/tools/go/ssa"

	"github.com/unimem/unimem/internal/translate/ir"
)

// A sequence is anything that can be indexed.
type sequence struct {
	first, length, capacity *ir.Value
	elem                    types.Type
	limitName               string // what Go's panics call the capacity
}

// sequenceOf takes a slice, a string, an array, or a pointer to an array.
func (l *lowerer) sequenceOf(v value, t types.Type) sequence {
	inMemory := func(p *ir.Value, t *types.Array) sequence {
		return sequence{l.part(p, 0, t), l.Int(t.Len()), l.Int(t.Len()), t.Elem(), "length"}
	}
	switch t := t.Underlying().(type) {
	case *types.Slice:
		return sequence{v[0], v[1], v[2], t.Elem(), "capacity"}
	case *types.Pointer:
		return inMemory(l.needNotNil(v[0]), t.Elem().Underlying().(*types.Array))
	case *types.Array:
		if l.isLarge(t) {
			return inMemory(v[0], t)
		}
		p := l.newLocal("an array", t)
		l.store(p, t, v)
		return inMemory(p, t)
	}
	return sequence{v[0], v[1], v[1], types.Typ[types.Byte], "length"}
}

// checkBound has Go's own words, in which a negative index stands without the limit.
func (l *lowerer) checkBound(op ir.Op, index, limit *ir.Value, before, after string) {
	marker := ir.FirstUnsigned
	if index.Type.IsSigned() {
		marker = ir.FirstSigned
	}
	l.Check(l.CompareUnsigned(op, index, limit), before+marker+after, l.Convert(index, ir.I64), l.Convert(limit, ir.I64))
}

func unlessNegative(text string) string { return ir.UnlessNegative + text + ir.UnlessNegative }

func (f *frame) indexAddress(x, index ssa.Value) *ir.Value {
	s, i := f.sequenceOf(f.valueOf(x), x.Type()), f.scalar(index)
	f.checkBound(ir.Less, i, s.length, "index out of range [", "]"+unlessNegative(" with length "+ir.Second))
	return f.element(s.first, f.Convert(i, ir.I64), s.elem)
}

func (f *frame) slice(instr *ssa.Slice) value {
	const before = "slice bounds out of range ["
	s := f.sequenceOf(f.valueOf(instr.X), instr.X.Type())
	ofCapacity := "]" + unlessNegative(" with "+s.limitName+" "+ir.Second)
	next := unlessNegative(ir.Second)
	low, high, limit, afterLow := f.Int(0), s.length, s.capacity, ":"+next+"]"
	switch {
	case instr.Max != nil:
		high, limit, afterLow = f.scalar(instr.High), f.scalar(instr.Max), ":"+next+":]"
		f.checkBound(ir.LessEqual, limit, s.capacity, before+"::", ofCapacity)
		f.checkBound(ir.LessEqual, high, limit, before+":", ":"+next+"]")
	case instr.High != nil:
		high = f.scalar(instr.High)
		f.checkBound(ir.LessEqual, high, s.capacity, before+":", ofCapacity)
	}
	if instr.Low != nil {
		low = f.scalar(instr.Low)
		f.checkBound(ir.LessEqual, low, high, before, afterLow)
	}
	low, high, limit = f.Convert(low, ir.I64), f.Convert(high, ir.I64), f.Convert(limit, ir.I64)
	result := value{f.Element(s.first, low, sizeOf(s.elem)), f.Op(ir.Sub, high, low), f.Op(ir.Sub, limit, low)}
	return result[:len(f.leavesOf(instr.Type()))]
}

func (f *frame) arrayOfSlice(instr *ssa.SliceToArrayPointer) *ir.Value {
	s, array := f.valueOf(instr.X), pointee(instr).Underlying().(*types.Array)
	if array.Len() == 0 { // and nil stays nil
		return s[0]
	}
	const text = "cannot convert slice with length " + ir.Second + " to array or pointer to array with length " + ir.FirstSigned
	n := f.Int(array.Len())
	f.Check(f.CompareUnsigned(ir.LessEqual, n, s[1]), text, n, s[1])
	return f.part(s[0], 0, array)
}

package lower

import (
	"fmt"
	"go/token"
	"go/types"
	"math"

	"github.com/unimem/unimem/internal/translate/ir"
	"github.com/unimem/unimem/internal/translate/source"
)

var plainOps = map[token.Token]ir.Op{
	token.ADD: ir.Add, token.SUB: ir.Sub, token.MUL: ir.Mul, token.QUO: ir.Div, token.REM: ir.Rem,
	token.AND: ir.And, token.OR: ir.Or, token.XOR: ir.Xor,
}

// binary takes the type of x.
func (l *lowerer) binary(op token.Token, t types.Type, x, y value) value {
	switch op {
	case token.EQL:
		return value{l.equal(t, x, y)}
	case token.NEQ:
		return value{l.Op(ir.Not, l.equal(t, x, y))}
	case token.LSS:
		return value{l.order(ir.Less, x, y)}
	case token.LEQ:
		return value{l.order(ir.LessEqual, x, y)}
	case token.GTR:
		return value{l.order(ir.Less, y, x)}
	case token.GEQ:
		return value{l.order(ir.LessEqual, y, x)}
	case token.SHL, token.SHR:
		return value{l.shift(op, x[0], y[0])}
	case token.AND_NOT:
		return value{l.Op(ir.And, x[0], l.complement(y[0]))}
	}
	switch {
	case is(t, types.IsString):
		l.refuse("a kernel cannot join strings, which allocates", "write bytes to a slice")
	case is(t, types.IsComplex):
		return l.complexArithmetic(plainOps[op], x, y)
	case is(t, types.IsInteger) && (op == token.QUO || op == token.REM):
		return value{l.divide(plainOps[op], x[0], y[0])}
	}
	return value{l.Op(plainOps[op], x[0], y[0])}
}

func (l *lowerer) complement(x *ir.Value) *ir.Value { return l.Op(ir.Xor, x, l.Const(x.Type, -1)) }

// each applies an operation to each leaf.
func (l *lowerer) each(op ir.Op, x value) value {
	result := make(value, len(x))
	for i := range x {
		result[i] = l.Op(op, x[i])
	}
	return result
}

// order compares numbers, or strings.
func (l *lowerer) order(op ir.Op, x, y value) *ir.Value {
	if x[0].Type == ir.Pointer {
		return l.Compare(op, l.callLibrary(source.Support, "compareStrings", x, y)[0][0], l.Int(0))
	}
	return l.Compare(op, x[0], y[0])
}

func (l *lowerer) equal(t types.Type, x, y value) *ir.Value {
	all := l.Const(ir.Bool, 1)
	switch under := t.Underlying().(type) {
	case *types.Struct:
		for i := range under.NumFields() {
			if field := under.Field(i); field.Name() != "_" {
				all = l.Op(ir.And, all, l.equal(field.Type(), l.field(x, under, i), l.field(y, under, i)))
			}
		}
		return all
	case *types.Array:
		if l.isLarge(under) {
			return l.equalArrays(under, x[0], y[0])
		}
		for x, y := []*ir.Value(x), []*ir.Value(y); len(x) > 0; {
			all = l.Op(ir.And, all, l.equal(under.Elem(), l.take(&x, under.Elem()), l.take(&y, under.Elem())))
		}
		return all
	}
	switch {
	case is(t, types.IsString):
		return l.order(ir.Equal, x, y)
	case is(t, types.IsComplex):
		all = l.Compare(ir.Equal, x[1], y[1])
	}
	return l.Op(ir.And, all, l.Compare(ir.Equal, x[0], y[0])) // of a slice only the pointer, since the other is nil
}

func (l *lowerer) equalArrays(t *types.Array, x, y *ir.Value) *ir.Value {
	all := l.newLocal("equal", types.Typ[types.Bool])
	l.Store(all, l.Const(ir.Bool, 1))
	l.repeat(t.Len(), func(i *ir.Value) {
		at := func(array *ir.Value) value { return l.loadUnchanging(l.element(array, i, t.Elem()), t.Elem()) }
		same := l.equal(t.Elem(), at(x), at(y))
		l.Store(all, l.Op(ir.And, l.Load(all, ir.Bool), same))
	})
	return l.Load(all, ir.Bool)
}

func (l *lowerer) shift(op token.Token, x, count *ir.Value) *ir.Value {
	if count.Type.IsSigned() {
		l.Check(l.Compare(ir.LessEqual, l.Const(count.Type, 0), count), "negative shift amount")
	}
	last := l.Const(x.Type, 8*x.Type.Bytes()-1)
	fits := l.CompareUnsigned(ir.LessEqual, count, last)
	count = l.Op(ir.And, l.Convert(count, x.Type), last)
	switch {
	case op == token.SHL:
		return l.Select(fits, l.Op(ir.Shl, x, count), l.Const(x.Type, 0))
	case x.Type.IsSigned():
		return l.Op(ir.Shr, x, l.Select(fits, count, last))
	}
	return l.Select(fits, l.Op(ir.Shr, x, count), l.Const(x.Type, 0))
}

func (l *lowerer) divide(op ir.Op, x, y *ir.Value) *ir.Value {
	l.Check(l.Op(ir.Not, l.Compare(ir.Equal, y, l.Const(y.Type, 0))), "integer divide by zero")
	return l.Op(op, x, y)
}

// complexArithmetic multiplies and divides in float64, as Go's compiler does.
func (l *lowerer) complexArithmetic(op ir.Op, x, y value) value {
	if op == ir.Add || op == ir.Sub {
		return value{l.Op(op, x[0], y[0]), l.Op(op, x[1], y[1])}
	}
	t := x[0].Type
	x, y = l.convertEach(x, ir.F64), l.convertEach(y, ir.F64)
	if op == ir.Div {
		return l.convertEach(l.callLibrary(source.Support, "divideComplex", x, y)[0], t)
	}
	re := l.Op(ir.Sub, l.Op(ir.Mul, x[0], y[0]), l.Op(ir.Mul, x[1], y[1]))
	im := l.Op(ir.Add, l.Op(ir.Mul, x[0], y[1]), l.Op(ir.Mul, x[1], y[0]))
	return l.convertEach(value{re, im}, t)
}

func (l *lowerer) convertEach(x value, to ir.Type) value {
	result := make(value, len(x))
	for i := range x {
		result[i] = l.Convert(x[i], to)
	}
	return result
}

func (l *lowerer) convert(x value, from, to types.Type) value {
	switch {
	case is(from, types.IsString) && is(to, types.IsString):
		return x
	case !is(from, types.IsNumeric) || !is(to, types.IsNumeric):
		l.refuse(fmt.Sprintf("a kernel cannot convert %s to %s, which may allocate", TypeName(from), TypeName(to)),
			"index the string, or copy it to a slice")
	case is(from, types.IsFloat) && is(to, types.IsInteger):
		return value{l.truncate(x[0], l.leavesOf(to)[0].typ)}
	}
	return l.convertEach(x, l.leavesOf(to)[0].typ)
}

// truncate converts a float to an integer. Go leaves open what happens out of range, and this does what it does on amd64.
func (l *lowerer) truncate(x *ir.Value, to ir.Type) *ir.Value {
	switch to {
	case ir.I32, ir.I64:
		bits := 8*to.Bytes() - 1
		fits := l.Compare(ir.Less, l.pure(x.Type, "magnitude($0)", x), l.Float(x.Type, math.Ldexp(1, int(bits))))
		return l.Select(fits, l.Convert(x, to), l.Const(to, -1<<bits))
	case ir.U32:
		return l.Convert(l.truncate(x, ir.I64), to)
	case ir.U64:
		half := l.Float(x.Type, 1<<63)
		upper := l.Op(ir.Or, l.truncate(l.Op(ir.Sub, x, half), ir.I64), l.Int(math.MinInt64))
		return l.Convert(l.Select(l.Compare(ir.Less, x, half), l.truncate(x, ir.I64), upper), to)
	}
	return l.Convert(l.truncate(x, ir.I32), to)
}

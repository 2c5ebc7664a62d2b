package ir

import "math"

// fold returns an earlier value that v is known to equal, or nil. It may instead turn v into a simpler operation.
// It leaves arithmetic on floats alone.
func fold(v *Value) *Value {
	switch v.Op {
	case Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr:
		return foldArithmetic(v)
	case Equal, Less, LessEqual:
		foldComparison(v)
	case Neg:
		if x := v.Args[0]; x.Op == Const && v.Type.IsInteger() {
			v.becomeConst(-x.Int)
		}
	case Not:
		switch x := v.Args[0]; x.Op {
		case Const:
			v.becomeConst(1 - x.Int)
		case Not:
			return x.Args[0]
		}
	case Select:
		if cond := v.Args[0]; cond.Op == Const {
			return v.Args[2-cond.Int]
		}
	case Unfused:
		if x := v.Args[0]; x.Op == Const || x.Op == Unfused || x.Op == Convert || x.Op == Intrinsic {
			return x
		}
	case Convert:
		return foldConversion(v)
	case Offset, Element, Within:
		return foldAddress(v)
	}
	return nil
}

func (v *Value) becomeConst(x int64) {
	v.Op, v.Args, v.Detail = Const, nil, Detail{Int: v.Type.wrap(x)}
}

func (v *Value) becomeBool(x bool) {
	if x {
		v.becomeConst(1)
	} else {
		v.becomeConst(0)
	}
}

func foldArithmetic(v *Value) *Value {
	if v.Type.IsFloat() {
		return nil
	}
	commutes := v.Op == Add || v.Op == Mul || v.Op == And || v.Op == Or || v.Op == Xor
	if commutes && v.Args[0].Op == Const {
		v.Args[0], v.Args[1] = v.Args[1], v.Args[0]
	}
	x, y := v.Args[0], v.Args[1]
	divides := v.Op == Div || v.Op == Rem
	switch {
	case y.Op != Const || (divides && y.Int == 0): // such a division follows a check that fails
	case x.Op == Const:
		v.becomeConst(evaluate(v.Op, v.Type.IsSigned(), x.Int, y.Int))
	case y.Int == 0 && (v.Op == Mul || v.Op == And):
		return y
	case y.Int == 0, y.Int == 1 && (v.Op == Mul || v.Op == Div || (v.Op == And && v.Type == Bool)):
		return x
	}
	return nil
}

func evaluate(op Op, signed bool, x, y int64) int64 {
	switch op {
	case Add:
		return x + y
	case Sub:
		return x - y
	case Mul:
		return x * y
	case And:
		return x & y
	case Or:
		return x | y
	case Xor:
		return x ^ y
	}
	if signed {
		return evaluateBySign(op, x, y)
	}
	return int64(evaluateBySign(op, uint64(x), uint64(y)))
}

func evaluateBySign[T int64 | uint64](op Op, x, y T) T {
	switch op {
	case Div:
		return x / y
	case Rem:
		return x % y
	case Shl:
		return x << uint64(y)
	}
	return x >> uint64(y)
}

func foldComparison(v *Value) {
	x, y := v.Args[0], v.Args[1]
	switch {
	case x.Type.IsFloat():
	case x == y || (x.Op == Const && y.Is(x.Int)):
		v.becomeBool(v.Op != Less)
	case x.Op == Const && y.Op == Const && x.Type.IsSigned():
		v.becomeBool(v.Op != Equal && x.Int < y.Int)
	case x.Op == Const && y.Op == Const:
		v.becomeBool(v.Op != Equal && uint64(x.Int) < uint64(y.Int))
	case v.Op == Equal && ((x.isNeverNil() && y.Is(0)) || (y.isNeverNil() && x.Is(0))):
		v.becomeBool(false)
	case v.Op == LessEqual && x.Is(0) && !x.Type.IsSigned():
		v.becomeBool(true)
	}
}

func (v *Value) isNeverNil() bool {
	return v.Op == Within || v.Op == Variable || v.Op == Closure || (v.Op == Offset && v.Args[0].isNeverNil())
}

func foldConversion(v *Value) *Value {
	x := v.Args[0]
	switch {
	case x.Type == v.Type:
		return x
	case v.Type == F32 && x.Op == Intrinsic:
		narrow(v, x)
	case !v.Type.IsInteger() || !x.Type.IsInteger():
	case x.Op == Const:
		v.becomeConst(x.Int)
	case x.Op == Convert && x.Args[0].Type.IsInteger() && x.Type.Bytes() >= v.Type.Bytes():
		v.Args[0] = x.Args[0]
		return foldConversion(v)
	}
	return nil
}

// narrow computes float32(math.F(float64(x))) in float32, since Go has no other way to write that.
func narrow(v, call *Value) {
	if call.Builtin.Narrow == "" {
		return
	}
	var args []*Value
	for _, a := range call.Args {
		x := math.Float64frombits(uint64(a.Int))
		switch {
		case a.Op == Convert && a.Args[0].Type == F32:
			args = append(args, a.Args[0])
		case a.Op == Const && float64(float32(x)) == x:
			args = append(args, a)
		default:
			return
		}
	}
	v.Op, v.Args, v.Builtin = Intrinsic, args, &Builtin{Code: call.Builtin.Narrow}
}

func foldAddress(v *Value) *Value {
	p := v.Args[0]
	if v.Op == Element && (v.Args[1].Op == Const || v.Int == 0) {
		v.Op, v.Int, v.Args = Offset, v.Int*v.Args[1].Int, v.Args[:1]
	}
	switch {
	case v.Op == Offset && v.Int == 0, v.Op == Within && p.Op == Within && p.Int == v.Int:
		return p
	case v.Op == Offset && p.Op == Offset:
		v.Int, v.Args[0] = v.Int+p.Int, p.Args[0]
	}
	return nil
}

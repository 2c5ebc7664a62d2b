package ir

import "math"

// A Builder appends values to a block. It leaves out those whose result it knows.
type Builder struct {
	Func  *Func
	Block *Block
	Site  *Site
}

// New appends any operation.
func (b *Builder) New(op Op, t Type, d Detail, args ...*Value) *Value {
	v := b.Func.newValue(b.Block, op, t, d, append([]*Value(nil), args...)...)
	v.Site = b.Site
	if same := fold(v); same != nil {
		return same
	}
	b.Block.Values = append(b.Block.Values, v)
	return v
}

// Const returns an integer, a Bool, or with 0 the zero of any type.
func (b *Builder) Const(t Type, x int64) *Value { return b.New(Const, t, Detail{Int: t.wrap(x)}) }

// Int returns a constant of Go's type int.
func (b *Builder) Int(x int64) *Value { return b.Const(I64, x) }

// Float returns a constant, which must be exact in its type.
func (b *Builder) Float(t Type, x float64) *Value {
	return b.New(Const, t, Detail{Int: int64(math.Float64bits(x))})
}

// Op returns an operation whose result has the type of its first argument.
func (b *Builder) Op(op Op, args ...*Value) *Value { return b.New(op, args[0].Type, Detail{}, args...) }

// Compare returns an Equal, a Less or a LessEqual.
func (b *Builder) Compare(op Op, x, y *Value) *Value { return b.New(op, Bool, Detail{}, x, y) }

// CompareUnsigned compares integers as U64, so a negative one counts as larger than any length.
func (b *Builder) CompareUnsigned(op Op, x, y *Value) *Value {
	return b.Compare(op, b.Convert(x, U64), b.Convert(y, U64))
}

func (b *Builder) Convert(x *Value, to Type) *Value { return b.New(Convert, to, Detail{}, x) }

func (b *Builder) Select(cond, yes, no *Value) *Value {
	return b.New(Select, yes.Type, Detail{}, cond, yes, no)
}

func (b *Builder) Offset(p *Value, bytes int64) *Value {
	return b.New(Offset, Pointer, Detail{Int: bytes}, p)
}

func (b *Builder) Element(p, index *Value, bytes int64) *Value {
	return b.New(Element, Pointer, Detail{Int: bytes}, p, index)
}

func (b *Builder) Within(p *Value, bytes int64) *Value {
	return b.New(Within, Pointer, Detail{Int: bytes}, p)
}

func (b *Builder) Load(p *Value, t Type) *Value { return b.New(Load, t, Detail{}, p) }

func (b *Builder) Store(p, x *Value) { b.New(Store, Void, Detail{}, p, x) }

// Check panics with a text unless cond is true.
func (b *Builder) Check(cond *Value, text string, args ...*Value) {
	if !cond.Is(1) {
		b.New(Check, Void, Detail{Text: text}, append([]*Value{cond}, args...)...)
	}
}

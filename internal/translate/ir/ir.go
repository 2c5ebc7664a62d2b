// Package ir is the form in which a kernel is analysed: one function, with every call inlined, in which each value is a
// single number or pointer and is assigned once. Where paths join, a value called a phi takes the value of the path that
// was followed.
//
// Package lower builds it with every variable in memory. [Func.Optimise] then moves variables into values, which shows
// where each pointer comes from. The analyses rest on that: [Func.TracePointers] finds what the kernel reads and writes, and
// [Func.HoistChecks] finds the loops that can run without their bounds checks.
package ir

import (
	"go/token"
	"slices"
)

// A Type is that of one value.
type Type uint8

const (
	Void Type = iota
	Bool
	I8
	I16
	I32
	I64
	U8
	U16
	U32
	U64
	F32
	F64
	Pointer
	Function // no such value may be left when the code is written out
)

func (t Type) IsSigned() bool  { return I8 <= t && t <= I64 }
func (t Type) IsInteger() bool { return I8 <= t && t <= U64 }
func (t Type) IsFloat() bool   { return t == F32 || t == F64 }

// Bytes returns the size of a value in memory.
func (t Type) Bytes() int64 {
	return [...]int64{Bool: 1, I8: 1, U8: 1, I16: 2, U16: 2, I32: 4, U32: 4, F32: 4, I64: 8, U64: 8, F64: 8, Pointer: 8, Function: 8}[t]
}

// wrap cuts an integer to the type's width, and extends it again.
func (t Type) wrap(x int64) int64 {
	spare := 64 - 8*t.Bytes()
	if t.IsSigned() {
		return x << spare >> spare
	}
	return int64(uint64(x) << spare >> spare)
}

// An Op is what a value computes.
type Op uint8

const (
	// These depend on nothing but their arguments.

	Const Op = iota // Int, which for a float is the bits of a float64
	Add             // integers wrap around
	Sub
	Mul
	Div // of integers: the divisor is not 0
	Rem // likewise
	And
	Or
	Xor
	Shl // the count is less than the width
	Shr // likewise
	Neg
	Not
	Equal
	Less
	LessEqual
	Select  // the second argument if the first is true, and otherwise the third
	Convert // between numbers; a float is within the integer's range. Also between a Pointer and a U64
	Unfused // its argument, which may not be fused with the operations that use it

	Index     // of the call of At
	Fields    // the address of the kernel's struct, which nothing writes
	Variable  // the address of Local
	Text      // the address of the bytes of Text
	Offset    // a pointer plus Int bytes
	Element   // a pointer plus an index times Int bytes
	Within    // a pointer that is not nil, and from which only the next Int bytes can be reached
	Closure   // the function Aux, with the variables that it captures
	Intrinsic // see Builtin, which may have an effect

	// These depend on their place.

	Phi     // has an argument for each predecessor of its block
	Load    // from a pointer
	Store   // its second argument, at its first
	Copy    // to a pointer from another, a number of words of type Word. The two may overlap
	Clear   // at a pointer, a number of words of type Word
	Declare // a new instance of Local begins
	Check   // panics with Text unless its first argument is true. The others are for that text
	Call    // of a function value that is not known yet, which is its first argument. Aux is for whoever inlines it
)

// In the Text of a Check, these bytes stand for its second and third arguments.
const (
	FirstSigned   = "\x01"
	FirstUnsigned = "\x02"
	Second        = "\x03"
	BothAsString  = "\x04" // an address and a length
	// UnlessNegative stands before and after a part that is left out if the first is signed and negative.
	UnlessNegative = "\x05"
)

// A Value is one operation, and its result if it has one.
type Value struct {
	ID   int
	Op   Op
	Type Type
	Args []*Value
	Detail
	Block *Block
	Site  *Site

	replacement *Value
}

// Detail is what some operations need besides their arguments.
type Detail struct {
	Int     int64
	Word    Type
	Text    string
	Local   *Local
	Builtin *Builtin
	Aux     any
}

// A Site is a place in the program's own source, with the calls that lead there.
type Site struct {
	Pos      token.Pos
	Function string
	Caller   *Site
}

// A Local is memory that a thread has to itself, or shares with its thread block.
type Local struct {
	Name         string
	Bytes, Align int64
	Shared       bool
}

// Words returns how many of 8 bytes the Local takes if it is shared.
func (l *Local) Words() int64 { return max(1, (l.Bytes+7)/8) }

// A Builtin is an operation that CUDA C++ supplies.
type Builtin struct {
	// Code is an expression, in which $0 stands for the first argument, and so on.
	Code string
	// Narrow, unless it is empty, does the same on float32, where Code works on float64.
	Narrow string
	Effect Effect
	// Ordered is set for an atomic operation that also orders other memory.
	Ordered bool
}

// An Effect is what a Builtin does besides giving a result.
type Effect uint8

const (
	Pure       Effect = iota
	Reads             // atomically, at its first argument
	Updates           // likewise
	Cooperates        // with other threads
	Prints
)

// A Block is values that run in order. It ends the thread if it has no successor. If it has two, Cond chooses the first.
type Block struct {
	ID           int
	Values       []*Value // the phis come first
	Preds, Succs []*Block
	Cond         *Value

	dominator    *Block
	dominated    []*Block
	enter, leave int // the times of a walk over the tree of dominators
}

// A Func is a kernel.
type Func struct {
	// Blocks starts with the entry. After Optimise, each comes before those that it dominates.
	Blocks []*Block

	values, blocks int // how many have been made
}

// Size returns how many values have been made.
func (f *Func) Size() int { return f.values }

// NewBlock adds an empty block.
func (f *Func) NewBlock() *Block {
	b := &Block{ID: f.blocks}
	f.blocks++
	f.Blocks = append(f.Blocks, b)
	return b
}

func (f *Func) newValue(b *Block, op Op, t Type, d Detail, args ...*Value) *Value {
	f.values++
	return &Value{ID: f.values, Op: op, Type: t, Args: args, Detail: d, Block: b}
}

// Values visits all values.
func (f *Func) Values(yield func(*Value) bool) {
	for _, b := range f.Blocks {
		for _, v := range b.Values {
			if !yield(v) {
				return
			}
		}
	}
}

// Jump adds a successor, which has no phis yet.
func (b *Block) Jump(to *Block) {
	b.Succs = append(b.Succs, to)
	to.Preds = append(to.Preds, b)
}

// Phis returns the block's phis.
func (b *Block) Phis() []*Value {
	n := slices.IndexFunc(b.Values, func(v *Value) bool { return v.Op != Phi })
	if n < 0 {
		return b.Values
	}
	return b.Values[:n]
}

// Panics reports whether the block ends with a check that always fails.
func (b *Block) Panics() bool {
	return len(b.Values) > 0 && b.Values[len(b.Values)-1].alwaysFails()
}

func (v *Value) alwaysFails() bool { return v.Op == Check && v.Args[0].Is(0) }

// CutAt removes v, and moves what follows it to a new block. The old block is left with no successor.
func (f *Func) CutAt(v *Value) (rest *Block) {
	b, rest := v.Block, f.NewBlock()
	i := slices.Index(b.Values, v)
	rest.takeEnd(b, b.Values[i+1:])
	b.Values, b.Succs, b.Cond = b.Values[:i:i], nil, nil
	return rest
}

// takeEnd appends values of another block, and takes over that block's successors.
func (b *Block) takeEnd(other *Block, values []*Value) {
	for _, v := range values {
		v.Block = b
	}
	b.Values = append(b.Values, values...)
	b.Succs, b.Cond = other.Succs, other.Cond
	for _, s := range b.Succs {
		s.Preds[slices.Index(s.Preds, other)] = b
	}
}

// Is reports whether v is a constant with these bits.
func (v *Value) Is(x int64) bool { return v.Op == Const && v.Int == x }

// IsPure reports whether v depends on nothing but its arguments, and has no effect.
func (v *Value) IsPure() bool {
	return v.Op < Intrinsic || (v.Op == Intrinsic && v.Builtin.Effect == Pure)
}

// CannotFail reports whether v may run anywhere after its arguments, even before the checks that precede it.
func (v *Value) CannotFail() bool {
	divides := (v.Op == Div || v.Op == Rem) && v.Type.IsInteger()
	return (v.IsPure() && !divides) || v.loadsField()
}

func (v *Value) hasEffect() bool { return !v.IsPure() && v.Op != Phi && v.Op != Load }

func (v *Value) does(e Effect) bool { return v.Op == Intrinsic && v.Builtin.Effect == e }

// Does reports whether some Builtin of the kernel has an effect.
func (f *Func) Does(e Effect) bool {
	return f.anyValue(func(v *Value) bool { return v.does(e) })
}

func (f *Func) anyValue(is func(*Value) bool) bool {
	return slices.ContainsFunc(f.Blocks, func(b *Block) bool { return slices.ContainsFunc(b.Values, is) })
}

func (v *Value) current() *Value {
	for v.replacement != nil {
		v = v.replacement
	}
	return v
}

func (v *Value) updateArgs() {
	for i, a := range v.Args {
		v.Args[i] = a.current()
	}
}

// applyReplacements removes the values that have been replaced, from their blocks and from their users.
func (f *Func) applyReplacements() {
	for _, b := range f.Blocks {
		b.Values = slices.DeleteFunc(b.Values, func(v *Value) bool { return v.replacement != nil })
		for _, v := range b.Values {
			v.updateArgs()
		}
		if b.Cond != nil {
			b.Cond = b.Cond.current()
		}
	}
}

// An Error is something that a kernel may not do.
type Error struct {
	Site *Site
	// Problem says what is wrong, and Remedy what to do instead. Each is a clause with no full stop.
	Problem, Remedy string
}

func (e *Error) Error() string { return e.Problem + "; " + e.Remedy }

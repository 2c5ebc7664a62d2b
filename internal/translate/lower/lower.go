// Package lower turns a kernel's method, with all that it calls, into one function of package ir.
//
// It spells out what Go means: each check that can panic, and what shifts, divisions and conversions give at their edges.
// A value of Go becomes a list of numbers and pointers, as layout.go describes. Every call is inlined.
package lower

import (
	"fmt"
	"go/types"

	"golang.org/x/tools/go/ssa"

	"github.com/unimem/unimem/internal/translate/ir"
	"github.com/unimem/unimem/internal/translate/source"
)

type lowerer struct {
	ir.Builder
	program *source.Program
	layouts map[types.Type][]leaf
	orders  map[*ssa.Function][][]ssa.Instruction // by the index of a block
	// functions has what the variables hold that are set to a function once and for all, by their addresses.
	functions map[*ir.Value]value
}

// Kernel lowers and optimises a method At or Run. The error is an [ir.Error].
func Kernel(program *source.Program, method *ssa.Function) (f *ir.Func, err error) {
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case *ir.Error:
			f, err = nil, failure
		default:
			panic(failure)
		}
	}()
	f = new(ir.Func)
	l := &lowerer{
		Builder: ir.Builder{Func: f, Block: f.NewBlock()},
		program: program,
		layouts: map[types.Type][]leaf{}, orders: map[*ssa.Function][][]ssa.Instruction{}, functions: map[*ir.Value]value{},
	}
	receiver := l.loadUnchanging(l.New(ir.Fields, ir.Pointer, ir.Detail{}), method.Signature.Recv().Type())
	var argument value
	if method.Name() == "At" {
		argument = value{l.New(ir.Index, ir.I64, ir.Detail{})}
	} else {
		argument = l.callLibrary(source.GPU, "thisThread")[0]
	}
	l.inline(&call{fn: method}, []value{receiver, argument}, nil)
	f.Optimise()
	for l.inlinePendingCalls() {
		f.Optimise()
	}
	return f, nil
}

// refuse ends the translation.
func (l *lowerer) refuse(problem, remedy string) {
	panic(&ir.Error{Site: l.Site, Problem: problem, Remedy: remedy})
}

func (l *lowerer) refuseType(t types.Type) {
	problem := fmt.Sprintf("a kernel cannot use a value of type %s", TypeName(t))
	if types.IsInterface(t) {
		l.refuse(problem+", which is an interface", "use a type parameter, or a number that tells the cases apart")
	}
	l.refuse(problem, "use numbers, structs, arrays, slices and pointers")
}

// TypeName leaves out the names of packages.
func TypeName(t types.Type) string {
	return types.TypeString(t, func(*types.Package) string { return "" })
}

// newLocal returns the address of new memory, whose content is undefined.
func (l *lowerer) newLocal(name string, t types.Type) *ir.Value {
	return l.declare(localOf(name, t))
}

func localOf(name string, t types.Type) *ir.Local {
	return &ir.Local{Name: name, Bytes: sizeOf(t), Align: source.Sizes.Alignof(t)}
}

func (l *lowerer) declare(local *ir.Local) *ir.Value {
	l.New(ir.Declare, ir.Void, ir.Detail{Local: local})
	return l.addressOf(local)
}

func (l *lowerer) addressOf(local *ir.Local) *ir.Value {
	return l.Within(l.New(ir.Variable, ir.Pointer, ir.Detail{Local: local}), local.Bytes)
}

// branch ends the block with a choice between two new ones.
func (l *lowerer) branch(cond *ir.Value) (yes, no *ir.Block) {
	yes, no = l.Func.NewBlock(), l.Func.NewBlock()
	l.Block.Cond = cond
	l.Block.Jump(yes)
	l.Block.Jump(no)
	return yes, no
}

// repeat emits a loop whose index rises from 0 up to n.
func (l *lowerer) repeat(n int64, body func(index *ir.Value)) {
	counter, header := l.newLocal("index", types.Typ[types.Int]), l.Func.NewBlock()
	l.Store(counter, l.Int(0))
	l.Block.Jump(header)
	l.Block = header
	index := l.Load(counter, ir.I64)
	turn, done := l.branch(l.Compare(ir.Less, index, l.Int(n)))
	l.Block = turn
	body(index)
	l.Store(counter, l.Op(ir.Add, index, l.Int(1)))
	l.Block.Jump(header)
	l.Block = done
}

func (l *lowerer) pure(t ir.Type, code string, args ...*ir.Value) *ir.Value {
	return l.New(ir.Intrinsic, t, ir.Detail{Builtin: &ir.Builtin{Code: code}}, args...)
}

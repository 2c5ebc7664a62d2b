package lower

import (
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/unimem/unimem/internal/translate/ir"
	"github.com/unimem/unimem/internal/translate/source"
)

// allocate makes a Local even of what Go would put on the heap. [ir.Pointers.Verify] finds out whether that is sound.
func (f *frame) allocate(alloc *ssa.Alloc, rest []ssa.Instruction) *ir.Value {
	if local := f.locals[alloc]; local != nil { // see loopVariable
		return f.addressOf(local)
	}
	f.locals[alloc] = localOf(variableName(alloc), pointee(alloc))
	address := f.declare(f.locals[alloc])
	if initialStore(alloc, rest) == nil {
		f.storeZero(address, pointee(alloc))
	}
	return address
}

// loopVariable returns nil, or the address that a phi stands for.
//
// Each turn of a loop with three clauses has its own variables. If the address of one is taken, package ssa has one Alloc
// before the loop, one before the third clause, and a phi of the two. That would keep the variable in memory. So both get the
// same Local, which is declared anew in each turn, unless the third clause might tell the difference.
func (f *frame) loopVariable(phi *ssa.Phi) *ir.Value {
	var first, next *ssa.Alloc
	for _, edge := range phi.Edges {
		alloc, ok := edge.(*ssa.Alloc)
		switch {
		case !ok || len(phi.Edges) != 2 || !phi.Pos().IsValid() || alloc.Pos() != phi.Pos():
			return nil
		case f.locals[alloc] != nil:
			first = alloc
		default:
			next = alloc
		}
	}
	if first == nil || next == nil {
		return nil
	}
	clause := next.Block().Instrs[slices.Index(next.Block().Instrs, ssa.Instruction(next)):]
	if slices.ContainsFunc(clause, mayUseEarlierTurn) {
		return nil
	}
	f.locals[next] = f.locals[first]
	return f.declare(f.locals[first])
}

// mayUseEarlierTurn reports whether an instruction of a third clause may follow a pointer that the loop's body has made.
func mayUseEarlierTurn(instr ssa.Instruction) bool {
	isUnknown := func(address ssa.Value) bool {
		switch wholeOf(address).(type) {
		case *ssa.Alloc, *ssa.Parameter, *ssa.FreeVar:
			return false
		}
		return true
	}
	switch instr := instr.(type) {
	case *ssa.UnOp:
		return instr.Op == token.MUL && isUnknown(instr.X)
	case *ssa.Store:
		return isUnknown(instr.Addr)
	case *ssa.Call:
		callee := instr.Common().StaticCallee()
		return callee == nil || callee.Pkg == nil || callee.Pkg.Pkg.Path() != source.GPU
	case *ssa.Alloc, *ssa.BinOp, *ssa.Convert, *ssa.Field, *ssa.FieldAddr, *ssa.Jump:
		return false
	}
	return true
}

func variableName(alloc *ssa.Alloc) string {
	switch alloc.Comment {
	case "complit", "slicelit":
		return "a composite literal"
	case "varargs":
		return "the arguments of a variadic call"
	}
	return alloc.Comment
}

// initialStore returns the first use of a variable among some instructions, if that stores all of it.
func initialStore(alloc *ssa.Alloc, instrs []ssa.Instruction) *ssa.Store {
	var operands []*ssa.Value
	for _, instr := range instrs {
		operands = instr.Operands(operands[:0])
		if slices.ContainsFunc(operands, func(v *ssa.Value) bool { return *v == alloc }) {
			if store, ok := instr.(*ssa.Store); ok && store.Addr == alloc && store.Val != alloc {
				return store
			}
			break
		}
	}
	return nil
}

func (f *frame) lowerStore(store *ssa.Store) {
	t := pointee(store.Addr)
	address := f.needNotNil(f.scalar(store.Addr))
	if c, ok := store.Val.(*ssa.Const); ok && c.Value == nil {
		f.storeZero(address, t)
		return
	}
	v := f.valueOf(store.Val)
	f.store(address, t, v)

	// A function literal that captures such a variable keeps it in memory until the literal is inlined, and that may wait for
	// a call of the variable. So the optimiser alone might never find out what it holds.
	alloc, _ := store.Addr.(*ssa.Alloc)
	if _, isFunction := t.Underlying().(*types.Signature); isFunction && alloc != nil {
		if initialStore(alloc, alloc.Block().Instrs) == store && isOnlyRead(alloc, store) {
			f.functions[address] = v
		}
	}
}

// isOnlyRead reports whether a variable is only loaded, also by the literals that capture it, but for one store.
func isOnlyRead(address ssa.Value, but *ssa.Store) bool {
	for _, user := range *address.Referrers() {
		switch user := user.(type) {
		case *ssa.MakeClosure:
			for i, binding := range user.Bindings {
				if binding == address && !isOnlyRead(user.Fn.(*ssa.Function).FreeVars[i], nil) {
					return false
				}
			}
		case *ssa.UnOp:
			if user.Op != token.MUL {
				return false
			}
		default:
			if user != but {
				return false
			}
		}
	}
	return true
}

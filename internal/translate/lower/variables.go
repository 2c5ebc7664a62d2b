package lower

import (
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/unimem/unimem/internal/translate/ir"
)

// allocate makes a Local even of what Go would put on the heap. [ir.Pointers.Verify] finds out whether that is sound.
func (f *frame) allocate(alloc *ssa.Alloc, rest []ssa.Instruction) *ir.Value {
	key := variable{alloc.Pos(), alloc.Comment}
	local := f.variables[key]
	if local == nil || !key.pos.IsValid() {
		local = localOf(variableName(alloc), pointee(alloc))
		f.variables[key] = local
	}
	address := f.declare(local)
	if initialStore(alloc, rest) == nil {
		f.storeZero(address, pointee(alloc))
	}
	return address
}

// startTurn moves the variable of a for clause to the Local that it has in the condition and the body. The post statement works
// on the next turn's variable, so it needs another Local. That one is declared again, which ends the life of pointers to it.
func (f *frame) startTurn(first *ssa.Alloc) *ir.Value {
	between, t := f.variables[variable{first.Pos(), first.Comment}], pointee(first)
	address := f.newLocal(first.Comment, t)
	f.store(address, t, f.loadUnchanging(f.addressOf(between), t))
	f.declare(between)
	return address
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

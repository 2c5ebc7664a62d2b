package lower

import (
	"fmt"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/unimem/unimem/internal/translate/ir"
	"github.com/unimem/unimem/internal/translate/source"
)

// A frame is one inlined call. Phis and results pass through memory, which the optimiser removes.
type frame struct {
	*lowerer
	call      *call
	values    map[ssa.Value]value
	tuples    map[ssa.Value][]value
	blocks    []*ir.Block // by the index of the function's block
	phis      map[*ssa.Phi]*ir.Local
	variables map[variable]*ir.Local
	// leave ends a block that returns.
	leave func(results []value)
}

// A variable may have several Allocs: one before its loop, and one for each further turn.
type variable struct {
	pos  token.Pos
	name string
}

func (f *frame) lowerBlocks() {
	fn := f.call.fn
	for range fn.Blocks {
		f.blocks = append(f.blocks, f.Func.NewBlock())
	}
	f.Block.Jump(f.blocks[0])
	order := f.orderOf(fn)
	for _, b := range fn.DomPreorder() {
		f.Block = f.blocks[b.Index]
		for instrs := order[b.Index]; len(instrs) > 0; instrs = instrs[1:] {
			f.moveTo(instrs[0].Pos())
			f.lower(instrs[0], instrs[1:])
		}
	}
}

// moveTo sets the site of what follows. Code of the library counts as a part of its call.
func (f *frame) moveTo(pos token.Pos) {
	if f.call.name != "" && pos.IsValid() {
		f.Site = &ir.Site{Pos: pos, Function: f.call.name, Caller: f.call.site}
	}
}

func (f *frame) valueOf(v ssa.Value) value {
	switch v := v.(type) {
	case *ssa.Const:
		return f.constant(v)
	case *ssa.Global: // of the library, such as binary.BigEndian. It has no bytes
		return value{f.newLocal(v.Name(), pointee(v))}
	case *ssa.Function:
		return value{f.New(ir.Closure, ir.Function, ir.Detail{Aux: v})}
	}
	return f.values[v]
}

func (f *frame) valuesOf(list []ssa.Value) []value {
	values := make([]value, len(list))
	for i, v := range list {
		values[i] = f.valueOf(v)
	}
	return values
}

func (f *frame) scalar(v ssa.Value) *ir.Value { return f.valueOf(v)[0] }

func pointee(p ssa.Value) types.Type { return p.Type().Underlying().(*types.Pointer).Elem() }

// lower takes an instruction, and those that follow it in its block.
func (f *frame) lower(instr ssa.Instruction, rest []ssa.Instruction) {
	switch instr := instr.(type) {
	case *ssa.RunDefers:
	case *ssa.Jump:
		f.jump(instr.Block(), 0)
	case *ssa.If:
		yes, no := f.branch(f.scalar(instr.Cond))
		f.Block = yes
		f.jump(instr.Block(), 0)
		f.Block = no
		f.jump(instr.Block(), 1)
	case *ssa.Return:
		f.leave(f.valuesOf(instr.Results))
	case *ssa.Panic:
		f.panicWith(instr.X)
	case *ssa.Store:
		f.lowerStore(instr)
	case *ssa.Call:
		if f.tuples[instr] = f.lowerCall(instr.Common()); len(f.tuples[instr]) == 1 {
			f.values[instr] = f.tuples[instr][0]
		}
	case *ssa.Next:
		state := f.valueOf(instr.Iter)
		f.tuples[instr] = f.callLibrary(source.Support, "nextRune", state[:2], state[2:])
	case ssa.Value:
		f.values[instr] = f.compute(instr, rest)
	default:
		f.refuse("a kernel cannot do this", "use numbers, structs, arrays, slices and pointers")
	}
}

func (f *frame) jump(from *ssa.BasicBlock, successor int) {
	to := from.Succs[successor]
	for _, instr := range to.Instrs {
		phi, ok := instr.(*ssa.Phi)
		if !ok {
			break
		}
		if f.phis[phi] == nil {
			f.phis[phi] = localOf(phi.Comment, phi.Type())
			f.declare(f.phis[phi])
		}
		f.store(f.addressOf(f.phis[phi]), phi.Type(), f.valueOf(phi.Edges[slices.Index(to.Preds, from)]))
	}
	f.Block.Jump(f.blocks[to.Index])
}

func (f *frame) compute(v ssa.Value, rest []ssa.Instruction) value {
	switch v := v.(type) {
	case *ssa.Phi: // a block comes after one of its predecessors at least
		if first, ok := v.Edges[0].(*ssa.Alloc); ok && first.Pos() == v.Pos() && first.Pos().IsValid() {
			return value{f.startTurn(first)}
		}
		return f.load(f.addressOf(f.phis[v]), v.Type())
	case *ssa.Alloc:
		return value{f.allocate(v, rest)}
	case *ssa.UnOp:
		return f.unary(v, rest)
	case *ssa.BinOp:
		return f.binary(v.Op, v.X.Type(), f.valueOf(v.X), f.valueOf(v.Y))
	case *ssa.Convert:
		return f.convert(f.valueOf(v.X), v.X.Type(), v.Type())
	case *ssa.ChangeType:
		return f.valueOf(v.X)
	case *ssa.Extract:
		return f.tuples[v.Tuple][v.Index]
	case *ssa.Field:
		return f.field(f.valueOf(v.X), v.X.Type().Underlying().(*types.Struct), v.Field)
	case *ssa.FieldAddr:
		offset := Offsets(pointee(v.X).Underlying().(*types.Struct))[v.Field]
		return value{f.part(f.needNotNil(f.scalar(v.X)), offset, pointee(v))}
	case *ssa.Index:
		return f.loadUnchanging(f.indexAddress(v.X, v.Index), v.Type())
	case *ssa.IndexAddr:
		return value{f.indexAddress(v.X, v.Index)}
	case *ssa.Slice:
		return f.slice(v)
	case *ssa.SliceToArrayPointer:
		return value{f.arrayOfSlice(v)}
	case *ssa.MakeClosure:
		return value{f.New(ir.Closure, ir.Function, ir.Detail{Aux: v.Fn}, slices.Concat(f.valuesOf(v.Bindings)...)...)}
	case *ssa.Range: // over a string: its two leaves, and the address of a position
		position := f.newLocal("position", types.Typ[types.Int])
		f.Store(position, f.Int(0))
		return slices.Concat(f.valueOf(v.X), value{position})
	case *ssa.MakeInterface:
		if isOnlyForPanic(v) {
			return f.valueOf(v.X)
		}
		f.moveTo(placeOfUse(v))
		f.refuseType(v.Type())
	}
	f.refuse(fmt.Sprintf("a kernel cannot compute this value of type %s", TypeName(v.Type())), "compute it before the launch")
	return nil
}

// placeOfUse serves for a conversion that has no place of its own.
func placeOfUse(v ssa.Value) token.Pos {
	if users := *v.Referrers(); !v.Pos().IsValid() && len(users) > 0 {
		return users[0].Pos()
	}
	return v.Pos()
}

func (f *frame) unary(v *ssa.UnOp, rest []ssa.Instruction) value {
	x := f.valueOf(v.X)
	switch v.Op {
	case token.SUB:
		return f.each(ir.Neg, x)
	case token.NOT:
		return f.each(ir.Not, x)
	case token.XOR:
		return value{f.complement(x[0])}
	case source.Converted:
		if is(v.Type(), types.IsFloat|types.IsComplex) {
			return f.each(ir.Unfused, x)
		}
		return x
	}
	if function := f.functions[x[0]]; function != nil {
		return function
	}
	// One copy may overlap its source, but an earlier leaf's store could change the source of a later one.
	if isOnlyStoredElsewhere(v, rest) && len(f.leavesOf(v.Type())) == 1 {
		return f.loadUnchanging(f.needNotNil(x[0]), v.Type())
	}
	return f.load(f.needNotNil(x[0]), v.Type())
}

// isOnlyStoredElsewhere reports whether a load is the right side of a plain assignment of an array, which needs no third copy.
func isOnlyStoredElsewhere(load *ssa.UnOp, rest []ssa.Instruction) bool {
	_, isArray := load.Type().Underlying().(*types.Array)
	_, isStore := rest[0].(*ssa.Store)
	return isArray && isStore && slices.Equal(*load.Referrers(), rest[:1])
}

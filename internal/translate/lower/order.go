package lower

import (
	"go/ast"
	"go/token"
	"slices"
	"sort"

	"golang.org/x/tools/go/ssa"
)

// Go's specification leaves open whether x + f() reads x before or after the call, which may change x. Package ssa reads it
// before, and Go's compiler after. A kernel must give the same result on the go device as elsewhere, so this file follows the
// compiler: within a statement, a call comes before all that it does not need.

func (l *lowerer) orderOf(fn *ssa.Function) [][]ssa.Instruction {
	if order := l.orders[fn]; order != nil {
		return order
	}
	statements := statementsOf(fn.Syntax())
	order := make([][]ssa.Instruction, len(fn.Blocks))
	for i, b := range fn.Blocks {
		order[i] = slices.Clone(b.Instrs)
		for j, instr := range b.Instrs {
			if statement := statements.around(instr.Pos()); statement != nil && comesEarly(instr) {
				moveAhead(order[i][:j+1], statement)
			}
		}
	}
	l.orders[fn] = order
	return order
}

// comesEarly reports whether the compiler computes a value before the rest of its statement.
func comesEarly(instr ssa.Instruction) bool {
	switch instr.(type) {
	case *ssa.Call, *ssa.Slice:
		return true
	}
	return false
}

// statements are the simple statements of a function and the expressions of the others, in order.
type statements []ast.Node

func statementsOf(syntax ast.Node) (found statements) {
	if syntax == nil {
		return nil
	}
	ast.Inspect(syntax, func(n ast.Node) bool {
		switch n.(type) {
		case ast.Expr, *ast.AssignStmt, *ast.ReturnStmt, *ast.ValueSpec:
			if n != syntax {
				found = append(found, n)
			}
			return n == syntax
		}
		return true
	})
	slices.SortStableFunc(found, func(a, b ast.Node) int { return int(a.Pos() - b.Pos()) })
	return found
}

func (s statements) around(pos token.Pos) ast.Node {
	i := sort.Search(len(s), func(i int) bool { return s[i].Pos() > pos }) - 1
	if i < 0 || pos >= s[i].End() {
		return nil
	}
	return s[i]
}

// moveAhead moves the last instruction ahead of those of its statement that neither it nor an earlier call needs.
func moveAhead(instrs []ssa.Instruction, statement ast.Node) {
	first := len(instrs) - 1
	for i, instr := range slices.Backward(instrs) {
		pos := instr.Pos()
		if _, isPhi := instr.(*ssa.Phi); isPhi || (pos.IsValid() && (pos < statement.Pos() || pos >= statement.End())) {
			break
		}
		if pos.IsValid() {
			first = i
		}
	}
	var early, late []ssa.Instruction
	needed := map[ssa.Value]bool{}
	for _, instr := range slices.Backward(instrs[first:]) {
		v, _ := instr.(ssa.Value)
		store, isStore := instr.(*ssa.Store) // to a composite literal
		if !comesEarly(instr) && !needed[v] && (!isStore || !needed[wholeOf(store.Addr)]) {
			late = append(late, instr)
			continue
		}
		early = append(early, instr)
		for _, operand := range instr.Operands(nil) {
			if *operand != nil {
				needed[*operand], needed[wholeOf(*operand)] = true, true
			}
		}
	}
	reversed := slices.Concat(late, early)
	slices.Reverse(reversed)
	copy(instrs[first:], reversed)
}

// wholeOf returns the address of the variable of which v addresses a part, or v itself.
func wholeOf(v ssa.Value) ssa.Value {
	switch v := v.(type) {
	case *ssa.FieldAddr:
		return wholeOf(v.X)
	case *ssa.IndexAddr:
		return wholeOf(v.X)
	}
	return v
}

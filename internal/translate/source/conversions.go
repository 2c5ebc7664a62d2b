package source

import (
	"go/ast"
	"go/token"
	"go/types"
)

// Converted is the operator of an [ssa.UnOp] whose operand has just been converted explicitly. Go rounds a float there, even
// if its type stays the same, so it may not be fused with what follows. Package ssa drops such a conversion. It also folds
// float64(T(0.1)) without rounding to T. The operator is free for this, since kernels have no channels.
const Converted = token.ARROW

// markConversions rewrites T(x) to T(<-T(x)), where T may be a type of floating point.
func (p *Program) markConversions(body *ast.BlockStmt) {
	var conversions []*ast.CallExpr
	for n := range ast.Preorder(body) {
		if call, ok := n.(*ast.CallExpr); ok && p.info.Types[call.Fun].IsType() {
			if result := p.info.Types[call]; result.Value == nil && mayRound(result.Type) {
				conversions = append(conversions, call)
			}
		}
	}
	for _, call := range conversions {
		inner := *call
		marked := &ast.UnaryExpr{OpPos: call.Lparen, Op: Converted, X: &inner}
		p.info.Types[&inner], p.info.Types[marked] = p.info.Types[call], p.info.Types[call]
		call.Args = []ast.Expr{marked}
	}
}

func mayRound(t types.Type) bool {
	if _, ok := types.Unalias(t).(*types.TypeParam); ok {
		return true
	}
	basic, ok := t.Underlying().(*types.Basic)
	return ok && basic.Info()&(types.IsFloat|types.IsComplex) != 0
}

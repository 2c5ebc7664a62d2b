package source

import (
	"go/ast"
	"go/types"
)

// dropOperandsOfSizeof replaces the x of unsafe.Sizeof(x) and Alignof(x) by a zero of its type. Go does not evaluate x, but
// package ssa does where the size depends on a type parameter. So Sizeof(*p) would panic for a nil p.
func (p *Program) dropOperandsOfSizeof(body *ast.BlockStmt) {
	for n := range ast.Preorder(body) {
		call, ok := n.(*ast.CallExpr)
		if !ok || p.info.Types[call].Value != nil {
			continue
		}
		name, _ := ast.Unparen(call.Fun).(*ast.Ident)
		if selector, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok {
			name = selector.Sel
		}
		if f, ok := p.info.Uses[name].(*types.Builtin); ok && (f.Name() == "Sizeof" || f.Name() == "Alignof") {
			zero := &ast.Ident{NamePos: call.Lparen, Name: "nil"}
			p.info.Uses[zero] = types.Universe.Lookup("nil")
			p.info.Types[zero] = types.TypeAndValue{Type: p.info.TypeOf(call.Args[0])}
			call.Args[0] = zero
		}
	}
}

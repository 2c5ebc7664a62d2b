package source

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// A Refusal says why a kernel cannot use a declaration.
type Refusal struct {
	Pos token.Pos // of the cause, which may be in another declaration
	// Problem says what is wrong, and Remedy what to do instead. Each is a clause with no full stop.
	Problem, Remedy string
}

func (r *Refusal) Error() string { return r.Problem + "; " + r.Remedy }

// RefusalOf says why a function that has no body and no Directive has none.
func (p *Program) RefusalOf(fn *ssa.Function) *Refusal {
	if r := p.refused[declared(fn)]; r != nil {
		return r
	}
	return &Refusal{fn.Pos(), fn.Name() + " has no body in Go", "write a version for kernels in Go"}
}

func (p *Program) noteDeclarations(files []*ast.File) {
	for _, file := range files {
		for _, decl := range file.Decls {
			switch decl := decl.(type) {
			case *ast.FuncDecl:
				p.declarations[p.info.Defs[decl.Name]] = decl.Type
				p.noteDirective(decl)
			case *ast.GenDecl:
				p.noteSpecs(decl)
			}
		}
	}
	delete(p.declarations, nil)
}

func (p *Program) noteSpecs(decl *ast.GenDecl) {
	var values *ast.ValueSpec // a constant with no value repeats the last one's
	for _, spec := range decl.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			p.declarations[p.info.Defs[spec.Name]] = spec
		case *ast.ValueSpec:
			if values == nil || spec.Values != nil {
				values = spec
			}
			for _, name := range spec.Names {
				if c, ok := p.info.Defs[name].(*types.Const); ok {
					p.declarations[c] = values
				}
			}
		}
	}
}

// keepValidFunctions removes what package ssa must not see.
func (p *Program) keepValidFunctions(files []*ast.File) {
	for _, file := range files {
		file.Decls = slices.DeleteFunc(file.Decls, func(decl ast.Decl) bool {
			fn, isFunc := decl.(*ast.FuncDecl)
			if !isFunc {
				return decl.(*ast.GenDecl).Tok == token.VAR && p.IsOwn(decl.Pos())
			}
			object := p.info.Defs[fn.Name]
			if object == nil || (fn.Recv == nil && fn.Name.Name == "init") {
				return true
			}
			if fn.Body == nil {
				return false
			}
			if p.refused[object] = p.inspect(fn); p.refused[object] != nil {
				fn.Body = nil
			} else {
				p.dropOperandsOfSizeof(fn.Body)
				p.markConversions(fn.Body)
			}
			return false
		})
	}
}

// refusalOfObject looks at an object's declaration, and at those that it needs. It leaves out the bodies of functions.
func (p *Program) refusalOfObject(object types.Object) *Refusal {
	if fn, ok := object.(*types.Func); ok {
		object = fn.Origin()
	}
	decl := p.declarations[object]
	r, seen := p.refusals[decl]
	if decl == nil || seen {
		return r
	}
	// A declaration may need itself. Those on the way back to it are not settled until it is.
	p.refusals[decl] = nil
	if r = p.inspect(decl); r != nil {
		for other, refusal := range p.refusals {
			if refusal == nil {
				delete(p.refusals, other)
			}
		}
		p.refusals[decl] = r
	}
	return r
}

// inspect returns the first thing within a declaration that a kernel cannot use.
func (p *Program) inspect(decl ast.Node) (first *Refusal) {
	ast.Inspect(decl, func(n ast.Node) bool {
		if first != nil {
			return false
		}
		if e, ok := n.(ast.Expr); ok && p.info.Types[e].Value != nil {
			first = p.refusalOfConstant(e)
			return false
		}
		first = p.refusalOfNode(n)
		return true
	})
	if first != nil {
		return first
	}
	for _, err := range p.typeErrors {
		if decl.Pos() <= err.Pos && err.Pos < decl.End() {
			problem, _, _ := strings.Cut(err.Msg, "\n")
			return &Refusal{err.Pos, problem, registerIt}
		}
	}
	return nil
}

// refusalOfConstant looks at the constants and types that a constant expression names. Package types gives the expression
// a value even if their declarations have errors. All else there is never run, so it may be anything.
func (p *Program) refusalOfConstant(e ast.Expr) *Refusal {
	for n := range ast.Preorder(e) {
		name, _ := n.(*ast.Ident)
		switch object := p.info.Uses[name].(type) {
		case *types.Const, *types.TypeName:
			if r := p.refusalOfObject(object); r != nil {
				return r
			}
		}
	}
	return nil
}

const (
	registerIt = "give gpu.Register every file that declares something that the kernel uses"
	useScratch = "use a local array, or give the kernel a slice to work in"
)

func (p *Program) refusalOfNode(n ast.Node) *Refusal {
	switch n := n.(type) {
	case *ast.GoStmt:
		return &Refusal{n.Pos(), "a kernel cannot start a goroutine", "launch more threads instead"}
	case *ast.DeferStmt:
		return &Refusal{n.Pos(), "a kernel cannot defer a call", "make the call before each return"}
	case *ast.SelectStmt, *ast.SendStmt, *ast.ChanType:
		return &Refusal{n.Pos(), "a kernel cannot use a channel", "pass data in a slice, and count with gpu.Add"}
	case *ast.MapType:
		return &Refusal{n.Pos(), "a kernel cannot use a map", "use a sorted slice, or a hash table in a slice"}
	case *ast.SelectorExpr:
		return p.refusalOfImported(n)
	case *ast.Ident:
		return p.refusalOfName(n)
	}
	return nil
}

func (p *Program) refusalOfImported(n *ast.SelectorExpr) *Refusal {
	qualifier, _ := n.X.(*ast.Ident)
	name, ok := p.info.Uses[qualifier].(*types.PkgName)
	if !ok {
		return nil
	}
	pkg, member := name.Imported(), n.Sel.Name
	_, inLibrary := libraryFile(pkg.Path())
	problem := fmt.Sprintf("a kernel cannot use %s.%s", name.Name(), member)
	switch {
	case pkg == types.Unsafe && member != "Sizeof" && member != "Alignof" && member != "Offsetof":
		return &Refusal{n.Pos(), problem, "use slices, or math.Float32bits and its relatives"}
	case pkg.Path() == "fmt" || pkg.Path() == "log":
		return &Refusal{n.Pos(), problem, "use println, or panic with a constant string"}
	case p.unavailable[pkg]:
		return &Refusal{n.Pos(), problem, "copy what you need, or have the package call gpu.Register if it is yours"}
	case inLibrary && pkg.Scope().Lookup(member) == nil:
		exported := slices.DeleteFunc(pkg.Scope().Names(), func(name string) bool { return !token.IsExported(name) })
		if len(exported) <= 12 {
			return &Refusal{n.Pos(), problem, "of that package it can use only " + strings.Join(exported, ", ")}
		}
		return &Refusal{n.Pos(), problem, "do that before the launch, or write a version for kernels in Go"}
	}
	return nil
}

func (p *Program) refusalOfName(n *ast.Ident) *Refusal {
	switch object := p.info.Uses[n].(type) {
	case nil:
	case *types.Builtin:
		switch object.Name() {
		case "make", "new", "append":
			return &Refusal{n.Pos(), "a kernel cannot allocate, as " + n.Name + " does", useScratch}
		case "recover":
			return &Refusal{n.Pos(), "a kernel cannot recover from a panic", "test for the condition beforehand"}
		}
	case *types.Var:
		if object.Kind() == types.PackageVar && p.IsOwn(object.Pos()) {
			return &Refusal{n.Pos(), "a kernel cannot use the package-level variable " + n.Name,
				"make it a constant, or a field of the kernel"}
		}
	default:
		return p.refusalOfObject(object)
	}
	return nil
}

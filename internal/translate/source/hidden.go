package source

import (
	"fmt"
	"go/ast"
	"go/types"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// A Declaration is a name at the top level of a package, or a method of a type there.
type Declaration struct {
	Package  string // the import path
	Receiver string // the name of a method's type
	Name     string
}

// A HiddenError says that a kernel uses a declaration whose file is not registered, and whose name has another meaning
// without that file.
type HiddenError struct{ Declaration }

func (e *HiddenError) Error() string {
	instead := "Go's own " + e.Name
	if e.Receiver != "" {
		instead = "the " + e.Name + " of an embedded field"
	}
	return fmt.Sprintf("the kernel uses %s of package %s, whose file is not registered, so a GPU would use %s instead; give gpu.Register that file too",
		strings.TrimPrefix(e.Receiver+"."+e.Name, "."), e.Package, instead)
}

func (e *HiddenError) Unwrap() error { return ErrUndeclared }

// CheckMeaning returns a [HiddenError] if a name in a type's method, or in what that needs, meant something else to the Go
// compiler. That is so if the compiler has seen a declaration that hides the one which the registered files lead to.
func (p *Program) CheckMeaning(t types.Type, method string, isCompiled func(Declaration) bool) error {
	c := meaningCheck{Program: p, isCompiled: isCompiled, seen: map[any]bool{}}
	c.selection(t, nil, method)
	c.function(p.Method(t, method))
	return c.err
}

type meaningCheck struct {
	*Program
	isCompiled func(Declaration) bool
	seen       map[any]bool // functions, and the declarations of constants and types
	err        error
}

func (c *meaningCheck) refuseIfCompiled(d Declaration) {
	if c.err == nil && c.isCompiled(d) {
		c.err = &HiddenError{d}
	}
}

func (c *meaningCheck) function(fn *ssa.Function) {
	if c.seen[fn] {
		return
	}
	c.seen[fn] = true
	if object := declared(fn); object != nil {
		c.names(fn.Syntax(), object.Pkg())
		c.selections(fn)
	}
	Build(fn)
	for _, block := range fn.Blocks {
		for _, instruction := range block.Instrs {
			for _, operand := range instruction.Operands(nil) {
				if callee, ok := (*operand).(*ssa.Function); ok {
					c.function(callee)
				}
			}
		}
	}
}

// names checks the predeclared names, such as min.
func (c *meaningCheck) names(decl ast.Node, pkg *types.Package) {
	for n := range ast.Preorder(decl) {
		name, _ := n.(*ast.Ident)
		object := c.info.Uses[name]
		if object != nil && object.Parent() == types.Universe {
			c.refuseIfCompiled(Declaration{Package: pkg.Path(), Name: name.Name})
		} else if needed := c.declarations[object]; needed != nil && !c.seen[needed] {
			c.seen[needed] = true
			c.names(needed, object.Pkg())
		}
	}
}

// selections checks each x.m. The instances of a generic function share their syntax, but not the type of x.
func (c *meaningCheck) selections(fn *ssa.Function) {
	for n := range ast.Preorder(fn.Syntax()) {
		selector, _ := n.(*ast.SelectorExpr)
		if s := c.info.Selections[selector]; s != nil {
			t := types.Unalias(s.Recv())
			if parameter, ok := t.(*types.TypeParam); ok {
				t = fn.TypeArgs()[parameter.Index()]
			}
			c.selection(t, s.Obj().Pkg(), s.Obj().Name())
		}
	}
}

// selection checks the types that are less deeply embedded in t than the one from which the name comes.
func (c *meaningCheck) selection(t types.Type, pkg *types.Package, name string) {
	_, path, _ := types.LookupFieldOrMethod(t, true, pkg, name)
	level := []types.Type{t}
	for range len(path) - 1 {
		var next []types.Type
		for _, t := range level {
			if pointer, ok := t.Underlying().(*types.Pointer); ok {
				t = pointer.Elem()
			}
			if named, ok := types.Unalias(t).(*types.Named); ok && mayHaveMethod(named.Obj(), pkg, name) {
				c.refuseIfCompiled(Declaration{named.Obj().Pkg().Path(), named.Obj().Name(), name})
			}
			if fields, ok := t.Underlying().(*types.Struct); ok {
				for f := range fields.Fields() {
					if f.Embedded() {
						next = append(next, f.Type())
					}
				}
			}
		}
		level = next
	}
}

// mayHaveMethod is false for a type in a function, and for a name that is private to another package than the type's.
func mayHaveMethod(t *types.TypeName, pkg *types.Package, name string) bool {
	return t.Pkg() != nil && t.Parent() == t.Pkg().Scope() && (ast.IsExported(name) || t.Pkg() == pkg)
}

package source

import (
	"cmp"
	"errors"
	"fmt"
	"go/token"
	"go/types"
	"net/url"
	"regexp"
	"strings"
)

// ErrUndeclared is wrapped by the error for a type that no registered file declares.
var ErrUndeclared = errors.New("no registered file declares")

var qualifiedName = regexp.MustCompile(`[\pL\pN_%~+./-]+\.[\pL\pN_·]+`)

// Type finds a type by its name, in which packages have their import paths: example.com/p.sum[example.com/q.Metre].
// The error may be a [Refusal].
func (p *Program) Type(name string) (t types.Type, err error) {
	// Each qualified name becomes an identifier of a scope that has nothing else.
	scope := types.NewPackage("", "")
	expression := qualifiedName.ReplaceAllStringFunc(name, func(qualified string) string {
		named, lookupErr := p.named(qualified)
		err = cmp.Or(err, lookupErr)
		identifier := fmt.Sprint("t", scope.Scope().Len())
		scope.Scope().Insert(types.NewTypeName(token.NoPos, scope, identifier, named))
		return identifier
	})
	if err != nil {
		return nil, err
	}
	result, err := types.Eval(p.Fset, scope, token.NoPos, expression)
	if err != nil {
		return nil, fmt.Errorf("%w all methods that the type arguments of %s need; %s", ErrUndeclared, name, registerIt)
	}
	return result.Type, nil
}

func (p *Program) named(qualified string) (types.Type, error) {
	dot := strings.LastIndexByte(qualified, '.')
	name := qualified[dot+1:]
	importPath, err := url.PathUnescape(qualified[:dot]) // as the linker writes it
	if err != nil {
		return nil, err
	}
	pkg, err := p.Import(importPath)
	if err != nil {
		return nil, err
	}
	object, ok := pkg.Scope().Lookup(name).(*types.TypeName)
	if !ok {
		return nil, fmt.Errorf("%w the type %s at the top level of package %s; embed its file, and call gpu.Register in that package's init. "+
			"If the type is declared in a function, move it out",
			ErrUndeclared, name, importPath)
	}
	if r := p.refusalOfObject(object); r != nil {
		return nil, r
	}
	return object.Type(), nil
}

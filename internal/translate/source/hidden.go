package source

import (
	"fmt"
	"go/types"
	"maps"
	"slices"
	"strings"
)

// A Declaration is a name at the top level of a package, or a method of a type there.
type Declaration struct {
	Package  string // the import path
	Receiver string // the name of a method's type
	Name     string
}

// Hides returns what the registered files mean by a declaration's name, if that is something else which the declaration
// would hide. Otherwise it returns "", as it does for a package that nothing has needed yet.
func (p *Program) Hides(d Declaration) string {
	pkg := p.packages[d.Package]
	if pkg == nil || len(p.registered[d.Package]) == 0 {
		return ""
	}
	if d.Receiver == "" {
		if pkg.Scope().Lookup(d.Name) == nil && types.Universe.Lookup(d.Name) != nil {
			return "Go's own " + d.Name
		}
	} else if receiver, ok := pkg.Scope().Lookup(d.Receiver).(*types.TypeName); ok {
		if _, path, _ := types.LookupFieldOrMethod(receiver.Type(), true, pkg, d.Name); len(path) > 1 {
			return "the " + d.Name + " of an embedded field"
		}
	}
	return ""
}

// WithUnusable returns a Program in which some declarations exist, but as functions that no kernel can use. Each must be
// one that [Program.Hides] something.
func (p *Program) WithUnusable(added ...Declaration) *Program {
	registered := maps.Clone(p.registered)
	for _, d := range added {
		pkg := p.packages[d.Package]
		text := fmt.Sprintf("package %s\nfunc %s %s() { _ }", pkg.Name(), receiverOf(pkg, d), d.Name)
		registered[d.Package] = append(slices.Clip(registered[d.Package]), File{"unusable.go", []byte(text)})
	}
	return NewProgram(registered)
}

func receiverOf(pkg *types.Package, d Declaration) string {
	if d.Receiver == "" {
		return ""
	}
	if named, ok := pkg.Scope().Lookup(d.Receiver).Type().(*types.Named); ok && named.TypeParams().Len() > 0 {
		return "(" + d.Receiver + "[" + strings.Repeat("_,", named.TypeParams().Len()) + "])"
	}
	return "(" + d.Receiver + ")"
}

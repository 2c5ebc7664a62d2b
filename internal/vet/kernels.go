package vet

import (
	"errors"
	"fmt"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/packages"

	"github.com/unimem/unimem/internal/translate/source"
)

// A Package is what unimem build needs to make an image.
type Package struct {
	Dir    string
	Source string // the CUDA C++ of all kernels
	// Release is the version of unimem that the package is built with, or "" if that is a folder on this machine.
	Release string

	registration registration
}

// Registers reports whether the package may give a file of its folder to gpu.Register. The file need not exist yet.
func (p *Package) Registers(name string) bool { return p.registration.mayEmbed(name) }

// Kernels translates the kernels that belong in a package's image, and further instances such as sum[float32]. It fails if
// [Analyzer] would report one of them.
func (l Loader) Kernels(pattern string, instances []string) (*Package, error) {
	roots, err := l.load(false, []string{pattern})
	if err != nil {
		return nil, err
	}
	if len(roots) > 1 {
		return nil, fmt.Errorf("%s matches %d packages, and an image is for one; name the program's main package", pattern, len(roots))
	}
	actions, err := analyze(finder, roots)
	if err != nil {
		return nil, err
	}
	errNone := fmt.Errorf("package %s has no kernels; name one that launches some with package gpu, or name them with --instance", roots[0].PkgPath)
	p := actions[0].Result.(*program)
	if p == nil {
		return nil, errNone
	}
	launches := p.shipped()
	for _, instance := range instances {
		named, err := p.instance(instance)
		if err != nil {
			return nil, fmt.Errorf("instance %q: %w", instance, err)
		}
		launches = append(launches, named...)
	}

	var diagnostics []analysis.Diagnostic
	c := newInspector(p, func(d analysis.Diagnostic) { diagnostics = append(diagnostics, d) })
	if c.check(launches); diagnostics != nil {
		return nil, errors.New(strings.Join(l.describe(p.fset, diagnostics), "\n"))
	}
	joined := c.join(launches)
	if joined == "" {
		return nil, errNone
	}
	return &Package{Dir: roots[0].Dir, Source: joined, Release: release(roots), registration: p.own.Registration}, nil
}

// join gives the same text whatever the order of the launches.
func (c *inspector) join(launches []launch) string {
	sources := map[string]string{}
	for _, l := range launches {
		if k, err := c.translate(l); err == nil {
			sources[k.Symbol] = k.Source
		}
	}
	var joined strings.Builder
	for _, symbol := range slices.Sorted(maps.Keys(sources)) {
		joined.WriteString(sources[symbol])
	}
	return joined.String()
}

// instance takes a type as one of the package's files could write it, with that file's imports.
func (p *program) instance(expression string) (launches []launch, err error) {
	var result types.TypeAndValue
	var at token.Pos
	for _, file := range p.files {
		at = file.Package
		if result, err = types.Eval(p.fset, p.pkg, at, expression); err == nil {
			break
		}
	}
	if typeError, ok := errors.AsType[types.Error](err); ok {
		err = errors.New(typeError.Msg)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; write the type as the package would, such as sum[float32]", err)
	}
	if named, ok := types.Unalias(result.Type).(*types.Named); ok && named.TypeParams().Len() > named.TypeArgs().Len() {
		return nil, errors.New("the type is generic; give its type arguments, as in sum[float32]")
	}
	name := nameOf(result.Type)
	if !result.IsType() || name.Methods == nil {
		return nil, errors.New("this is no kernel; name a type that has At(int) or Run(*gpu.Thread)")
	}
	for _, method := range name.Methods {
		launches = append(launches, launch{Type: name, Method: method, Place: p.fset.Position(at), Kind: declared})
	}
	return launches, nil
}

func release(roots []*packages.Package) string {
	for pkg := range packages.Postorder(roots) {
		if pkg.PkgPath == source.GPU && pkg.Module != nil && pkg.Module.Replace == nil {
			return pkg.Module.Version
		}
	}
	return ""
}

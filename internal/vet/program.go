// Package vet finds a program's kernels in its source, for unimem vet and unimem build.
//
// The analyzer finder sums up each package that depends on package gpu: the files that it registers, and the kernels that
// it launches. It hands those summaries on to the importers as a fact. [Analyzer] then gives the translator the same files and
// type names as the running program would, and reports what comes back. [Loader.Kernels] returns the translations instead.
package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"reflect"
	"slices"

	"golang.org/x/tools/go/analysis"

	"github.com/unimem/unimem/internal/translate/source"
)

var finder = &analysis.Analyzer{
	Name:       "findkernels",
	Doc:        "find the files that packages register, and the kernels that they launch",
	Run:        find,
	FactTypes:  []analysis.Fact{new(summaries)},
	ResultType: reflect.TypeFor[*program](),
}

// A summary is what other packages need to know of one. Its fields are exported for package gob.
type summary struct {
	Path         string // as runtimePath gives it
	Registration registration
	Uses         []use // within generic declarations, and in terms of their type parameters
	Launches     []launch
	Ignored      []string // the types that have ignoreDirective
}

// summaries is the fact of a package. It also covers the package's dependencies, since a driver hands on the facts of direct
// imports alone.
type summaries struct{ Packages []*summary }

func (*summaries) AFact() {}

// A program is a package together with its dependencies.
type program struct {
	own      *summary
	packages []*summary // sorted by path, and with own

	fset  *token.FileSet
	pkg   *types.Package
	files []*ast.File
}

// find returns a nil program for a package that does not depend on package gpu.
func find(pass *analysis.Pass) (any, error) {
	byPath, usesGPU := map[string]*summary{}, pass.Pkg.Path() == source.GPU
	for _, imported := range pass.Pkg.Imports() {
		var fact summaries
		usesGPU = pass.ImportPackageFact(imported, &fact) || usesGPU
		for _, s := range fact.Packages {
			byPath[s.Path] = s
		}
	}
	if !usesGPU {
		return (*program)(nil), nil
	}
	registered, err := findRegistration(pass)
	if err != nil {
		return nil, err
	}
	p := &program{own: &summary{Path: runtimePath(pass.Pkg), Registration: registered}, fset: pass.Fset, pkg: pass.Pkg, files: pass.Files}
	byPath[p.own.Path] = p.own
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		p.packages = append(p.packages, byPath[path])
	}
	p.findLaunches(pass.TypesInfo)
	pass.ExportPackageFact(&summaries{p.packages})
	return p, nil
}

// runtimePath returns the import path that package reflect gives a package's types.
func runtimePath(pkg *types.Package) string {
	if pkg.Name() == "main" {
		return "main"
	}
	return pkg.Path()
}

// Package source turns the Go files that a program has registered into typed functions of package ssa, in which each
// value is assigned once.
//
// The files are only a part of their packages, and import packages whose source is not at hand. So they are full of type
// errors, which matter only where a kernel reaches them. A function that has one, or that needs a declaration that has one,
// gets a [Refusal] instead of a body. The packages that kernels may import have stand-ins in the folder library.
package source

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path"
	"regexp"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// A File is Go source. Its name is the one that errors show.
type File struct {
	Name string
	Text []byte
}

// Sizes are those of every device.
var Sizes = types.SizesFor("gc", "amd64")

// A Program loads packages when they are first needed. It is not safe for concurrent use.
type Program struct {
	Fset *token.FileSet

	registered map[string][]File // by import path
	packages   map[string]*types.Package
	ssa        *ssa.Program
	info       *types.Info // of all packages

	typeErrors   []types.Error
	declarations map[types.Object]ast.Node // of constants and types, and the signatures of functions
	refusals     map[ast.Node]*Refusal     // of those declarations, once they have been looked at
	refused      map[types.Object]*Refusal // functions
	unavailable  map[*types.Package]bool   // neither registered nor in the library

	libraryFiles map[*token.File]bool
	directives   map[types.Object]*Directive
}

// NewProgram takes the files of each package, by its import path.
func NewProgram(registered map[string][]File) *Program {
	fset := token.NewFileSet()
	return &Program{
		Fset:       fset,
		registered: registered,
		packages:   map[string]*types.Package{},
		ssa:        ssa.NewProgram(fset, ssa.InstantiateGenerics|ssa.BareInits),
		info: &types.Info{
			Types: map[ast.Expr]types.TypeAndValue{}, Instances: map[*ast.Ident]types.Instance{},
			Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{}, Implicits: map[ast.Node]types.Object{},
			Selections: map[*ast.SelectorExpr]*types.Selection{}, Scopes: map[ast.Node]*types.Scope{},
			FileVersions: map[*ast.File]string{},
		},
		declarations: map[types.Object]ast.Node{},
		refusals:     map[ast.Node]*Refusal{},
		refused:      map[types.Object]*Refusal{},
		unavailable:  map[*types.Package]bool{},
		libraryFiles: map[*token.File]bool{},
		directives:   map[types.Object]*Directive{},
	}
}

// Import returns an empty package if there is no source for it. It makes a Program a [types.Importer].
func (p *Program) Import(importPath string) (*types.Package, error) {
	if importPath == "unsafe" {
		return types.Unsafe, nil
	}
	if pkg := p.packages[importPath]; pkg != nil {
		return pkg, nil
	}
	files, err := p.parse(importPath)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		pkg := types.NewPackage(importPath, likelyName(importPath))
		pkg.MarkComplete()
		p.packages[importPath], p.unavailable[pkg] = pkg, true
		p.ssa.CreatePackage(pkg, nil, nil, true)
		return pkg, nil
	}
	pkg := types.NewPackage(importPath, files[0].Name.Name)
	p.packages[importPath] = pkg
	config := types.Config{Importer: p, Sizes: Sizes, Error: p.noteTypeError}
	_ = types.NewChecker(&config, p.Fset, pkg, p.info).Files(files) // config.Error has seen the error
	p.info.InitOrder = nil
	p.noteDeclarations(files)
	p.keepValidFunctions(files)
	p.ssa.CreatePackage(pkg, files, p.info, true)
	return pkg, nil
}

func (p *Program) noteTypeError(err error) {
	typeError, _ := errors.AsType[types.Error](err)
	// In the library, a Directive stands in for the body.
	if p.IsOwn(typeError.Pos) || !strings.HasSuffix(typeError.Msg, "missing function body") {
		p.typeErrors = append(p.typeErrors, typeError)
	}
}

func (p *Program) parse(importPath string) (files []*ast.File, err error) {
	if inLibrary, ok := libraryFile(importPath); ok {
		file, err := parser.ParseFile(p.Fset, inLibrary.Name, inLibrary.Text, parser.SkipObjectResolution|parser.ParseComments)
		if err != nil {
			return nil, err
		}
		p.libraryFiles[p.Fset.File(file.Pos())] = true
		return []*ast.File{file}, nil
	}
	for _, registered := range p.registered[importPath] {
		file, err := parser.ParseFile(p.Fset, registered.Name, registered.Text, parser.SkipObjectResolution)
		if err != nil {
			return nil, fmt.Errorf("a registered file is not Go: %w", err)
		}
		// A folder holds the files of a package, and those of its external tests.
		if strings.HasSuffix(file.Name.Name, "_test") == strings.HasSuffix(importPath, "_test") {
			files = append(files, file)
		}
	}
	return files, nil
}

var majorVersion = regexp.MustCompile(`[/.]v\d+$`)

// likelyName guesses what a package calls itself. A wrong guess only makes an error less helpful.
func likelyName(importPath string) string {
	return strings.TrimPrefix(path.Base(majorVersion.ReplaceAllString(importPath, "")), "go-")
}

// Method returns nil unless a value of type t has the exported method.
func (p *Program) Method(t types.Type, name string) *ssa.Function {
	selection := p.ssa.MethodSets.MethodSet(t).Lookup(nil, name)
	if selection == nil {
		return nil
	}
	return p.ssa.MethodValue(selection)
}

// Build gives a function its body. A package is built only when one of its functions is called, which saves time.
func Build(fn *ssa.Function) {
	if fn.Pkg != nil {
		fn.Pkg.Build()
	}
}

// declared returns the declared function that fn is, or is an instance of. It returns nil for a literal or a wrapper.
func declared(fn *ssa.Function) types.Object {
	if origin := fn.Origin(); origin != nil {
		fn = origin
	}
	if _, ok := fn.Syntax().(*ast.FuncDecl); !ok {
		return nil
	}
	return fn.Object()
}

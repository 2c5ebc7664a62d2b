package vet

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"slices"

	"golang.org/x/tools/go/analysis"

	"github.com/unimem/unimem/internal/translate"
	"github.com/unimem/unimem/internal/translate/source"
)

// An unregistered is a declaration that the translator does not see, in a package that registers other files.
type unregistered struct {
	translate.Declaration
	Place token.Position
	Text  []byte // a file with the imports of the real one, and only this declaration
}

func (r *registration) noteUnregistered(f goFile, pass *analysis.Pass) error {
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, f.Path, f.Text, parser.SkipObjectResolution)
	if err != nil {
		return err
	}
	line := func(n ast.Node) string {
		return string(f.Text[n.Pos()-file.FileStart:n.End()-file.FileStart]) + "\n"
	}
	header := "package " + line(file.Name)
	for _, spec := range file.Imports {
		header += "import " + line(spec)
	}
	for _, decl := range file.Decls {
		for _, name := range declaredNames(decl) {
			d := translate.Declaration{Package: runtimePath(pass.Pkg), Name: name.Name}
			if fn, ok := decl.(*ast.FuncDecl); ok && fn.Recv != nil {
				receiver := declaredReceiver(fn, pass)
				if receiver == nil || !r.has(pass.Fset.Position(receiver.Pos()).Filename) {
					continue
				}
				d.Receiver = receiver.Name()
			} else if repeatsPredeclared(pass.Pkg.Scope().Lookup(d.Name)) {
				continue
			}
			r.Unregistered = append(r.Unregistered, unregistered{d, fset.Position(name.Pos()), []byte(header + line(decl))})
		}
	}
	return nil
}

// repeatsPredeclared is true for a declaration like "type any = interface{}", which changes nothing.
func repeatsPredeclared(object types.Object) bool {
	alias, ok := object.(*types.TypeName)
	if !ok {
		return false
	}
	predeclared, ok := types.Universe.Lookup(alias.Name()).(*types.TypeName)
	return ok && types.Identical(alias.Type(), predeclared.Type())
}

func declaredNames(decl ast.Decl) (names []*ast.Ident) {
	switch decl := decl.(type) {
	case *ast.FuncDecl:
		names = append(names, decl.Name)
	case *ast.GenDecl:
		for _, spec := range decl.Specs {
			switch spec := spec.(type) {
			case *ast.TypeSpec:
				names = append(names, spec.Name)
			case *ast.ValueSpec:
				names = append(names, spec.Names...)
			}
		}
	}
	return names
}

// declaredReceiver returns the type that a method belongs to, or nil.
func declaredReceiver(method *ast.FuncDecl, pass *analysis.Pass) *types.TypeName {
	for node := range ast.Preorder(method.Recv.List[0].Type) {
		if id, ok := node.(*ast.Ident); ok {
			if object := pass.Pkg.Scope().Lookup(id.Name); object != nil {
				if named, ok := types.Unalias(object.Type()).(*types.Named); ok {
					return named.Obj()
				}
			}
		}
	}
	return nil
}

func (p *program) unregistered() (all []unregistered) {
	for _, s := range p.packages {
		all = append(all, s.Registration.Unregistered...)
	}
	return all
}

func (p *program) newTranslator() *translate.Translator {
	compiled := map[translate.Declaration]bool{}
	for _, u := range p.unregistered() {
		compiled[u.Declaration] = true
	}
	t := translate.New(p.registeredFiles(filepath.Base))
	t.IsCompiled = func(d translate.Declaration) bool { return compiled[d] }
	return t
}

// translatorWith returns a translator that also sees one unregistered declaration.
func (p *program) translatorWith(u unregistered) *translate.Translator {
	files := p.registeredFiles(filepath.Base)
	files[u.Package] = append(files[u.Package], translate.File{Name: filepath.Base(u.Place.Filename), Text: u.Text})
	return translate.New(files)
}

var word = regexp.MustCompile(`[\pL\pN_]+`)

// missingFor returns the unregistered declaration whose absence is the cause of a refusal, if there is one.
func (c *inspector) missingFor(l launch) (unregistered, bool) {
	refusal := c.results[l.id()].err
	if refusal == nil { // the kernel has not come as far as the translator
		return unregistered{}, false
	}
	if hidden, ok := errors.AsType[*source.HiddenError](refusal); ok {
		all := c.unregistered()
		return all[slices.IndexFunc(all, func(u unregistered) bool { return u.Declaration == hidden.Declaration })], true
	}
	words := word.FindAllString(refusal.Error(), -1)
	for _, u := range c.unregistered() {
		// The message need not name a method or a predeclared name, since something else may have been taken for it.
		if u.Receiver == "" && types.Universe.Lookup(u.Name) == nil && !slices.Contains(words, u.Name) {
			continue
		}
		if _, err := c.translatorWith(u).Kernel(l.Type.Text, l.Method); err == nil || err.Error() != refusal.Error() {
			return u, true
		}
	}
	return unregistered{}, false
}

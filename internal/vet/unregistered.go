package vet

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"slices"

	"golang.org/x/tools/go/analysis"

	"github.com/unimem/unimem/internal/gokernel"
	"github.com/unimem/unimem/internal/translate"
)

// An unregistered is a declaration that the translator does not see, in a package that registers other files.
//
// Whether it matters to a kernel is found by trial: the kernel is translated again with the declaration added. That takes
// account of exactly the code that the kernel reaches, through type parameters and embedded fields too.
type unregistered struct {
	Package string
	Name    string
	Place   token.Position
	Text    []byte // a file with the imports of the real one, and only this declaration
	// Hides says what the translator may silently take in its place. It is "" if there is nothing else of that name.
	Hides string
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
			u := unregistered{Package: runtimePath(pass.Pkg), Name: name.Name, Place: fset.Position(name.Pos()), Text: []byte(header + line(decl))}
			if fn, ok := decl.(*ast.FuncDecl); ok && fn.Recv != nil {
				if !r.has(fileOfReceiver(fn, pass)) {
					continue
				}
				u.Hides = "the " + u.Name + " of an embedded field"
			} else if types.Universe.Lookup(u.Name) != nil {
				u.Hides = "Go's own " + u.Name
			}
			r.Unregistered = append(r.Unregistered, u)
		}
	}
	return nil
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

// fileOfReceiver returns the file that declares a method's type.
func fileOfReceiver(method *ast.FuncDecl, pass *analysis.Pass) string {
	for node := range ast.Preorder(method.Recv.List[0].Type) {
		if id, ok := node.(*ast.Ident); ok {
			if object := pass.Pkg.Scope().Lookup(id.Name); object != nil {
				return pass.Fset.Position(object.Pos()).Filename
			}
		}
	}
	return ""
}

func (p *program) unregistered(keep func(unregistered) bool) (kept []unregistered) {
	for _, s := range p.packages {
		for _, u := range s.Registration.Unregistered {
			if keep(u) {
				kept = append(kept, u)
			}
		}
	}
	return kept
}

func mayHide(u unregistered) bool { return u.Hides != "" }

// translatorWith returns a translator that also sees some unregistered declarations.
func (p *program) translatorWith(added ...unregistered) *translate.Translator {
	files := p.registeredFiles(filepath.Base)
	for i, u := range added {
		// One declaration may have several names.
		if i == 0 || !slices.Equal(u.Text, added[i-1].Text) {
			files[u.Package] = append(files[u.Package], translate.File{Name: filepath.Base(u.Place.Filename), Text: u.Text})
		}
	}
	return translate.New(files)
}

// checkMeaning reports the unregistered declarations without which a kernel has been translated to another meaning.
func (c *inspector) checkMeaning(l launch, translated *gokernel.Kernel) {
	changes := func(t *translate.Translator) bool {
		k, err := t.Kernel(l.Type.Text, l.Method)
		return err != nil || k.Symbol != translated.Symbol
	}
	suspects := c.unregistered(mayHide)
	if c.withSuspects == nil {
		c.withSuspects = c.translatorWith(suspects...)
	}
	if suspects == nil || !changes(c.withSuspects) {
		return
	}
	for _, u := range suspects {
		if changes(c.translatorWith(u)) {
			c.report(u.Place, fmt.Sprintf("kernel %s uses this %s, whose file is not registered, so a GPU would use %s instead; give gpu.Register %s too",
				l.Type, u.Name, u.Hides, filepath.Base(u.Place.Filename)))
		}
	}
}

var word = regexp.MustCompile(`[\pL\pN_]+`)

// missingFor returns the unregistered declaration whose absence is the cause of a refusal, if there is one.
func (c *inspector) missingFor(l launch) (unregistered, bool) {
	refusal := c.results[l.id()].err
	if refusal == nil { // the kernel has not come as far as the translator
		return unregistered{}, false
	}
	words := word.FindAllString(refusal.Error(), -1)
	for _, u := range c.unregistered(func(u unregistered) bool { return mayHide(u) || slices.Contains(words, u.Name) }) {
		if _, err := c.translatorWith(u).Kernel(l.Type.Text, l.Method); err == nil || err.Error() != refusal.Error() {
			return u, true
		}
	}
	return unregistered{}, false
}

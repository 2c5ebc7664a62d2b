package source

import (
	"embed"
	"go/ast"
	"go/token"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// The library has a file for each package that kernels may import. A type there must have the layout of the real one.
//
//go:embed library/*.go
var library embed.FS

// Import paths in the library.
const (
	rootPath = "github.com/unimem/unimem"
	GPU      = rootPath + "/gpu"
	// Support has the parts of the language that are too long to spell out in package lower.
	Support = "runtime/support"
)

var libraryNames = map[string]string{
	"cmp": "cmp", "encoding/binary": "binary", "slices": "slices", "time": "time",
	"iter": "iter", "math": "math", "math/bits": "bits", "math/cmplx": "cmplx", "sync/atomic": "atomic",
	"golang.org/x/exp/constraints": "constraints", rootPath: "unimem", GPU: "gpu", Support: "support",
}

func libraryFile(importPath string) (file File, ok bool) {
	file.Name = "library/" + libraryNames[importPath] + ".go"
	text, err := library.ReadFile(file.Name)
	file.Text = text
	return file, err == nil
}

// A Directive stands in for the body of a function of the library. It is a comment such as
//
//	//cuda:pure __popcll($0)
//
// The kinds pure, updates and cooperates are effects of package ir, and their code is C++ in which $0 is the first
// argument. The kinds loads and publishes are atomic reads and updates that order other memory. The code of libm names a function
// that also exists for float32, with an f at its end. The kinds convert and shared have no code.
type Directive struct{ Kind, Code string }

func (p *Program) noteDirective(decl *ast.FuncDecl) {
	if decl.Doc == nil {
		return
	}
	if text, ok := strings.CutPrefix(decl.Doc.List[len(decl.Doc.List)-1].Text, "//cuda:"); ok {
		kind, code, _ := strings.Cut(text, " ")
		p.directives[p.info.Defs[decl.Name]] = &Directive{kind, code}
	}
}

// DirectiveOf returns nil for a function that has none.
func (p *Program) DirectiveOf(fn *ssa.Function) *Directive { return p.directives[declared(fn)] }

// IsOwn reports whether a position is in a registered file.
func (p *Program) IsOwn(pos token.Pos) bool {
	return pos.IsValid() && !p.libraryFiles[p.Fset.File(pos)]
}

// Library returns a function of the library.
func (p *Program) Library(importPath, name string) *ssa.Function {
	pkg, err := p.Import(importPath)
	if err != nil {
		panic(err)
	}
	return p.ssa.Package(pkg).Func(name)
}

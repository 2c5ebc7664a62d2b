package vet

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/unimem/unimem/internal/translate/source"
)

// ignoreDirective, in the comment of a declaration, keeps vet quiet about that kernel, or about those that the declaration
// launches.
const ignoreDirective = "//unimem:ignore"

const (
	gpuFor    = source.GPU + ".For"
	gpuLaunch = source.GPU + ".Launch"
	gpuSource = source.GPU + ".Source"
)

// A use is a mention of a generic function, type or method, with its type arguments. A call of gpu.Source counts as one too.
type use struct {
	In, Of    string // declarations, such as example.com/p.Sum and example.com/p.Vector.Scale
	Arguments []typeName
	Doubtful  bool // as for a launch
}

// A launch is a kernel, with the place that has settled its type.
type launch struct {
	Type   typeName
	Method string
	Place  token.Position
	Kind   launchKind
	// A doubtful kernel goes into an image if it can be translated, and is never reported. One example is a kernel that a method
	// of a generic type launches, when nothing calls that method by name.
	Doubtful bool
}

type launchKind int

const (
	launched launchKind = iota // by gpu.For or gpu.Launch
	printed                    // by gpu.Source
	declared                   // in a registered file, whether or not its package launches it
)

func (l launch) id() string { return l.Type.Text + "." + l.Method }

// findLaunches fills in the rest of the package's own summary.
func (p *program) findLaunches(info *types.Info) {
	type start struct {
		use
		pos token.Pos
	}
	var starts []start
	for _, d := range p.declarations(info) {
		if d.ignored {
			p.own.Ignored = append(p.own.Ignored, d.name)
		}
		p.noteMethod(d)
		for node := range ast.Preorder(d.node) {
			u, ok := p.useAt(node, info)
			u.In, u.Doubtful = d.name, u.Doubtful || d.ignored
			switch {
			case !ok:
			case slices.ContainsFunc(u.Arguments, typeName.isGeneric):
				p.own.Uses = append(p.own.Uses, u)
			default:
				starts = append(starts, start{u, node.Pos()})
			}
		}
	}
	f := follower{usesIn: map[string][]use{}, seen: map[string]bool{}}
	for _, s := range p.packages {
		for _, u := range s.Uses {
			f.usesIn[u.In] = append(f.usesIn[u.In], u)
		}
	}
	for _, s := range starts {
		f.follow(s.use, p.fset.Position(s.pos))
	}
	p.own.Launches = append(f.launches, p.declaredKernels(info, f.launches)...)
}

// A declaration is a function, or one specification of a type, variable or constant, at the top level.
type declaration struct {
	node    ast.Node
	object  types.Object // nil for variables and constants
	name    string
	ignored bool
}

// declarations puts those of tests last, so that a kernel which both launch counts as the program's.
func (p *program) declarations(info *types.Info) (all []declaration) {
	var ofTests []declaration
	for _, file := range p.files {
		list := &all
		if isTest(p.fset.Position(file.Package).Filename) {
			list = &ofTests
		}
		add := func(node ast.Node, name *ast.Ident, comments ...*ast.CommentGroup) {
			d := declaration{node: node, object: info.Defs[name], ignored: slices.ContainsFunc(comments, hasIgnoreDirective)}
			if d.object != nil {
				d.name = declarationName(d.object)
			}
			*list = append(*list, d)
		}
		for _, decl := range file.Decls {
			switch decl := decl.(type) {
			case *ast.FuncDecl:
				add(decl, decl.Name, decl.Doc)
			case *ast.GenDecl:
				for _, spec := range decl.Specs {
					switch spec := spec.(type) {
					case *ast.TypeSpec:
						add(spec, spec.Name, decl.Doc, spec.Doc)
					case *ast.ValueSpec:
						add(spec, nil, decl.Doc, spec.Doc)
					}
				}
			}
		}
	}
	return append(all, ofTests...)
}

func isTest(filename string) bool { return strings.HasSuffix(filename, "_test.go") }

func hasIgnoreDirective(comments *ast.CommentGroup) bool {
	return comments != nil && slices.ContainsFunc(comments.List, func(c *ast.Comment) bool {
		return strings.Fields(c.Text)[0] == ignoreDirective
	})
}

func declarationName(object types.Object) string {
	if receiver := receiverOf(object); receiver != nil {
		return qualified(receiver.Obj()) + "." + object.Name()
	}
	return qualified(object)
}

// receiverOf returns nil unless the object is a method of a named type.
func receiverOf(object types.Object) *types.Named {
	fn, ok := object.(*types.Func)
	if !ok || fn.Signature().Recv() == nil {
		return nil
	}
	t := types.Unalias(fn.Signature().Recv().Type())
	if pointer, ok := t.(*types.Pointer); ok {
		t = types.Unalias(pointer.Elem())
	}
	named, _ := t.(*types.Named)
	return named
}

// noteMethod records that each instance of a generic type may have its method called, as through an interface.
func (p *program) noteMethod(d declaration) {
	if receiver := receiverOf(d.object); receiver != nil && receiver.TypeArgs().Len() > 0 {
		p.own.Uses = append(p.own.Uses, use{qualified(receiver.Obj()), d.name, namesOf(receiver.TypeArgs()), true})
	}
}

func namesOf(list *types.TypeList) (names []typeName) {
	for t := range list.Types() {
		names = append(names, nameOf(t))
	}
	return names
}

// useAt leaves out what cannot lead to a launch, since its package does not depend on package gpu.
func (p *program) useAt(node ast.Node, info *types.Info) (u use, ok bool) {
	if call, ok := node.(*ast.CallExpr); ok && len(call.Args) == 1 && calls(call, gpuSource, info) {
		return use{Of: gpuSource, Arguments: []typeName{nameOf(info.TypeOf(call.Args[0]))}}, true
	}
	id, _ := node.(*ast.Ident)
	object, instance := info.Uses[id], info.Instances[id]
	arguments := instance.TypeArgs
	if receiver := receiverOf(object); receiver != nil {
		arguments = receiver.TypeArgs()
	} else if named, ok := types.Unalias(instance.Type).(*types.Named); ok && !isLocal(named.Obj()) {
		object, arguments = named.Obj(), named.TypeArgs()
	}
	if object == nil || arguments.Len() == 0 {
		return u, false
	}
	path := runtimePath(object.Pkg())
	if !slices.ContainsFunc(p.packages, func(s *summary) bool { return s.Path == path }) {
		return u, false
	}
	return use{Of: declarationName(object), Arguments: namesOf(arguments)}, true
}

// A follower goes from uses whose types are all known to the launches that they lead to. It comes to an end because the
// compiler refuses a program that has endlessly many instances.
type follower struct {
	usesIn   map[string][]use
	seen     map[string]bool
	launches []launch
}

func (f *follower) follow(u use, place token.Position) {
	key := fmt.Sprint(u.Of, u.Doubtful)
	for _, argument := range u.Arguments {
		key += "\n" + argument.Text
	}
	if f.seen[key] || slices.ContainsFunc(u.Arguments, typeName.isGeneric) {
		return
	}
	f.seen[key] = true
	switch t := u.Arguments[0]; {
	case u.Of == gpuFor:
		f.launches = append(f.launches, launch{t, "At", place, launched, u.Doubtful})
	case u.Of == gpuLaunch:
		f.launches = append(f.launches, launch{t, "Run", place, launched, u.Doubtful})
	case u.Of == gpuSource && !t.IsInterface && len(t.Methods) > 0:
		f.launches = append(f.launches, launch{t, t.Methods[0], place, printed, u.Doubtful})
	}
	for _, inner := range f.usesIn[u.Of] {
		next := use{Of: inner.Of, Doubtful: u.Doubtful || inner.Doubtful}
		for _, argument := range inner.Arguments {
			next.Arguments = append(next.Arguments, argument.with(u.Arguments))
		}
		f.follow(next, place)
	}
}

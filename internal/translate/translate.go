// Package translate turns a kernel that is written in Go into CUDA C++, and finds out what it reads and writes.
//
// The work passes through four packages. Package source checks the types of the registered files. Package lower inlines
// the kernel's method and all that it calls into one function of package ir. Package ir simplifies and analyses that, and
// package cudac writes it out.
package translate

import (
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/unimem/unimem/internal/gokernel"
	"github.com/unimem/unimem/internal/translate/cudac"
	"github.com/unimem/unimem/internal/translate/ir"
	"github.com/unimem/unimem/internal/translate/lower"
	"github.com/unimem/unimem/internal/translate/source"
)

// A File is Go source. Its name is the one that errors show.
type File = source.File

// A Declaration is a name at the top level of a package, or a method of a type there.
type Declaration = source.Declaration

// These are the errors for types that cannot be kernels, whatever their source. A launch and unimem vet both give them.
var (
	ErrInterface = errors.New("the kernel is in an interface; pass the struct itself, through a type parameter if need be")
	ErrUnnamed   = errors.New("the kernel's type has no name; declare it in a registered file")
)

// ErrPointer is like [ErrInterface], for a pointer that has the method.
func ErrPointer(method string) error {
	return errors.New("the kernel is a pointer, but each thread gets a copy of the struct; pass the struct, and give " +
		method + " a receiver that is no pointer")
}

// A Translator keeps what it has learnt of the registered files. It is not safe for concurrent use.
type Translator struct {
	// IsCompiled reports whether the Go compiler has seen a declaration, be its file registered or not. It may be nil.
	IsCompiled func(Declaration) bool

	// The files of tests count only for kernels that need them. They may have been embedded in a program that they are
	// no part of, and could give another meaning to a name such as min.
	programs [2]*source.Program
}

// New takes the registered files of each package, by its import path.
func New(packages map[string][]File) *Translator {
	withoutTests := map[string][]File{}
	for path, files := range packages {
		withoutTests[path] = slices.DeleteFunc(slices.Clone(files), func(f File) bool { return strings.HasSuffix(f.Name, "_test.go") })
	}
	return &Translator{programs: [2]*source.Program{source.NewProgram(withoutTests), source.NewProgram(maps.Clone(packages))}}
}

// Kernel translates the method At or Run of a type. In the type's name, packages have their import paths, as in
// example.com/p.sum[example.com/q.Metre]. An error that has a place in the source is an [*Error].
func (t *Translator) Kernel(typeName, method string) (k *gokernel.Kernel, err error) {
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("the translator has failed. This is a fault in unimem; please report it with the kernel: %v\n%s", failure, debug.Stack())
		}
	}()
	for _, program := range t.programs {
		if k, err = translate(program, typeName, method, t.IsCompiled); !errors.Is(err, source.ErrUndeclared) {
			return k, withPlace(program, err)
		}
	}
	return nil, err
}

func translate(program *source.Program, typeName, methodName string, isCompiled func(Declaration) bool) (*gokernel.Kernel, error) {
	t, err := program.Type(typeName)
	if err != nil {
		return nil, err
	}
	k := &gokernel.Kernel{Name: lower.TypeName(t), Size: uintptr(source.Sizes.Sizeof(t))}
	fields, err := fieldsOf(t)
	if err != nil {
		return nil, err
	}
	method := program.Method(t, methodName)
	if method == nil {
		return nil, fmt.Errorf("%w the method %s.%s; give gpu.Register its file too", source.ErrUndeclared, k.Name, methodName)
	}
	if isCompiled != nil {
		if err := program.CheckMeaning(t, methodName, isCompiled); err != nil {
			return nil, err
		}
	}
	f, err := lower.Kernel(program, method)
	if err != nil {
		return nil, err
	}
	pointers := f.TracePointers(offsetsOf(fields))
	if err := pointers.Verify(); err != nil {
		return nil, err
	}
	k.FollowsPointers, k.Cooperates = f.FollowsStoredPointers(), f.Does(ir.Cooperates)
	isFor := methodName == "At"
	k.WritesThroughPointers, k.IsShort = pointers.WritesThroughStored(), isFor && f.IsShort()
	for _, field := range fields {
		k.Fields = append(k.Fields, field.describe(pointers, f.MakesStoredPointers()))
	}
	fast := f.HoistChecks()
	f.GroupChecks()
	k.Source, k.Symbol = cudac.Write(cudac.Kernel{
		Name: k.Name, Bytes: int64(k.Size), IsFor: isFor, IsShort: k.IsShort, Func: f, Fast: fast, Fset: program.Fset,
	})
	return k, nil
}

package portable

import (
	"fmt"
	"go/ast"
	"go/build"
	"go/doc"
	"go/parser"
	"go/printer"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

// A program that compiles in one build must compile in the other.
func TestBothBuildsHaveTheSameAPI(t *testing.T) {
	const root = "../../.."
	if _, err := os.Stat(filepath.Join(root, "go.mod")); err != nil {
		testneed.Missing(t, "source", err)
	}
	for _, name := range []string{".", "gpu", "shmem", "wasm"} {
		native, portable := exportsOf(t, filepath.Join(root, name), true), exportsOf(t, filepath.Join(root, name), false)
		for _, export := range slices.Concat(native, portable) {
			if !slices.Contains(native, export) || !slices.Contains(portable, export) {
				t.Errorf("only one build of %s has %s", name, export)
			}
		}
	}
}

// exportsOf returns the names of a package's exported types and values, and the signatures of its functions and methods.
func exportsOf(t *testing.T, dir string, cgo bool) (exports []string) {
	context := build.Default
	context.GOOS, context.GOARCH, context.CgoEnabled = "linux", "amd64", cgo
	found, err := context.ImportDir(dir, 0)
	must.Succeed(t, err)
	positions := token.NewFileSet()
	var files []*ast.File
	for _, name := range slices.Concat(found.GoFiles, found.CgoFiles) {
		file, err := parser.ParseFile(positions, filepath.Join(dir, name), nil, 0)
		must.Succeed(t, err)
		files = append(files, file)
	}
	pkg, err := doc.NewFromFiles(positions, files, found.Name)
	must.Succeed(t, err)

	functions, values := pkg.Funcs, slices.Concat(pkg.Consts, pkg.Vars)
	for _, typ := range pkg.Types {
		exports = append(exports, typ.Name)
		functions, values = slices.Concat(functions, typ.Funcs, typ.Methods), slices.Concat(values, typ.Consts, typ.Vars)
	}
	for _, value := range values {
		exports = append(exports, value.Names...)
	}
	for _, function := range functions {
		var signature strings.Builder
		must.Succeed(t, printer.Fprint(&signature, positions, function.Decl.Type))
		exports = append(exports, fmt.Sprint(function.Recv, " ", function.Name, " ", signature.String()))
	}
	return exports
}

package source

import (
	"go/constant"
	"go/importer"
	"go/token"
	"go/types"
	"os/exec"
	"testing"

	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

func TestTheLibraryHasNoErrors(t *testing.T) {
	p := NewProgram(nil)
	for importPath := range libraryNames {
		pkg, err := p.Import(importPath)
		must.Succeed(t, err)
		p.ssa.Package(pkg).Build()
	}
	for _, err := range p.typeErrors {
		t.Error(err)
	}
	for object, refusal := range p.refused {
		if refusal != nil {
			t.Errorf("%s: %v", object, refusal)
		}
	}
}

func TestTheLibraryMatchesGos(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil {
		testneed.Missing(t, "go", err)
	}
	p, installed := NewProgram(nil), importer.ForCompiler(token.NewFileSet(), "source", nil)
	for importPath, isWhole := range map[string]bool{
		"math": true, "math/bits": true, "cmp": true, "sync/atomic": false, "math/cmplx": false,
		"slices": false, "encoding/binary": false, "time": false,
	} {
		ours, err := p.Import(importPath)
		must.Succeed(t, err)
		theirs, err := installed.Import(importPath)
		must.Succeed(t, err)
		for _, name := range theirs.Scope().Names() {
			want, got := theirs.Scope().Lookup(name), ours.Scope().Lookup(name)
			switch {
			case !want.Exported() || (got == nil && !isWhole):
			case got == nil || !isLike(got, want):
				t.Errorf("the library has %v for %v", got, want)
			}
		}
	}
}

func isLike(got, want types.Object) bool {
	switch want := want.(type) {
	case *types.Const:
		return got.Type().String() == want.Type().String() && constant.Compare(got.(*types.Const).Val(), token.EQL, want.Val())
	case *types.Func:
		return want.Signature().TypeParams().Len() > 0 || types.Identical(got.Type(), want.Type())
	}
	return Sizes.Sizeof(got.Type()) == Sizes.Sizeof(want.Type()) && Sizes.Alignof(got.Type()) == Sizes.Alignof(want.Type())
}

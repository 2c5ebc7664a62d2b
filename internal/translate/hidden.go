package translate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/unimem/unimem/internal/translate/source"
)

// A Declaration is a name at the top level of a package, or a method of a type there.
type Declaration = source.Declaration

// A HiddenError says that a kernel uses a declaration whose file is not registered, and whose name has another meaning
// without that file.
type HiddenError struct {
	Declaration
	Instead string // that meaning
}

func (e *HiddenError) Error() string {
	return fmt.Sprintf("the kernel uses %s of package %s, whose file is not registered, so a GPU would use %s instead; give gpu.Register that file too",
		strings.TrimPrefix(e.Receiver+"."+e.Name, "."), e.Package, e.Instead)
}

func (e *HiddenError) Unwrap() error { return source.ErrUndeclared }

// checkMeaning takes a kernel that the program has translated. Whether a declaration matters to it is found by trial: the
// kernel is translated again, with the name made unusable. That takes account of exactly the code that the kernel reaches,
// through type parameters and embedded fields too.
func checkMeaning(program *source.Program, compiled []Declaration, typeName, method string) error {
	needs := func(some ...Declaration) bool {
		_, err := translate(program.WithUnusable(some...), typeName, method)
		return err != nil
	}
	suspects := slices.DeleteFunc(slices.Clone(compiled), func(d Declaration) bool { return program.Hides(d) == "" })
	if len(suspects) == 0 || !needs(suspects...) {
		return nil
	}
	for _, d := range suspects {
		if needs(d) {
			return &HiddenError{d, program.Hides(d)}
		}
	}
	return nil
}

package kernel

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/unimem/unimem/internal/kernel/hostcode"
)

// A Dialect is how a compiler differs from nvcc.
type Dialect struct {
	IsBuiltIn func(header string) bool
	// Folder, if set, returns the compiler's name for one of the source's IncludeDirs. The compiler's errors must have
	// the user's name again.
	Folder   func(index int) string
	Lacks    []hostcode.Feature
	Assemble hostcode.Assembler
}

// CompileAsPasted calls compile with s. If the compiler refuses that, s may be a whole program that was written for
// nvcc, and gets a second try as package hostcode adapts it. A third leaves out what the device lacks, so compile must call
// [Program.SkipIncomplete].
func (s Source) CompileAsPasted(dialect Dialect, compile func(Source) (*Program, error)) (*Program, error) {
	program, err := compile(s)
	if _, refused := errors.AsType[Refusal](err); !refused || s.SuitsAnyCompiler {
		return program, err
	}
	finder := headerFinder{source: s, dirs: s.ownDirs(), paths: map[string]string{}, isBuiltIn: func(name string) bool {
		return dialect.IsBuiltIn(name) || slices.Contains(s.Library.Names, name)
	}}
	input := hostcode.Input{
		Name: FileName, Text: s.Text, Defines: s.DefinesHeader(), Instances: s.Instances, MaxBytes: MaxSourceBytes, Find: finder.find,
		Assemble: dialect.Assemble,
	}
	if dialect.Folder != nil {
		input.Rename = func(path string) string {
			if finder.paths[path] == "" {
				return path
			}
			return finder.rename(path, dialect.Folder)
		}
	}
	adapted := hostcode.Adapt(input)
	if adapted.Text != "" {
		s.Text = adapted.Text
		if program, err = compile(s); err == nil {
			return program, nil
		}
	}
	if program, err = s.compileAroundGaps(adapted, dialect.Lacks, err, compile); err == nil {
		return program, nil
	}
	if lines := adapted.Explain(err.Error()); len(lines) > 0 {
		return nil, fmt.Errorf("%s\n%w", strings.Join(lines, "\n"), err)
	}
	if hint := adapted.Hint(err.Error()); hint != "" {
		return nil, fmt.Errorf("%w\n%s", err, hint)
	}
	return nil, err
}

package kernel

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/unimem/unimem/internal/kernel/hostcode"
)

// CompileAsPasted calls compile with s. If the compiler refuses that, s may be a whole program that was written for
// nvcc, and gets a second try as package hostcode adapts it. isBuiltIn tells the compiler's own headers.
func (s Source) CompileAsPasted(isBuiltIn func(header string) bool, compile func(Source) (*Program, error)) (*Program, error) {
	program, err := compile(s)
	if _, refused := errors.AsType[Refusal](err); !refused || s.SuitsAnyCompiler {
		return program, err
	}
	finder := headerFinder{source: s, dirs: s.ownDirs(), paths: map[string]string{}, isBuiltIn: func(name string) bool {
		return isBuiltIn(name) || slices.Contains(s.Library.Names, name)
	}}
	adapted := hostcode.Adapt(hostcode.Input{
		Name: FileName, Text: s.Text, Defines: s.DefinesHeader(), Instances: s.Instances, MaxBytes: MaxSourceBytes, Find: finder.find,
	})
	if adapted.Text != "" {
		s.Text = adapted.Text
		if program, err = compile(s); err == nil {
			return program, nil
		}
	}
	if lines := adapted.Explain(err.Error()); len(lines) > 0 {
		return nil, fmt.Errorf("%s\n%w", strings.Join(lines, "\n"), err)
	}
	return nil, err
}

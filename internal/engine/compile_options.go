package engine

import (
	"io/fs"

	"github.com/unimem/unimem/internal/kernel"
)

// A CompileOption changes a source before it is compiled. The zero value changes nothing.
type CompileOption struct{ apply func(*kernel.Source) }

// Define adds a macro.
func Define(name, value string) CompileOption {
	return CompileOption{func(s *kernel.Source) { s.Defines = append(s.Defines, kernel.Define{Name: name, Value: value}) }}
}

// IncludeDir adds a folder of headers.
func IncludeDir(path string) CompileOption {
	return CompileOption{func(s *kernel.Source) { s.IncludeDirs = append(s.IncludeDirs, path) }}
}

// IncludeFS adds a file system of headers.
func IncludeFS(fsys fs.FS) CompileOption {
	return CompileOption{func(s *kernel.Source) { s.AddIncludeFS(fsys) }}
}

// FastMath allows or forbids approximate operations on floats.
func FastMath(on bool) CompileOption {
	return CompileOption{func(s *kernel.Source) { s.FastMath = on }}
}

// FusedMultiplyAdd allows or forbids computing a*b+c with one rounding.
func FusedMultiplyAdd(on bool) CompileOption {
	return CompileOption{func(s *kernel.Source) { s.Unfused = !on }}
}

// Instance adds an instance of a template.
func Instance(name string) CompileOption {
	return CompileOption{func(s *kernel.Source) { s.Instances = append(s.Instances, name) }}
}

func sourceWith(text string, options []CompileOption) (kernel.Source, error) {
	source := kernel.Source{Text: text}
	for _, option := range options {
		if option.apply != nil {
			option.apply(&source)
		}
	}
	return source.Checked()
}

package kernel

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/unimem/unimem/internal/cache"
)

// cacheFormat must change whenever the same compiler output would give another Program, or another encoding of it.
const cacheFormat = "program 11"

var errHeaderChanged = errors.New("a header changed while the compiler ran")

// Cached returns the Program of s from the cache, or else calls compile and stores the result. key must cover
// the compiler, its options and its own headers. compilerDirs are the folders of those headers that are on disk.
// A source whose includes cannot be told is compiled every time.
func (s Source) Cached(key, compilerDirs []string, compile func() (*Program, error)) (*Program, error) {
	includes, known := s.includesKey(compilerDirs)
	if !known {
		return compile()
	}
	own := []string{cacheFormat, signatureTemplates, layoutTemplates, s.Text, s.DefinesHeader(), fmt.Sprintf("%q %q %q", s.IncludeDirs, s.Instances, includes)}
	own = append(own, fmt.Sprint(s.FastMath, s.Unfused))
	var program *Program
	data, err := cache.Get(append(own, key...), func() (_ []byte, err error) {
		if program, err = compile(); err != nil {
			return nil, err
		}
		// If a header has changed meanwhile, the program may not be the one that the key stands for.
		if after, known := s.includesKey(compilerDirs); !known || !slices.Equal(after, includes) {
			return nil, errHeaderChanged
		}
		return encodeProgram(program)
	})
	switch {
	case errors.Is(err, errHeaderChanged):
		return program, nil
	case err != nil:
		return nil, err
	}
	return decodeProgram(data)
}

// A cachedProgram is the JSON part of a cache entry. Its Program has no Code.
type cachedProgram struct {
	Program
	Layouts *StoredLayouts
}

// encodeProgram writes one line of JSON and then the code, which is too large to be worth escaping.
func encodeProgram(p *Program) ([]byte, error) {
	description, err := json.Marshal(cachedProgram{Program{FMACode: p.FMACode, Kernels: p.Kernels, Skipped: p.Skipped, Variables: p.Variables}, p.StoreLayouts()})
	if err != nil {
		return nil, fmt.Errorf("encode a program for the cache: %w", err)
	}
	return append(append(description, '\n'), p.Code...), nil
}

func decodeProgram(data []byte) (*Program, error) {
	description, code, _ := bytes.Cut(data, []byte("\n"))
	var p cachedProgram
	err := json.Unmarshal(description, &p)
	if err == nil {
		err = p.LoadLayouts(p.Layouts)
	}
	if err != nil {
		return nil, fmt.Errorf("decode a cached program: %w", err)
	}
	// A copy starts at an aligned address, which loaders of ELF images expect.
	p.Code = bytes.Clone(code)
	return &p.Program, nil
}

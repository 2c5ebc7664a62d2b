package hostcc

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"regexp"
	"strings"

	"github.com/unimem/unimem/internal/kernel"
)

// indirectCall stands in a graph for every call through a pointer, but for the prelude's, which switch between threads.
const indirectCall = "indirect call"

var preludeSection = regexp.MustCompile(`^\.rela\.text\.(_ZZ?NK?8__unimem|unimem_pass_turn$)`) //nolint:misspell // ELF's name

// indirectCallFlags make each call through a pointer a call of a thunk, which shows among the relocations.
func (c *Compiler) indirectCallFlags() []string {
	if c.isClang() {
		return []string{"-fcf-protection=none", "-mretpoline-external-thunk"}
	}
	return []string{"-fcf-protection=none", "-mindirect-branch=thunk-extern"}
}

// callGraph reads an object file that was compiled with [listFlags], in which every function has a
// section of its own. A symbol leads to its section, and a section to the symbols of its relocations.
func callGraph(object []byte) (kernel.CallGraph, error) {
	file, err := elf.NewFile(bytes.NewReader(object))
	if err != nil {
		return nil, fmt.Errorf("read the compiler's output: %w", err)
	}
	symbols, err := file.Symbols()
	if err != nil {
		return nil, fmt.Errorf("read the compiler's symbols: %w", err)
	}
	graph := kernel.CallGraph{}
	section := func(index uint32) string { return fmt.Sprint("section ", index) }
	name := func(s elf.Symbol) string {
		if elf.ST_TYPE(s.Info) == elf.STT_SECTION {
			return section(uint32(s.Section))
		}
		if strings.HasPrefix(s.Name, "__x86_indirect_thunk") {
			return indirectCall
		}
		return s.Name
	}
	for _, s := range symbols {
		if s.Section != elf.SHN_UNDEF {
			graph[name(s)] = append(graph[name(s)], section(uint32(s.Section)))
			graph[section(uint32(s.Section))] = append(graph[section(uint32(s.Section))], name(s))
		}
	}
	for _, s := range file.Sections {
		if s.Type != elf.SHT_RELA || strings.HasSuffix(s.Name, ".eh_frame") { //nolint:misspell // ELF's name
			continue
		}
		data, err := s.Data()
		relocations := make([]elf.Rela64, len(data)/binary.Size(elf.Rela64{}))
		if err == nil {
			_, err = binary.Decode(data, file.ByteOrder, relocations)
		}
		if err != nil {
			return nil, fmt.Errorf("read the compiler's relocations: %w", err)
		}
		for _, r := range relocations {
			// Symbols leaves out the first, which is empty.
			i := int(elf.R_SYM64(r.Info)) - 1
			if i < 0 || i >= len(symbols) {
				continue
			}
			if target := name(symbols[i]); target != indirectCall || !preludeSection.MatchString(s.Name) {
				graph[section(s.Info)] = append(graph[section(s.Info)], target)
			}
		}
	}
	return graph, nil
}

package hostcc

import (
	"bytes"
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/unimem/unimem/internal/kernel"
)

// Describe returns the names by which the checker speaks of a module that was compiled with checks. Each line is one of:
//
//	shared OFFSET BYTES NAME     a __shared__ variable, by its offset in block memory
//	dynamic OFFSET BYTES NAME    the dynamic __shared__ memory
//	global OFFSET BYTES NAME     a variable that can be written, by its offset from the module's base
//	code OFFSET 0 FILE:LINE      the place in the user's source of the code from this offset on
//
// The lines of each kind are sorted by their offsets.
func Describe(code []byte) ([]byte, error) {
	file, err := elf.NewFile(bytes.NewReader(code))
	if err != nil {
		return nil, err
	}
	symbols, err := file.Symbols()
	if err != nil {
		return nil, err
	}
	slices.SortFunc(symbols, func(a, b elf.Symbol) int { return cmp.Compare(a.Value, b.Value) })
	var text []byte
	for _, s := range symbols {
		if kind := variableKind(file, s); kind != "" {
			text = fmt.Appendf(text, "%s %d %d %s\n", kind, s.Value, s.Size, ownName(s.Name))
		}
	}
	data, err := file.DWARF()
	if err != nil {
		return nil, err
	}
	rows, err := places(data)
	for _, r := range slices.CompactFunc(rows, func(a, b row) bool { return a.place == b.place }) {
		text = fmt.Appendf(text, "code %d 0 %s:%d\n", r.address, strings.ReplaceAll(path.Base(r.file), "\n", " "), r.line)
	}
	return text, err
}

// notTheUsers matches the symbols of the prelude's variables, and of the flags that the compiler adds for constructors.
var notTheUsers = regexp.MustCompile(`^(_ZGV|__tls_guard|_ZZ?NK?L?(8__unimem|14__unimem_shmem)|_ZL\d+(threadIdx|blockIdx|blockDim|gridDim)(\.|$))`)

// variableKind returns "" for all but the user's variables.
func variableKind(file *elf.File, s elf.Symbol) string {
	switch kind := elf.ST_TYPE(s.Info); {
	case s.Name == "__unimem_dynamic_shared":
		return "dynamic"
	case s.Size == 0 || int(s.Section) >= len(file.Sections) || notTheUsers.MatchString(s.Name):
		return ""
	case kind == elf.STT_TLS:
		return "shared"
	case kind == elf.STT_OBJECT && file.Sections[s.Section].Flags&elf.SHF_WRITE != 0:
		return "global"
	}
	return ""
}

// mangledEnd matches what may follow a variable's own name in its symbol.
var mangledEnd = regexp.MustCompile(`^E?(_\d|__\d+_)?(\.\w+)*$`)

// ownName returns the last part of a mangled name, in which each part follows its length.
func ownName(symbol string) string {
	for i := 2; i < len(symbol) && strings.HasPrefix(symbol, "_Z"); i++ {
		rest := strings.TrimLeft(symbol[i:], "0123456789")
		length, err := strconv.Atoi(symbol[i : len(symbol)-len(rest)])
		if err == nil && length > 0 && length <= len(rest) && mangledEnd.MatchString(rest[length:]) {
			return rest[:length]
		}
	}
	return symbol
}

type place struct {
	file string
	line int
}

// builtInFiles returns those of a unit's files that are unimem's own: its headers, which lie under include/ in the
// workspace, the library that precedes the source, and the source itself if that was translated from Go.
func builtInFiles(files []*dwarf.LineFile) map[string]bool {
	translated := slices.ContainsFunc(files, func(f *dwarf.LineFile) bool { return f != nil && path.Ext(f.Name) == ".go" })
	builtIn := map[string]bool{}
	for _, f := range files {
		if f != nil {
			name := path.Clean(f.Name)
			builtIn[f.Name] = strings.HasPrefix(name, "include/") || name == kernel.DefinesName || translated && name == kernel.FileName
		}
	}
	return builtIn
}

// A row gives the place of the code from an address on.
type row struct {
	address uint64
	place
	inlined bool // the code is a built-in function's, so its place is that of the user's call
}

// places returns the rows of a module's only unit.
func places(data *dwarf.Data) ([]row, error) {
	reader := data.Reader()
	unit, err := reader.Next()
	if err != nil || unit == nil {
		return nil, err
	}
	lines, err := data.LineReader(unit)
	if err != nil || lines == nil {
		return nil, err
	}
	var (
		rows []row
		line dwarf.LineEntry
	)
	builtIn := builtInFiles(lines.Files())
	for err = lines.Next(&line); err == nil; err = lines.Next(&line) {
		if !line.EndSequence && line.File != nil && line.Line > 0 {
			rows = append(rows, row{line.Address, place{line.File.Name, line.Line}, builtIn[line.File.Name]})
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.address, b.address) })
	return rows, nameCallers(rows, data, reader, lines.Files(), builtIn)
}

// nameCallers gives each inlined row the place of the innermost call that the user wrote. A call's entry comes before
// those of the calls within it.
func nameCallers(rows []row, data *dwarf.Data, reader *dwarf.Reader, files []*dwarf.LineFile, builtIn map[string]bool) error {
	for {
		call, err := reader.Next()
		if err != nil || call == nil || call.Tag == dwarf.TagCompileUnit {
			return err
		}
		file, _ := call.Val(dwarf.AttrCallFile).(int64)
		line, _ := call.Val(dwarf.AttrCallLine).(int64)
		if call.Tag != dwarf.TagInlinedSubroutine || file < 0 || int(file) >= len(files) || files[file] == nil {
			continue
		}
		caller := place{files[file].Name, int(line)}
		if builtIn[caller.file] {
			continue
		}
		ranges, err := data.Ranges(call)
		if err != nil {
			return err
		}
		for _, r := range ranges {
			i, _ := slices.BinarySearchFunc(rows, r[0], func(r row, address uint64) int { return cmp.Compare(r.address, address) })
			for ; i < len(rows) && rows[i].address < r[1]; i++ {
				if rows[i].inlined {
					rows[i].place = caller
				}
			}
		}
	}
}

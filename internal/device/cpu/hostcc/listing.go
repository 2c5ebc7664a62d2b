package hostcc

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/unimem/unimem/internal/kernel"
)

// kernelMark is the alignment that __global__ gives a function in the first pass.
const kernelMark = 512

// variableMark is the alignment that __shared__ and __constant__ give a variable in the first pass.
const variableMark = 32768

var (
	// surveyFlags belong to the passes whose code is not used. convertsReals knows only the instructions of baselineFlags.
	surveyFlags = append([]string{"-D" + kernel.SurveyMacro}, baselineFlags...)
	markFlags   = []string{
		fmt.Sprintf("-D__UNIMEM_SHARED_MARK=__attribute__((aligned(%d)))", variableMark),
		fmt.Sprintf("-D__constant__=__attribute__((used, aligned(%d)))", variableMark),
	}
	// probeFlags make each variable-length array mention a symbol that starts with variableArrayProbe.
	probeFlags = []string{"-fsanitize=vla-bound"}
)

const variableArrayProbe = "__ubsan_handle_vla_bound"

var preludeCode = regexp.MustCompile(`^\.text\._ZZ?NK?8__unimem`)

// A listing is the symbols of a module that the second pass must know about.
type listing struct {
	kernels       []string
	variables     []string // what can be written
	dynamicShared []string // the extern __shared__ arrays

	sizes             map[string]int // of all symbols
	shared, constants map[string]int // the sizes of the other __shared__ variables, and of the __constant__ ones
	hasVariableArrays bool
	convertsReals     bool // the user's code may convert a float to an integer
}

// list reads an object file that was compiled with [listFlags].
func list(object []byte) (listing, error) {
	file, err := elf.NewFile(bytes.NewReader(object))
	if err != nil {
		return listing{}, fmt.Errorf("read the compiler's output: %w", err)
	}
	symbols, err := file.Symbols()
	if err != nil && !errors.Is(err, elf.ErrNoSymbols) {
		return listing{}, fmt.Errorf("read the compiler's output: %w", err)
	}
	l := listing{sizes: map[string]int{}, shared: map[string]int{}, constants: map[string]int{}}
	for _, section := range file.Sections {
		if section.Flags&elf.SHF_EXECINSTR != 0 && !preludeCode.MatchString(section.Name) {
			code, _ := section.Data()
			l.convertsReals = l.convertsReals || convertsReals(code)
		}
	}
	for _, symbol := range symbols {
		l.noteSize(file, symbol)
		l.hasVariableArrays = l.hasVariableArrays || strings.HasPrefix(symbol.Name, variableArrayProbe)
		switch kind := elf.ST_TYPE(symbol.Info); {
		case symbol.Section == elf.SHN_UNDEF && kind == elf.STT_TLS:
			l.dynamicShared = append(l.dynamicShared, symbol.Name)
		case kind == elf.STT_OBJECT && int(symbol.Section) < len(file.Sections) &&
			file.Sections[symbol.Section].Flags&elf.SHF_WRITE != 0:
			l.variables = append(l.variables, symbol.Name)
		case kind == elf.STT_FUNC && int(symbol.Section) < len(file.Sections) &&
			file.Sections[symbol.Section].Addralign == kernelMark &&
			!strings.Contains(symbol.Name, "."): // such as GCC's add.localalias
			l.kernels = append(l.kernels, symbol.Name)
		}
	}
	return l, nil
}

func (l *listing) noteSize(file *elf.File, symbol elf.Symbol) {
	l.sizes[symbol.Name] = int(symbol.Size)
	if int(symbol.Section) >= len(file.Sections) || file.Sections[symbol.Section].Addralign != variableMark {
		return
	}
	switch elf.ST_TYPE(symbol.Info) {
	case elf.STT_TLS:
		l.shared[symbol.Name] = int(symbol.Size)
	case elf.STT_OBJECT:
		l.constants[symbol.Name] = int(symbol.Size)
	}
}

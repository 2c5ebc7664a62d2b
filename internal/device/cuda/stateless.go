package cuda

import (
	"bytes"
	"debug/elf"
	"regexp"
	"slices"
	"strings"
)

var (
	// readOnlyName matches the variables that the compiler and unimem make for constants, which no kernel writes.
	readOnlyName = regexp.MustCompile(`^(\$str|__unnamed_|__cudart_|unimem_|_ZN17unimem_signatures)`)
	// ptxState matches a variable in global memory, or a function of the driver's, with its name.
	ptxState = regexp.MustCompile(`(?m)^\s*(?:(?:\.\w+\s+)*\.global\s+(?:\.\S+\s+|\d+\s+)*|\.extern\s+\.func\s+(?:\([^)]*\)\s*)?)([\w$]*)`)
)

func isState(name string) bool { return name != "__assertfail" && !readOnlyName.MatchString(name) }

// isStateless reports whether the kernels of a cubin or of PTX can affect each other only through their arguments. That is
// so if the code has no variable in global memory, and calls no function of the driver's, such as malloc or printf.
// It reports false for any other format.
func isStateless(code []byte) bool {
	cubin, err := elf.NewFile(bytes.NewReader(code))
	if err != nil {
		isText := bytes.Contains(code, []byte(".version")) && !bytes.Contains(bytes.TrimRight(code, "\x00"), []byte{0})
		return isText && !slices.ContainsFunc(ptxState.FindAllSubmatch(code, -1), func(match [][]byte) bool { return isState(string(match[1])) })
	}
	symbols, err := cubin.Symbols()
	return err == nil && !slices.ContainsFunc(symbols, func(s elf.Symbol) bool {
		switch kind := elf.ST_TYPE(s.Info); {
		case s.Section == elf.SHN_UNDEF:
			return kind == elf.STT_FUNC && isState(s.Name)
		case kind == elf.STT_SECTION || int(s.Section) >= len(cubin.Sections):
			return false
		}
		return strings.HasPrefix(cubin.Sections[s.Section].Name, ".nv.global") && isState(s.Name)
	})
}

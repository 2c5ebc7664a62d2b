package hostcc

import (
	"fmt"
	"strings"

	"github.com/unimem/unimem/internal/kernel"
)

// A mode is how a kernel's threads run. Mode in include/unimem/entry.h describes each.
type mode string

const (
	plain  mode = "plain"
	inRows mode = "in_rows"
	inStep mode = "in_step"
)

// An entry is a kernel's entry point.
type entry struct {
	kernel.Info
	mode mode
}

// loop returns the symbol of the function into which the kernel is inlined.
func (e entry) loop() string { return e.Symbol + "_loop" }

// smallKernel bounds the calls and accesses of a kernel that is worth compiling twice.
const smallKernel = 400

// modeOf chooses the mode of the kernel that has a symbol in the first pass's graph.
func modeOf(graph kernel.CallGraph, symbol string, source kernel.Source, flavor Flavor) mode {
	reachable, size := graph.Reachable(symbol), 0
	for other := range reachable {
		if strings.HasPrefix(other, "__tsan_") && strings.Contains(other, "volatile_") {
			return inStep
		}
		size += len(graph[other])
	}
	// The graph says nothing of a function that the first pass leaves out, or that is called through a pointer.
	mayWait := reachable["unimem_pass_turn"] || reachable[indirectCall] || strings.Contains(source.Text, kernel.SurveyMacro)
	if mayWait || size > smallKernel || flavor.isChecked() {
		return plain
	}
	return inRows
}

// entrySource returns C++ that defines the entry points and the extern __shared__ arrays.
func entrySource(entries []entry, dynamicShared []string) string {
	var source strings.Builder
	source.WriteString("#line 1 \"unimem-entries\"\n#undef asm\n")
	for _, e := range entries {
		fmt.Fprintf(&source, "__UNIMEM_ENTRY(%s, %s, ::%s)\n", e.Symbol, e.mode, e.Name)
	}
	if len(dynamicShared) > 0 {
		source.WriteString("__UNIMEM_DYNAMIC_SHARED\n")
	}
	for _, symbol := range dynamicShared {
		fmt.Fprintf(&source, "asm(\".set %s, __unimem_dynamic_shared\");\n", symbol)
	}
	return source.String()
}

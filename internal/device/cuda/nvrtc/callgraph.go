package nvrtc

import (
	"regexp"
	"slices"

	"github.com/unimem/unimem/internal/kernel"
)

var (
	// The start of a function, whose result may precede its name, or of a variable.
	ptxDefinition = regexp.MustCompile(`(?m)^(?:\.\w+\s+)*?(?:\.entry\s+|\.func\s+(?:\([^)]*\)\s*)?|\.(?:global|const) \.align \d+ \.\w+ )([\w$]+)`)
	ptxWord       = regexp.MustCompile(`[A-Za-z_$][\w$]*`)
)

// callGraph takes any mention for a call, which also follows pointers to functions.
func callGraph(ptx []byte) kernel.CallGraph {
	graph := kernel.CallGraph{}
	ptx = ptxShared.ReplaceAll(ptx, nil) // a declaration is no use by the function before it
	starts := ptxDefinition.FindAllSubmatchIndex(ptx, -1)
	for i, start := range starts {
		end := len(ptx)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		name, body := string(ptx[start[2]:start[3]]), ptxComment.ReplaceAll(ptx[start[1]:end], nil)
		graph[name] = append(graph[name], ptxWord.FindAllString(string(body), -1)...)
	}
	return graph
}

// The comment before a function names it, and lies in the text of the one before.
var ptxComment = regexp.MustCompile(`//.*`)

var (
	// ptxState matches a variable in global memory, or a function of the driver's, such as malloc or vprintf.
	ptxState = regexp.MustCompile(`(?m)^\s*(?:(?:\.\w+\s+)*\.global\s+(?:\.\S+\s+|\d+\s+)*|\.extern\s+\.func\s+(?:\([^)]*\)\s*)?)([\w$]+)`)
	// harmless matches the compiler's own constants, and what a failed assertion calls.
	harmless = regexp.MustCompile(`^(\$str|__unnamed_|__cudart_|__assertfail$)`)
)

// markStateless finds the kernels that can reach no such state, and call nothing through a pointer.
func markStateless(kernels []kernel.Info, graph kernel.CallGraph, ptx []byte) {
	state := slices.Concat(slices.DeleteFunc(symbols(ptxState, ptx), harmless.MatchString), ptxIndirectCall)
	for i := range kernels {
		_, known := graph[kernels[i].Symbol]
		kernels[i].Stateless = known && !graph.ReachesAny(kernels[i].Symbol, state)
	}
}

package nvrtc

import (
	"regexp"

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

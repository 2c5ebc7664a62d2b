package kernel

import (
	"errors"
	"slices"
	"strings"

	"github.com/unimem/unimem/internal/kernel/hostcode"
)

// maxGapTries bounds the compilations that leave code out. One is usual, but a compiler may not report all errors at once.
const maxGapTries = 4

// compileAroundGaps compiles a source that was refused, without the functions that need what the device lacks. The
// kernels that reach those are skipped. If that leaves no kernel, the refusal stands. Any other error is about the code
// that is left, which is what the user must mend.
func (s Source) compileAroundGaps(adapted hostcode.Adapted, lacks []hostcode.Feature, refusal error, compile func(Source) (*Program, error)) (*Program, error) {
	err := refusal
	for range maxGapTries {
		if _, refused := errors.AsType[Refusal](err); !refused || !adapted.LeaveOut(lacks, err.Error()) {
			break
		}
		s.Text, s.gaps = adapted.Text, adapted.Gaps
		var program *Program
		if program, err = compile(s); err != nil {
			continue
		}
		if len(program.Kernels) == 0 {
			return nil, refusal
		}
		return program, nil
	}
	return nil, err
}

// IsIncomplete reports whether a kernel was skipped because it needs what the device lacks.
func (s Skipped) IsIncomplete() bool { return strings.HasPrefix(s.Reason, reasonIncomplete) }

// SkipIncomplete moves the kernels that reach a gap in the source to Skipped. symbols has each kernel's symbol in the graph.
func (p *Program) SkipIncomplete(source Source, graph CallGraph, symbols []string) {
	if len(source.gaps) == 0 {
		return
	}
	var complete []Info
	for i, k := range p.Kernels {
		reachable := graph.Reachable(symbols[i])
		if at := slices.IndexFunc(source.gaps, func(g hostcode.Gap) bool { return reachable[g.Symbol] }); at >= 0 {
			p.Skipped = append(p.Skipped, Skipped{k.Name, reasonIncomplete + source.gaps[at].Problem})
		} else {
			complete = append(complete, k)
		}
	}
	p.Kernels = complete
}

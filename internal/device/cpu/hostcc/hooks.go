package hostcc

import (
	"strings"
)

// The compilers' sanitizers put calls into a module's code, which include/unimem/hooks.h and steps.h answer. They serve
// the checker, and kernels whose warps run in step.

// accessHookFlags put a call before each access, and another before each volatile one.
func (c *Compiler) accessHookFlags() []string {
	switch {
	case !c.isRecent():
		return []string{"-fsanitize=thread"}
	case c.isClang():
		return []string{
			"-fsanitize=thread", "-mllvm", "-tsan-distinguish-volatile", "-mllvm", "-tsan-instrument-func-entry-exit=0",
			"-mllvm", "-tsan-instrument-read-before-write",
		}
	}
	return []string{"-fsanitize=thread", "--param=tsan-distinguish-volatile=1", "--param=tsan-instrument-func-entry-exit=0"}
}

// checkFlags keep the optimiser from making accesses that the source does not, and keep the lines for [Describe].
func (c *Compiler) checkFlags() []string {
	flags := []string{
		"-D__UNIMEM_CHECK", "-O2", "-fno-tree-vectorize", "-fno-tree-slp-vectorize", "-fno-optimize-sibling-calls", "-fsanitize=alignment",
		"-gdwarf-4", "-g1", "-gno-record-gcc-switches",
	}
	if c.isClang() {
		return append(flags, "-mllvm", "-disable-licm-promotion")
	}
	return append(flags, "-fno-hoist-adjacent-loads", "-fno-tree-loop-im", "-fno-store-merging")
}

// stepsFlag is among the flags of a module that has a kernel which runs in step.
const stepsFlag = "-D__UNIMEM_STEPS"

// hookFlags returns the flags for the hooks that a module needs, if any.
func (c *Compiler) hookFlags(entries []entry, flavor Flavor) []string {
	var others []string // the loops that do not run in step
	for _, e := range entries {
		if e.mode != inStep {
			others = append(others, e.loop())
		}
	}
	steps := len(others) < len(entries)
	if !steps && !flavor.isChecked() {
		return nil
	}
	flags := append(c.accessHookFlags(), "-D__UNIMEM_INSTRUMENTED", "-Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset")
	if !steps {
		return flags
	}
	// [numberSteps] follows only direct jumps within a function.
	flags = append(flags, stepsFlag, "-fno-jump-tables", "-fno-optimize-sibling-calls")
	if c.isClang() {
		// Clang cannot inline code with hooks into code without, so all kernels get them, and one copy of each statement.
		// It makes an if and an else of two ifs with opposite tests, so the blocks must also stay in the source's order.
		return append(flags, "-fsanitize-coverage=bb,no-prune,trace-pc", "-O1", "-fno-unroll-loops",
			"-mllvm", "-simplifycfg-max-small-block-size=-1", "-mllvm", "-disable-early-taildup", "-mllvm", "-disable-tail-duplicate",
			"-mllvm", "-enable-tail-merge=false", "-mllvm", "-disable-block-placement")
	}
	// Early jump threading comes before the hooks. It would make an if and an else of two ifs, and so lose their order.
	flags = append(flags, "-fsanitize-coverage=trace-pc", "-fno-reorder-blocks-and-partition", "-fdisable-tree-ethread")
	// An attribute would keep GCC from inlining into the other loops. Turning its passes off for them does not.
	if len(others) > 0 {
		flags = append(flags, "-fdisable-tree-sancov1="+strings.Join(others, ","))
	}
	if len(others) > 0 && !flavor.isChecked() {
		flags = append(flags, "-fdisable-tree-tsan1="+strings.Join(others, ","))
	}
	return flags
}

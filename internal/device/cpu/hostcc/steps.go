package hostcc

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Lanes that run in step wait for those at an earlier place in the code; include/unimem/steps.h tells how. A compiler lays
// code out in any order, so an address is no such place. numberSteps finds the order in the flow of the assembly code.

var (
	labelLine = regexp.MustCompile(`^([^\s\d#][^\s:]*):`) // numbers are labels within inline assembly
	flowLine  = regexp.MustCompile(`^\s+(j[a-z]+|call|ret|ud2)q?\b\s*([^\s@*]*)`)
	stepHook  = regexp.MustCompile(`^(__sanitizer_cov_trace_pc|__tsan_(unaligned_)?volatile_\w+)$`)
	// The hooks use the prelude's functions, which therefore must not call hooks.
	runtimeFunction = regexp.MustCompile(`^(_ZN8__unimem|__tsan_|__ubsan_|__sanitizer_|__wrap_|unimem_pass_turn|unimem_entry_\d+$)`)
)

// A basicBlock is instructions that run one after another. Here a call ends one too.
type basicBlock struct {
	function string
	op, to   string // of its last instruction, if that changes the flow
	line     int    // of that instruction
	next     []*basicBlock
}

func (b *basicBlock) isStep() bool { return b.op == "call" && stepHook.MatchString(b.to) }

// numberSteps puts each step's place after its call, as the operand of an instruction that does nothing.
func numberSteps(assembly string) string {
	lines := strings.Split(assembly, "\n")
	for place, b := range inFlowOrder(readBlocks(lines)) {
		switch {
		case !b.isStep():
		case b.to == "__sanitizer_cov_trace_pc" && runtimeFunction.MatchString(b.function):
			lines[b.line] = ""
		default:
			lines[b.line] += fmt.Sprintf("\n\t.byte 0x0f, 0x1f, 0x80\n\t.long %d", place)
		}
	}
	return strings.Join(lines, "\n")
}

// readBlocks returns the blocks of all functions, as they are laid out.
func readBlocks(lines []string) []*basicBlock {
	blocks := []*basicBlock{{}}
	labels, returns := map[string]*basicBlock{}, map[string]bool{}
	for i, line := range lines {
		last := blocks[len(blocks)-1]
		if label := labelLine.FindStringSubmatch(line); label != nil {
			b := &basicBlock{function: last.function}
			if !strings.HasPrefix(label[1], ".") {
				b.function = label[1]
			}
			blocks, labels[label[1]] = append(blocks, b), b
		} else if flow := flowLine.FindStringSubmatch(line); flow != nil {
			last.op, last.to, last.line = flow[1], flow[2], i
			returns[last.function] = returns[last.function] || last.op == "ret"
			blocks = append(blocks, &basicBlock{function: last.function})
		}
	}
	for i, b := range blocks[:len(blocks)-1] {
		target := labels[b.to]
		// Unrelated code may follow the call of a function that never returns.
		stops := b.op == "jmp" || b.op == "ret" || b.op == "ud2" || b.op == "call" && target != nil && !returns[target.function] && !b.isStep()
		if !stops && blocks[i+1].function == b.function {
			b.next = append(b.next, blocks[i+1])
		}
		if b.op != "call" && target != nil && target.function == b.function {
			b.next = append(b.next, target)
		}
	}
	return blocks
}

// inFlowOrder sorts blocks so that each comes before those that it leads to, and so that a loop's blocks stay together.
// A loop's first step comes last in the loop, since lanes that go round again must wait there for the rest.
func inFlowOrder(blocks []*basicBlock) []*basicBlock {
	var sorted []*basicBlock
	for _, group := range cycles(blocks) {
		if len(group) == 1 {
			sorted = append(sorted, group[0])
			continue
		}
		// Without the block at which it is entered, a loop falls apart into the blocks and loops within it.
		loop := append(group[:1:1], inFlowOrder(group[1:])...)
		head := slices.IndexFunc(loop, (*basicBlock).isStep) + 1
		sorted = append(append(sorted, loop[head:]...), loop[:head]...)
	}
	return sorted
}

// cycles splits blocks into groups whose members lead to each other, by Tarjan's algorithm. A group comes before
// those that it leads to, and starts with the block at which it is entered.
func cycles(blocks []*basicBlock) [][]*basicBlock {
	const unseen, done = -1, 1 << 62
	height := make(map[*basicBlock]int, len(blocks)) // on the stack
	for _, b := range blocks {
		height[b] = unseen
	}
	var (
		stack  []*basicBlock
		groups [][]*basicBlock
		visit  func(b *basicBlock) int
	)
	// visit returns the least height that b leads to.
	visit = func(b *basicBlock) int {
		own, among := height[b]
		switch {
		case !among:
			return done
		case own != unseen:
			return own
		}
		own = len(stack)
		height[b], stack = own, append(stack, b)
		least := own
		for _, next := range slices.Backward(b.next) {
			least = min(least, visit(next))
		}
		if least < own {
			return least
		}
		groups = append(groups, slices.Clone(stack[own:]))
		for _, member := range stack[own:] {
			height[member] = done
		}
		stack = stack[:own]
		return done
	}
	for _, b := range blocks {
		visit(b)
	}
	slices.Reverse(groups)
	return groups
}

package hostcode

import (
	"strconv"
	"strings"
)

// An Assembler turns the text of an asm statement, and the constraint of each operand, into a C++ function that takes
// the operands. The function must be on one line. ok is false if the statement should stay as it is.
type Assembler func(text string, constraints []string) (function string, ok bool)

// translateAssembly replaces asm statements, also those in macros, by calls. It reports whether there were any.
func (r *reader) translateAssembly(assemble Assembler) (changed bool) {
	translateIn := func(ts tokens) {
		for i := range ts {
			if ts.is(i, "asm", "__asm", "__asm__") && !ts[i].removed {
				changed = translateStatement(ts[i:], assemble) || changed
			}
		}
	}
	translateIn(r.tokens)
	for _, definitions := range r.macros {
		for _, m := range definitions {
			if m.inText && pairBrackets(m.body) {
				translateIn(m.body)
			}
		}
	}
	return changed
}

// translateStatement turns `asm("text" : "=r"(a) : "r"(b))`, with which ts starts, into `function((a), (b))`.
func translateStatement(ts tokens, assemble Assembler) bool {
	open := 1
	if ts.is(open, "volatile", "__volatile", "__volatile__") {
		open++
	}
	if !ts.is(open, "(") {
		return false
	}
	var (
		text        strings.Builder
		constraints []string
		operands    []int // the index of each constraint
		others      []int // and of all else that is not in an operand's parentheses
		colons      int
	)
	for i := open + 1; i < open+ts[open].span; i++ {
		literal, err := strconv.Unquote(ts[i].text)
		switch {
		case ts[i].branch != ts[0].branch: // an #if chooses among the parts
			return false
		case ts.is(i, ":", "::", ","):
			colons += strings.Count(ts[i].text, ":")
		case err != nil:
			return false
		case colons == 0:
			text.WriteString(literal)
		case ts.is(i+1, "("):
			constraints, operands = append(constraints, literal), append(operands, i)
			i += 1 + ts[i+1].span
			continue
		case literal != "memory":
			return false
		}
		others = append(others, i)
	}
	function, ok := assemble(text.String(), constraints)
	if !ok {
		return false
	}
	ts[:open].replace(function)
	for _, i := range others {
		ts[i : i+1].remove()
	}
	for n, i := range operands {
		ts[i : i+1].replace(strings.Repeat(",", min(n, 1)))
	}
	return true
}

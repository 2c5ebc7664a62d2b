package hostcc

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A GPU fails a kernel that stores to __constant__ memory. Here a plain assignment is refused at once. For all other
// stores, the variables are linked into pages of their own, which the worker protects.

const constantsScript = "unimem-constants.ld"

var plainSymbol = regexp.MustCompile(`^[\w.]+$`)

// constantsFlags writes the linker's script, and returns the flags that use it. The worker looks for its two symbols.
func (w workspace) constantsFlags(constants map[string]int) ([]string, error) {
	if len(constants) == 0 {
		return nil, nil
	}
	var script strings.Builder
	script.WriteString("SECTIONS { .unimem_constants : ALIGN(4096) {\nunimem_constants_start = .;\n")
	for _, symbol := range slices.Sorted(maps.Keys(constants)) {
		if plainSymbol.MatchString(symbol) {
			fmt.Fprintf(&script, "*(.data.%s .data.rel.%[1]s .data.rel.local.%[1]s .bss.%[1]s)\n", symbol)
		}
	}
	script.WriteString(". = ALIGN(4096);\nunimem_constants_end = .;\n} } INSERT AFTER .data;\n")
	return []string{"-fdata-sections", "-Wl,-T," + constantsScript}, w.write(constantsScript, script.String())
}

// storesToConstants finds the statements that assign to a part of a __constant__ variable, and that a kernel can reach.
func (s survey) storesToConstants() (problems []string, err error) {
	names := map[string][]string{}
	for _, symbol := range slices.Sorted(maps.Keys(s.constants)) {
		name := sourceName(symbol)
		names[lastIdentifier(name)] = append(names[lastIdentifier(name)], name)
	}
	var edits []edit
	for i, t := range s.p.tokens {
		if len(names[t.text]) == 0 {
			continue
		}
		start, condition, ok := s.p.assignmentTo(i)
		if !ok {
			continue
		}
		// The name may also be that of a local variable.
		var isConstant []string
		for _, name := range names[t.text] {
			isConstant = append(isConstant, fmt.Sprintf("::__unimem::constants::is_same_object(%s, ::%s)", s.p.spell(s.p.startOfName(i), i), name))
		}
		call := fmt.Sprintf("({ void %s(); if (%s && (%s)) %[1]s(); }), ", suspectSymbol(start), condition, strings.Join(isConstant, " || "))
		edits = append(edits, edit{start, i, call, ""})
	}
	graph, err := s.graphWith(edits, s.compiler.optimisedFlags())
	var reached []string
	for symbol := range s.names {
		reached = slices.AppendSeq(reached, maps.Keys(graph.Reachable(symbol)))
	}
	for _, e := range edits {
		if slices.ContainsFunc(reached, func(symbol string) bool { return strings.Contains(symbol, suspectSymbol(e.first)) }) {
			problems = append(problems, fmt.Sprintf("%s: error: %s is __constant__, and a kernel cannot store to it; "+
				"make it __device__, or set it with SetGlobal", s.p.place(e.last), s.p.at(e.last)))
		}
	}
	return problems, err
}

// assignmentTo reports whether a name begins a statement such as name.a[i] = x or ++name. It returns the statement's
// start, and a C++ condition that holds if the target lies within the variable, and not behind a pointer in it.
func (p *preprocessed) assignmentTo(name int) (start int, condition string, ok bool) {
	first := p.startOfName(name)
	start, end, condition := first, name+1, "true"
	for {
		if p.is(end, "[") {
			condition += " && ::__unimem::constants::is_array<decltype((" + p.spell(first, end-1) + "))>"
			end = p.next(end)
		} else if p.is(end, ".") {
			end += 2
		} else {
			break
		}
	}
	switch {
	case p.is(first-1, "++", "--") && p.is(end, ";"):
		start--
	case !p.is(end, "=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=") && (!p.is(end, "++", "--") || !p.is(end+1, ";")):
		return 0, "", false
	}
	// A class's own operator may store elsewhere.
	target := "decltype((" + p.spell(first, end-1) + "))"
	if p.is(end, "=") {
		condition += " && __is_trivially_assignable(" + target + ", " + target + ")"
	} else {
		condition += " && ::__unimem::casts::is_scalar<" + target + ">"
	}
	followsHead := p.is(start-1, ")") && p.is(p.tokens[start-1].partner-1, "if", "for", "while")
	return start, condition, followsHead || p.is(start-1, ";", "{", "}", ":", "else", "do")
}

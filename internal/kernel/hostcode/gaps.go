package hostcode

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Feature is a part of CUDA that a device lacks.
type Feature struct {
	Problem string         // such as "textures are not supported on cpu"
	Pattern *regexp.Regexp // matches a line of code that uses it
}

// A Gap is a place where code needs a [Feature]. The function around it has lost its body, and calls Symbol instead.
// So the compiler's call graph shows which kernels reach the gap. Should one get there all the same, the call fails it.
type Gap struct {
	Symbol  string
	Problem string // with the file and the line
}

func (g Gap) definition() string {
	return fmt.Sprintf("extern \"C\" __device__ __noinline__ void %s() { printf(\"%%s\\n\", %s); __trap(); }\n",
		g.Symbol, strconv.QuoteToASCII(g.Problem))
}

// LeaveOut makes a gap of each function that uses a feature on a line that a compiler's log complains of. It reports
// whether it has changed the text. Going by the log spares the code that the compiler does not read, or takes after all.
func (a *Adapted) LeaveOut(features []Feature, log string) bool {
	if a.program == nil {
		return false
	}
	before, errors := len(a.Gaps), errorLines(log)
	var visit func(d *declaration, isMember bool)
	visit = func(d *declaration, isMember bool) {
		for _, member := range d.members {
			visit(member, true)
		}
		if d.isFunction && a.program.canLoseBody(d) {
			a.leaveOutOfFunction(d, features, errors)
		} else if !isMember && d.isVariable() {
			a.leaveOutVariable(d, features, errors)
		}
	}
	for _, d := range a.program.declarations {
		visit(d, false)
	}
	if len(a.Gaps) == before {
		return false
	}
	var definitions strings.Builder
	for _, g := range a.Gaps {
		definitions.WriteString(g.definition())
	}
	a.Text = definitions.String() + a.names + a.program.text()
	return true
}

// canLoseBody reports whether a function has a body on which its type does not depend.
func (p *program) canLoseBody(d *declaration) bool {
	deducesType := p.mentions(d.signature(), func(word string) bool { return word == "auto" }) &&
		!slices.ContainsFunc(d.signature(), func(t token) bool { return t.text == "->" })
	return !d.isPrototype() && !d.tokens[d.body].removed && !deducesType
}

func (a *Adapted) leaveOutOfFunction(d *declaration, features []Feature, errors string) {
	// An attribute such as __cluster_dims__(2) goes with the body.
	for i := range d.body {
		if notFunctions[d.tokens[i].text] && d.tokens.is(i+1, "(") {
			attribute := d.tokens[i : i+2+d.tokens[i+1].span]
			if problem := a.program.problemIn(attribute[:1], features, errors); problem != "" {
				attribute.remove()
				d.replaceBody(a.newGap(problem))
				return
			}
		}
	}
	if problem := a.program.problemIn(d.tokens[d.body:], features, errors); problem != "" {
		d.replaceBody(a.newGap(problem))
	}
}

// leaveOutVariable removes a variable such as a texture reference. Each function that mentions it becomes a gap at once,
// since the name might otherwise find some other variable.
func (a *Adapted) leaveOutVariable(variable *declaration, features []Feature, errors string) {
	p := a.program
	problem := p.problemIn(variable.tokens, features, errors)
	// A macro may hide a function, whose calls would then fall to another overload.
	if problem == "" || len(variable.names) == 0 || p.namedByMacro(variable) ||
		p.mentions(variable.tokens, func(word string) bool { return opaqueWords[word] }) {
		return
	}
	var users []*declaration
	var canGo func(d *declaration) bool
	canGo = func(d *declaration) bool {
		mentionsIt := func(ts tokens) bool {
			return p.mentions(ts, func(word string) bool { return slices.Contains(variable.names, word) })
		}
		switch {
		case d == variable || !mentionsIt(d.tokens):
			return true
		case d.isFunction && p.canLoseBody(d):
			users = append(users, d)
			return true
		}
		return len(d.members) > 0 && !slices.ContainsFunc(d.members, func(member *declaration) bool { return !canGo(member) })
	}
	if slices.ContainsFunc(p.declarations, func(d *declaration) bool { return !canGo(d) }) {
		return
	}
	variable.tokens.remove()
	gap := a.newGap(problem)
	for _, d := range users {
		d.replaceBody(gap)
	}
}

func (a *Adapted) newGap(problem string) Gap {
	a.Gaps = append(a.Gaps, Gap{fmt.Sprint("unimem_gap_", len(a.Gaps)), problem})
	return a.Gaps[len(a.Gaps)-1]
}

func (d *declaration) replaceBody(g Gap) {
	d.tokens[d.body:].replace("{ ::" + g.Symbol + "(); __builtin_unreachable(); }")
}

// problemIn returns the first use of a feature by tokens or their macros on a line with an error, or "".
func (p *program) problemIn(ts tokens, features []Feature, errors string) string {
	var places []place
	lines := map[place][]byte{}
	p.walk(ts, func(ts tokens, i int, at place) {
		if lines[at] == nil {
			places = append(places, at)
		}
		word := ts[i].text
		if p.byName[word] != nil || p.macros[word] != nil || strings.HasSuffix(word, `"`) {
			word = "_" // the source's own name, or a string, is no feature
		}
		if word != "::" && !ts.is(i-1, "::") {
			word = " " + word
		}
		lines[at] = append(lines[at], word...)
	})
	for _, at := range places {
		for _, f := range features {
			if f.Pattern.Match(lines[at]) && at.isIn(errors) {
				return fmt.Sprintf("%s: %s", at, f.Problem)
			}
		}
	}
	return ""
}

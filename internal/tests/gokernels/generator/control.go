package main

import (
	"fmt"
	"strings"
)

// A target is a statement that a jump may name.
type target struct {
	label string
	jumps []string // those of break, continue and goto that it takes
	used  bool     // Go refuses a label that nothing names
}

// withTarget returns the text of some statements that may jump to a new target, and the label if any does.
func (g *generator) withTarget(statements func() string, jumps ...string) (text, label string) {
	f, t := g.function, &target{label: g.name("L"), jumps: jumps}
	f.targets = append(f.targets, t)
	text = statements()
	f.targets = f.targets[:len(f.targets)-1]
	if t.used {
		label = t.label + ":\n"
	}
	return text, label
}

// jump leaves the current statement under some condition.
func (g *generator) jump() string {
	targets := g.function.targets
	if len(targets) == 0 && g.function.isProgram {
		return ""
	}
	if len(targets) == 0 || g.oneIn(6) {
		return g.expand("if $bool && $bool {\n", nil, 1) + g.returnStatement() + "\n}"
	}
	t := pick(g, targets...)
	jump := pick(g, t.jumps...)
	if jump == "goto" || g.oneIn(2) {
		jump, t.used = jump+" "+t.label, true
	}
	return "if " + g.condition() + " {\n" + jump + "\n}"
}

func (g *generator) condition() string { return g.expression(boolType, expressionDepth) }

func (g *generator) ifStatement() string {
	var text string
	if g.oneIn(4) {
		leave := g.enter()
		defer leave()
		t := g.integerType()
		text = g.define(t, g.expression(t, 1))
		text += "; " + g.variables[len(g.variables)-1].name + "&2 == 0"
	} else {
		text = g.condition()
	}
	text = "if " + text + " {\n" + g.block() + "}"
	if g.oneIn(4) {
		text += " else if " + g.condition() + " {\n" + g.block() + "}"
	}
	if g.oneIn(2) {
		text += " else {\n" + g.block() + "}"
	}
	return text
}

func (g *generator) switchStatement() string {
	text, label := g.withTarget(func() string {
		t, tag, constants := g.integerType(), "", g.Perm(8)
		if !g.oneIn(3) {
			tag = g.expand("$x & 7", t, 1)
		}
		clauses := 2 + g.IntN(2)
		text, defaultClause := "switch "+tag+" {\n", g.IntN(clauses+1)
		for i := range clauses {
			switch {
			case i == defaultClause:
				text += "default:\n"
			case tag == "":
				text += "case " + g.condition() + ":\n"
			case g.oneIn(3):
				text += g.expand("case $x & 7, $x & 3:\n", t, 1)
			default:
				text += fmt.Sprintf("case %d, %d:\n", constants[2*i], constants[2*i+1])
			}
			text += g.blockOf(1, nil, nil)
			if i < clauses-1 && g.oneIn(3) {
				text += "fallthrough\n"
			}
		}
		return text + "}"
	}, "break")
	return label + text
}

// loop returns a for statement whose head declares some variables. Its body starts with first.
func (g *generator) loop(head, first string, variables ...variable) string {
	body, label := g.withTarget(func() string { return g.block(variables...) }, "break", "continue")
	return label + "for " + head + " {\n" + first + body + "}"
}

func (g *generator) forStatement() string {
	t := g.integerType()
	i := variable{name: g.name("i"), typ: t, readOnly: true}
	expand := func(form string) string { return g.expand(fmt.Sprintf(form, i.name), t, 1) }
	switch g.IntN(4) {
	case 0:
		start := expand("%s := $T(0)\n")
		g.add(i)
		return start + g.loop(expand("%s < 3 && $bool"), i.name+"++\n")
	case 1:
		start := expand("%s := $x & 3\n")
		g.add(i)
		return start + g.loop("", expand("if %s++; %[1]s > 4 {\nbreak\n}\n"))
	}
	return g.loop(expand(pick(g,
		"%s := $T(0); %[1]s < $x&3; %[1]s++",
		"%s := $x & 7; %[1]s > 0; %[1]s /= 2",
		"%s := $T(1); %[1]s <= 5; %[1]s += 1 + $x&3",
		"%s, n := $x, 0; n < 3; %[1]s, n = %[1]s*3+1, n+1")), "", i)
}

func (g *generator) rangeStatement() string {
	key, value := variable{name: g.name("i"), typ: intType}, variable{name: g.name("v")}
	var over string
	p := g.place(isSliceable)
	switch g.IntN(7) {
	case 0:
		key.typ = pick(g, integers...)
		over = g.expand("$x % 4", key.typ, 1)
	case 1:
		over, value.typ = pick(g, `"go"`, `"aé世🙂"`, `"\xff\xe4\xb8z\xed\xa0\x80"`, `""`), int32Type
	case 2:
		over = g.expand("lib.Countdown($x & 3).All", intType, 1)
	case 3:
		over, value.typ = "lib.Backward("+g.reslice(p)+")", p.typ.elem
	case 4:
		over, value.typ = g.reslice(p), p.typ.elem
	default:
		// The loop has a copy of an array, but sees what its body stores through a pointer to one.
		p = g.place(func(p place) bool { return p.typ.kind == arrayKind && isPlain(p) && p.typ.length < 6 })
		over, value.typ = pick(g, "", "&")+p.text(), p.typ.elem
	}
	switch {
	case g.oneIn(8):
		return g.loop("range "+over, "")
	case value.typ == nil || g.oneIn(5):
		return g.loop(key.name+" := range "+over, "", key)
	case g.oneIn(3):
		return g.loop("_, "+value.name+" := range "+over, "", value)
	}
	return g.loop(key.name+", "+value.name+" := range "+over, "", key, value)
}

// gotos returns a block that may jump to its end, or a loop that has two entries.
func (g *generator) gotos() string {
	braced := func() string { return "{\n" + g.block() + "}\n" }
	if g.oneIn(2) {
		text, label := g.withTarget(func() string { return "{\n" + g.blockOf(3, g.jump, nil) + "}\n" }, "goto")
		return text + label + g.noteStatement()
	}
	turns, top, middle := g.name("turns"), g.name("L"), g.name("L")
	lines := []string{
		turns + " := 0\nif ", g.condition(), " {\ngoto " + middle + "\n}\n",
		top + ":\n", braced(), middle + ":\n", braced(),
		"if " + turns + "++; " + turns + " < 3 {\ngoto " + top + "\n}",
	}
	return strings.Join(lines, "")
}

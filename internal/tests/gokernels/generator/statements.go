package main

import (
	"fmt"
	"slices"
	"strings"
)

// expressionDepth is how deeply the operators of a statement nest.
const expressionDepth = 2

// statement returns one or more whole lines.
func (g *generator) statement() string {
	type form struct {
		weight int
		text   func() string // returns "" if the form is not possible here
	}
	forms := []form{
		{6, g.declaration}, {3, g.reference}, {5, g.assignment}, {4, g.update}, {2, g.tupleAssignment}, {2, g.noteStatement},
		{2, g.builtin}, {2, g.libraryCall}, {1, g.atomicCall}, {1, g.inexact}, {2, g.risk}, {3, g.call}, {4, g.jump},
	}
	if g.budget > 2 && g.depth < 5 {
		forms = append(forms, form{3, g.ifStatement}, form{2, g.switchStatement}, form{3, g.forStatement},
			form{4, g.rangeStatement}, form{1, g.gotos}, form{2, g.closure})
	}
	var weighted []func() string
	for _, f := range forms {
		weighted = append(weighted, slices.Repeat([]func() string{f.text}, f.weight)...)
	}
	g.budget--
	for {
		if text := pick(g, weighted...)(); text != "" {
			return text + "\n"
		}
	}
}

// enter opens a block that starts with some variables.
func (g *generator) enter(variables ...variable) (leave func()) {
	outer := len(g.variables)
	g.depth++
	for _, v := range variables {
		g.add(v)
	}
	return func() { g.variables, g.depth = g.variables[:outer], g.depth-1 }
}

// block returns a few statements, without braces.
func (g *generator) block(variables ...variable) string {
	return g.blockOf(1+g.IntN(3), nil, variables)
}

// blockOf returns at most n statements. It then notes the block's variables, which makes sure that each is used, and
// ends with what last returns.
func (g *generator) blockOf(n int, last func() string, variables []variable) (text string) {
	outer := len(g.variables)
	leave := g.enter(variables...)
	defer leave()
	for i := 0; i < n && (i == 0 || g.budget > 0); i++ {
		text += g.statement()
	}
	for _, v := range g.variables[outer:] {
		text += g.observe(v) + "\n"
	}
	if last != nil {
		text += last() + "\n"
	}
	return text
}

// observe notes a variable or some of its parts, or calls it.
func (g *generator) observe(v variable) string {
	if v.typ.kind == functionKind {
		return g.callOf(v.name, v, false)
	}
	return g.quietly(func() string {
		var notes []string
		places := g.placesOf(v)
		g.Shuffle(len(places), func(i, j int) { places[i], places[j] = places[j], places[i] })
		for _, p := range places {
			if p.typ.isScalar() {
				notes = append(notes, g.note(p.text(), p.typ))
			} else if p.typ.kind == sliceKind {
				notes = append(notes, g.note(fmt.Sprintf("len(%s)<<8|cap(%[1]s)", p.text()), intType))
			}
		}
		return strings.Join(notes[:min(len(notes), 2)], "\n")
	})
}

// define declares a variable.
func (g *generator) define(t *typ, value string) string {
	name := g.name("v")
	g.add(variable{name: name, typ: t})
	if value == "" {
		return "var " + name + " " + t.name
	}
	return name + " := " + value
}

func (g *generator) declaration() string {
	t := g.anyType()
	if !t.hasPointers() && g.oneIn(8) {
		return g.define(t, "")
	}
	return g.define(t, g.value(t, expressionDepth, g.depth))
}

// reference declares a pointer to a place, or a slice of one.
func (g *generator) reference() string {
	if g.oneIn(2) {
		p := g.place(isPlain)
		return g.define(pointerTo(p.typ), "&"+p.text())
	}
	p := g.place(isSliceable)
	return g.define(sliceOf(p.typ.elem), g.reslice(p))
}

func (g *generator) assignment() string {
	p := g.place(isWritable)
	to, from := p.text(), g.value(p.typ, expressionDepth, p.depth)
	if to == from {
		return ""
	}
	return to + " = " + from
}

func (g *generator) update() string {
	p := g.place(func(p place) bool { return isWritable(p) && p.typ.isScalar() && p.typ != boolType })
	forms := []string{"++", "--", " += $y", " -= $y"}
	if p.typ.kind == integerKind {
		forms = append(forms, " *= $y", " /= $divisor", " %= $divisor", " &= $y", " |= $y", " ^= $y", " &^= $y", " <<= $count", " >>= $count")
	}
	return p.text() + g.expand(pick(g, forms...), p.typ, expressionDepth)
}

// tupleAssignment swaps two places, or assigns to several. One of them may be an index of another, or point to it.
func (g *generator) tupleAssignment() string {
	first := g.place(isPlain)
	if g.oneIn(3) {
		second := g.place(func(p place) bool { return isPlain(p) && hasType(first.typ)(p) })
		return fmt.Sprintf("%s, %s = %[2]s, %[1]s", first.text(), second.text())
	}
	places := []place{first, g.place(isWritable), g.place(isWritable)}[:2+g.IntN(2)]
	return list(places, func(p place) string { return p.text() }) + " = " +
		list(places, func(p place) string { return g.value(p.typ, 1, p.depth) })
}

func (g *generator) noteStatement() string {
	t := g.scalarType()
	return g.note(g.expression(t, expressionDepth+1), t)
}

// builtin calls copy, whose slices often overlap, or clear.
func (g *generator) builtin() string {
	to := g.place(isSliceable)
	switch {
	case g.oneIn(4):
		return "clear(" + g.reslice(to) + ")"
	case to.typ.elem == uint8Type && g.oneIn(2):
		return "copy(" + g.reslice(to) + `, "kernel")`
	case g.oneIn(2):
		return g.define(intType, "copy("+g.reslice(to)+", "+g.reslice(to)+")")
	}
	return "copy(" + g.reslice(to) + ", " + g.value(sliceOf(to.typ.elem), 1, g.depth) + ")"
}

// libraryCall calls a function that has several results, or that stores through a pointer.
func (g *generator) libraryCall() string {
	p := g.place(isPlain)
	switch {
	case p.typ == pointType || p.typ == particleType:
		return p.text() + ".Turn()"
	case p.typ == levelType:
		return p.text() + g.expand(".Raise($y)", p.typ, 1)
	case p.typ.kind == structKind && p.typ.elem != nil:
		return p.text() + g.expand(".Push($y)", p.typ.elem, 1)
	case g.oneIn(2):
		return g.define(p.typ, "lib.Set(&"+p.text()+g.expand(", $y)", p.typ, 1))
	}
	type call struct {
		form          string
		first, second *typ
	}
	c := pick(g,
		call{"bits.Add64($uint64, $uint64, $uint64&1)", uint64Type, uint64Type},
		call{"bits.Sub64($uint64, $uint64, $uint64&1)", uint64Type, uint64Type},
		call{"bits.Mul64($uint64, $uint64)", uint64Type, uint64Type},
		call{"math.Frexp($float64)", float64Type, intType},
		call{"math.Modf($float64)", float64Type, float64Type})
	return g.defineAll([]*typ{c.first, c.second}, g.expand(c.form, nil, 1))
}

// defineAll declares a variable for each result of a call.
func (g *generator) defineAll(types []*typ, call string) string {
	return list(types, func(t *typ) string {
		name := g.name("v")
		g.add(variable{name: name, typ: t})
		return name
	}) + " := " + call
}

// atomicCall works on the Case, since atomic functions do not take local variables.
func (g *generator) atomicCall() string {
	t, suffix, target := int32Type, "Int32", "&c.Words[$k]"
	if g.oneIn(2) {
		t, suffix, target = uint64Type, "Uint64", "&c.Longs[c.Sizes[$k]%6]"
	}
	if g.oneIn(4) {
		// The old value is often the right one.
		form := pick(g, "atomic.CompareAndSwap"+suffix, "gpu.CompareAndSwap") + "(" + target + ", " + target[1:] + ", $y)"
		return g.define(boolType, g.expand(form, t, 1))
	}
	function := pick(g, "atomic.Add"+suffix, "atomic.Swap"+suffix, "atomic.And"+suffix, "atomic.Or"+suffix,
		"gpu.Add", "gpu.Min", "gpu.Max", "gpu.Swap")
	return g.define(t, g.expand(function+"("+target+", $y)", t, 1))
}

// inexact notes a result in which a product may be fused with a sum.
func (g *generator) inexact() string {
	form := pick(g,
		"lib.Near(c, $id, $tame*$tame + $tame, 256)",
		"lib.Near(c, $id, $tame*$tame - $tame*$tame, 256)",
		"lib.Near(c, $id, real(complex($tame, $tame) * complex($tame, $tame)), 256)",
		"lib.Near(c, $id, imag(complex($tame, $tame) * complex($tame, $tame)), 256)",
		"lib.Near(c, $id, real(complex($tame, $tame) / complex($tame, $tame)), 512)",
		"lib.Near(c, $id, imag(complex($tame, $tame) / complex($tame, $tame)), 512)")
	return g.expand(strings.ReplaceAll(form, "$tame", "lib.Tame($x)"), pick(g, float32Type, float64Type), 0)
}

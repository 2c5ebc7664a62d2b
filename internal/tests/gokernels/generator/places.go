package main

import (
	"fmt"
	"slices"
)

// A variable is a name in scope. It may also be a function, or a part of the Case.
type variable struct {
	name     string
	typ      *typ
	depth    int // of its block
	readOnly bool
	cost     int  // of a function: how many statements a call inlines
	generic  bool // of a function: its last parameter and its last result have the type anyInteger
}

// A place is a variable, or something that is reached from one through fields, indexes and pointers.
type place struct {
	typ      *typ
	depth    int // what the place points to or lies in lives at least as long as the block of this depth
	readOnly bool
	text     func() string // chooses the indexes anew in each call
}

func (g *generator) add(v variable) {
	v.depth = g.depth
	g.variables = append(g.variables, v)
}

// placesOf returns a variable and all that is reached from it.
func (g *generator) placesOf(v variable) []place {
	return g.withParts(place{v.typ, v.depth, v.readOnly, func() string { return v.name }})
}

func (g *generator) withParts(p place) []place {
	places := []place{p}
	part := func(t *typ, text func() string) {
		places = append(places, g.withParts(place{t, p.depth, false, text})...)
	}
	switch p.typ.kind {
	case arrayKind, sliceKind:
		part(p.typ.elem, func() string { return g.element(p.text(), p.typ) })
	case pointerKind:
		part(p.typ.elem, func() string { return "(*" + p.text() + ")" })
	case structKind:
		for _, f := range p.typ.fields {
			part(f.typ, func() string { return p.text() + "." + f.name })
			if f.embedded {
				promoted := f.typ.fields[len(f.typ.fields)-1]
				part(promoted.typ, func() string { return p.text() + "." + promoted.name })
			}
		}
	}
	return places
}

// element indexes an array or a slice, within its length.
func (g *generator) element(of string, t *typ) string {
	switch {
	case t.kind == sliceKind && g.oneIn(3):
		return pick(g, of+"[0]", fmt.Sprintf("%s[len(%[1]s)-1]", of))
	case t.kind == sliceKind:
		return fmt.Sprintf("%s[lib.Below(%s, len(%[1]s))]", of, g.index())
	case g.oneIn(2):
		return fmt.Sprintf("%s[%d]", of, g.IntN(t.length))
	}
	return fmt.Sprintf("%s[%s(%s)%%%d]", of, pick(g, "uint8", "uint32", "uint"), g.index(), t.length)
}

// index returns a short integer expression, which has no elements in it but those of the inputs.
func (g *generator) index() string {
	text, t := fmt.Sprintf("c.Sizes[%d]", g.IntN(8)), intType
	for _, v := range g.variables {
		if v.typ.kind == integerKind && g.oneIn(2) {
			text, t = v.name, v.typ
		}
	}
	if !g.quiet && g.oneIn(12) {
		return g.note(text, t)
	}
	return text
}

// findPlace returns a random place that suits. It prefers those that were declared last.
func (g *generator) findPlace(suits func(place) bool) (place, bool) {
	var found []place
	for _, v := range g.variables {
		found = append(found, slices.DeleteFunc(g.placesOf(v), func(p place) bool { return !suits(p) })...)
	}
	if len(found) == 0 {
		return place{}, false
	}
	return found[max(g.IntN(len(found)), g.IntN(len(found)), g.IntN(len(found)))], true
}

// place is findPlace for a condition that some part of the Case meets.
func (g *generator) place(suits func(place) bool) place {
	p, _ := g.findPlace(suits)
	return p
}

func hasType(t *typ) func(place) bool { return func(p place) bool { return p.typ.name == t.name } }

func isWritable(p place) bool { return !p.readOnly && p.typ.kind != functionKind }

// isPlain reports whether a program may point to the place.
func isPlain(p place) bool { return !p.readOnly && !p.typ.hasPointers() }

// isSliceable reports whether a program may slice the place.
func isSliceable(p place) bool {
	return p.typ.kind == sliceKind || p.typ.kind == arrayKind && isPlain(p)
}

package main

import (
	"fmt"
	"slices"
	"strings"
)

type kind int

const (
	boolKind kind = iota
	integerKind
	floatKind
	complexKind
	arrayKind
	structKind
	sliceKind
	pointerKind
	functionKind
)

// A typ is a Go type. Two are the same if their names are.
type typ struct {
	kind   kind
	name   string
	bits   int  // of an integer
	signed bool // of an integer
	elem   *typ // of an array, a slice, a pointer or a lib.Pair, or the parts of a complex number
	length int  // of an array

	fields  []field
	methods []variable

	// Each function also takes the *lib.Case c, before these.
	params, results []*typ
}

type field struct {
	name     string
	typ      *typ
	embedded bool
}

func integer(name string, bits int) *typ {
	return &typ{kind: integerKind, name: name, bits: bits, signed: name[0] != 'u'}
}

var (
	boolType    = &typ{kind: boolKind, name: "bool"}
	intType     = integer("int", 64)
	uint8Type   = integer("uint8", 8)
	int16Type   = integer("int16", 16)
	int32Type   = integer("int32", 32)
	uint64Type  = integer("uint64", 64)
	levelType   = integer("lib.Level", 16)
	float32Type = &typ{kind: floatKind, name: "float32"}
	float64Type = &typ{kind: floatKind, name: "float64"}

	integers = []*typ{
		intType, integer("int8", 8), int16Type, int32Type, integer("int64", 64), levelType,
		integer("uint", 64), uint8Type, integer("uint16", 16), integer("uint32", 32), uint64Type, integer("uintptr", 64),
	}
	floats    = []*typ{float32Type, float64Type, {kind: floatKind, name: "lib.Celsius"}}
	complexes = []*typ{
		{kind: complexKind, name: "complex64", elem: float32Type}, {kind: complexKind, name: "complex128", elem: float64Type},
	}
	scalars = slices.Concat(integers, floats, complexes, []*typ{boolType})

	pointType    = &typ{kind: structKind, name: "lib.Point", fields: []field{{"X", int32Type, false}, {"Y", int32Type, false}}}
	particleType = &typ{kind: structKind, name: "lib.Particle", fields: []field{
		{"Tag", uint8Type, false}, {"Point", pointType, true}, {"Mass", float64Type, false}, {"Path", arrayOf(3, levelType), false},
	}}

	// anyInteger is a type parameter. Its constants fit every integer type.
	anyInteger = &typ{kind: integerKind, name: "T", bits: 7}
)

// caseMemory has the parts of a lib.Case that a program may change. Of the long arrays it has the beginnings, so that
// slices of them often overlap.
var caseMemory = []variable{
	{name: "c.Bytes", typ: arrayOf(12, uint8Type)},
	{name: "(*[4]int16)(c.Shorts[:])", typ: pointerTo(arrayOf(4, int16Type)), readOnly: true},
	{name: "c.Words[:7:9]", typ: sliceOf(int32Type), readOnly: true},
	{name: "c.Longs", typ: arrayOf(6, uint64Type)},
	{name: "c.Singles", typ: arrayOf(5, float32Type)},
	{name: "c.Doubles", typ: arrayOf(5, float64Type)},
	{name: "c.Waves", typ: arrayOf(3, complexes[0])},
	{name: "c.Flags", typ: arrayOf(3, boolType)},
	{name: "c.Particles", typ: arrayOf(3, particleType)},
}

func arrayOf(n int, t *typ) *typ {
	return &typ{kind: arrayKind, name: fmt.Sprintf("[%d]%s", n, t.name), elem: t, length: n}
}

func sliceOf(t *typ) *typ   { return &typ{kind: sliceKind, name: "[]" + t.name, elem: t} }
func pointerTo(t *typ) *typ { return &typ{kind: pointerKind, name: "*" + t.name, elem: t} }

func pairOf(t *typ) *typ {
	return &typ{kind: structKind, name: "lib.Pair[" + t.name + "]", elem: t, fields: []field{{"First", t, false}, {"Second", t, false}}}
}

func functionOf(params, results []*typ) *typ {
	names := func(types []*typ) string { return list(types, func(t *typ) string { return t.name }) }
	name := fmt.Sprintf("func(*lib.Case, %s) (%s)", names(params), names(results))
	return &typ{kind: functionKind, name: name, params: params, results: results}
}

// list returns the texts of some items, with commas between them.
func list[T any](items []T, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, ", ")
}

func (t *typ) isScalar() bool { return t.kind <= complexKind }

func (t *typ) hasPointers() bool {
	return t.kind >= sliceKind || t.kind == arrayKind && t.elem.hasPointers() ||
		slices.ContainsFunc(t.fields, func(f field) bool { return f.typ.hasPointers() })
}

func (g *generator) integerType() *typ {
	if g.typeParam != nil && g.oneIn(2) {
		return g.typeParam
	}
	return pick(g, integers...)
}

func (g *generator) scalarType() *typ {
	if g.oneIn(3) {
		return g.integerType()
	}
	return pick(g, scalars...)
}

// plainType returns a type with no pointers.
func (g *generator) plainType() *typ {
	switch n := g.IntN(12); {
	case n < 2:
		return arrayOf(1+g.IntN(4), g.plainType())
	case n == 6:
		return arrayOf(17, g.scalarType()) // the translator keeps so long an array in memory
	case n == 2:
		return pick(g, pointType, particleType, pairOf(g.scalarType()))
	case n < 6 && len(g.types) > 0:
		return pick(g, g.types...)
	}
	return g.scalarType()
}

// anyType returns a type that may have pointers. They point to what the Case has too, so there is always a value for them.
func (g *generator) anyType() *typ {
	if !g.oneIn(4) {
		return g.plainType()
	}
	elem := pick(g, uint8Type, int32Type, int32Type, uint64Type, float32Type, particleType)
	t := pick(g, sliceOf(elem), sliceOf(elem), pointerTo(elem))
	return pick(g, t, t, t, arrayOf(2, t), pairOf(t))
}

// declareStruct adds a type to the program. It may embed the one before.
func (g *generator) declareStruct() string {
	t := &typ{kind: structKind, name: g.globalName("s")}
	var body string
	if len(g.types) > 0 {
		inner := g.types[len(g.types)-1]
		t.fields, t.methods, body = []field{{inner.name, inner, true}}, slices.Clone(inner.methods), inner.name+"\n"
	}
	for range 1 + g.IntN(3) {
		f := field{name: g.name("f"), typ: g.plainType()}
		t.fields = append(t.fields, f)
		body += f.name + " " + f.typ.name + "\n"
	}
	g.types = append(g.types, t)
	return fmt.Sprintf("type %s struct {\n%s}\n\n", t.name, body)
}

package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// These are the templates of expressions, by the kind of their result. See expand for the holes.
var formsOfKind = map[kind][]string{
	boolKind: {
		"($x && $x)", "($x || $x)", "!$x", "($x != $x)", "$order", "$order", "$order", "$order", "$order", "$equality",
		"($text < $text)", "($text == $text)",
		"($integer&1 == 0)", "math.IsNaN($float64)", "math.IsInf($float64, $int)", "math.Signbit(lib.Canonical($float64))",
	},
	integerKind: {
		"($x + $y)", "($y - $x)", "($x - $y)", "($x * $y)", "($x + $y)", "($y * $x)", "($x / $divisor)", "($x % $divisor)",
		"($x / $divisor)", "($x & $y)", "($x | $y)", "($x ^ $y)", "($x &^ $y)", "($x << $count)", "($x >> $count)",
		"($x << $count)", "($x >> $count)", "($constant << uint8($integer&71))", "(-$x)", "(^$x)", "min($x, $y)", "max($y, $x, $y)",
		"$T($integer)", "$T($integer)", "$T($integer)", "$T($float)", "$T($length)", "$T($character)", "$T($bits)",
		"lib.Choose($bool, $x, $y)", "lib.Last($x, $y, $y)", "$fold",
	},
	floatKind: {
		"($x + $y)", "($y - $x)", "$T($x * $y)", "$T($y / $x)", "$T($x / 3)", "($T($x*$y) + $y)", "($y - $T($x*$x))", "(-$x)",
		"min($x, $y)", "max($y, $x, $y)", "$T($integer)", "$T($float)", "$T($math)", "$T(real($complex))", "$T(imag($complex))",
		"lib.Choose($bool, $x, $y)", "$fold",
	},
	complexKind: {"($x + $y)", "($y - $x)", "(-$x)", "complex($part, $part)", "$T($complex)"},
}

// formsOfType has further templates for some types.
var formsOfType = map[string][]string{
	"int32":       {"$point.Dot($point)", "lib.Point.Dot($point, $point)"},
	"uint32":      {"math.Float32bits(lib.Canonical($float32))"},
	"uint64":      {"math.Float64bits(lib.Canonical($float64))"},
	"float32":     {"math.Float32frombits($uint32)"},
	"float64":     {"math.Float64frombits($uint64)"},
	"lib.Level":   {"$x.Halved()"},
	"lib.Celsius": {"$x.Kelvin()"},
}

// choices has the holes that stand for one of several templates. The functions of math among them are exact.
var choices = map[string][]string{
	"bits": {
		"bits.OnesCount8($uint8)", "bits.OnesCount($uint)", "bits.LeadingZeros16($uint16)", "bits.LeadingZeros32($uint32)",
		"bits.TrailingZeros8($uint8)", "bits.TrailingZeros64($uint64)", "bits.Len32($uint32)", "bits.Reverse16($uint16)",
		"bits.ReverseBytes64($uint64)", "bits.RotateLeft8($uint8, $int)", "bits.RotateLeft32($uint32, $int)",
	},
	"math": {
		"math.Abs($float64)", "math.Sqrt($float64)", "math.Floor($float64)", "math.Ceil($float64)", "math.Trunc($float64)",
		"math.Round($float64)", "math.RoundToEven($float64)", "math.Copysign($float64, lib.Canonical($float64))",
		"math.FMA($float64, $float64, $float64)", "math.Max($float64, $float64)", "math.Inf($int)",
	},
	"length":    {"len($slice)", "cap($slice)", "len($text)"},
	"text":      {"lib.Choose($bool, $words, $words)", "lib.Choose($bool, $words, $words)[1:]", "min(lib.Choose($bool, $words, $words), $words)"},
	"words":     {`"a"`, `"ab"`, `"ab\x00"`, `"é"`},
	"character": {`"0123456789abcdef"[$integer&15]`, `"\x00\xff\"\\?%é"[uint8($integer)%8]`},
	"count":     {"uint8($integer&7)", "($integer&71)", "uint64($integer)", "uint32($integer)", "3", "8", "31", "32", "63", "64", "200"},
}

// expression returns a value of a type with no pointers. It is never a constant, which the compiler would not let overflow.
func (g *generator) expression(t *typ, depth int) string {
	switch {
	case !t.isScalar():
		return g.value(t, depth, g.depth)
	case depth <= 0 || g.oneIn(6):
		return g.leaf(t)
	case !g.quiet && g.oneIn(8):
		return g.note(g.expression(t, depth), t)
	}
	return g.expand(pick(g, slices.Concat(formsOfKind[t.kind], formsOfType[t.name])...), t, depth-1)
}

// operand is like expression, but may return a constant.
func (g *generator) operand(t *typ, depth int) string {
	if t.isScalar() && g.oneIn(4) {
		return g.constant(t)
	}
	return g.expression(t, depth)
}

// expand fills the holes of a template for the type t. A hole that has the name of a scalar type is such a value.
func (g *generator) expand(template string, t *typ, depth int) string {
	return fill(template, func(hole string) string {
		switch hole {
		case "T":
			return t.name
		case "x":
			return g.expression(t, depth)
		case "y":
			return g.operand(t, depth)
		case "constant":
			return g.constant(t)
		case "divisor":
			return g.divisor(t, depth)
		case "part":
			return g.expression(t.elem, depth)
		case "integer":
			return g.expression(g.integerType(), depth)
		case "float":
			return g.expression(pick(g, floats...), depth)
		case "complex":
			return g.expression(pick(g, complexes...), depth)
		case "point":
			return g.expression(pointType, depth)
		case "slice":
			return g.reslice(g.place(isSliceable))
		case "order":
			return g.expand("($x "+pick(g, "<", "<=", ">", ">=", "==", "!=")+" $y)", pick(g, g.integerType(), g.integerType(), pick(g, floats...)), depth)
		case "equality":
			return g.equality(depth)
		case "fold":
			return g.fold(t, depth)
		case "id":
			return g.noteID()
		case "k":
			return fmt.Sprint(g.IntN(8))
		}
		if forms := choices[hole]; forms != nil {
			return g.expand(pick(g, forms...), t, depth)
		}
		return g.expression(scalars[slices.IndexFunc(scalars, func(t *typ) bool { return t.name == hole })], depth)
	})
}

// leaf returns a place, or a conversion of one or of an input.
func (g *generator) leaf(t *typ) string {
	if p, ok := g.findPlace(hasType(t)); ok && (p.depth > 0 || g.oneIn(2)) && !g.oneIn(5) {
		return p.text()
	}
	if p, ok := g.findPlace(func(p place) bool { return p.typ.kind == t.kind && p.depth > 0 }); ok && !g.oneIn(3) {
		return t.name + "(" + p.text() + ")"
	}
	return g.expand(map[kind]string{
		boolKind:    "(c.Sizes[$k] < c.Sizes[$k]+2)",
		integerKind: pick(g, "$T(c.Ints[$k])", "$T(c.Ints[$k])", "$T(c.Sizes[$k])"),
		floatKind:   "$T(c.Floats[$k])",
		complexKind: "$T(complex(c.Floats[$k], c.Floats[$k]))",
	}[t.kind], t, 0)
}

func (g *generator) constant(t *typ) string {
	switch t.kind {
	case boolKind:
		return pick(g, "true", "false")
	case floatKind:
		return t.name + "(" + pick(g, "0", "1", "-1", "0.1", "-2.5", "1e-40", "3e38", "1<<24 + 1", "math.Pi") + ")"
	case complexKind:
		return t.name + "(" + pick(g, "0", "1i", "0.1 - 3i") + ")"
	}
	largest := uint64(math.MaxUint64) >> (64 - t.bits)
	if !t.signed {
		return fmt.Sprintf("%s(%d)", t.name, pick(g, 0, 1, 2, 7, 100, largest, largest/2+1, g.Uint64()&largest))
	}
	signed := int64(largest / 2)
	return fmt.Sprintf("%s(%d)", t.name, pick(g, 0, 1, -1, 2, -7, 100, signed, -signed-1, g.Int64()>>(64-t.bits)))
}

// divisor returns an integer that is not 0.
func (g *generator) divisor(t *typ, depth int) string {
	switch {
	case g.oneIn(2):
		return g.expand("($x | 1)", t, depth)
	case t.signed && g.oneIn(2):
		return pick(g, "-1", "-2", "-7", "-128")
	}
	return pick(g, "1", "2", "3", "8", "10", "127")
}

// equality compares values of any comparable type.
func (g *generator) equality(depth int) string {
	t := g.place(isPlain).typ
	if g.oneIn(4) {
		t = pointerTo(t)
	}
	return "(" + g.value(t, depth, g.depth) + pick(g, " == ", " != ") + g.value(t, depth, g.depth) + ")"
}

// fold passes a function literal to a generic function.
func (g *generator) fold(t *typ, depth int) string {
	from := g.place(isSliceable)
	elements, first := g.reslice(from), g.expression(t, 0)
	sum, element := variable{name: g.name("sum"), typ: t}, variable{name: g.name("v"), typ: from.typ.elem}
	leave := g.enter(sum, element)
	defer leave()
	return fmt.Sprintf("lib.Fold(%s, %s, func(%s %s, %s %s) %[4]s { return %[3]s + %[7]s })",
		elements, first, sum.name, t.name, element.name, element.typ.name, g.expression(t, depth))
}

// note returns a call that notes a scalar, and has its value.
func (g *generator) note(value string, t *typ) string {
	function := [...]string{"Bool", "Int", "Float", "Complex"}[t.kind]
	return fmt.Sprintf("lib.%s(c, %s, %s)", function, g.noteID(), value)
}

// quietly returns a text with no notes.
func (g *generator) quietly(text func() string) string {
	defer func(was bool) { g.quiet = was }(g.quiet)
	g.quiet = true
	return text()
}

// value returns a value of any type. Its pointers stay valid in the block whose depth is lifetime.
func (g *generator) value(t *typ, depth, lifetime int) string {
	lasts := func(p place) bool { return p.depth <= lifetime || !t.hasPointers() }
	same, exists := g.findPlace(func(p place) bool { return hasType(t)(p) && lasts(p) })
	switch {
	case t.isScalar():
		return g.operand(t, depth)
	case t.kind == functionKind:
		return g.functionValue(t)
	case depth > 0 && g.oneIn(8):
		return fmt.Sprintf("lib.Choose(%s, %s, %s)", g.expression(boolType, 1), g.value(t, 0, lifetime), g.value(t, 0, lifetime))
	case t.kind == sliceKind && lifetime == g.depth && g.oneIn(5):
		return "(" + t.name + "{" + g.operand(t.elem, 0) + ", 2: " + g.operand(t.elem, 0) + "})"
	case t.kind == pointerKind && !t.elem.isScalar() && lifetime == g.depth && g.oneIn(3):
		return "&" + g.compositeLiteral(t.elem, 0, lifetime)
	case t.kind == sliceKind:
		return g.reslice(g.place(func(p place) bool { return isSliceable(p) && p.typ.elem.name == t.elem.name && lasts(p) }))
	case t.kind == pointerKind:
		if target, ok := g.findPlace(func(p place) bool { return isPlain(p) && hasType(t.elem)(p) && lasts(p) }); ok && (!exists || g.oneIn(2)) {
			return "&" + target.text()
		}
		return same.text()
	case exists && t.kind == structKind && t.elem != nil && g.oneIn(3):
		return same.text() + ".Swapped()"
	case exists && (depth <= 0 || g.oneIn(2)):
		return same.text()
	}
	return g.compositeLiteral(t, depth-1, lifetime)
}

// compositeLiteral gives the parts in order, or some of them by key and in any order.
func (g *generator) compositeLiteral(t *typ, depth, lifetime int) string {
	parts := slices.Clone(t.fields)
	for i := range t.length {
		parts = append(parts, field{name: fmt.Sprint(i), typ: t.elem})
	}
	keyed := !t.hasPointers() && (depth < 0 || len(parts) > 5 || g.oneIn(2))
	if keyed {
		g.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		parts = parts[:min(len(parts), g.IntN(3))]
	}
	// The parentheses let the literal stand in the head of an if or a for.
	return "(" + t.name + "{" + list(parts, func(f field) string {
		if keyed {
			return f.name + ": " + g.value(f.typ, depth, lifetime)
		}
		return g.value(f.typ, depth, lifetime)
	}) + "})"
}

// reslice returns a slice of an array or a slice, with at least one element.
func (g *generator) reslice(p place) string {
	s := g.quietly(p.text)
	if p.typ.kind == arrayKind {
		low := g.IntN(p.typ.length)
		high := low + 1 + g.IntN(p.typ.length-low)
		return s + pick(g, "[:]", fmt.Sprintf("[%d:]", low), fmt.Sprintf("[%d:%d]", low, high), fmt.Sprintf("[%d:%d:%[2]d]", low, high),
			fmt.Sprintf("[lib.Below(%s, %d):]", g.index(), p.typ.length))
	}
	return strings.NewReplacer("$s", s, "$i", g.index()).Replace(pick(g,
		"$s", "lib.Tail($s)", "$s[lib.Below($i, len($s)):]", "$s[:1+lib.Below($i, cap($s))]", "$s[len($s)/2:cap($s)]",
		"$s[:1+lib.Below($i, len($s)):len($s)]"))
}

package main

import (
	"fmt"
	"slices"
)

// An accessField is a slice in a lib.Fields.
type accessField struct {
	name, elem string
	value      string // for an element
	part       string // selects an integer within an element
	parts      string // statements that write each part of the element p in turn
}

var accessFields = []accessField{
	{"Words", "uint64", "uint64(i + sum)", "", "*p = 1"},
	{"Bytes", "[8]uint8", "[8]uint8{7: uint8(i)}", "[7]", "for j := range 8 - i%2 {\np[j] = 2\n}"},
	{"Points", "lib.Point", "lib.Point{X: int32(i), Y: int32(sum)}", ".Y", "p.X = 3\np.Y = 4"},
	{"Rows", "[4]int16", "[4]int16{1: int16(i)}", "[i%4]", "p[0], p[1], p[2] = 5, 6, 7\np[3-i%2] = 8"},
	{"Particles", "lib.Particle", "lib.Particle{Mass: float64(i)}", ".Path[2]", "p.Tag, p.Point, p.Mass = 9, lib.Point{}, 1\np.Path[0], p.Path[1] = 2, 3"},
	{"Nested.Longs[0]", "int64", "int64(sum)", "", "*p = 10"},
	{"Nested.Longs[1]", "int64", "int64(-i)", "", "*p = 11"},
}

// These are the ways to use the slice $s. In each, no call of At writes an element that another call touches.
var accessForms = []string{
	// Each call writes all of its own element, or seems to.
	"$s[i] = $v",
	"if $if {\n$s[i] = $v\n} else {\n$s[i] = $zero\n}",
	"{\np := &$s[i]\n$parts\n}",
	"lib.Set(&$s[i], $v)",
	"clear($s[i : i+1])",
	"$s[i] = $v\nsum += int($s[i]$part)",
	"sum += int($s[i]$part)\n$s[i] = $v",
	"$s[int32(i)] = $v",

	// Some elements, or some parts of them, keep their values.
	"if $if {\n$s[i] = $v\n}",
	"if i < len($s) {\n$s[i] = $v\n}",
	"if i < len(k.Sums)/2 {\n$s[i] = $v\n}",
	"$s[i]$part = 12",
	"$s[i]$part++",
	"for range i % 3 {\n$s[i] = $v\n}",
	"switch i % 3 {\ncase 0:\n$s[i] = $v\ncase 1:\n$s[i] = $zero\n}",
	"{\nvar other $E\n*lib.Choose($if, &$s[i], &other) = $v\nsum += int(other$part)\n}",
	"clear($s[i : i+i%2])",
	"{\none := [1]$E{$v}\ncopy($s[i:], one[:i%2])\n}",

	// A call touches other elements than its own.
	"sum += int($s[(7*i+5)%len($s)]$part)",
	"sum += int($s[len($s)-1]$part)",
	"sum += int($s[:cap($s)][cap($s)-1-i%100]$part)",
	"sum += len($s) + cap($s)",
	"if j := len($s) - 1 - i; j >= 0 {\n$s[j] = $v\n}",
	"if 2*i < len($s) {\n$s[2*i] = $v\n}",
	"if i^1 < len($s) {\n$s[i^1] = $v\n}",
	"if $s = $s[len($s)/2:]; i < len($s) {\n$s[i] = $v\n}",
	"if rest := $s[len($s):cap($s)]; i < len(rest) {\nrest[i] = $v\n}",
	"if i == 0 {\nfor j := range $s {\n$s[j]$part = 13\n}\n}",
}

var accessConditions = []string{"i%3 == 0", "i > 100", "i&4096 != 0", "sum&1 == 0", "k.Nested.Flag"}

// accessKernels returns n kernels. They take their forms from a shuffled deck, so that a few kernels have all of them.
func (g *generator) accessKernels(n int) (text string) {
	var deck []string
	for i := range n {
		if len(deck) < len(accessFields) {
			deck = slices.Clone(accessForms)
			g.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		text += g.accessKernel(fmt.Sprint("access", i), deck)
		deck = deck[len(accessFields):]
	}
	return text
}

// accessKernel returns a kernel that uses each of its fields in one of the forms, and may return early.
func (g *generator) accessKernel(name string, forms []string) string {
	fields, body := slices.Clone(accessFields), ""
	g.Shuffle(len(fields), func(i, j int) { fields[i], fields[j] = fields[j], fields[i] })
	for i, f := range fields {
		form := forms[i]
		if g.oneIn(12) {
			form = "if $if {\nreturn\n}\n" + form
		}
		body += fill(form+"\n", func(hole string) string {
			return map[string]string{
				"s": "k." + f.name, "E": f.elem, "v": f.value, "part": f.part, "parts": f.parts,
				"zero": "[1]" + f.elem + "{}[0]", "if": pick(g, accessConditions...),
			}[hole]
		})
	}
	return fmt.Sprintf("type %s lib.Fields\n\nfunc (k %[1]s) At(i int) {\nsum := i\n%sk.Sums[i] = sum\n}\n\n", name, body)
}

package main

import "strings"

// risks has statements that panic with some inputs. In them $s is a slice, $a an array or a slice, $r a risk of some
// integer type, and $v a value for an element.
var risks = []string{
	"$a[$r] = $v",
	"_ = $a[$r]",
	"$s[len($s)-1+c.Risks[$k]] = $v",
	"lib.Int(c, $id, cap($a[$r:]))",
	"lib.Int(c, $id, len($a[:$r]))",
	"lib.Int(c, $id, cap($a[$r:$r]))",
	"lib.Int(c, $id, cap($a[:$r:$r]))",
	"lib.Int(c, $id, cap($a[$r:$r:$r]))",
	"lib.Int(c, $id, cap($a[$r:1:1]))",
	"if c.Risks[$k] != 0 {\n_ = [3]$E($s)\n}",
	"if c.Risks[$k] != 0 {\n(*[2]$E)($s)[1] = $v\n}",
	"*lib.Choose(c.Risks[$k] < 0, nil, &$s[0]) = $v",
	"lib.Int(c, $id, lib.Choose(c.Risks[$k] > 0, nil, &c.Particles[1]).Y)",
	"lib.Choose(c.Risks[$k] > 0, nil, &c.Particles[1].Point).Turn()",
	"lib.Int(c, $id, $x / $T(1+c.Risks[$k]))",
	"lib.Int(c, $id, $x % $T(1+c.Risks[$k]))",
	"_ = $x / $T(1+c.Risks[$k])",
	"lib.Int(c, $id, $x << $r)",
	"lib.Int(c, $id, $x >> $r)",
	`lib.Int(c, $id, "table"[$r])`,
	"if c.Risks[$k] > 2 {\npanic(\"100% \\\"wrong\\\"\")\n}",
	"if c.Risks[$k] < 0 {\npanic($x)\n}",
}

// risk returns a statement that may panic. A note around the whole of it comes after that, so their order is fixed.
func (g *generator) risk() string {
	return g.quietly(func() string {
		p, t := g.place(isSliceable), g.integerType()
		form := strings.NewReplacer("$s", g.reslice(p), "$a", p.text(), "$E", p.typ.elem.name,
			"$v", g.expression(p.typ.elem, 1)).Replace(pick(g, risks...))
		for strings.Contains(form, "$r") {
			form = strings.Replace(form, "$r", pick(g, intType, g.integerType()).name+"(c.Risks[$k])", 1)
		}
		return g.expand(form, t, 1)
	})
}

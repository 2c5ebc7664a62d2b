package main

import (
	"fmt"
	"slices"
	"strings"
)

// The slices x and y overlap. With most inputs x is short, so that a loop often ends within a step of its end.
const affinePrologue = `x := c.Words[c.Sizes[0]:][:lib.Choose(c.Ints[0]%4 == 0, 270, c.Sizes[1]+c.Sizes[2])]
y := c.Words[3:][:2*c.Sizes[3]+10]
m, n, sum, fuel := c.Sizes[4], c.Sizes[5]%4, int32(1), 300
_, _, _, _, _ = x, y, m, n, fuel
`

// affineProgram returns a function of a *lib.Case with loops whose indexes are mostly affine in their counters. Some stay
// in range, and some leave it part way or wrap around. An input chooses one loop, so that its panic hides no other.
func (g *generator) affineProgram(name string) string {
	const loops = 5
	text := fmt.Sprintf("func %s(c *lib.Case) {\n%sswitch c.Sizes[7] %% %d {\n", name, affinePrologue, loops)
	for i := range loops {
		loop := g.affineLoop()
		if g.oneIn(5) {
			loop = "for n := range n {\n_ = n\n" + loop + "}\n"
		}
		text += fmt.Sprintf("case %d:\n%s", i, loop)
	}
	return text + "}\n" + g.note("sum", int32Type) + "\n}\n\n"
}

// The counter is j, and its type is $T. The loops of mayNotEnd get a second exit.
var (
	endingHeads = []string{
		"j := range $T(m)", "j := range $T(m + 10*n)", "j := range $T(m - n)", "j := $T(n); j < $T(m); j++",
		"j := $T(0); j <= $T(m); j++", "j := $T(n); j < $T(2*m); j += $step", "j := $T(1); j <= $T(m); j += $T(n + 1)",
		"j := $T(m); j > 0; j--", "j := $T(n); j+1 < $T(m); j++", "j := $T(0); $T(m) > j; j += $step",
	}
	headsOverSlices = []string{
		"j := range x", "j := range y", "j := range len(x) - n", "j := n; j < len(x); j += $step", "j := 0; j <= len(x)-n; j++",
		"j := len(x) - n; j >= 0; j--", "j := -n; j < m; j++",
	}
	mayNotEnd = []string{
		"j := $T(n); j != $T(m); j++", "j := $T(0); j < $T(m); j += $T(n)", "j := $T(m); j >= 0; j -= $step",
		"j := $T(n); j < $T(m); j += $T(n - 2)", "j := $largest - $T(m); j <= $largest-$T(n); j += $step",
		"j := $largest - $T(m); j < $largest-$T(n); j += $step", "j := $T(m); j < $T(c.Ints[1]); j++",
		"j := $T(c.Ints[1]); j < $T(c.Ints[2]); j += $T(c.Ints[3])",
	}
)

// Each statement of a loop's body has one operation that may panic. $i is an index.
var plainAccesses = []string{"$s[$i] = sum + int32(j)", "$s[$i] += sum", "sum = 3*sum + $s[$i]"}

var otherStatements = []string{
	"c.Shorts[$i]++", "sum += int32(len($s[$i:]))", "sum += int32(cap($s[n:$i]))", "sum += 1000 / int32($i)",
	"sum ^= 1 << ($i)", `sum += int32("a table of 22 elements"[$i])`, "sum += $s[m]",
	"if j > 0 {\nsum += $s[j-1]\n}", "if sum&1 == 0 {\n$s[$i]--\n}", "if int(j) == m-n {\nbreak\n}", "if j%3 == 1 {\ncontinue\n}",
	"if sum&7 == 0 {\nreturn\n}", "x = x[min(1, len(x)):]", "if j%4 == 3 {\nx, y = y, x\n}",
}

func (g *generator) affineLoop() string {
	t, body := pick(g, intType, intType, int32Type, pick(g, integers...), pick(g, integers...)), ""
	head := pick(g, endingHeads...)
	switch g.IntN(4) {
	case 0:
		t, head = intType, pick(g, headsOverSlices...)
	case 1:
		head, body = pick(g, mayNotEnd...), "if fuel--; fuel < 0 {\nbreak\n}\n"
		if g.oneIn(4) {
			body += "j += $T(sum & 1)\n"
		}
	}
	// One access is under no condition, and stands anywhere among the other statements.
	statements := []string{pick(g, plainAccesses...)}
	for range g.IntN(3) {
		statements = slices.Insert(statements, g.IntN(len(statements)+1), pick(g, slices.Concat(plainAccesses, otherStatements)...))
	}
	body += strings.Join(statements, "\n") + "\n"
	counter := "j"
	if strings.Contains(head, "$largest") {
		counter = "($largest - j)"
	}
	var text func(hole string) string
	text = func(hole string) string {
		switch hole {
		case "T":
			return t.name
		case "largest":
			if t.signed {
				return fmt.Sprintf("%s(1<<%d - 1)", t.name, t.bits-1)
			}
			return "^" + t.name + "(0)"
		case "step":
			return fmt.Sprint(1 + g.IntN(3))
		case "s":
			return pick(g, "x", "x", "y")
		}
		return g.affine(fill(counter, text), t, g.IntN(4))
	}
	return fill("for "+head+" {\n"+body+"}\n", text)
}

// affine applies some operations to a value of the type t.
func (g *generator) affine(value string, t *typ, operations int) string {
	for range operations {
		if g.oneIn(4) {
			t = pick(g, intType, pick(g, integers...))
			value = t.name + "(" + value + ")"
			continue
		}
		// A slope of 1<<huge leaves the range at once, and is back in it after four turns.
		huge := fmt.Sprint(t.bits - 2)
		value = strings.NewReplacer("$v", value, "$T", t.name, "$huge", huge).Replace(pick(g,
			"($v + 1)", "($v + $T(n))", "($v + $T(m))", "($v - 1)", "($v - $T(n))", "($T(m) - $v)", "($T(len(x)-1) - $v)",
			"($v * 2)", "($T(n) * $v)", "($v*$T(n) + $T(m))", "($v << 1)", "($T(2*m) + -$v)", "($v + 120)", "($v * 64)",
			"($v << $huge)", "($v * $T(c.Ints[4]))", "($v * $v)", "($v / 2)"))
	}
	return value
}

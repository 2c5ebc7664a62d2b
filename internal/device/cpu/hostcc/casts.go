package hostcc

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// A GPU converts a float that is out of an integer's range to the nearest end of that range, and real kernels count on
// it, as when they make a pixel of a negative number. g++ has no flag for that, and clang's gives other results for NaN
// and for short types. So this file finds the conversions in the user's code, and passes their operands through the
// functions of include/unimem/casts.h. Those leave other types alone, so finding too many does no harm.

// convertsReals reports whether x86 code may hold cvttss2si or cvttsd2si.
func convertsReals(code []byte) bool {
	for {
		before, after, found := bytes.Cut(code, []byte{0x0f, 0x2c})
		if !found {
			return false
		}
		if n := len(before); n > 0 && before[n-1]&0xf0 == 0x40 {
			before = before[:n-1] // a REX prefix
		}
		if n := len(before); n > 0 && before[n-1]&^1 == 0xf2 {
			return true
		}
		code = after
	}
}

// harmlessConversion matches g++'s warnings of a conversion to float, and of a constant that is in range. They must
// not be edited, because for a default argument such as float epsilon = 1e-5, g++ points at the whole call.
var harmlessConversion = regexp.MustCompile(`'(volatile )?float'}? may change value| changes value from '`)

// castEdits returns the edits that make p's conversions saturate.
func (u unit) castEdits(name string, p *preprocessed, flags []string) ([]edit, error) {
	warnings, err := u.warnings(name, p, flags, "old-style-cast", "float-conversion")
	var edits []edit
	castsEndingAt := map[int]int{}
	known := map[edit]bool{} // each instance of a template repeats a warning
	for _, w := range warnings {
		switch {
		case harmlessConversion.MatchString(w.message):
		case w.option != "old-style-cast":
			if e := p.implicitConversion(w); !known[e] {
				edits, known[e] = append(edits, e), true
			}
		case u.compiler.isClang():
			edits = append(edits, p.cast(w.caret+1, p.tokens[w.caret].partner-1, w.first, w.last)...)
		default:
			// g++ points at the operand's end, and reports the inner casts of (long)(int)x first.
			if open, ok := p.castEndingAt(w.caret, castsEndingAt[w.caret]); ok {
				shut := p.tokens[open].partner
				edits = append(edits, p.cast(open+1, shut-1, shut+1, w.caret)...)
			}
			castsEndingAt[w.caret]++
		}
	}
	return append(edits, p.namedCasts()...), err
}

func (p *preprocessed) implicitConversion(w warning) edit {
	if p.is(w.caret, "+=", "-=", "*=", "/=") && w.first < w.caret {
		first := w.first
		for p.tokens[first].partner > w.caret {
			first++ // the assignment is in parentheses
		}
		return edit{first, w.caret - 1, "::__unimem::casts::updated(", ")"}
	}
	first, last := p.wholeConditional(w.first, w.last)
	return edit{first, last, "::__unimem::casts::converted((", "))"}
}

// wholeConditional widens a branch of c ? a : b, which is what clang warns of, to the expression that is converted.
// It returns any other range as it is.
func (p *preprocessed) wholeConditional(first, last int) (int, int) {
	start, end := first, last
	for p.is(start-1, "(") && p.is(end+1, ")") {
		start, end = start-1, end+1
	}
	if !p.is(start-1, "?", ":") {
		return first, last
	}
	for start > 0 && !p.is(start-1, "(", "[", "{", "}", ";", ",", "return", "=") {
		start = min(start-1, p.tokens[start-1].partner)
	}
	for !p.is(end+1, ")", "]", "}", ";", ",", "") {
		end = p.next(end+1) - 1
	}
	return p.wholeConditional(start, end)
}

// cast returns the edit for a cast, given the tokens of its type and of its operand. It returns none if the type is
// plainly no integer.
func (p *preprocessed) cast(typeFirst, typeLast, first, last int) []edit {
	if typeFirst > typeLast || first > last || first == last && p.is(first, "0", "__null") { // a call would make an int of a null pointer
		return nil
	}
	for i := typeFirst; i <= typeLast; i++ {
		if p.is(i, "*", "&", "&&", "[", "void", "bool", "float", "double") {
			return nil
		}
	}
	return []edit{{first, last, "::__unimem::casts::cast_operand<" + p.spell(typeFirst, typeLast) + " >((", "))"}}
}

// castEndingAt returns the parenthesis that opens a cast in C's style, given its operand's last token, and how many other
// such casts lie within it and end there too.
func (p *preprocessed) castEndingAt(last, inner int) (open int, ok bool) {
	for i := last; i >= 0 && !p.is(i, "(", "[", "{", ";"); i = min(i, p.tokens[i].partner) - 1 {
		open = p.tokens[i].partner
		isCall := p.is(open-1, "]") || p.isName(open-1) && !p.is(open-1, "return", "case", "else", "do")
		if i == last || !p.is(i, ")") || isCall || !p.isName(open+1) && !p.is(open+1, "::") || p.is(i+1, "[", ".", "->") {
			continue
		}
		if inner == 0 {
			return open, p.isOneOperand(i+1, last)
		}
		inner--
	}
	return 0, false
}

// isOneOperand reports whether some tokens have no binary operator between them. If castEndingAt took an earlier cast for
// the right one, the edit would compile, and convert the result of that operator.
func (p *preprocessed) isOneOperand(first, last int) bool {
	for first < last && p.is(first, "(", "+", "-", "*", "&", "!", "~", "++", "--") {
		first = p.next(first)
	}
	if first > last {
		return true
	}
	angles := 0 // around a template's arguments
	for i := p.next(first); i <= last; i = p.next(i) {
		switch {
		case p.is(i, "<"):
			angles++
		case angles > 0 && p.is(i, ">", ">>"):
			angles -= len(p.at(i))
		case angles == 0 && !p.is(i, "(", "[", "{", ".", "->", "::", "++", "--") && !p.is(i-1, ".", "->", "::", "template"):
			return false
		}
	}
	return angles == 0
}

// namedCasts returns the edits for casts such as static_cast<int>(x) and int(x), of which compilers do not warn.
func (p *preprocessed) namedCasts() (edits []edit) {
	types := p.typeNames()
	for i := range p.tokens {
		typeFirst, typeLast, open := p.startOfName(i), i, i+1
		switch {
		case p.is(i, "static_cast") && p.is(i+1, "<"):
			for open < len(p.tokens) && (!p.is(open, "(") || !p.is(open-1, ">", ">>")) && !p.is(open, ";") {
				open = p.next(open)
			}
			if !p.is(open-1, ">") {
				continue // the type ends in a template's arguments
			}
			typeFirst, typeLast = i+2, open-2
		case !p.is(open, "(") || !isIntegerName(p.at(i)) && !types[p.at(i)] || !p.isFunctionalCast(typeFirst, open, types):
			continue
		}
		if p.is(open, "(") {
			edits = append(edits, p.cast(typeFirst, typeLast, open+1, p.tokens[open].partner-1)...)
		}
	}
	return edits
}

func isIntegerName(name string) bool {
	return strings.HasSuffix(name, "_t") ||
		slices.Contains([]string{"char", "short", "int", "long", "signed", "unsigned", "ushort", "uint", "ulong"}, name)
}

// typeNames returns the names of the user's aliases and of templates' parameters.
func (p *preprocessed) typeNames() map[string]bool {
	names := map[string]bool{}
	for i := range p.tokens {
		switch {
		case p.is(i, "using") && p.is(i+2, "="), p.is(i, "class", "typename") && p.is(i+2, ",", ">", "="):
			names[p.at(i+1)] = true
		case p.is(i, "typedef"):
			end := i
			for end < len(p.tokens) && !p.is(end, ";") {
				end = p.next(end)
			}
			if p.isName(end - 1) {
				names[p.at(end-1)] = true
			}
		}
	}
	return names
}

// isFunctionalCast tells int(x) from declarations such as int (*p)[4], and from calls with several arguments.
func (p *preprocessed) isFunctionalCast(typeFirst, open int, types map[string]bool) bool {
	shut := p.tokens[open].partner
	for i := open + 1; i < shut; i = p.next(i) {
		if p.is(i, ",") {
			return false
		}
	}
	startsDeclaration := p.isName(typeFirst-1) && !p.is(typeFirst-1, "return") || p.is(typeFirst-1, "", ";", "}", ".", "->")
	takesType := (isIntegerName(p.at(open+1)) || types[p.at(open+1)] || p.is(open+1, "float", "double", "const")) && !p.is(open+2, "(")
	return !startsDeclaration && !takesType && !p.is(shut+1, "(", "[", "{")
}

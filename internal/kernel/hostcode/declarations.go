package hostcode

import (
	"slices"
	"strings"
)

// A declaration is one at the level of a namespace, or a member of a class.
type declaration struct {
	tokens     tokens
	namespace  string   // such as "a::b::"
	names      []string // that it declares. There may be a few too many
	qualifiers []string // as Matrix in "void Matrix::fill() {}"
	members    []*declaration

	isFunction       bool
	isSpecialization bool // or an explicit instantiation
	isOperator       bool
	body             int // the index at which a function's body or its list of initialisers starts, or len(tokens)

	onDevice      bool // it is marked as device code, or has a member that is
	host          *use // why it can only be host code
	hostSignature bool // not even the part before its body can stay
}

func (d *declaration) signature() tokens { return d.tokens[:d.body] }

func (d *declaration) isPrototype() bool { return d.isFunction && d.body == len(d.tokens) }

// isVariable reports whether a declaration is plainly that of variables which can change.
func (d *declaration) isVariable() bool {
	return !d.isFunction && !slices.ContainsFunc(d.tokens, func(t token) bool { return notVariables[t.text] })
}

var (
	notVariables = wordSet("const constexpr typedef using namespace template struct class union enum")
	classKeys    = []string{"struct", "class", "union", "enum"}
	// notFunctions are the words that parentheses follow in a declaration, other than the name of a function.
	notFunctions = wordSet(`__attribute__ __declspec __align__ __builtin_align__ alignas __launch_bounds__ __maxnreg__
		__cluster_dims__ decltype typeof __typeof__ noexcept throw static_assert _Pragma asm __asm__ __asm`)
	typeWords = wordSet(`void bool char short int long float double signed unsigned auto const volatile struct class union
		enum final typedef`)
)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// maxDepth bounds the nesting of namespaces and classes that split follows, and so its stack.
const maxDepth = 256

// A splitter finds declarations in tokens whose brackets are paired.
type splitter struct {
	macros map[string][]macro
	depth  int
}

// split returns the declarations in a file, a namespace or a class, and those of the namespaces within it.
func (s *splitter) split(ts tokens, namespace string) (all []*declaration) {
	s.depth++
	defer func() { s.depth-- }()
	for len(ts) > 0 && s.depth < maxDepth {
		if open, name := namespaceHead(ts); open > 0 {
			end := open + ts[open].span
			all = append(all, s.split(ts[open+1:end], namespace+name)...)
			ts = ts[end+1:]
			continue
		}
		if ts.is(0, "public", "protected", "private") && ts.is(1, ":") {
			ts = ts[2:]
			continue
		}
		d := &declaration{namespace: namespace}
		length := s.macroLength(ts)
		if length == 0 {
			length = s.scan(d, ts)
		}
		d.tokens, ts = ts[:length], ts[length:]
		if d.body == 0 {
			d.body = length
		}
		all = append(all, d)
	}
	return all
}

// namespaceHead returns the index of the brace with which ts opens a namespace or an extern "C", or else 0.
func namespaceHead(ts tokens) (open int, name string) {
	if ts.is(0, "extern") && ts.is(2, "{") {
		return 2, ""
	}
	if ts.is(0, "inline") {
		open++
	}
	if !ts.is(open, "namespace") {
		return 0, ""
	}
	for open++; isName(ts.word(open)) || ts.is(open, "::"); open++ {
		if !ts.is(open, "::") {
			name += ts.word(open) + "::"
		}
	}
	if !ts.is(open, "{") {
		return 0, ""
	}
	return open, name
}

// macroLength returns the length of the macro that ts starts with, if that is a whole declaration with no semicolon after it.
func (s *splitter) macroLength(ts tokens) int {
	name, length := ts[0].text, 1
	if definitions := s.macros[name]; len(definitions) > 0 && definitions[0].hasParams && ts.is(1, "(") {
		length = 2 + ts[1].span
	}
	if ts.is(length, ";") || !s.endsDeclaration(name, 0) {
		return 0
	}
	return length
}

// endsDeclaration reports whether a macro ends with a brace or a semicolon, or with another macro that does.
func (s *splitter) endsDeclaration(name string, depth int) bool {
	const maxMacroDepth = 8
	definitions := s.macros[name]
	if len(definitions) == 0 || depth > maxMacroDepth {
		return false
	}
	for _, m := range definitions {
		if m.body.is(len(m.body)-1, "{", "}", ";") {
			return true
		}
	}
	body := definitions[len(definitions)-1].body
	last := len(body) - 1
	for open := 0; last > 0 && (body.is(last, ")") || open > 0); last-- { // step back over the arguments
		open -= body[last : last+1].unclosed()
		if open == 0 {
			last--
			break
		}
	}
	return s.endsDeclaration(body.word(last), depth+1)
}

// scan describes the declaration that ts starts with, and returns its length. It steps over all that is in brackets.
func (s *splitter) scan(d *declaration, ts tokens) (length int) {
	var (
		classKey      string // of a class or an enum whose body may still come
		inInitializer bool   // after an =
		inBases       bool   // after the colon of a class or an enum
	)
	d.isSpecialization = ts.is(0, "template") && (!ts.is(1, "<") || ts.is(2, ">"))
	for i := 0; i < len(ts); i += 1 + ts[i].span {
		switch word := ts[i].text; {
		case word == ";":
			return i + 1
		case d.isFunction:
			if word == ":" && d.body == 0 {
				d.body = i
			}
			// In a list of initialisers, a brace after a name holds that member's value.
			if word == "{" && (d.body == 0 || ts.is(i-1, ")", "}", ".")) {
				if d.body == 0 {
					d.body = i
				}
				return i + ts[i].span + 1
			}
			if word == "," && d.body == 0 && isName(ts.word(i+1)) && ts.is(i-1, ")") { // as in "dim3 a(1), b(2);"
				d.isFunction = false
			}
		case word == "=":
			inInitializer = true
		case word == ",":
			inInitializer = false
		case word == "<" && isName(ts.word(i-1)):
			i = ts.skipAngles(i)
		case inInitializer:
		case slices.Contains(classKeys, word):
			if classKey == "" {
				classKey = word
			}
		case word == ":":
			inBases = classKey != ""
		case word == "{":
			s.scanBraces(d, classKey, ts[i+1:i+ts[i].span])
			classKey, inBases = "", false
		case inBases:
		case word == "operator":
			d.isFunction, d.isOperator = true, true
		case word == "(" && isDeclarator(ts, i):
			d.addNames(ts[i+1 : i+ts[i].span])
		case isName(word) && !typeWords[word] && !notFunctions[word]:
			s.scanName(d, ts, i)
			if word == "namespace" && ts.is(i-1, "using") {
				inInitializer = true // what follows is not declared here
			}
		}
	}
	return len(ts)
}

// isDeclarator reports whether the parentheses at i hold a name, as in "float (*f)(float)", and not parameters.
func isDeclarator(ts tokens, i int) bool {
	return !notFunctions[ts.word(i-1)] && (ts.is(i+1, "*", "&") || ts.is(i+ts[i].span+1, "(", "["))
}

func (d *declaration) addNames(ts tokens) {
	for _, t := range ts {
		if isName(t.text) && !typeWords[t.text] {
			d.names = append(d.names, t.text)
		}
	}
}

// scanName takes the name at i, which is declared if no other name follows it.
func (s *splitter) scanName(d *declaration, ts tokens, i int) {
	name, next := ts[i].text, i+1
	if ts.is(next, "<") {
		next = ts.skipAngles(next) + 1
	}
	switch {
	case ts.is(next, "::"):
		d.qualifiers = append(d.qualifiers, name)
		return
	case ts.is(next, "("):
		// A macro after "struct" is an attribute. So is one that a type follows.
		isAttribute := ts.is(i-1, classKeys...) || s.macros[name] != nil && isName(ts.word(next+ts[next].span+1)) &&
			!ts.is(next+ts[next].span+1, "const", "noexcept")
		if isAttribute || isDeclarator(ts, next) {
			d.qualifiers = nil
			return
		}
		d.isFunction = true
	case !ts.is(next, "=", ";", ",", "[", "{", ":", "final", "__attribute__", "__align__"):
		d.qualifiers = nil // those were a type's
		return
	}
	d.names = append(d.names, name)
	d.isSpecialization = d.isSpecialization || next > i+1
}

// scanBraces takes what stands between the braces of a class, an enum or an initial value.
func (s *splitter) scanBraces(d *declaration, classKey string, inside tokens) {
	switch classKey {
	case "":
	case "enum":
		for i := 0; i < len(inside); i += 1 + inside[i].span {
			if i == 0 || inside.is(i-1, ",") {
				d.addNames(inside[i : i+1])
			}
		}
	default:
		d.members = append(d.members, s.split(inside, d.namespace)...)
	}
}

package hostcode

import (
	"slices"
	"strings"
)

// removeHostCode removes what has been marked as host code, and returns the functions that keep their signatures.
func (p *program) removeHostCode() (emptied []*declaration) {
	var remove func(d *declaration, canGo bool)
	remove = func(d *declaration, canGo bool) {
		switch head := p.specializationHead(d); {
		case head > 0 && d.hostSignature:
			d.tokens[head : len(d.tokens)-1].remove()
		case canGo && (d.hostSignature || d.host != nil && len(d.qualifiers) > 0): // a class or a namespace has the latter's signature
			d.tokens.remove()
		case d.host != nil && d.body < len(d.tokens):
			d.tokens[d.body:].replace(";")
		}
		if d.host != nil && d.isFunction {
			emptied = append(emptied, d)
		}
		for _, member := range d.members {
			if !d.tokens[0].removed {
				remove(member, p.isOptional(member))
			}
		}
	}
	for _, d := range p.declarations {
		remove(d, true)
	}
	return emptied
}

// specializationHead returns the length of the tokens that declare a specialization of one of the source's class
// templates, or 0 if d is none that a kernel could name. Without them, a kernel would get the general template.
func (p *program) specializationHead(d *declaration) int {
	if !d.isSpecialization || d.isFunction || len(d.names) != 1 || !p.hasTemplate(d.names[0]) {
		return 0
	}
	head := slices.IndexFunc(d.tokens, func(t token) bool { return t.text == "final" || t.text == ":" || t.text == "{" })
	if head < 0 || len(d.members) == 0 || len(p.hostUses(d, d.tokens[:head])) > 0 {
		return 0
	}
	return head
}

var (
	// libraryNamespaces are those to which a source adds what a library, and not the source, then uses.
	libraryNamespaces = wordSet("std cuda cub thrust cooperative_groups")
	// implicitNames are the functions that the language and libraries call for a type, though the source names none.
	implicitNames = wordSet("begin end get swap")
	// opaqueWords in a macro mean that it may declare something which none of its words names.
	opaqueWords = wordSet("## operator template namespace static_assert { }")
	// threadNames show that a declaration is meant for a kernel, whatever its marks.
	threadNames = wordSet("threadIdx blockIdx")
)

// isRoot reports whether a declaration must stay even if nothing mentions it.
func (p *program) isRoot(d *declaration) bool {
	outermost, _, _ := strings.Cut(d.namespace, "::")
	if len(d.qualifiers) > 0 && !d.tokens.is(0, "using") {
		outermost = d.qualifiers[0]
	}
	return d.onDevice && !p.isForBoth(d) || p.unseenHeader || libraryNamespaces[outermost] || len(d.names)+len(d.qualifiers) == 0 ||
		d.isOperator && len(d.qualifiers) == 0 ||
		slices.ContainsFunc(d.names, func(name string) bool {
			return implicitNames[name] || d.isSpecialization && !p.hasTemplate(name)
		}) ||
		p.namedByMacro(d) && p.mentions(d.tokens, func(word string) bool { return opaqueWords[word] }) ||
		p.mentions(d.tokens, func(word string) bool { return threadNames[word] })
}

// isForBoth reports whether a function is marked for the host and the device. nvcc lets such a function use the host's
// names, as long as no kernel calls it.
func (p *program) isForBoth(d *declaration) bool {
	return d.isFunction && d.onDevice && p.mentions(d.signature(), func(word string) bool { return word == hostMark })
}

// removeUncalledMethods removes the methods for both sides that use the host's names, and that nothing else mentions.
func (p *program) removeUncalledMethods() {
	counts := map[string]int{}
	p.walk(p.tokens, func(ts tokens, i int, _ place) { counts[ts[i].text]++ })
	for _, class := range p.declarations {
		for _, d := range class.members {
			uncalled := len(d.names) == 1 && counts[d.names[0]] == 1 && !implicitNames[d.names[0]] && counts["##"] == 0 && !p.unseenHeader
			if uncalled && p.isForBoth(d) && p.isOptional(d) && len(p.hostUses(d, d.tokens)) > 0 {
				d.tokens.remove()
			}
		}
	}
}

// namedByMacro reports whether what looks like a declaration's name is a macro, so that any word of that may be the name.
func (p *program) namedByMacro(d *declaration) bool {
	return slices.ContainsFunc(d.names, func(name string) bool { return p.macros[name] != nil })
}

// hasTemplate reports whether the source itself declares the template that a specialization is of.
func (p *program) hasTemplate(name string) bool {
	return slices.ContainsFunc(p.byName[name], func(d *declaration) bool { return !d.isSpecialization })
}

// A vocabulary has the words of the code that stays.
type vocabulary struct {
	all      map[string]bool
	nonLocal map[string]bool // those that some declaration has without a variable of its own by that name
}

func (p *program) addMentions(m vocabulary, ts tokens) {
	local := localNames(ts)
	p.walk(ts, func(ts tokens, i int, _ place) {
		// A member's name is mentioned by its class.
		if word := ts[i].text; !ts.is(i-1, ".", "->") {
			m.all[word] = true
			m.nonLocal[word] = m.nonLocal[word] || !local[word] || ts.is(i-1, "::")
		}
	})
}

// reaches reports whether the code that stays may refer to a declaration.
func (p *program) reaches(m vocabulary, d *declaration) bool {
	if p.namedByMacro(d) {
		return m.all["##"] || p.mentions(d.tokens, func(word string) bool {
			return m.all[word] && isName(word) && !typeWords[word] && !expressionWords[word]
		})
	}
	names := d.names
	if len(d.qualifiers) > 0 && !d.tokens.is(0, "using") {
		names = d.qualifiers[len(d.qualifiers)-1:]
	}
	// A kernel's parameters are often named after the host's arrays, which must not take room on the device.
	words := m.all
	if d.isVariable() {
		words = m.nonLocal
	}
	return slices.ContainsFunc(names, func(name string) bool { return words[name] || m.all["##"] && canPaste(name, m.all) })
}

// removeUnreached removes each declaration that device code does not mention, directly or through others.
func (p *program) removeUnreached(instances []string) {
	m := vocabulary{map[string]bool{}, map[string]bool{}}
	p.addMentions(m, instanceTokens(instances))
	unreached := slices.Clone(p.declarations)
	keep := func(test func(*declaration) bool) (found bool) {
		unreached = slices.DeleteFunc(unreached, func(d *declaration) bool {
			if !test(d) {
				return false
			}
			p.addMentions(m, d.tokens)
			found = true
			return true
		})
		return found
	}
	keep(p.isRoot)
	for more := true; more; {
		more = keep(func(d *declaration) bool { return p.reaches(m, d) })
	}
	for _, d := range unreached {
		d.tokens.remove()
	}
}

func instanceTokens(instances []string) tokens {
	ts, _ := splitLine(strings.Join(instances, " "), place{}, 0)
	return ts
}

// canPaste reports whether a macro could make a name by pasting words that are mentioned.
func canPaste(name string, mentioned map[string]bool) bool {
	starts := []int{0}
	for end := 1; end <= len(name); end++ {
		if slices.ContainsFunc(starts, func(start int) bool { return mentioned[name[start:end]] }) {
			starts = append(starts, end)
		}
	}
	return starts[len(starts)-1] == len(name)
}

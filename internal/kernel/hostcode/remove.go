package hostcode

import (
	"slices"
	"strings"
)

// removeHostCode removes what has been marked as host code, and returns the functions that keep their signatures.
func (p *program) removeHostCode() (emptied []*declaration) {
	var remove func(d *declaration, canGo bool)
	remove = func(d *declaration, canGo bool) {
		switch {
		case canGo && (d.hostSignature || d.host != nil && len(d.qualifiers) > 0): // a class or a namespace has the latter's signature
			d.tokens.remove()
		case d.host != nil && d.body < len(d.tokens):
			d.tokens[d.body:].remove()
			d.tokens[len(d.tokens)-1].semicolon = true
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

var (
	// libraryNamespaces are those to which a source adds what a library, and not the source, then uses.
	libraryNamespaces = wordSet("std cuda cub thrust cooperative_groups")
	// implicitNames are the functions that the language and libraries call for a type, though the source names none.
	implicitNames = wordSet("begin end get swap")
	// threadNames show that a declaration is meant for a kernel, whatever its marks.
	threadNames = wordSet("threadIdx blockIdx")
)

// isRoot reports whether a declaration must stay even if nothing mentions it.
func (p *program) isRoot(d *declaration) bool {
	outermost, _, _ := strings.Cut(d.namespace, "::")
	if len(d.qualifiers) > 0 && !d.tokens.is(0, "using") {
		outermost = d.qualifiers[0]
	}
	return d.onDevice || p.unseenHeader || libraryNamespaces[outermost] || len(d.names)+len(d.qualifiers) == 0 ||
		d.isOperator && len(d.qualifiers) == 0 ||
		slices.ContainsFunc(d.names, func(name string) bool {
			return implicitNames[name] || p.macros[name] != nil || d.isSpecialization && !p.hasTemplate(name)
		}) ||
		p.mentions(d.tokens, func(word string) bool { return threadNames[word] })
}

// hasTemplate reports whether the source itself declares the template that a specialization is of.
func (p *program) hasTemplate(name string) bool {
	return slices.ContainsFunc(p.byName[name], func(d *declaration) bool { return !d.isSpecialization })
}

// removeUnreached removes each declaration that device code does not mention, directly or through others.
func (p *program) removeUnreached(instances []string) {
	mentioned := map[string]bool{}
	mention := func(ts tokens) {
		p.walk(ts, func(ts tokens, i int, _ place) {
			// A member's name is mentioned by its class.
			if !ts.is(i-1, ".", "->") {
				mentioned[ts[i].text] = true
			}
		})
	}
	mention(instanceTokens(instances))
	isMentioned := func(name string) bool { return mentioned[name] || mentioned["##"] && canPaste(name, mentioned) }

	var unreached []*declaration
	for _, d := range p.declarations {
		if p.isRoot(d) {
			mention(d.tokens)
		} else {
			unreached = append(unreached, d)
		}
	}
	for before := -1; before != len(unreached); {
		before = len(unreached)
		unreached = slices.DeleteFunc(unreached, func(d *declaration) bool {
			keys := d.names
			if len(d.qualifiers) > 0 && !d.tokens.is(0, "using") {
				keys = d.qualifiers[len(d.qualifiers)-1:]
			}
			reached := slices.ContainsFunc(keys, isMentioned)
			if reached {
				mention(d.tokens)
			}
			return reached
		})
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

package hostcode

import "slices"

// A program is the declarations of a source and its headers.
type program struct {
	*reader
	declarations []*declaration
	byName       map[string][]*declaration // those at the level of a namespace
	memberNames  map[string]bool
	usesStd      bool // the names of std may be unqualified
}

func newProgram(r *reader) *program {
	s := splitter{macros: r.macros}
	p := &program{reader: r, declarations: s.split(r.tokens, ""), byName: map[string][]*declaration{}, memberNames: map[string]bool{}}
	for _, d := range p.declarations {
		p.markDeviceCode(d)
		if d.tokens.is(0, "using") && d.tokens.is(1, "std") || d.tokens.is(1, "namespace") && d.tokens.is(2, "std") {
			p.usesStd = true
		} else if len(d.qualifiers) == 0 {
			for _, name := range d.names {
				p.byName[name] = append(p.byName[name], d)
			}
		}
	}
	return p
}

// walk calls visit for each token that has not been removed, and for the tokens of each macro that those may expand.
// at is the place of the token in ts. A macro is walked once.
func (p *program) walk(ts tokens, visit func(ts tokens, i int, at place)) {
	walked := map[string]bool{}
	for i, t := range ts {
		if t.removed {
			continue
		}
		visit(ts, i, t.at)
		for queue := []string{t.text}; len(queue) > 0; queue = queue[1:] {
			if p.macros[queue[0]] == nil || walked[queue[0]] {
				continue
			}
			walked[queue[0]] = true
			for _, m := range p.macros[queue[0]] {
				for j := range m.body {
					visit(m.body, j, t.at)
					queue = append(queue, m.body[j].text)
				}
			}
		}
	}
}

// mentions reports whether tokens or their macros have a word that passes a test.
func (p *program) mentions(ts tokens, test func(word string) bool) (found bool) {
	p.walk(ts, func(ts tokens, i int, _ place) { found = found || test(ts[i].text) })
	return found
}

func (p *program) markDeviceCode(d *declaration) {
	for _, member := range d.members {
		p.markDeviceCode(member)
		for _, name := range member.names {
			p.memberNames[name] = true
		}
	}
	// The body of a host function may have a __device__ lambda, so only the signature counts.
	d.onDevice = p.mentions(d.signature(), func(word string) bool { return deviceMarks[word] })
}

// A use is a mention of something that only the host has.
type use struct {
	name    string
	at      place
	because *use // for a name of the source's, the use that makes it the host's
}

// markHostCode finds the declarations that use the host's names, and then those that use these in turn.
func (p *program) markHostCode() {
	for changed := true; changed; {
		changed = false
		for _, d := range p.declarations {
			changed = p.mark(d, false) || changed
		}
	}
}

// mark reports whether it has found out something new about a declaration.
func (p *program) mark(d *declaration, isMember bool) (changed bool) {
	for _, member := range d.members {
		changed = p.mark(member, true) || changed
	}
	if d.onDevice || d.hostSignature {
		return changed
	}
	if uses := p.hostUses(d, p.essence(d)); len(uses) > 0 {
		d.host, d.hostSignature = &uses[0], true
		return true
	}
	if !isMember && p.overloadsKernel(d) && (d.host != nil || d.isPrototype()) {
		d.hostSignature = true
		return true
	}
	if d.host == nil && d.isFunction {
		if uses := p.hostUses(d, d.tokens[d.body:]); len(uses) > 0 {
			d.host = &uses[0]
			return true
		}
	}
	return changed
}

// essence returns the tokens without which a declaration cannot stay: a function's signature, or a class without
// the members that can be taken from it.
func (p *program) essence(d *declaration) tokens {
	if len(d.members) == 0 {
		return d.signature()
	}
	first := d.members[0].tokens[0].start
	essence := slices.Clone(d.tokens[:slices.IndexFunc(d.tokens, func(t token) bool { return t.start == first })])
	for _, member := range d.members {
		if !p.isOptional(member) {
			essence = append(essence, p.essence(member)...)
		}
	}
	return essence
}

// isOptional reports whether a class has the same layout without a member.
func (p *program) isOptional(member *declaration) bool {
	if p.mentions(member.signature(), func(word string) bool { return word == "virtual" || word == "override" }) {
		return false
	}
	return member.isFunction && !p.namedByMacro(member) || member.tokens.is(0, "static", "typedef", "using", "friend")
}

// overloadsKernel reports whether a function has a kernel's name, as the one that launches it often has. If it
// also returns void, the kernel could not be found by that name.
func (p *program) overloadsKernel(d *declaration) bool {
	if !d.isFunction || d.isSpecialization || len(d.names) == 0 || len(d.qualifiers) > 0 {
		return false
	}
	name := d.names[0]
	return d.tokens.is(slices.IndexFunc(d.tokens, func(t token) bool { return t.text == name })-1, "void") &&
		slices.ContainsFunc(p.byName[name], func(k *declaration) bool {
			return k.namespace == d.namespace && p.mentions(k.signature(), func(word string) bool { return word == "__global__" })
		})
}

// hostUses returns the uses of the host's names in some tokens of a declaration.
func (p *program) hostUses(d *declaration, ts tokens) (uses []use) {
	var local map[string]bool
	p.walk(ts, func(ts tokens, i int, at place) {
		u := p.hostUse(ts, i)
		isOwn := slices.Contains(d.names, u.name) && !d.isSpecialization
		if u.name == "" || isOwn || u.name == hostMark && d.onDevice {
			return
		}
		if local == nil {
			local = localNames(d.tokens)
		}
		if u.at = at; !local[u.name] || slices.Contains(d.names, u.name) {
			uses = append(uses, u)
		}
	})
	return uses
}

// hostUse returns the use that the token at i is, with no place. Its name is empty if there is none.
func (p *program) hostUse(ts tokens, i int) use {
	word, qualifier := ts[i].text, ""
	if ts.is(i-1, "::") && isName(ts.word(i-2)) && !expressionWords[ts.word(i-2)] {
		qualifier = ts.word(i - 2)
	}
	switch {
	case word == launch && !ts.is(i-1, "operator"), word == hostMark, word == "try", word == "throw" && !ts.is(i+1, "("):
		return use{name: word}
	case !isName(word) || ts.is(i-1, ".", "->"):
		return use{}
	case word == "thrust" && ts.is(i-1, "namespace"):
		return use{name: word}
	case qualifier == "std" && ts.word(i-4) != "cuda" && (hostNamesOfStd[word] || hostNamesOfC[word]),
		qualifier != "" && hostNamesOfLibraries.MatchString(qualifier+"::"+word):
		return use{name: qualifier + "::" + word}
	case qualifier != "" && (p.memberNames[word] || qualifier == "std"):
		return use{}
	case p.byName[word] != nil:
		if because := p.whyHost(word); because != nil && !p.memberNames[word] {
			return use{name: word, because: because}
		}
	case qualifier != "" || p.memberNames[word] || p.macros[word] != nil:
	case hostNamesOfC[word], p.usesStd && hostNamesOfStd[word], hostLibraries.MatchString(word):
		return use{name: word}
	}
	return use{}
}

// whyHost returns why a name of the source's is the host's alone, or nil if any definition of it can serve a kernel.
func (p *program) whyHost(name string) (because *use) {
	for _, d := range p.byName[name] {
		switch {
		case d.host != nil:
			if because == nil {
				because = d.host
			}
		case d.onDevice || !d.isPrototype() && !isForward(d):
			return nil
		}
	}
	return because
}

func isForward(d *declaration) bool { return len(d.tokens) == 3 && d.tokens.is(0, classKeys...) }

// expressionWords are the keywords after which a name is used, and not declared.
var expressionWords = wordSet(`return else do case new delete throw sizeof const volatile static extern inline struct class
	typename typedef using namespace constexpr virtual friend explicit`)

// localNames returns the names that look like a declaration's own variables and parameters, as time does in "float time".
func localNames(ts tokens) map[string]bool {
	names := map[string]bool{}
	for i := range ts {
		if !isName(ts[i].text) || ts.is(i, hostMark, "throw", "try") {
			continue
		}
		afterType := isName(ts.word(i-1)) && (!expressionWords[ts.word(i-1)] || ts.is(i+1, "=", ",", ")"))
		if afterType || ts.is(i-1, "*", "&", ">") && ts.is(i+1, "=", ",", ")", ";", "[") && isTypeEnd(ts, i-1) {
			names[ts[i].text] = true
		}
	}
	return names
}

// isTypeEnd reports whether the *, & or > at i may end a type. In "f(a, &b)" it does not.
func isTypeEnd(ts tokens, i int) bool { return isName(ts.word(i-1)) || ts.is(i-1, "*", ">") }

// hasHostCode reports whether the source was written with a host in mind.
func (p *program) hasHostCode() bool {
	var isHost func(d *declaration) bool
	isHost = func(d *declaration) bool { return d.host != nil || slices.ContainsFunc(d.members, isHost) }
	return len(p.hostHeaders) > 0 || p.byName["main"] != nil || slices.ContainsFunc(p.declarations, isHost)
}

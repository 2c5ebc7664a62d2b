package hostcode

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A macro is one definition of a name.
type macro struct {
	hasParams bool
	inText    bool   // and not among the defines that precede it
	body      tokens // in which the parameters are blank
}

// A reader joins a source and the user's headers into one text. It is no preprocessor: the directives stay in the text,
// for the compiler to carry out, and the tokens of all branches of an #if follow each other, unless one is known to be dead.
type reader struct {
	in     Input
	joined []byte
	tokens tokens // all but those of directives and of dead branches
	macros map[string][]macro
	hints  map[int]tokens // the pragmas about a loop, by the index of the token after them
	conditions
	branches int  // counts the directives that start or end a branch
	inText   bool // the defines have been read

	reading      []string       // the headers that are open
	onceGuards   map[string]int // the number of each header that has #pragma once
	hostHeaders  []string       // those that have been left out
	unseenHeader bool           // a macro names a header, so there may be code that the reader has not seen
	tooLarge     bool
}

func read(in Input) *reader {
	r := &reader{in: in, macros: map[string][]macro{}, hints: map[int]tokens{}, conditions: newConditions(), onceGuards: map[string]int{}}
	r.file(in.Name, in.Defines)
	r.joined, r.tokens, r.hints = nil, nil, map[int]tokens{} // the compiler has the defines already
	r.inText = true
	r.file(in.Name, in.Text)
	return r
}

// text returns the joined text without the removed tokens. Every other token keeps its line, and its column unless
// something longer has replaced a token before it.
func (r *reader) text() string {
	var removed tokens
	for i, t := range r.tokens {
		if t.removed {
			removed = append(append(removed, r.hints[i]...), t)
		}
	}
	for _, definitions := range r.macros {
		for _, m := range definitions {
			removed = append(removed, slices.DeleteFunc(slices.Clone(m.body), func(t token) bool { return !t.removed })...)
		}
	}
	slices.SortFunc(removed, func(a, b token) int { return a.start - b.start })
	var text []byte
	done := 0
	for _, t := range removed {
		text = append(append(text, r.joined[done:t.start]...), t.instead...)
		for _, c := range r.joined[min(t.start+len(t.instead), t.end):t.end] {
			if c != '\n' {
				c = ' '
			}
			text = append(text, c)
		}
		done = t.end
	}
	return string(append(text, r.joined[done:]...))
}

// file reads one file, line by line.
func (r *reader) file(path, text string) {
	at := place{path, 1}
	r.markLine(at)
	for text != "" && !r.tooLarge {
		start := len(r.joined)
		line, length := splitLine(text, at, start)
		r.joined = append(r.joined, text[:length]...)
		at.line += strings.Count(text[:length], "\n")
		text = text[length:]
		switch {
		case line.is(0, "#"):
			at = r.directive(line[1:], at)
		case r.live():
			for _, t := range line {
				t.branch = r.branches
				r.tokens = append(r.tokens, t)
			}
		}
		r.tooLarge = r.tooLarge || len(r.joined) > r.in.MaxBytes
	}
}

// splitLine returns the tokens of the first line of text, which splices and comments may extend, and its length.
func splitLine(text string, at place, offset int) (line tokens, length int) {
	for length < len(text) && text[length] != '\n' {
		n := gapLength(text[length:])
		if n == 0 {
			n = tokenLength(text[length:])
			line = append(line, token{text: text[length:][:n], at: at, start: offset + length, end: offset + length + n})
		}
		at.line += strings.Count(text[length:][:n], "\n")
		length += n
	}
	return line, min(length+1, len(text))
}

var escapePath = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", " ", "\r", " ")

// markLine tells the compiler where the next line comes from. The blank line ends one that has a backslash and no newline.
func (r *reader) markLine(at place) {
	if r.in.Rename != nil {
		at.file = r.in.Rename(at.file)
	}
	r.joined = fmt.Appendf(r.joined, "\n\n#line %d \"%s\"\n", at.line, escapePath.Replace(at.file))
}

// directive takes the tokens after a #. next is the place of the following line, which it returns, perhaps changed.
func (r *reader) directive(line tokens, next place) place {
	switch name := line.word(0); {
	case r.branch(name, line[min(1, len(line)):], r.tokens):
		r.branches++
		r.assumeLinux(line)
		r.markLine(next) // the compiler may have skipped the last mark
	case !r.live():
	case name == "define" && len(line) > 1:
		r.define(line[1:])
	case name == "pragma" && line.is(1, "unroll", "nounroll", "omp", "acc", "clang"):
		r.hints[len(r.tokens)] = append(r.hints[len(r.tokens)], line...)
	case name == "undef":
		delete(r.defined, line.word(1))
	case name == "include" && len(line) > 1:
		r.include(line, next)
	case name == "line":
		if n, err := strconv.Atoi(line.word(1)); err == nil {
			next.line = n
		}
		if file, err := strconv.Unquote(line.word(2)); err == nil {
			next.file = file
		}
	}
	return next
}

var linuxMacros = regexp.MustCompile(`\b__(linux|unix)(__)?\b`)

// assumeLinux makes the condition in the last line of the joined text hold as it does for nvcc. NVRTC lacks the system's
// macros, and they cannot be defined for it, since the toolkit's headers would then look for the C library's.
func (r *reader) assumeLinux(line tokens) {
	start := line[0].start
	r.joined = append(r.joined[:start], linuxMacros.ReplaceAllString(string(r.joined[start:]), "__CUDACC__")...)
}

func (r *reader) define(line tokens) {
	m := macro{hasParams: line.is(1, "(") && line[1].start == line[0].end, inText: r.inText, body: line[1:]}
	if end := slices.IndexFunc(line, func(t token) bool { return t.text == ")" }); m.hasParams && end > 0 {
		m.body = line[end+1:]
		for i, t := range m.body {
			if isName(t.text) && slices.ContainsFunc(line[2:end], func(param token) bool { return param.text == t.text }) {
				m.body[i].text = ""
			}
		}
	}
	r.macros[line[0].text] = append(r.macros[line[0].text], m)
	r.noteDefinition(line[0].text)
}

var pragmaOnce = regexp.MustCompile(`(?m)^[ \t]*#[ \t]*pragma[ \t]+once\b`)

// include replaces the directive, which is the last line of the joined text, if it names a header of the user's or of
// the host's.
func (r *reader) include(line tokens, next place) {
	if isName(line.word(1)) {
		r.unseenHeader = true
		return
	}
	spelled := string(r.joined[line[1].start:line[len(line)-1].end])
	if len(spelled) < len(`"x"`) {
		return
	}
	from := ""
	if len(r.reading) > 0 {
		from = r.reading[len(r.reading)-1]
	}
	path, text, found := r.in.Find(spelled, from)
	replacement, forHost := hostHeader(spelled[1 : len(spelled)-1])
	if !found && !forHost {
		return
	}
	r.joined = append(r.joined[:line[0].start], '\n') // a lone # does nothing
	switch {
	case !found:
		r.hostHeaders = append(r.hostHeaders, spelled)
		r.joined = append(r.joined, replacement...)
	case !slices.Contains(r.reading, path): // a header that includes itself has a guard, or it would not compile
		r.reading = append(r.reading, path)
		r.header(path, strings.TrimPrefix(text, "\ufeff"))
		r.reading = r.reading[:len(r.reading)-1]
	}
	r.markLine(next)
}

// header reads a header. #pragma once means nothing within the joined text, so it becomes a guard.
func (r *reader) header(path, text string) {
	if !pragmaOnce.MatchString(text) {
		r.file(path, text)
		return
	}
	// Compilers also know a file by its contents, under whichever path it is included.
	if _, known := r.onceGuards[text]; !known {
		r.onceGuards[text] = len(r.onceGuards)
	}
	r.file(path, fmt.Sprintf("#ifndef __UNIMEM_ONCE_%d\n#define __UNIMEM_ONCE_%[1]d\n", r.onceGuards[text]))
	if r.live() {
		r.file(path, pragmaOnce.ReplaceAllString(text, ""))
	}
	r.file(path, "#endif\n")
}

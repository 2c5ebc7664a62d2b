package hostcc

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Only the compiler knows the types in a source, and its warnings are the one way to ask. They name lines and columns, which
// are unreliable in long lines. So the compiler is given each of the user's tokens on a line of its own.

// A warning is about some tokens of a [preprocessed].
type warning struct {
	option             string // such as "vla", for -Wvla
	message            string
	caret, first, last int
}

var (
	messageLine = regexp.MustCompile(`^\S+\.ii:(\d+):\d+:(?:\{(\d+):\d+-(\d+):\d+\}\S*)? (?:.*\[-Werror(?:=|,-W)([\w-]+)\]$)?`)
	quotedLine  = regexp.MustCompile(`^ *(\d+) \|`) // g++ shows a range only by quoting its lines
)

// warnings returns where the compiler gives some warnings. name is a prefix for files, and flags are those of the pass.
func (u unit) warnings(name string, p *preprocessed, flags []string, options ...string) ([]warning, error) {
	flags = append(slices.Clip(flags), "-fsyntax-only", "-Wno-narrowing", "-fdiagnostics-color=never")
	if u.compiler.isClang() {
		flags = append(flags, "-ferror-limit=0", "-fdiagnostics-print-source-range-info", "-fno-caret-diagnostics")
	}
	for _, option := range options {
		flags = append(flags, "-Werror="+option) // messages come back only with a failure
	}
	text, tokenOn := p.tokenPerLine(name + ".ii")
	_, err := u.compilePreprocessed(name, text, flags)
	log, rejected := errors.AsType[diagnostics](err)
	if !rejected {
		if errors.Is(err, errNoOutput) {
			return nil, nil
		}
		return nil, err
	}
	var warnings []warning
	for _, w := range parseWarnings(string(log)) {
		caret, hasCaret := tokenOn[w.caret]
		first, hasFirst := tokenOn[w.first]
		last, hasLast := tokenOn[w.last]
		if w := (warning{w.option, w.message, caret, first, last}); hasCaret && hasFirst && hasLast {
			warnings = append(warnings, w)
		}
	}
	return warnings, nil
}

// parseWarnings returns warnings that have lines in place of tokens.
func parseWarnings(log string) (warnings []warning) {
	number := func(text string) int { n, _ := strconv.Atoi(text); return n }
	inWarning := false
	for _, line := range strings.Split(log, "\n") {
		if quoted := quotedLine.FindStringSubmatch(line); quoted != nil && inWarning {
			w := &warnings[len(warnings)-1]
			w.first, w.last = min(w.first, number(quoted[1])), max(w.last, number(quoted[1]))
		} else if message := messageLine.FindStringSubmatch(line); message != nil {
			if inWarning = message[4] != ""; !inWarning {
				continue
			}
			w := warning{message[4], line, number(message[1]), number(message[1]), number(message[1])}
			if message[2] != "" {
				w.first, w.last = number(message[2]), number(message[3])
			}
			warnings = append(warnings, w)
		}
	}
	return warnings
}

// tokenPerLine returns the text for a file of that name, and the token on each of its lines. All that is not the
// user's counts as a system header there, which gives no warnings.
func (p *preprocessed) tokenPerLine(file string) (string, map[int]int) {
	var text strings.Builder
	line, done, tokenOn := 1, 0, map[int]int{}
	write := func(s string) {
		text.WriteString(s)
		line += strings.Count(s, "\n")
	}
	next := 0
	for _, marker := range append(slices.Clip(p.markers), lineMarker{start: len(p.text), end: len(p.text)}) {
		for ; next < len(p.tokens) && p.tokens[next].offset < marker.start; next++ {
			t := p.tokens[next]
			write(p.text[done:t.offset] + "\n")
			tokenOn[line] = next
			if t.text == `"C"` && p.is(next-1, "extern") {
				write(`"C++"`) // g++ does not warn of C's casts in what has C's linkage
			} else {
				write(t.text)
			}
			done = t.offset + len(t.text)
		}
		write(p.text[done:marker.start])
		write(fmt.Sprintf(`# %d "%s"`, line+1, file))
		if !marker.users {
			write(" 3")
		}
		done = marker.end
	}
	return text.String() + "\n", tokenOn
}

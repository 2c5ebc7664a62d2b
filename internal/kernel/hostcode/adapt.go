package hostcode

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// An Input is a source with all that decides its meaning.
type Input struct {
	Name, Text string
	Defines    string   // the directives that precede the text
	Instances  []string // the kernel templates that are asked for
	MaxBytes   int      // of the text with its headers
	// Find returns the user's header that an #include in the file from names, with its quotes or angle brackets.
	Find func(spelled, from string) (path, text string, found bool)
	// Rename, if set, returns what the compiler should call a file.
	Rename func(path string) string
	// Assemble is set for a compiler that knows no PTX.
	Assemble Assembler
}

// An Adapted is a source that has been rewritten for the device alone.
type Adapted struct {
	// Text includes none of the user's headers, since it holds them. It is empty if there was nothing to change.
	Text string
	Gaps []Gap // that [Adapted.LeaveOut] has made

	program     *program
	names       string         // the declarations that precede its text
	uses        []use          // of host names, by the code that is left
	emptied     []*declaration // the functions that have lost their bodies
	hostHeaders []string       // that have been left out
}

// Adapt rewrites a source.
func Adapt(in Input) Adapted {
	r := read(in)
	switch paired := pairBrackets(r.tokens); {
	case r.tooLarge, !paired && len(r.hostHeaders) == 0:
		return Adapted{}
	case !paired: // let the compiler get as far as the bracket
		return Adapted{Text: r.text()}
	}
	p := newProgram(r)
	p.markHostCode()

	adapted := Adapted{program: p, hostHeaders: r.hostHeaders}
	// Without a sign of host code, a declaration that nothing uses is more likely a mistake, and should be reported.
	hasHostCode := p.hasHostCode()
	if hasHostCode {
		adapted.emptied = p.removeHostCode()
		p.removeUnreached(in.Instances)
		p.removeUncalledMethods()
	}
	for _, d := range p.declarations {
		adapted.uses = append(adapted.uses, p.hostUses(d, d.tokens)...)
	}
	translated := in.Assemble != nil && r.translateAssembly(in.Assemble)
	if adapted.names = p.unaskedNames(in.Instances); hasHostCode || translated || adapted.names != "" {
		adapted.Text = adapted.names + r.text()
	}
	return adapted
}

const (
	remedy       = "do that work in Go, and pass the result to the kernel"
	launchRemedy = "launch each kernel from Go"
)

// Explain returns a line for each name of the host's that a compiler's log complains of.
func (a Adapted) Explain(log string) []string {
	var lines []string
	explained := map[string]bool{}
	explain := func(u use) {
		if !explained[u.name] {
			explained[u.name] = true
			lines = append(lines, u.explanation())
		}
	}
	var undefined strings.Builder
	for line := range strings.Lines(log) {
		if strings.Contains(line, "never defined") || strings.Contains(line, "not defined") || strings.Contains(line, "Unresolved extern") {
			undefined.WriteString(line)
		}
	}
	errors := errorLines(log)
	for _, u := range a.uses {
		if u.at.isIn(errors) {
			explain(u)
		}
	}
	for _, d := range a.emptied {
		if len(d.names) > 0 && strings.Contains(undefined.String(), d.names[0]) {
			explain(use{d.names[0], d.tokens[0].at, d.host})
		}
	}
	return lines
}

// errorLines returns the lines of a compiler's log that say where an error is.
func errorLines(log string) string {
	var lines strings.Builder
	for line := range strings.Lines(log) {
		if strings.Contains(line, "error") || strings.Contains(line, "in expansion of macro") {
			lines.WriteString(line)
		}
	}
	return lines.String()
}

// unknownName matches what the compilers say of a name that nothing declares.
var unknownName = regexp.MustCompile(`declared|undefined|has no member|not a member|no (member|template|type) named|does not name|unknown type|incomplete type`)

// Hint returns a line for a log that [Adapted.Explain] has nothing to say about, or "". No list has all of the host's names.
func (a Adapted) Hint(log string) string {
	if len(a.hostHeaders) == 0 || !unknownName.MatchString(log) {
		return ""
	}
	headers := slices.Compact(slices.Sorted(slices.Values(a.hostHeaders)))
	return fmt.Sprintf("note: the names of %s are for the host only; if a kernel uses one, %s", strings.Join(headers, ", "), remedy)
}

func (u use) explanation() string {
	why, cause := "", &u
	for cause.because != nil {
		cause = cause.because
		why = fmt.Sprintf(", since it needs %s at %s", cause.name, cause.at)
	}
	advice := remedy
	switch cause.name {
	case launch:
		advice = launchRemedy
	case hostMark:
		advice = "mark it __device__ as well"
	}
	return fmt.Sprintf("%s: %s is for the host only%s; %s", u.at, u.name, why, advice)
}

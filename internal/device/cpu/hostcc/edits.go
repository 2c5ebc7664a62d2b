package hostcc

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// An edit puts text before one token of a [preprocessed], and after the same or a later one. It adds no line, so
// messages and debugging information keep their places.
type edit struct {
	first, last   int
	before, after string
}

// with returns the text with some edits, whose ranges must nest.
func (p *preprocessed) with(edits []edit) string {
	edits = slices.Clone(edits)
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Or(a.first-b.first, b.last-a.last) }) // the outer first
	before, after := map[int]string{}, map[int]string{}
	for _, e := range edits {
		before[e.first] += " " + e.before
		after[e.last] = e.after + after[e.last]
	}
	var text strings.Builder
	done := 0
	for i, t := range p.tokens {
		text.WriteString(p.text[done:t.offset] + before[i] + t.text + after[i])
		done = t.offset + len(t.text)
	}
	return text.String() + p.text[done:]
}

var placeInMessage = regexp.MustCompile(`(?m)^(\S.*?):(\d+):\d+: `)

// errNoEditHolds says that the source must be compiled as it is.
var errNoEditHolds = errors.New("no edit compiles")

// compileEdited compiles p with as many of the edits as the compiler takes. They are made without parsing C++, so one
// may be nonsense. Those on a line that the compiler complains of are dropped, and so no edit makes a source fail.
func (u unit) compileEdited(output string, p *preprocessed, edits []edit, flags []string) ([]byte, error) {
	const maxTries = 4
	for try := 0; try < maxTries && len(edits) > 0; try++ {
		code, err := u.compilePreprocessed(output, p.with(edits), slices.Concat(quietFlags, flags))
		log, rejected := errors.AsType[diagnostics](err)
		if !rejected {
			return code, err
		}
		places := placeInMessage.FindAllStringSubmatch(string(log), -1)
		count := len(edits)
		edits = slices.DeleteFunc(slices.Clone(edits), func(e edit) bool {
			first, last := p.tokens[e.first], p.tokens[e.last]
			return slices.ContainsFunc(places, func(place []string) bool {
				line, _ := strconv.Atoi(place[2])
				return place[1] == first.file && first.line <= line && line <= last.line
			})
		})
		if len(edits) == count {
			break
		}
	}
	return nil, errNoEditHolds
}

// compilePreprocessed compiles text from a file that is named after the output.
func (u unit) compilePreprocessed(output, text string, flags []string) ([]byte, error) {
	if err := u.write(output+".ii", text); err != nil {
		return nil, err
	}
	return u.runInto(output, languageFlags, []string{"-xc++-cpp-output", output + ".ii"}, flags)
}

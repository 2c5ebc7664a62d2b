package hostcc

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A preprocessed is a compiler's output for -E, with the tokens that come from the user's files. Macros are gone from
// it, so a token stands for itself, and text can be put beside it.
type preprocessed struct {
	text    string
	tokens  []token
	markers []lineMarker
}

type token struct {
	text    string
	offset  int
	file    string
	line    int
	partner int // for a bracket, the index of the one that matches it; else the token's own
}

// A lineMarker is a line such as `# 12 "kernel.cu" 2`, which says where the next line comes from.
type lineMarker struct {
	start, end int
	users      bool // the file is one of the user's
}

var (
	markerLine = regexp.MustCompile(`^# (\d+) "(.*)"([ \d]*)$`)
	// notUsers matches the names of built-in headers and of the code that this package appends.
	notUsers = regexp.MustCompile(`^(<|(\./)?include/|unimem-(signatures|entries|instances|variable))`)

	rawStringStart = regexp.MustCompile(`^(?:u8|[uUL])?R"([^()\\\s]*)\(`)
	otherToken     = regexp.MustCompile(`^(?:` +
		`(?:u8|[uUL])?(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)+')\w*` + // a string or a character
		`|\.?\d(?:[eEpP][-+]|[\w.]|'\w)*` + // a number
		`|(?:[\w$\\]|[^\x00-\x7f])+` + // a name
		`|<<=|>>=|->\*|\.\.\.|::|->|\+\+|--|<<|>>|&&|\|\||\.\*|[-+*/%^&|<>=!]=|.)`)
)

func readPreprocessed(output []byte) *preprocessed {
	p := &preprocessed{text: string(output)}
	file, line, users := "", 0, false
	for at := 0; at < len(p.text); at++ {
		text, _, _ := strings.Cut(p.text[at:], "\n")
		end := at + len(text)
		if !strings.HasPrefix(text, "#") {
			if users {
				end = p.readLine(at, file, line)
			}
			line += 1 + strings.Count(p.text[at:end], "\n")
		} else if marker := markerLine.FindStringSubmatch(text); marker != nil {
			line, _ = strconv.Atoi(marker[1])
			file = marker[2]
			isSystem := strings.HasPrefix(file, "/") && strings.Contains(marker[3], "3")
			users = !isSystem && !notUsers.MatchString(file)
			p.markers = append(p.markers, lineMarker{at, end, users})
		} else {
			line++ // a pragma
		}
		at = end
	}
	p.matchBrackets()
	return p
}

// readLine adds the tokens from an offset to the end of its line, and returns that end. A raw string prolongs the line.
func (p *preprocessed) readLine(at int, file string, line int) int {
	for at < len(p.text) && p.text[at] != '\n' {
		if p.text[at] <= ' ' {
			at++
			continue
		}
		text := firstToken(p.text[at:])
		p.tokens = append(p.tokens, token{text, at, file, line, len(p.tokens)})
		at += len(text)
		line += strings.Count(text, "\n")
	}
	return at
}

func firstToken(text string) string {
	if strings.IndexByte("()[]{},;", text[0]) >= 0 {
		return text[:1]
	}
	if start := rawStringStart.FindStringSubmatch(text); start != nil {
		closer := ")" + start[1] + `"`
		if length := strings.Index(text, closer); length >= 0 {
			return text[:length+len(closer)]
		}
	}
	return otherToken.FindString(text)
}

func (p *preprocessed) matchBrackets() {
	var open []int
	for i := range p.tokens {
		switch {
		case p.is(i, "(", "[", "{"):
			open = append(open, i)
		case p.is(i, ")", "]", "}") && len(open) > 0:
			partner := open[len(open)-1]
			open = open[:len(open)-1]
			p.tokens[i].partner, p.tokens[partner].partner = partner, i
		}
	}
}

// at returns the text of a token, or "" if there is none with that index.
func (p *preprocessed) at(i int) string {
	if i < 0 || i >= len(p.tokens) {
		return ""
	}
	return p.tokens[i].text
}

func (p *preprocessed) is(i int, texts ...string) bool { return slices.Contains(texts, p.at(i)) }

// isName also holds for a keyword.
func (p *preprocessed) isName(i int) bool {
	text := p.at(i)
	return text != "" && (text[0] == '_' || text[0] >= 0x80 || 'a' <= text[0]|0x20 && text[0]|0x20 <= 'z')
}

// next returns the token after one, or after the group that it opens.
func (p *preprocessed) next(i int) int { return max(i, p.tokens[i].partner) + 1 }

// startOfName returns the first token of a name such as ns::x, given its last.
func (p *preprocessed) startOfName(i int) int {
	for p.is(i-1, "::") {
		if i--; p.isName(i-1) && !p.is(i-1, "return", "else", "do") {
			i--
		}
	}
	return i
}

// spell returns the tokens from first to last as one line.
func (p *preprocessed) spell(first, last int) string {
	var texts []string
	for _, t := range p.tokens[first : last+1] {
		texts = append(texts, t.text)
	}
	return strings.Join(texts, " ")
}

// place returns where a token stands, as in "kernel.cu:12".
func (p *preprocessed) place(i int) string {
	return p.tokens[i].file + ":" + strconv.Itoa(p.tokens[i].line)
}

package hostcode

import (
	"fmt"
	"slices"
	"strings"
)

// A place is a line of one of the user's files.
type place struct {
	file string
	line int
}

func (p place) String() string { return fmt.Sprintf("%s:%d", p.file, p.line) }

// isIn reports whether a compiler's messages name the place. The first form is that of the host's compilers, and the
// second is NVRTC's.
func (p place) isIn(log string) bool {
	return strings.Contains(log, p.String()+":") || strings.Contains(log, fmt.Sprintf("%s(%d)", p.file, p.line))
}

// A token is a word, a number, a literal or a mark of punctuation.
type token struct {
	text       string
	at         place
	start, end int    // in the joined text
	span       int    // for an opening bracket, how many tokens later its partner comes
	removed    bool   // the token is blanked out of the joined text
	instead    string // what takes the place of the removed token
	branch     int    // how many directives such as #if and #else precede it
}

// tokens are a stretch of the source. Slices of one list share their tokens.
type tokens []token

// word returns the text of a token, or "" outside the list.
func (ts tokens) word(i int) string {
	if i < 0 || i >= len(ts) {
		return ""
	}
	return ts[i].text
}

// is reports whether a token is one of some words.
func (ts tokens) is(i int, words ...string) bool { return slices.Contains(words, ts.word(i)) }

func (ts tokens) remove() {
	for i := range ts {
		ts[i].removed, ts[i].instead = true, ""
	}
}

// replace puts text, which has no newline, in the place of the tokens.
func (ts tokens) replace(text string) {
	ts.remove()
	ts[len(ts)-1].instead = text
}

// skipAngles returns the index of the > that ends the template arguments which start at i, or i if none does.
func (ts tokens) skipAngles(i int) int {
	depth := 0
	for j := i; j < len(ts) && !ts.is(j, ";"); j += 1 + ts[j].span {
		switch {
		case ts.is(j, "<") && (j == i || isName(ts.word(j-1)) && !isNumber(ts.word(j+1))), ts.is(j, "<") && ts.closesSoon(j):
			depth++
		case ts.is(j, ">"):
			if depth--; depth == 0 {
				return j
			}
		}
	}
	return i
}

// closesSoon tells the < of "bits<8>" and "array<2, T>" from that of "N < 8".
func (ts tokens) closesSoon(i int) bool { return ts.is(i+2, ">", ",") }

func isWordByte(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z'
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isNumber(word string) bool { return word != "" && isDigit(word[0]) }

// isName reports whether a token is an identifier or a keyword.
func isName(word string) bool {
	return word != "" && isWordByte(word[0]) && !isDigit(word[0]) && isWordByte(word[len(word)-1])
}

// gapLength returns the length of the blank, comment or line splice that text starts with. A newline is none of those.
func gapLength(text string) int {
	switch {
	case strings.IndexByte(" \t\r\f\v", text[0]) >= 0:
		return 1
	case strings.HasPrefix(text, "\\\n"), strings.HasPrefix(text, "\\\r\n"):
		return strings.IndexByte(text, '\n') + 1
	case strings.HasPrefix(text, "/*"):
		return lengthThrough(text, len("/*"), "*/")
	case strings.HasPrefix(text, "//"):
		for i := range len(text) {
			if text[i] == '\n' && !strings.HasSuffix(strings.TrimSuffix(text[:i], "\r"), `\`) {
				return i
			}
		}
		return len(text)
	}
	return 0
}

// lengthThrough returns the length of text up to the end of the first closer from an offset on, or all of it.
func lengthThrough(text string, from int, closer string) int {
	if i := strings.Index(text[from:], closer); i >= 0 {
		return from + i + len(closer)
	}
	return len(text)
}

// longMarks are the marks of several characters that must not be taken for their parts.
var longMarks = []string{launch, "<<", "<=", ">=", "==", "!=", "::", "->", "##", "&&"}

// tokenLength returns the length of the token that text starts with.
func tokenLength(text string) int {
	if text[0] == '"' || text[0] == '\'' {
		return literalLength(text)
	}
	n := 0
	for n < len(text) && (isWordByte(text[n]) || isDigit(text[0]) && (text[n] == '\'' || text[n] == '.')) {
		n++
	}
	if slices.Contains([]string{"R", "LR", "uR", "UR", "u8R"}, text[:n]) && strings.HasPrefix(text[n:], `"`) {
		delimiter, _, _ := strings.Cut(text[n+1:], "(")
		return lengthThrough(text, n+1, ")"+delimiter+`"`)
	}
	if n > 0 {
		return n
	}
	for _, mark := range longMarks {
		if strings.HasPrefix(text, mark) {
			return len(mark)
		}
	}
	return 1
}

// literalLength is tokenLength for a quote. One that is not closed, as in the prose of an #error, ends with its line.
func literalLength(text string) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
			if strings.HasPrefix(text[min(i, len(text)):], "\r\n") {
				i++
			}
		case '\n':
			return i
		case text[0]:
			return i + 1
		}
	}
	return len(text)
}

var closers = map[string]string{"(": ")", "[": "]", "{": "}"}

func isCloser(word string) bool { return word == ")" || word == "]" || word == "}" }

// pairBrackets sets the span of each opening bracket, and reports whether all brackets have partners.
func pairBrackets(ts tokens) bool {
	var open []int
	for i, t := range ts {
		switch {
		case closers[t.text] != "":
			open = append(open, i)
		case isCloser(t.text):
			if len(open) == 0 || closers[ts[open[len(open)-1]].text] != t.text {
				return false
			}
			ts[open[len(open)-1]].span = i - open[len(open)-1]
			open = open[:len(open)-1]
		}
	}
	return len(open) == 0
}

// unclosed returns how many more brackets the tokens open than they close.
func (ts tokens) unclosed() (n int) {
	for _, t := range ts {
		if closers[t.text] != "" {
			n++
		} else if isCloser(t.text) {
			n--
		}
	}
	return n
}

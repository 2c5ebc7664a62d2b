package hostcode

import (
	"regexp"
	"slices"
	"strings"
)

// A truth is what the reader knows of a condition.
type truth int

const (
	maybe truth = iota
	yes
	no
)

func (t truth) not() truth { return [...]truth{maybe: maybe, yes: no, no: yes}[t] }

// A condition is an #if whose #endif has not come yet.
type condition struct {
	current truth  // whether the compiler takes the present branch
	earlier truth  // whether it took an earlier one
	guard   string // the macro of an #ifndef, until the branch defines it
	starts  []int  // the index of the first token of each branch
}

// conditions follow the #if directives of a text. They decide only the plainest ones, which are those that
// guard a header or set host code apart.
type conditions struct {
	open    []condition
	defined map[string]truth // whether each macro is defined
}

func newConditions() conditions {
	return conditions{defined: map[string]truth{
		"__cplusplus": yes, "__CUDACC__": yes, "__CUDACC_RTC__": yes, "__CUDA_ARCH__": yes,
		"__NVCC__": no, "__HIPCC__": no, "_WIN32": no, "_WIN64": no, "_MSC_VER": no, "__APPLE__": no,
	}}
}

// live reports whether the compiler may read the present line.
func (c *conditions) live() bool {
	return !slices.ContainsFunc(c.open, func(o condition) bool { return o.current == no })
}

// noteDefinition takes a #define. An #ifndef whose branch defines its macro counts as taken: either it is, or the
// same text has been read before.
func (c *conditions) noteDefinition(name string) {
	if last := len(c.open) - 1; last >= 0 && c.open[last].guard == name {
		c.open[last].current = yes
	}
	if slices.ContainsFunc(c.open, func(o condition) bool { return o.current != yes }) {
		if c.defined[name] == no {
			delete(c.defined, name)
		}
		return
	}
	c.defined[name] = yes
}

var definedTest = regexp.MustCompile(`^(! )?defined (?:\( (\w+) \)|(\w+))$`)

// test returns the truth of a directive's condition, and the macro if the condition is that it is not defined.
func (c *conditions) test(directive string, expression tokens) (_ truth, guard string) {
	var words []string
	for _, t := range expression {
		words = append(words, t.text)
	}
	text := map[string]string{"ifdef": "defined ", "ifndef": "! defined "}[directive] + strings.Join(words, " ")
	switch match := definedTest.FindStringSubmatch(text); {
	case directive == "else", text == "1":
		return yes, ""
	case text == "0":
		return no, ""
	case match == nil:
		return maybe, ""
	case match[1] == "":
		return c.defined[match[2]+match[3]], ""
	default:
		return c.defined[match[2]+match[3]].not(), match[2] + match[3]
	}
}

// branch takes a directive, and reports whether it is one that starts or ends a branch. read has the tokens so far.
func (c *conditions) branch(directive string, expression, read tokens) bool {
	last := len(c.open) - 1
	switch {
	case directive == "if", directive == "ifdef", directive == "ifndef":
		current, guard := c.test(directive, expression)
		c.open = append(c.open, condition{current, no, guard, []int{len(read)}})
	case last >= 0 && (directive == "elif" || directive == "else"):
		o := &c.open[last]
		if o.guard != "" && c.defined[o.guard] != no && o.current == yes {
			o.current = maybe // it was no header's guard after all
		}
		if o.earlier != yes && o.current != no {
			o.earlier = o.current
		}
		o.current, _ = c.test(directive, expression)
		if o.earlier != no && o.current != no {
			o.current = o.earlier.not()
		}
		o.guard, o.starts = "", append(o.starts, len(read))
	case last >= 0 && directive == "endif":
		countBracketsOnce(read, append(c.open[last].starts, len(read)))
		c.open = c.open[:last]
	default:
		return false
	}
	return true
}

// countBracketsOnce handles branches that each open or close the same bracket, such as two heads for one function.
// It hides the punctuation of all but the first. bounds has the start of each branch, and the end of the last.
func countBracketsOnce(read tokens, bounds []int) {
	first := 0
	for i := 1; i < len(bounds) && len(bounds) > 2; i++ {
		branch := read[bounds[i-1]:bounds[i]]
		if n := branch.unclosed(); first == 0 {
			first = n
		} else if n == first {
			for j := range branch {
				if word := branch[j].text; closers[word] != "" || isCloser(word) || word == ";" {
					branch[j].text = ""
				}
			}
		}
	}
}

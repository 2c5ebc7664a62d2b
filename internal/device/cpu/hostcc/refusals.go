package hostcc

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/unimem/unimem/internal/kernel"
)

// The host's compilers take some things that cannot work on a GPU. The first pass shows cheaply whether a source may have
// one. Only then is the compiler asked again, because nothing may be refused that a GPU runs: a variable that the optimiser
// drops takes no room there, and a template that is never instantiated may hold anything.

// The limits of every GPU.
const (
	maxStaticSharedBytes = 48 << 10 // for each kernel
	maxConstantBytes     = 64 << 10 // for each module
)

// A survey is what the first pass has found.
type survey struct {
	unit
	listing
	appendix string
	graph    kernel.CallGraph
	// names has the names of all kernels by their symbols, also of those that cannot be launched.
	names map[string]string
	p     *preprocessed
}

// refuse returns the compiler's own kind of error for all that no GPU takes. It sets the StaticSharedBytes of some kernels,
// given their symbols in the first pass.
func (s survey) refuse(kernels []kernel.Info, symbols []string) error {
	if len(s.shared)+len(s.constants) == 0 && !s.hasVariableArrays {
		return nil
	}
	var err error
	if s.p, err = s.preprocess("unimem-survey", slices.Concat(surveyFlags, listFlags, markFlags)); err != nil {
		return err
	}
	s.names = map[string]string{}
	for _, symbol := range s.kernels {
		s.names[symbol] = sourceName(symbol)
	}
	for i, symbol := range symbols {
		s.names[symbol] = kernels[i].Name
	}
	shared, err := s.sharedBytes()
	if err != nil {
		return err
	}
	for i, symbol := range symbols {
		kernels[i].StaticSharedBytes = shared[symbol]
	}
	problems := s.tooMuchShared(shared)
	for _, find := range []func() ([]string, error){s.tooMuchConstant, s.variableArrays, s.initialisedShared, s.storesToConstants} {
		found, err := find()
		if err != nil {
			return err
		}
		problems = append(problems, found...)
	}
	if len(problems) > 0 {
		return diagnostics(strings.Join(problems, "\n"))
	}
	return nil
}

// sourceName returns what the source calls a symbol, or else the symbol.
func sourceName(symbol string) string {
	named, skipped := kernel.SourceNames([]string{symbol})
	if len(named) > 0 {
		return named[0].Name
	}
	return skipped[0].Name
}

// lastIdentifier returns "b" for "a::b<c::d>".
func lastIdentifier(name string) string {
	name, _, _ = strings.Cut(name, "<")
	return name[strings.LastIndexByte(name, ':')+1:]
}

// placeOf returns where a name first stands before one of some tokens.
func (s survey) placeOf(name string, followers ...string) string {
	name = lastIdentifier(name)
	for i := range s.p.tokens {
		if s.p.is(i, name) && s.p.is(i+1, followers...) {
			return s.p.place(i)
		}
	}
	return kernel.FileName
}

// optimisedFlags replace the first pass's -O0.
func (c *Compiler) optimisedFlags() []string {
	if c.isClang() {
		return []string{"-O3"}
	}
	return []string{"-O3", "-fwhole-program"}
}

// sharedBytes returns the static shared memory of each kernel in s.names.
func (s survey) sharedBytes() (map[string]int, error) {
	bytes, exceeds := map[string]int{}, false
	for symbol := range s.names {
		bytes[symbol] = s.graph.BytesReached(symbol, s.shared)
		exceeds = exceeds || bytes[symbol] > maxStaticSharedBytes
	}
	if !exceeds {
		return bytes, nil
	}
	object, err := s.pass(s.appendix, slices.Concat(surveyFlags, listFlags, s.compiler.optimisedFlags()))
	if err != nil {
		return nil, err
	}
	graph, err := callGraph(object)
	for symbol := range s.names {
		bytes[symbol] = graph.BytesReached(symbol, s.shared)
	}
	return bytes, err
}

func (s survey) tooMuchShared(bytes map[string]int) (problems []string) {
	named := map[string]bool{}
	// An instance has two symbols, and the later one stands for its full name.
	for _, symbol := range slices.Backward(slices.Sorted(maps.Keys(bytes))) {
		name := s.names[symbol]
		if bytes[symbol] > maxStaticSharedBytes && !named[name] {
			problems = append(problems, fmt.Sprintf("%s: error: kernel %s uses %d bytes of static __shared__ memory, and a GPU allows %d; "+
				"use less, or use an extern __shared__ array and Grid.SharedBytes", s.placeOf(name, "("), name, bytes[symbol], maxStaticSharedBytes))
			template, _, _ := strings.Cut(name, "<")
			named[template] = true
		}
	}
	slices.Sort(problems)
	return problems
}

func (s survey) tooMuchConstant() ([]string, error) {
	total := func(sizes map[string]int) (sum int) {
		for _, size := range sizes {
			sum += size
		}
		return sum
	}
	if total(s.constants) <= maxConstantBytes {
		return nil, nil
	}
	// Directly after a struct's definition, the mark belongs to the struct and makes it larger.
	object, err := s.pass(s.appendix, slices.Concat(surveyFlags, listFlags, []string{"-D__constant__=__attribute__((used))"}))
	if err != nil {
		return nil, err
	}
	unmarked, err := list(object)
	sizes, largest := map[string]int{}, ""
	for _, symbol := range slices.Sorted(maps.Keys(s.constants)) {
		if sizes[symbol] = unmarked.sizes[symbol]; sizes[symbol] > sizes[largest] {
			largest = symbol
		}
	}
	if total(sizes) <= maxConstantBytes {
		return nil, err
	}
	name := sourceName(largest)
	return []string{fmt.Sprintf("%s: error: the module has %d bytes of __constant__ memory, and a GPU allows %d; "+
		"make the largest variable, %s, __device__, or pass it as a slice", s.placeOf(name, "[", ";", "="), total(sizes), maxConstantBytes, name)}, nil
}

func (s survey) variableArrays() (problems []string, err error) {
	if !s.hasVariableArrays {
		return nil, nil
	}
	const problem = ": error: a GPU has no variable-length arrays; give the array a constant size, or use malloc"
	warnings, err := s.warnings("unimem-survey", s.p, nil, "vla")
	for _, w := range warnings {
		problems = append(problems, s.p.place(w.caret)+problem)
	}
	if len(problems) == 0 {
		problems = []string{kernel.FileName + problem}
	}
	return slices.Compact(problems), err
}

// suspectSymbol is what an edit puts beside the token with an index, to see whether the code there is compiled.
func suspectSymbol(token int) string { return fmt.Sprint("unimem_suspect_", token, "_") }

// graphWith returns the call graph of the source with some edits. It is empty if they are no C++.
func (s survey) graphWith(edits []edit, flags []string) (kernel.CallGraph, error) {
	object, err := s.compileEdited("unimem-survey", s.p, edits, slices.Concat(listFlags, flags))
	if errors.Is(err, errNoEditHolds) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return callGraph(object)
}

func (s survey) initialisedShared() (problems []string, err error) {
	var edits []edit
	for i := range s.p.tokens {
		if s.p.is(i, "thread_local") && s.p.is(i+1, "__attribute__") {
			if end, initialised := s.p.endOfDeclaration(i); initialised {
				edits = append(edits, edit{i, end, "", " __attribute__((used)) static char " + suspectSymbol(i) + ";"})
			}
		}
	}
	graph, err := s.graphWith(edits, nil)
	symbols := strings.Join(slices.Collect(maps.Keys(graph)), " ")
	for _, e := range edits {
		if strings.Contains(symbols, suspectSymbol(e.first)) {
			problems = append(problems, s.p.place(e.first)+": error: a __shared__ variable cannot have an initializer; "+
				"assign to it in the kernel, and then call __syncthreads")
		}
	}
	return problems, err
}

// endOfDeclaration returns the semicolon after a declaration's specifier, and whether an initializer comes before it.
func (p *preprocessed) endOfDeclaration(i int) (end int, initialised bool) {
	angles, definesType := 0, false
	for ; i < len(p.tokens) && !p.is(i, ";"); i = p.next(i) {
		switch text := p.at(i); {
		case text == "<":
			angles++
		case text == ">" || text == ">>":
			angles -= len(text)
		case angles != 0:
		case p.is(i, "struct", "union", "class", "enum"):
			definesType = true
		case text == "{" && definesType:
			definesType = false
		case text == "=" || text == "{":
			initialised = true
		case text == "(" && !p.is(i-1, "decltype", "typeof", "__typeof", "__typeof__") && !p.isName(i+1) && !p.is(i+1, "(", ")", "*", "&", "::"):
			initialised = true // as in n(0)
		}
	}
	return i, initialised && i < len(p.tokens)
}

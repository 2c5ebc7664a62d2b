package main

import (
	"fmt"
	"math/rand/v2"
	"regexp"
)

// A generator writes one program. Its methods return unformatted Go.
type generator struct {
	*rand.Rand
	number int // of the program
	names  int // how many names and numbers of notes are taken

	types     []*typ     // the program's own structs
	typeParam *typ       // set within a generic function
	variables []variable // those in scope
	depth     int        // of the current block
	function  *function  // the innermost one
	budget    int        // how many more statements the program may have, if all calls are inlined
	quiet     bool       // set where an expression may have no notes
}

// newGenerator gives each program its own sequence of choices, so that a file with more programs starts with the same ones.
func newGenerator(seed uint64, number int) *generator {
	return &generator{Rand: rand.New(rand.NewPCG(seed, uint64(number))), number: number}
}

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// name returns a name that nothing else in the program has.
func (g *generator) name(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

// globalName returns a name that nothing else in the file has.
func (g *generator) globalName(prefix string) string {
	return g.name(fmt.Sprint(prefix, g.number, "_"))
}

// noteID returns a number that no other note in the file has.
func (g *generator) noteID() string {
	g.names++
	return fmt.Sprint(1000*g.number + g.names)
}

var hole = regexp.MustCompile(`\$\w+`)

// fill replaces each hole of a template, such as $x, by what text returns for its name.
func fill(template string, text func(name string) string) string {
	return hole.ReplaceAllStringFunc(template, func(hole string) string { return text(hole[1:]) })
}

package gokernels

import (
	"fmt"
	"io/fs"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/tests/gokernels/lib"
)

// A program is one of the functions of a kernel.
type program struct {
	kernel lib.Kernel[lib.Run]
	number int
	files  fs.FS
	file   string // has the program's notes
}

// check runs the program on some cases, and compares the results with those of plain Go.
func (p program) check(t *testing.T, rt *unimem.Runtime, cases []lib.Case) {
	t.Helper()
	want, got := slices.Clone(cases), shared(t, rt, cases)
	wanted := callInGo(p.kernel, len(want), lib.Run{Program: p.number, Cases: want})
	run := func(cases []lib.Case) error {
		must.Succeed(t, p.kernel.For(rt, len(cases), lib.Run{Program: p.number, Cases: cases}))
		return rt.Sync()
	}
	err := run(got)
	reported := map[string]bool{} // each line of the source once
	for i := range want {
		line, difference := p.difference(&got[i], &want[i])
		if difference != "" && !reported[line] {
			reported[line] = true
			t.Errorf("%s\n%s\nin case %d: Ints %#x, Floats %v, Sizes %v, Risks %v; Go's panic: %q",
				line, difference, i, want[i].Ints, want[i].Floats, want[i].Sizes, want[i].Risks, wanted[i])
		}
	}
	wanted.wantOneOf(t, err)

	// A launch reports only its first panic, so each different one gets a launch of its own.
	seen := map[string]bool{}
	for i := range cases {
		if text := wanted[i]; text != "" && !seen[text] {
			seen[text], got[0] = true, cases[i]
			panics{0: text}.wantOneOf(t, run(got[:1]))
		}
	}
	must.Succeed(t, unimem.Free(got))
}

// difference describes the first difference between two results, if there is one, and says where it has arisen.
func (p program) difference(got, want *lib.Case) (where, what string) {
	type bytes = [unsafe.Sizeof(lib.Case{})]byte
	if *(*bytes)(unsafe.Pointer(got)) == *(*bytes)(unsafe.Pointer(want)) {
		return "", ""
	}
	for i, w := range want.Log {
		switch g := got.Log[i]; {
		case g.ID != w.ID:
			return p.lineOf(w.ID), fmt.Sprintf("note %d of the log has the number %d, and comes from %s", i, g.ID, p.lineOf(g.ID))
		case g.Bits != w.Bits && !isWithin(math.Float64frombits(g.Bits), math.Float64frombits(w.Bits), w.Slack):
			return p.lineOf(w.ID), fmt.Sprintf("note %d is %s, want %s, within %g", w.ID, describe(g.Bits), describe(w.Bits), w.Slack)
		}
	}
	rest := *got
	rest.Log = want.Log
	return "after the last note", differenceOf(reflect.ValueOf(rest), reflect.ValueOf(*want))
}

func describe(bits uint64) string {
	return fmt.Sprintf("%#x (as an int %d, as a float %v)", bits, int64(bits), math.Float64frombits(bits))
}

// isWithin reports whether an inexact result is near enough. Infinities and the signs of zeros must be right.
func isWithin(got, want, slack float64) bool {
	switch {
	case slack == 0 || math.IsInf(want, 0) || got == 0 && want == 0:
		return false
	case math.IsNaN(want):
		return math.IsNaN(got)
	}
	return math.Abs(got-want) <= slack
}

// lineOf quotes the line that has a note.
func (p program) lineOf(id int) string {
	text, _ := fs.ReadFile(p.files, p.file)
	for i, line := range strings.Split(string(text), "\n") {
		if strings.Contains(line, fmt.Sprintf("(c, %d,", id)) {
			return fmt.Sprintf("%s:%d: %s", p.file, i+1, strings.TrimSpace(line))
		}
	}
	return "the end of the program"
}

// differenceOf describes the first part in which two values differ, or returns "". Any NaN matches any other.
func differenceOf(got, want reflect.Value) string {
	same := func(a, b float64) bool {
		return math.Float64bits(lib.Canonical(a)) == math.Float64bits(lib.Canonical(b))
	}
	switch {
	case got.Kind() == reflect.Struct:
		for i := range got.NumField() {
			if difference := differenceOf(got.Field(i), want.Field(i)); difference != "" {
				return "." + got.Type().Field(i).Name + difference
			}
		}
	case got.Kind() == reflect.Array || got.Kind() == reflect.Slice:
		for i := range got.Len() {
			if difference := differenceOf(got.Index(i), want.Index(i)); difference != "" {
				return fmt.Sprintf("[%d]%s", i, difference)
			}
		}
	case got.CanFloat() && same(got.Float(), want.Float()):
	case got.CanComplex() && same(real(got.Complex()), real(want.Complex())) && same(imag(got.Complex()), imag(want.Complex())):
	case got.CanFloat() || got.CanComplex() || !got.Equal(want):
		return fmt.Sprintf(" is %v, want %v", got, want)
	}
	return ""
}

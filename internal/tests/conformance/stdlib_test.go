package conformance

import (
	_ "embed"
	"fmt"
)

//go:embed testdata/stdlib_both.cuh
var stdlibBoth string

// stdlibNamespaces has the library that the kernels of each namespace use.
var stdlibNamespaces = [][2]string{{"plain", "std"}, {"nvidia", "cuda::std"}}

func stdlibSource() string {
	text := "#line 1\n" + source("stdlib")
	for _, n := range stdlibNamespaces {
		text += fmt.Sprintf("namespace %s {\nnamespace lib = ::%s;\n#line 1 \"stdlib_both.cuh\"\n%s}\n", n[0], n[1], stdlibBoth)
	}
	return text
}

// inBothSpellings runs a check with the prefix of each library's kernels.
func inBothSpellings(run func(f *fixture, prefix string)) func(*fixture) {
	return func(f *fixture) {
		for _, n := range stdlibNamespaces {
			run(f, n[0]+"::")
		}
	}
}

func expectNoFailedLine(f *fixture, kernel string) {
	failed := zeros[int32](f, 1)
	if f.run(kernel, grid(1, 1), failed, 1); failed[0] != 0 {
		f.Errorf("%s: the check on line %d fails", kernel, failed[0])
	}
}

var stdlibChecks = []check{
	{"algorithms", func(f *fixture) { expectNoFailedLine(f, "algorithms") }},
	{"values", inBothSpellings(func(f *fixture, prefix string) { expectNoFailedLine(f, prefix+"values") })},
	{"arguments", inBothSpellings(func(f *fixture, prefix string) {
		type tuple struct {
			c int8
			d float64
		}
		z := shared[complex64](f, 1+2i)
		f.run(prefix+"elements", grid(1, 1), z, tuple{1, 3}, struct{ a [2]int16 }{[2]int16{9, 3}})
		expect(f, z, (1+2i)*(3+4i))
	})},
	{"atomics", inBothSpellings(func(f *fixture, prefix string) {
		type counters struct {
			sum           uint64
			swaps, locked int32
			bits, down    uint32
		}
		c := zeros[counters](f, 1)
		f.run(prefix+"atomics", grid(4, 64), c)
		expect(f, c, counters{4 * 63 * 32, 512, 5, 0xffff, 1<<32 - 256})
	})},
	{"small atomics", func(f *fixture) {
		counts := zeros[uint16](f, 2)
		f.run("small_atomics", grid(4, 64), counts)
		expect(f, counts, 1<<16-256, 256)
	}},
	{"scoped atomics", func(f *fixture) {
		counts, sum := zeros[int32](f, 2), zeros[float32](f, 1)
		f.run("scoped_atomics", grid(4, 64), counts, sum)
		expect(f, counts, 4*7, 63)
		expect(f, sum, 128)
	}},
}

package hostcode

import (
	"regexp"
	"strings"
	"testing"
)

func inputOf(text string) Input {
	return Input{Name: "k.cu", Text: text, MaxBytes: 1 << 20, Find: func(_, _ string) (_, _ string, _ bool) { return "", "", false }}
}

func TestWhatBecomesAGap(t *testing.T) {
	features := []Feature{{"no magic", regexp.MustCompile(`\bmagic\b`)}}
	for source, want := range map[string]bool{ // the compiler complains of line 2
		"\n__device__ int f() { return magic(); }":                          true,
		"#define M magic()\n__device__ int f() { return M; }":               true,
		"struct S { int n;\n__device__ S() : n(magic()) {} };":              true,
		"\nmagic<int> m; __device__ int f() { return m.n; }":                true,
		"__device__ int f() { magic();\nreturn typo; }":                     false,
		"__device__ int magic();\n__device__ int f() { return magic(1); }":  false,
		"\n__device__ int f() { return \"magic\"; }":                        false,
		"\n__device__ auto f() { return magic(); }":                         false,
		"\n__device__ int f(magic m) { return 0; }":                         false,
		"\nmagic<int> m; auto *p = &m;":                                     false,
		"#define F(T) __device__ int f(T) { return magic(); }\nF(int) F(S)": false,
	} {
		adapted := Adapt(inputOf(source))
		if got := adapted.LeaveOut(features, "k.cu:2:1: error: no"); got != want {
			t.Errorf("%q: got %v, want %v", source, got, want)
		} else if got && (adapted.Gaps[0].Problem != "k.cu:2: no magic" || !strings.Contains(adapted.Text, "{ ::unimem_gap_0();")) {
			t.Errorf("%q: got %v and %s", source, adapted.Gaps, adapted.Text)
		}
	}
}

func TestAssemblyBecomesACall(t *testing.T) {
	for source, want := range map[string]string{
		"asm volatile(\"a\"\n\"b\" : \"=r\"(x[1, 2])\n: \"r\"(y) : \"memory\");": "ab_=r_r(\n(x[1,2])\n,(y));",
		"#define A(x) asm(\"a\" \\\n:: \"l\"(x))":                                "#defineA(x)a_l(\\\n(x))",
		"#define A(op) asm(op \"a\");":                                           "",
		"asm(\n#if A\n\"a\"\n#else\n\"b\"\n#endif\n);":                           "",
		`asm("a" ::: "cc");`:                                                     "",
	} {
		in := inputOf(source)
		in.Assemble = func(text string, constraints []string) (string, bool) {
			return text + "_" + strings.Join(constraints, "_"), true
		}
		_, got, _ := strings.Cut(Adapt(in).Text, "\"k.cu\"\n")
		if got = strings.ReplaceAll(got, " ", ""); got != want {
			t.Errorf("%q: got %q, want %q", source, got, want)
		}
	}
}

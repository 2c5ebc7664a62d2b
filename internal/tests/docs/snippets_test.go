package docs

import (
	"regexp"
	"strings"
	"testing"
)

func TestREADMEShowsTheExampleAsAProgram(t *testing.T) {
	asProgram := strings.NewReplacer("package unimem_test", "package main", "func Example()", "func main()", "example_test.go", "main.go")
	program := asProgram.Replace(read(t, "example_test.go"))
	program = regexp.MustCompile(`\t// Output: .*\n`).ReplaceAllString(program, "")
	if shown := fenced(read(t, "README.md"), "go"); len(shown) == 0 || shown[0] != program {
		t.Errorf("the README's first snippet should be\n%s", program)
	}
}

// essence drops what a snippet may differ in: spacing, empty lines, and the checks of err.
func essence(code string) string {
	var b strings.Builder
	for line := range strings.Lines(code) {
		line = strings.Join(strings.Fields(line), " ")
		if line != "" && line != "check(err)" {
			b.WriteString("\n" + line)
		}
	}
	return b.String() + "\n"
}

// Each paragraph of a snippet is a run of lines in code that is compiled and tested.
func TestDocsQuoteTheExamples(t *testing.T) {
	var examples strings.Builder
	for _, code := range readAll(t, "example*_test.go", "*/example*_test.go", "examples/*/*.go") {
		examples.WriteString(essence(code))
	}
	for name, page := range readAll(t, "docs/*.md") {
		for _, snippet := range fenced(page, "go") {
			for paragraph := range strings.SplitSeq(snippet, "\n\n") {
				// A directive names the reader's own files.
				if !strings.HasPrefix(paragraph, "//go:") && !strings.Contains(examples.String(), essence(paragraph)) {
					t.Errorf("%s shows code that no example has:\n%s", name, paragraph)
				}
			}
		}
	}
}

// The tutorial's error names a line of this file, so the reader's copy must start as the example's does.
func TestTutorialShowsTheStartOfItsGoFile(t *testing.T) {
	file := read(t, "examples/tutorial/kernels.go")
	if shown := fenced(read(t, "docs/tutorial.md"), "go"); len(shown) == 0 || !strings.HasPrefix(file, shown[0]) {
		t.Errorf("the tutorial's first snippet should be the start of\n%s", file)
	}
}

func TestTutorialShowsItsCppKernel(t *testing.T) {
	kernel := read(t, "examples/tutorial/square.cu")
	if shown := fenced(read(t, "docs/tutorial.md"), "cpp"); len(shown) == 0 || shown[0] != kernel {
		t.Errorf("the tutorial's C++ kernel should be\n%s", kernel)
	}
}

// The tutorial's own tests check that its program prints these texts.
func TestTutorialShowsRealOutput(t *testing.T) {
	expected := read(t, "examples/tutorial/main_test.go")
	outputs := fenced(read(t, "docs/tutorial.md"), "text")
	if len(outputs) == 0 {
		t.Fatal("the tutorial shows no output")
	}
	for _, output := range outputs {
		if !strings.Contains(expected, strings.TrimSpace(output)) {
			t.Errorf("the tutorial shows output that no test expects:\n%s", output)
		}
	}
}

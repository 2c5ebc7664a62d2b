package vet

import (
	"cmp"
	"errors"
	"fmt"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/checker"
	"golang.org/x/tools/go/packages"
)

// A Loader says how the go command is to find packages.
type Loader struct {
	Dir  string // "" for the working folder
	Tags string // build tags, separated by commas
}

// Check runs [Analyzer] on some packages and their tests, and returns its findings in the order of their places.
func (l Loader) Check(patterns ...string) ([]string, error) {
	roots, err := l.load(true, patterns)
	if err != nil {
		return nil, err
	}
	actions, err := analyze(Analyzer, roots)
	if err != nil {
		return nil, err
	}
	var diagnostics []analysis.Diagnostic
	for _, action := range actions {
		diagnostics = append(diagnostics, action.Diagnostics...)
	}
	return l.describe(roots[0].Fset, diagnostics), nil
}

// load does not ask for the packages' embedded files. So the go command does not look for them, and an image may be missing.
func (l Loader) load(withTests bool, patterns []string) ([]*packages.Package, error) {
	config := &packages.Config{Mode: packages.LoadAllSyntax | packages.NeedModule, Dir: l.Dir, Tests: withTests}
	if l.Tags != "" {
		config.BuildFlags = []string{"-tags=" + l.Tags}
	}
	roots, err := packages.Load(config, patterns...)
	if err != nil {
		return nil, fmt.Errorf("load %s: %w", strings.Join(patterns, " "), err)
	}
	if len(roots) == 0 {
		return nil, fmt.Errorf("%s matches no package", strings.Join(patterns, " "))
	}
	var problems []string
	for pkg := range packages.Postorder(roots) {
		for _, problem := range pkg.Errors {
			if text := strings.TrimPrefix(l.shorten(problem.Error()), "-: "); !slices.Contains(problems, text) {
				problems = append(problems, text)
			}
		}
	}
	if problems != nil {
		return nil, errors.New(strings.Join(problems, "\n"))
	}
	return roots, nil
}

func analyze(analyzer *analysis.Analyzer, roots []*packages.Package) ([]*checker.Action, error) {
	graph, err := checker.Analyze([]*analysis.Analyzer{analyzer}, roots, nil)
	if err != nil {
		return nil, err
	}
	for action := range graph.All() { // dependencies come first, so the error is the cause of any others
		if action.Err != nil {
			return nil, fmt.Errorf("package %s: %w", action.Package.PkgPath, action.Err)
		}
	}
	return graph.Roots, nil
}

// describe gives a finding once, though a package, its tests and its importers may all have come upon it.
func (l Loader) describe(fset *token.FileSet, diagnostics []analysis.Diagnostic) (findings []string) {
	compare := func(a, b analysis.Diagnostic) int {
		p, q := fset.Position(a.Pos), fset.Position(b.Pos)
		return cmp.Or(cmp.Compare(p.Filename, q.Filename), p.Line-q.Line, p.Column-q.Column, cmp.Compare(a.Message, b.Message))
	}
	slices.SortStableFunc(diagnostics, compare)
	for _, d := range slices.CompactFunc(diagnostics, func(a, b analysis.Diagnostic) bool { return compare(a, b) == 0 }) {
		text := l.shorten(fset.Position(d.Pos).String()) + ": " + d.Message
		for _, related := range d.Related {
			text += "\n\t" + l.shorten(fset.Position(related.Pos).String()) + ": " + related.Message
		}
		findings = append(findings, text)
	}
	return findings
}

// shorten drops the loader's folder from a text that begins with a path.
func (l Loader) shorten(text string) string {
	dir, err := filepath.Abs(l.Dir)
	if err != nil {
		return text
	}
	return strings.TrimPrefix(text, dir+string(os.PathSeparator))
}

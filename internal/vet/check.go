package vet

import (
	"errors"
	"fmt"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"

	"github.com/unimem/unimem/internal/gokernel"
	"github.com/unimem/unimem/internal/translate"
)

// Analyzer reports what a launch would refuse, and stale images.
var Analyzer = &analysis.Analyzer{
	Name:     "kernels",
	Doc:      "check the kernels of unimem's package gpu",
	Requires: []*analysis.Analyzer{finder},
	Run: func(pass *analysis.Pass) (any, error) {
		if p := pass.ResultOf[finder].(*program); p != nil {
			c := newInspector(p, pass.Report)
			c.check(p.own.Launches)
			c.checkImages()
		}
		return nil, nil
	},
}

// An inspector translates a program's kernels, and reports what is wrong.
type inspector struct {
	*program
	diagnose   func(analysis.Diagnostic)
	translator *translate.Translator
	results    map[string]result // by the id of a launch
	refused    map[refusedLaunch]bool
}

type refusedLaunch struct {
	place   token.Position
	problem string
}

type result struct {
	kernel *gokernel.Kernel
	err    error
}

func newInspector(p *program, diagnose func(analysis.Diagnostic)) *inspector {
	return &inspector{program: p, diagnose: diagnose, translator: p.newTranslator(), results: map[string]result{}, refused: map[refusedLaunch]bool{}}
}

// registeredFiles returns the translator's input, in which each file has the name that nameOf makes of its path.
func (p *program) registeredFiles(nameOf func(path string) string) map[string][]translate.File {
	files := map[string][]translate.File{}
	for _, s := range p.packages {
		for _, f := range s.Registration.Files {
			files[s.Path] = append(files[s.Path], translate.File{Name: nameOf(f.Path), Text: f.Text})
		}
	}
	return files
}

// translate gives what the launch would get.
func (c *inspector) translate(l launch) (*gokernel.Kernel, error) {
	switch {
	case strings.HasPrefix(l.Type.Text, "*"):
		return nil, translate.ErrPointer(l.Method)
	case l.Type.IsInterface:
		return nil, translate.ErrInterface
	case strings.HasPrefix(l.Type.Text, "struct {"):
		return nil, translate.ErrUnnamed
	}
	r, ok := c.results[l.id()]
	if !ok {
		r.kernel, r.err = c.translator.Kernel(l.Type.Text, l.Method)
		c.results[l.id()] = r
	}
	return r.kernel, r.err
}

func (p *program) isDoubtful(l launch) bool {
	name, _, _ := strings.Cut(strings.TrimPrefix(l.Type.Text, "*"), "[")
	return l.Doubtful || slices.ContainsFunc(p.packages, func(s *summary) bool { return slices.Contains(s.Ignored, name) })
}

// check reports each kernel once.
func (c *inspector) check(launches []launch) {
	checked := map[string]bool{}
	for _, l := range launches {
		if checked[l.id()] || c.isDoubtful(l) {
			continue
		}
		checked[l.id()] = true
		if _, err := c.translate(l); err != nil {
			c.reportRefusal(l, err)
		}
	}
}

func (c *inspector) reportRefusal(l launch, err error) {
	text := strings.ReplaceAll(err.Error(), localMark, "")
	d := analysis.Diagnostic{Pos: c.pos(l.Place), Message: fmt.Sprintf("kernel %s: %s", l.Type, text)}
	if refusal, ok := errors.AsType[*translate.Error](err); ok {
		if pos := c.posOfRefusal(l); pos.IsValid() {
			if l.Kind != declared {
				d.Related = append(d.Related, analysis.RelatedInformation{Pos: d.Pos, Message: fmt.Sprintf("kernel %s is used here", l.Type)})
			}
			d.Pos, d.Message = pos, refusal.Text
		}
	}
	if u, ok := c.missingFor(l); ok {
		message := fmt.Sprintf("%s is declared here, and %s is not registered", u.Name, filepath.Base(u.Place.Filename))
		d.Related = append(d.Related, analysis.RelatedInformation{Pos: c.pos(u.Place), Message: message})
	}
	// One call of a library may launch several kernels, which all fail for the same mistake of its caller's.
	problem, _, _ := strings.Cut(text, "\n")
	if id := (refusedLaunch{l.Place, problem}); !c.refused[id] {
		c.refused[id] = true
		c.diagnose(d)
	}
}

// posOfRefusal translates the kernel again with whole paths, since several packages may have a file of the same name.
func (p *program) posOfRefusal(l launch) token.Pos {
	_, err := translate.New(p.registeredFiles(filepath.Clean)).Kernel(l.Type.Text, l.Method)
	if refusal, ok := errors.AsType[*translate.Error](err); ok && filepath.IsAbs(refusal.Place.Filename) {
		return p.pos(refusal.Place)
	}
	return token.NoPos
}

func (c *inspector) report(place token.Position, message string) {
	c.diagnose(analysis.Diagnostic{Pos: c.pos(place), Message: message})
}

// pos adds the place's file to the driver's set, which lacks the files of other packages, and those that cgo has rewritten.
func (p *program) pos(place token.Position) token.Pos {
	text, _ := os.ReadFile(place.Filename) // a line directive may name a file that is not there
	file := p.fset.AddFile(place.Filename, -1, max(1, len(text)))
	if len(text) > 0 {
		file.SetLinesForContent(text)
	}
	if place.Line > file.LineCount() {
		file.AddLineColumnInfo(0, place.Filename, place.Line, place.Column)
		return file.Pos(0)
	}
	return file.Pos(file.Offset(file.LineStart(max(1, place.Line))) + max(1, place.Column) - 1)
}

package cudac

import (
	"fmt"
	"go/token"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unimem/unimem/internal/printable"
	"github.com/unimem/unimem/internal/translate/ir"
)

func (w *writer) body() {
	replaced := map[*ir.Block]bool{}
	for _, b := range w.Func.Blocks {
		if replaced[b] {
			continue
		}
		i := slices.IndexFunc(w.Fast, func(l ir.FastLoop) bool { return l.Preheader == b })
		if i < 0 || w.Fast[i].Guard.Is(0) {
			w.values(b)
			w.end(b)
			continue
		}
		loop := &w.Fast[i]
		w.values(b)
		if !loop.Guard.Is(1) {
			fmt.Fprintf(w, " if (__builtin_expect(!%s, 0)) {%s }", w.operand(loop.Guard), w.edge(b, 0))
		}
		w.fastCopy(loop)
		for _, inner := range loop.Blocks {
			replaced[inner] = loop.Guard.Is(1) && !loop.DefersChecks
		}
	}
}

// fastCopy writes the copy of a loop that has fewer checks.
func (w *writer) fastCopy(loop *ir.FastLoop) {
	w.WriteString(w.phiArguments(loop.Preheader, loop.Blocks[0]))
	if loop.DefersChecks {
		w.WriteString(" failed = false;\n\tfor (;;) { passed = true;")
	} else {
		w.WriteString("\n\tfor (;;) {")
	}
	w.loop = loop
	for _, b := range loop.Blocks {
		w.values(b)
		w.end(b)
	}
	w.loop = nil
	w.WriteString("\n\t}")
}

func (w *writer) label(b *ir.Block) string {
	if w.loop != nil && slices.Contains(w.loop.Blocks, b) {
		return fmt.Sprint("fast", b.ID)
	}
	return fmt.Sprint("b", b.ID)
}

func (w *writer) values(b *ir.Block) {
	w.line = token.Position{}
	if len(b.Preds) > 0 {
		fmt.Fprintf(w, "\n%s:", w.label(b))
	}
	defers := w.loop != nil && w.loop.DefersChecks
	var checks []*ir.Value // which nothing has needed yet
	for _, v := range b.Values {
		if isWrittenInPlace(v) || v.Op == ir.Declare || (w.loop != nil && w.loop.Needless[v]) {
			continue
		}
		if v.Op == ir.Check && defers {
			fmt.Fprintf(w, " passed &= %s; failed |= !passed;", w.operand(v.Args[0]))
			continue
		}
		if v.Op == ir.Check {
			checks = append(checks, v)
			continue
		}
		if !v.CannotFail() {
			w.check(checks)
			checks = nil
		}
		if at := w.place(v.Site); at.IsValid() && at != w.line {
			fmt.Fprintf(w, "\n#line %d %s\n\t", at.Line, literal(at.Filename))
			w.line = at
		} else {
			w.WriteString(" ")
		}
		if defers && v.Op == ir.Load {
			fmt.Fprintf(w, "%s = 0; if (passed) ", name(v))
		}
		w.WriteString(w.statement(v))
	}
	w.check(checks)
}

// check makes one branch of several checks. Only if that is taken does it find the first that has failed.
func (w *writer) check(checks []*ir.Value) {
	if len(checks) == 0 {
		return
	}
	var conditions []string
	var panics strings.Builder
	for i, v := range checks {
		conditions = append(conditions, w.operand(v.Args[0]))
		if panics.WriteString("\n\t\t"); i < len(checks)-1 {
			fmt.Fprintf(&panics, "if (!%s) ", conditions[i])
		}
		at, args := w.place(v.Site), [2]string{"0", "0"}
		for j, a := range v.Args[1:] {
			args[j] = w.operand(a)
		}
		text := printable.Text(fmt.Sprintf("kernel %s, at %s:%d: ", w.Name, at.Filename, at.Line)) + v.Text
		fmt.Fprintf(&panics, "GO_PANIC(%s, %s, %s)", literal(text), args[0], args[1])
	}
	fmt.Fprintf(w, "\n\tif (__builtin_expect(!(%s), 0)) {%s\n\t}", strings.Join(conditions, " & "), panics.String())
	w.line = token.Position{}
}

// place leaves out the file's folder, so that the C++ is the same wherever the package lies.
func (w *writer) place(site *ir.Site) token.Position {
	if site == nil {
		return token.Position{}
	}
	at := w.Fset.Position(site.Pos)
	return token.Position{Filename: filepath.Base(at.Filename), Line: at.Line}
}

func (w *writer) end(b *ir.Block) {
	switch len(b.Succs) {
	case 0:
		w.WriteString(" return;")
	case 1:
		w.WriteString(w.edge(b, 0))
	default:
		fmt.Fprintf(w, " if (%s) {%s }%s", w.operand(b.Cond), w.edge(b, 0), w.edge(b, 1))
	}
}

func (w *writer) edge(b *ir.Block, successor int) (code string) {
	to, loop := b.Succs[successor], w.loop
	switch {
	case loop == nil:
	case to == loop.Blocks[0]:
		return w.phiArguments(b, to) + " continue;"
	case loop.DefersChecks && !slices.Contains(loop.Blocks, to):
		again := w.phiArguments(loop.Preheader, loop.Blocks[0])
		code = fmt.Sprintf(" if (__builtin_expect(failed, 0)) {%s goto b%d; }", again, loop.Blocks[0].ID)
	}
	return code + w.phiArguments(b, to) + " goto " + w.label(to) + ";"
}

// phiArguments passes them through variables of their own, since one phi may be the argument of another.
func (w *writer) phiArguments(from, to *ir.Block) (code string) {
	for _, phi := range to.Phis() {
		code += fmt.Sprintf(" %s = %s;", incoming(phi), w.operand(phi.Args[slices.Index(to.Preds, from)]))
	}
	return code
}

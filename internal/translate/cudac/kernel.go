// Package cudac writes a kernel of package ir as CUDA C++, in the form that package gokernel describes.
package cudac

import (
	"crypto/sha256"
	_ "embed" // for the prelude
	"fmt"
	"go/token"
	"regexp"
	"slices"
	"strings"

	"github.com/unimem/unimem/internal/gokernel"
	"github.com/unimem/unimem/internal/translate/ir"
)

//go:embed prelude.cuh
var prelude string

// A Kernel is what Write needs.
type Kernel struct {
	Name    string
	Bytes   int64 // of the struct
	IsFor   bool  // it has the method At
	IsShort bool  // see package gokernel
	Func    *ir.Func
	Fast    []ir.FastLoop
	Fset    *token.FileSet
}

// A writer declares all variables at the top, since a goto may not pass a declaration. The statements for one line of Go
// stand on one line.
type writer struct {
	Kernel
	strings.Builder
	locals map[*ir.Local]string
	fences bool           // around the atomic operations that order memory
	line   token.Position // of the last statement, with no column

	loop *ir.FastLoop // whose copy without checks is being written
}

var notInSymbol = regexp.MustCompile(`[^A-Za-z0-9]+`)

// Write returns the C++, and the name of its function. The sources of several kernels can be joined.
func Write(k Kernel) (source, symbol string) {
	w := &writer{Kernel: k, locals: map[*ir.Local]string{}, fences: k.Func.ObservesAtomics()}
	w.declare()
	w.body()
	digest := sha256.Sum256([]byte(prelude + w.functions("")))
	symbol = fmt.Sprintf("%s%s_%x", gokernel.SymbolPrefix, strings.Trim(notInSymbol.ReplaceAllString(k.Name, "_"), "_"), digest[:16])
	return prelude + w.functions(symbol), symbol
}

// functions wraps the code of one thread, which has been written. See SurveyMacro in package kernel.
func (w *writer) functions(symbol string) string {
	qualifier := "const"
	if w.Func.KeepsStructInMemory() {
		qualifier = "GO_IN_PLACE"
	}
	entry := func(attribute, name, before, index string) string {
		return fmt.Sprintf("extern \"C\" __global__ %svoid %s(%s go::Value<%d> k, long long n, char *alarm) {\n\t%sthread_%s((char *)&k, %s, alarm);\n}\n",
			attribute, name, qualifier, max(1, (w.Bytes+7)/8), before, symbol, index)
	}
	thread := fmt.Sprintf("\nGO_INLINE void thread_%s(char *k, long long i, char *alarm) {\n#ifndef __UNIMEM_SURVEY\n\tusing namespace go;\n%s\n#endif\n}\n\n",
		symbol, w.String())
	switch {
	case w.IsShort:
		return thread + entry("", symbol, "GO_EACH_INDEX(i, n) ", "i")
	case w.IsFor:
		return thread + entry("", symbol, "GO_ONE_INDEX(i, n) ", "i")
	}
	return thread + entry("", symbol, "", "0") + entry("__launch_bounds__(1024) ", symbol+gokernel.WideSuffix, "if (go::on_gpu) ", "0")
}

func (w *writer) declare() {
	names := map[ir.Type][]string{}
	var shared strings.Builder
	sharedAlign := w.sharedAlignment()
	for v := range w.Func.Values {
		switch {
		case v.Op == ir.Variable && w.locals[v.Local] == "":
			name, words := fmt.Sprint("m", len(w.locals)), v.Local.Words()
			w.locals[v.Local] = name
			if v.Local.Shared {
				fmt.Fprintf(w, "\t__shared__ __align__(%d) char %s[%d];\n", min(sharedAlign, 16>>(words%2)), name, 8*words)
				fmt.Fprintf(&shared, "\tclear_shared(%s, %d);\n", name, words)
			} else {
				fmt.Fprintf(w, "\t__align__(%d) char %s[%d];\n", v.Local.Align, name, max(1, v.Local.Bytes))
			}
		case v.Op == ir.Phi:
			names[v.Type] = append(names[v.Type], name(v), incoming(v))
		case v.Type != ir.Void && !isWrittenInPlace(v):
			names[v.Type] = append(names[v.Type], name(v))
		}
	}
	for t, typeName := range typeNames {
		for some := range slices.Chunk(names[ir.Type(t)], 16) {
			fmt.Fprintf(w, "\t%s %s;\n", typeName, strings.Join(some, ", "))
		}
	}
	if slices.ContainsFunc(w.Fast, func(l ir.FastLoop) bool { return l.DefersChecks }) {
		w.WriteString("\tbool passed, failed; // the checks of this turn of a loop, and any check of the loop\n")
	}
	if shared.Len() > 0 {
		w.WriteString(shared.String() + "\t__syncthreads();\n")
	}
}

// sharedAlignment returns 16, with which a GPU can load four floats at once, unless the padding might not fit.
func (w *writer) sharedAlignment() int {
	var padded int64
	for v := range w.Func.Values {
		if v.Op == ir.Declare && v.Local.Shared {
			padded += (8*v.Local.Words() + 15) &^ 15
		}
	}
	if padded > gokernel.MostSharedBytes {
		return 8
	}
	return 16
}

package translate

import (
	"testing"

	"github.com/unimem/unimem/internal/gokernel"
	"github.com/unimem/unimem/internal/testkit/must"
)

// imports is the first line of each test's file, so a test's own text starts in line 2.
const imports = `package p; import ("fmt"; "math"; "math/rand/v2"; "sync/atomic"; "time"; "unsafe"; ` +
	`"github.com/unimem/unimem"; "github.com/unimem/unimem/gpu")` + "\n"

// translated translates the type k of a file.
func translated(text, method string) (*gokernel.Kernel, error) {
	return New(map[string][]File{"p": {{Name: "k.go", Text: []byte(imports + text)}}}).Kernel("p.k", method)
}

// withBody returns a kernel whose method At has a body, in line 3.
func withBody(body string) string {
	return "type k struct{ x, y []float32; at []int32; n int; p unimem.Ptr[int] }\nfunc (k k) At(i int) { " + body + " }\n"
}

func mustTranslate(t *testing.T, text string) *gokernel.Kernel {
	t.Helper()
	k, err := translated(text, "At")
	must.Succeed(t, err)
	return k
}

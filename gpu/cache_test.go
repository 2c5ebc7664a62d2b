package gpu

import (
	"os"
	"reflect"
	"runtime"
	"testing"

	"github.com/unimem/unimem/internal/gokernel"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/translate"
)

func TestATranslationIsReusedOnlyForTheSameSource(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has a cache")
	}
	dir := t.TempDir()
	must.Succeed(t, os.Chmod(dir, 0o700))
	t.Setenv("UNIMEM_CACHE", dir)
	translated := func(body string, mayTranslate bool) *gokernel.Kernel {
		text := "package p\ntype k struct{ x, y []int }\nfunc (k k) At(i int) { " + body + " }"
		c := newCachedTranslator(map[string][]translate.File{"p": {{Name: "k.go", Text: []byte(text)}}})
		if !mayTranslate {
			c.translator = translate.New(nil)
		}
		k, err := c.kernel("p.k", "At")
		must.Succeed(t, err)
		return k
	}
	first := translated("k.y[i] = k.x[0]", true)
	if again := translated("k.y[i] = k.x[0]", false); !reflect.DeepEqual(again, first) {
		t.Errorf("the cache gives %+v for %+v", again.Fields, first.Fields)
	}
	if translated("k.y[i] = k.x[1]", true).Symbol == first.Symbol {
		t.Error("the cache gives the translation of other source")
	}
}

package translate

import (
	"regexp"
	"strings"
	"testing"
)

// These tests look at the C++ for what makes it fast. Package tests/gokernels checks what it computes.

func codeOf(t *testing.T, text string) string {
	t.Helper()
	source := mustTranslate(t, text).Source
	return source[strings.Index(source, "void thread_"):]
}

// fastCopy matches the copy of a loop that has fewer checks, up to the first brace that has a line of its own.
var fastCopy = regexp.MustCompile(`(?s)for \(;;\).*?\n\t}`)

func TestLoopsLoseTheirChecks(t *testing.T) {
	for _, loop := range []string{
		"for j := range k.x { sum += k.x[j] }",
		"for _, v := range k.x { sum += v }",
		"for j := range k.n { sum += k.x[i*k.n+j] * k.y[j*k.n+i] }",
		"for j := i; j <= k.n; j += 3 { k.y[j] = k.x[k.n-j] }",
		"for j := k.at[i]; j < k.at[i+1]; j++ { sum += k.x[j] * k.y[k.at[j]] }",
		"for j := range func(yield func(int) bool) { for j := 0; j < k.n && yield(j); j++ {} } { sum += k.x[j] }",
	} {
		code := codeOf(t, withBody("var sum float32; "+loop+"; k.y[i] = sum"))
		if fast := fastCopy.FindString(code); !strings.Contains(fast, "*(f32 *)") || strings.Contains(fast, "GO_PANIC") {
			t.Errorf("%s has no copy without checks:\n%s", loop, code)
		}
	}
}

func TestALoopThatCannotBeEnteredIsDropped(t *testing.T) {
	code := codeOf(t, withBody("var o struct{ at int }; o.at = 4; var a [4]float32; "+
		"if o.at < len(a) { a[o.at] = 1; for s := k.x; len(s) > 1; { s = s[1:]; k.y[i] += s[0] } }"))
	if strings.Contains(code, "goto") {
		t.Errorf("the loop is still there:\n%s", code)
	}
}

func TestAnIndexThatIsAHashTakesLittleTime(t *testing.T) {
	mustTranslate(t, withBody("for j := range k.n { h := j; "+strings.Repeat("h += h << 3; ", 60)+"k.y[i] += k.x[h] }"))
}

func TestLoadsFollowAllChecksThatTheyCan(t *testing.T) {
	code := codeOf(t, withBody("k.y[i] = k.x[i-1] + k.x[i+1]"))
	if strings.LastIndex(code, "GO_PANIC") > strings.Index(code, "= *(f32 *)") {
		t.Errorf("a check follows a load:\n%s", code)
	}
}

func TestValuesStayOutOfMemory(t *testing.T) {
	code := codeOf(t, `
type v struct{ x, y float32 }
func (a *v) add(b v) { a.x += b.x; a.y += b.y }
type k struct{ table [100]v; out []v }
func (k k) pick(i int) v { return k.table[i%100] }
func (k k) At(i int) {
	var sum v
	each := func(n int, f func(int)) { for j := range n { f(j) } }
	each(i, func(j int) { each(2, func(int) { sum.add(k.pick(j)) }) })
	for j := 0; j < i; j += len(k.table) { func() { sum.x += float32(j) }() }
	k.out[i] = sum
}`)
	if strings.Contains(code, "char m0") || !strings.Contains(code, "GO_IN_PLACE") {
		t.Errorf("a thread has a variable or a copy of the table in memory:\n%s", code)
	}
}

func TestMathOnFloat32StaysNarrow(t *testing.T) {
	code := codeOf(t, withBody("k.y[i] = float32(math.Pow(float64(k.x[i]), 2.5)) + float32(math.Exp(float64(k.x[i])*0.1))"))
	if !strings.Contains(code, "powerf(") || !strings.Contains(code, " exp(") {
		t.Errorf("Pow should be in float32, and Exp in float64:\n%s", code)
	}
}

func TestTheSymbolFollowsTheMeaning(t *testing.T) {
	symbol := func(body, rest string) string { return mustTranslate(t, withBody(body)+rest).Symbol }
	first := symbol("k.y[i] = 1", "")
	if symbol("k.y[i] = 1", "func unused() {}") != first || symbol("k.y[i] = 2", "") == first {
		t.Error("the symbol must change with the kernel, and only with it")
	}
}

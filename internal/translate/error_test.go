package translate

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/unimem/unimem/internal/testkit/must"
)

func wantRefusal(t *testing.T, text, method string, line int, words string) {
	t.Helper()
	_, err := translated(text, method)
	refusal, ok := errors.AsType[*Error](err)
	if !ok || refusal.Place.Line != line || !strings.Contains(refusal.Text, words) || !strings.Contains(refusal.Text, "; ") {
		t.Errorf("%s\ngives %v,\nwant a remedy, and %q in line %d", text, err, words, line)
	}
}

func TestStatementsThatAreRefused(t *testing.T) {
	const declarations = "var total int\ntype shape interface{ area() int }\nfunc box(any) {}\nfunc one() int { return 1 }\nfunc two() int { return 2 }\n"
	for body, words := range map[string]string{
		"total++":                             "package-level variable total",
		"m := map[int]int{}; m[i]++":          "a map",
		"var c chan int; <-c":                 "a channel",
		"go one()":                            "goroutine",
		"defer one()":                         "defer",
		"recover()":                           "recover",
		"k.x = make([]float32, i)":            "allocate, as make",
		"k.x = append(k.x, 1)":                "allocate, as append",
		"*new(int) = 1":                       "allocate, as new",
		"fmt.Println(i)":                      "fmt.Println; use println",
		"k.n = rand.Int()":                    "rand.Int; copy what you need",
		"_ = time.Now()":                      "time.Now",
		"var v atomic.Value; _ = v":           "atomic.Value",
		"_ = unsafe.Pointer(&k)":              "unsafe.Pointer",
		"gpu.For(nil, 1, k)":                  "gpu.For",
		"elsewhere(i)":                        "undefined: elsewhere; give gpu.Register",
		"box(i)":                              "interface",
		"var s shape; s.area()":               "interface",
		`s := "a"; k.n = len(s + s[i:])`:      "join strings",
		`k.n = len(string(rune(i)))`:          "convert rune to string",
		`s := "ab"; k.n = len([]byte(s))`:     "convert string to []byte",
		"panic(k.x[0])":                       "a string or an integer",
		"println(k.x)":                        "can print only",
		"var n int32; atomic.AddInt32(&n, 1)": "only one thread has",
		"gpu.Add(&k.n, 1)":                    "only one thread has",
		"k.at[0] = 1; _ = *unimem.PtrTo(&i).Get(); *unimem.PtrTo(&i).Get() = 1":                            "PtrTo needs shared memory",
		"var a [1 << 20]int; a[i] = 1; k.at[i] = int32(a[k.n])":                                            "may have 262144",
		"f := one; if i > 0 { f = two }; k.at[i] = int32(f())":                                             "choose a function at run time",
		"var last *int; for j := range k.n { if last != nil { k.at[j] = int32(*last) }; last = &j }":       "pointer to j outlives",
		"var last *int; for j := 0; j < k.n; j++ { if last != nil { k.at[j] = int32(*last) }; last = &j }": "pointer to j outlives",
		"var all [4]*int; for j := range all { v := j; all[j] = &v }; k.at[i] = int32(*all[i])":            "pointer to v outlives",
		"var f func(int); f = func(n int) { if n > 0 { f(n - 1) } }; f(i)":                                 "function",
		"if i > 0 { k.At(i - 1) }": "call k.At recursively",
	} {
		wantRefusal(t, withBody(body)+declarations, "At", 3, words)
	}
}

func TestFieldsThatAreRefused(t *testing.T) {
	for field, words := range map[string]string{
		"rows [][]int":            "field rows is a [][]int, and shared memory cannot hold",
		"s struct{ name string }": "field s.name is a string",
		"f [2]func()":             "field f[0] is a func()",
		"v any":                   "make the kernel generic",
		"m map[int]int":           "a map",
		"d time.Month":            "time.Month",
		"u unregistered":          "undefined: unregistered",
		"table [4100]int":         "has 32800 bytes",
	} {
		wantRefusal(t, "type k struct{ "+field+" }\nfunc (k) At(int) {}", "At", 2, words)
	}
}

func TestConstantsWhoseValuesAreUnknownAreRefused(t *testing.T) {
	for _, c := range []struct{ value, declaration, words string }{
		{"scale + 1", "const scale int32 = 2 * elsewhere", "undefined: elsewhere"},
		{"int32(tick * k.x[i])", "const tick float32 = float32(time.March)", "time.March"},
		{"0; if isHigh { k.at[i] = 1 }", "const level int = elsewhere; const isHigh = level > 1", "undefined: elsewhere"},
		{"second", "const (first int32 = elsewhere + iota; second)", "undefined: elsewhere"},
		{"int32(unsafe.Sizeof(stamp{}))", "type stamp struct{ at time.Time }", "time.Time"},
	} {
		wantRefusal(t, withBody("k.at[i] = "+c.value)+c.declaration, "At", 4, c.words)
	}
	mustTranslate(t, withBody("k.at[i] = int32(count + len(names))")+`var names = [...]string{"a"}; const count = len(names)`)
}

func TestSharedMemoryThatIsRefused(t *testing.T) {
	for body, words := range map[string]string{
		"if t.Index() > 0 { *gpu.Shared[int](t) = 1 }":                    "at the top of Run",
		"gpu.Shared[[6000]int](t)[0] = 1; gpu.Shared[[145]int](t)[0] = 1": "49160 bytes in all",
		"*gpu.Shared[[]int](t) = nil":                                     "has pointers",
	} {
		wantRefusal(t, "type k struct{}\nfunc (k) Run(t *gpu.Thread) { "+body+" }", "Run", 3, words)
	}
}

func TestAnErrorHasTheChainOfCalls(t *testing.T) {
	_, err := translated(withBody("k.y[i] = apply(scale{}, k.x[i])")+`
func apply[F interface{ of(float32) float32 }](f F, x float32) float32 {
	return func() float32 { return f.of(x) }()
}

type scale struct{}

func (scale) of(x float32) float32 { return x * float32(month) }

const month = time.March
`, "At")
	const want = `k.go:13:15: a kernel cannot use time.March; of that package it can use only Duration, Hour, Microsecond, Millisecond, Minute, Nanosecond, Second
	in scale.of, called at k.go:6
	in apply, called at k.go:6
	in apply, called at k.go:3
	in k.At`
	if fmt.Sprint(err) != want {
		t.Errorf("got\n%v\nwant\n%s", err, want)
	}
}

func TestWhatNoKernelReachesMayBeAnything(t *testing.T) {
	mustTranslate(t, withBody("k.y[i] = float32(math.Pi) * half(k.x[i])")+`
func half(x float32) float32 { return x / 2 }

var started = time.Now()

type server struct {
	unknown
	next *server
	at   time.Time
}

func (s *server) run(u unknown) { go fmt.Println(s.next.at, u.field, started) }
func (unknown) method()         {}
func (k k) String() string      { return fmt.Sprint(k.n) }
func generic[T missing](x T) T  { return x.twice() }
func inAssembly(x int) int
func init()                     { gpu.Register(nil) }
func _()                        {}
func main()                     { for range unknownToo() { generic(1) } }
`)
}

func TestAKernelThatGrowsTooLargeIsRefusedQuickly(t *testing.T) {
	text := withBody("k.at[i] = f40(k.at[i])") + "func f0(x int32) int32 { return x * x }; "
	for i := range 40 {
		text += fmt.Sprintf("func f%d(x int32) int32 { return f%d(f%[2]d(x)) }; ", i+1, i)
	}
	wantRefusal(t, text, "At", 4, "too large")
}

func TestFilesOfTestsCountOnlyForKernelsThatNeedThem(t *testing.T) {
	translator := New(map[string][]File{"p": {
		{Name: "k.go", Text: []byte(imports + withBody("k.at[i] = min(k.at[i], 1)"))},
		{Name: "k_test.go", Text: []byte("package p\ntype inTest struct{ k }\nfunc min(x, y int32) int32 { panic(\"own min\") }")},
		{Name: "x_test.go", Text: []byte("package p_test\ntype k int")},
	}})
	for name, usesOwn := range map[string]bool{"p.k": false, "p.inTest": true} {
		k, err := translator.Kernel(name, "At")
		must.Succeed(t, err)
		if strings.Contains(k.Source, "own min") != usesOwn {
			t.Errorf("%s calls the wrong min", name)
		}
	}
	translator.IsCompiled = func(d Declaration) bool { return d == Declaration{Package: "p", Name: "min"} }
	k, err := translator.Kernel("p.k", "At")
	must.Succeed(t, err)
	if !strings.Contains(k.Source, "own min") {
		t.Error("p.k does not call the min that has been compiled with it")
	}
	_, err = translator.Kernel("q.k", "At")
	must.Fail(t, err, nil, "the type k at the top level of package q", "gpu.Register")
}

func TestTypeArgumentsOfOtherPackages(t *testing.T) {
	k, err := New(map[string][]File{
		"a.b/p":       {{Name: "k.go", Text: []byte("package p\ntype k[T, U any] struct{ x []T; u U }\nfunc (k k[T, U]) At(i int) { k.x[i] = k.x[0] }")}},
		"a.b/yaml.v3": {{Name: "q.go", Text: []byte("package yaml\ntype größe[T any] [2]T")}},
	}).Kernel("a.b/p.k[a.b/yaml%2ev3.größe[int16],struct { X [3]uint8 }]", "At")
	must.Succeed(t, err)
	if k.Name != "k[größe[int16], struct{X [3]uint8}]" || k.Size != 32 || k.Fields[0].ElemBytes != 4 {
		t.Errorf("got %s of %d bytes, with %+v", k.Name, k.Size, k.Fields)
	}
}

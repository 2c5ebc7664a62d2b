package hostcode

import (
	"regexp"
	"strings"
	"testing"
)

func adapt(text string, headers map[string]string) Adapted {
	return Adapt(Input{Name: "kernel.cu", Text: text, MaxBytes: 1 << 20, Find: func(spelled, _ string) (string, string, bool) {
		name := spelled[1 : len(spelled)-1]
		text, found := headers[name]
		return name, text, found
	}})
}

var (
	// In a test's source, « and » enclose what must be left out.
	leftOut   = regexp.MustCompile(`(?s)«.*?»`)
	unmark    = strings.NewReplacer("«", "", "»", "", "‹", "", "›", "")
	emptied   = regexp.MustCompile(`(?s)‹.*?›`) // a body that must become a semicolon
	lineMarks = regexp.MustCompile(`(?m)^#line .*$`)
)

func squeeze(text string) string { return strings.Join(strings.Fields(text), "") }

func TestWhatIsLeftOut(t *testing.T) {
	for name, source := range map[string]string{
		"a program": `
			«using std::cout;» using namespace std; «using namespace std::chrono;»
			«static FILE *log_file; int counter = 0, table[] = {1, 2};»
			const int n = 4; enum { Tile = n * 2 }; typedef struct { float x; } Point, *Points;
			float twice(float x) { return 2 * x; }
			__global__ void k(Points p) { p[Tile].x = twice(p->x); }
			«void launch(Points p) { k<<<1, 1>>>(p); }
			GLuint unknown(const char *s = "}") { return '{' + R"x(")")x"; }» // }
			«
			int main() {»
			#«pragma unroll»
			«for (;;) launch(0); }»`,
		"an overload keeps its signature": `
			float f(float x) ‹{ return rand(); }› __device__ double f(double);
			«float f(std::string s) { return 0; }»
			__global__ void k(float *x) { *x = f(*x); }`,
		"a variable has a host function's name": `
			void report() ‹{ fprintf(stderr, "x"); }› void size() ‹{ report(); }›
			«float x[1 << 30];» int calls; const int n = 2;
			float scale(float time, float *rand) { return time * *rand; }
			__global__ void k(float size, float report) { float *x = &report; calls = (size * n) * scale(size, x); }`,
		"a launcher has its kernel's name": `
			«void k(int n);» __global__ void k() {} «void k(int n) { k<<<n, 1>>>(); }»`,
		"templates": `
			template <class T, int n = (1 < 2), class = enable_if_t<sizeof(T) == 4>> T low() { return 0; }
			template <> int low<int>() { return 1; }
			template <> struct std::numeric_limits<Own> {};
			template <class T> __global__ void k(T *x) { *x = low<T>(); }
			«template <class T> void run(T *x) { k<T><<<1, 1>>>(x); } template void run<int>(int *);
			template <> void run<char>(char *) { other(); }»`,
		"a specialization stays declared": `
			template <class T> struct Tile { enum { n = 1 }; };
			template <> struct Tile<double> «: Base { enum { n = 2 }; std::vector<double> host; }»;
			template <class T> struct Tile<T *> «{ FILE *log; }»;
			«template <> struct Tile<std::string> { FILE *log; };»
			__global__ void k(int *x) { *x = Tile<double>::n; }`,
		"classes": `
			struct __align__(16) Image : Base<1> {
			  public:
				float *pixels, (*filter)(float);
				Image(int n) ‹: pixels{0}, filter(0) { cudaMalloc(&pixels, n); }›
				«void save(std::string path) const {}» void release();
				«__host__ __device__ void shuffle() { *pixels = rand(); }»
				__device__ float operator()(int i) const { return pixels[i]; }
			};
			«void Image::release() { cudaFree(pixels); }
			std::ostream &operator<<(std::ostream &o, Image) { return o; }
			class Timer { std::vector<int> laps; void lap(); }; void Timer::lap() {}»
			Image operator+(Image a, Image) { return a; }
			struct Fixed { virtual void f(FILE *); std::string name; __device__ Fixed(); };`,
		"namespaces": `
			namespace a::b { «int main() {}» extern "C" { «void unused() {}» int used(); } }
			int a::b::used() { return 1; } namespace c = a::b;
			extern "C" __global__ void k() { c::used(); }`,
		"macros": `
			#define HD __host__ __device__
			#define KERNEL(T) __global__ void k_##T() { step_##T(); }
			#define CHECK(call) if (call) exit(1)
			#define ALIGN(n) __align__(n)
			void step_int() { both(); } HD void both() {} «HD void unused() { rand(); }» «__host__ void host() {}»
			KERNEL(int) «void check() { CHECK(0); }»
			typedef struct ALIGN(8) { int a; } Pair; __device__ Pair pair;`,
		"declarations by macros": `
			#define DECLARE(name, type) extern type name
			#define TABLE(name) const int name[2]
			«DECLARE(glBind, PFNGLBINDPROC);» TABLE(steps) = {1, 2};
			__global__ void k(int *x) { *x = steps[1]; } «int main() {}»`,
		"conditions": `
			void shared() {} «void host() {}»
			__device__ void f() {
			#ifndef __CUDA_ARCH__
				host();
			#elif N > 1
				shared();
			#endif
			}
			#if 0
			don't {
			#endif
			#ifdef WIDE
			«int main(long) {»
			#else
			«int main(int) {»
			#endif
			«}»`,
	} {
		t.Run(name, func(t *testing.T) {
			want := emptied.ReplaceAllString(leftOut.ReplaceAllString(source, ""), ";")
			_, got, _ := strings.Cut(adapt(unmark.Replace(source), nil).Text, "#line 1 \"kernel.cu\"")
			if got = lineMarks.ReplaceAllString(got, ""); squeeze(got) != squeeze(want) {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}
}

func TestMistakesAreNotTakenForHostCode(t *testing.T) {
	for _, source := range []string{
		"_global_ void k() {}",
		"void helper() { oops }\n__global__ void k() {}",
		"int main() {}\n__global__ void k() {",
		"typedef int uint; namespace std { template <class> struct is_same; }\n__global__ void k(uint, std::is_same<int> *) { oops }",
	} {
		if text := adapt(source, nil).Text; text != "" {
			t.Errorf("%q became %q", source, text)
		}
	}
}

// Each header includes the next one twice, so a reader that ignored guards would need 2⁴⁰ steps.
func TestGuardedHeadersAreReadOnce(t *testing.T) {
	headers := map[string]string{}
	for name := "h"; len(name) <= 40; name += "h" {
		headers[name] = strings.Repeat(`#include "`+name+"h\"\n", 2)
		if len(name)%2 == 0 {
			headers[name] = "#pragma once\n" + headers[name]
		} else {
			headers[name] = "#ifndef " + name + "\n#define " + name + "\n" + headers[name] + "#endif"
		}
	}
	if adapt("#include <h>\nint main() {}", headers).Text == "" {
		t.Error("the text grew too large")
	}
}

func FuzzAdapt(f *testing.F) {
	f.Add("#define A(x) x##y }\n#if 1\ntemplate <class T> struct S : B<T> { S() : a{1} {} int operator()(FILE *); };\n#else\n#endif\nA(1)")
	f.Add("#include \"h\"\n#include <vector>\n#line 7 \"x\"\nnamespace n { enum { a, b } c; int main() { R\"(\" '\\'' /* */ )\"; } }")
	f.Fuzz(func(t *testing.T, text string) {
		adapted := adapt(text, map[string]string{"h": text})
		if adapted.Text != "" && !strings.Contains(adapted.Text, "#line 1 \"kernel.cu\"\n") {
			t.Errorf("%q has lost its place", adapted.Text)
		}
		adapted.Explain("kernel.cu:1:1: error: main is used but never defined")
	})
}

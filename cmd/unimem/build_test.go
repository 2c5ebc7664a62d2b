//go:build linux && amd64 && cgo

package main

import (
	"testing"

	"github.com/unimem/unimem"
)

// project makes the files that the tests build.
const project = `mkdir src include
printf '#include "near.h"\n#include <far.h>\ntemplate <class T, int N> __global__ void k(T *x) { *x = NEAR + FAR + N + FLAG + SUM(); }' >src/k.cu
echo '#define NEAR 1000' >src/near.h
printf '#define FAR 200\n#define SUM() add(TERMS)\ninline int add(int a, int b) { return a + b; }\n' >include/far.h
options=(-t 'cpu, cpu' -I include -D FLAG -D TERMS=1,2 --instance 'k<int, 30>')
`

func TestBuild(t *testing.T) {
	o := shell(t, project+`unimem build "${options[@]}" src/k.cu && unimem build "${options[@]}" -o - src/k.cu | cmp - src/k.unimem && cat src/k.unimem`)
	if o.status != 0 || o.stderr != "" {
		t.Fatalf("got status %d and %q", o.status, o.stderr)
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	rt, err := unimem.Open(unimem.Options{Devices: []string{"cpu"}})
	must(err)
	defer func() { must(rt.Close()) }()
	module, err := rt.Load([]byte(o.stdout))
	must(err)
	k, err := module.Kernel("k<int, 30>")
	must(err)
	x, err := unimem.Make[int32](rt, 1)
	must(err)
	must(rt.Launch(k, unimem.Grid{Blocks: [3]int{1}, Threads: [3]int{1}}, x))
	if x[0] != 1234 {
		t.Errorf("the kernel gave %d", x[0])
	}
}

func TestBuildTakesFlagsForArithmetic(t *testing.T) {
	const source = "#ifndef __USE_FAST_MATH__\n#error\n#endif\n__global__ void k(float *x) { x[0] = x[1] * x[2] + x[3]; }"
	want, err := unimem.Build(source, []string{"cpu"}, unimem.FastMath(true), unimem.FusedMultiplyAdd(false))
	if err != nil {
		t.Fatal(err)
	}
	o := shell(t, "printf %s '"+source+"' >k.cu; unimem build -t cpu --fast-math --fused-multiply-add=false -o - k.cu")
	if o.stdout != string(want) {
		t.Errorf("the image is not that of Build with those options; status %d and %q", o.status, o.stderr)
	}
}

func TestBuildReplacesItsOutputWhole(t *testing.T) {
	shell(t, project+`umask 022; mkdir out; echo old >out/real; ln -s real out/link; ln out/real before
unimem build -t cpu -o out/link src/k.cu; echo "after a failure: $(cat out/real)"
unimem build "${options[@]}" -o out/link src/k.cu
echo "files:" $(ls -A out) "link: $(readlink out/link), mode: $(stat -c %a out/real), a reader's: $(cat before), start: $(head -c 7 out/real | tail -c 6)"`).
		expect(t, 0, `^Error: .* src/k.cu:2:\d+: .*far.h`, "^after a failure: old$", "^files: link real link: real, mode: 644, a reader's: old, start: unimem$")
}

func TestBuildWarnsOfAKernelThatIsLeftOut(t *testing.T) {
	shell(t, `printf '__global__ void child() {}\n__global__ void parent() { child<<<1, 1>>>(); }' >k.cu; unimem build -t cpu k.cu`).
		expect(t, 0, `^warning: for cpu, kernel parent was left out: k.cu:2: dynamic parallelism`)
}

func TestBuildRefuses(t *testing.T) {
	for args, want := range map[string]string{
		"-t cpu":                       "takes one package or source file, and got 0",
		"-t cpu a.cu b.cu":             "takes one package or source file, and got 2",
		"a.cu":                         "there is no target",
		"-t sim a.cu":                  `"sim" is no target`,
		"-t cpu b.cu":                  "b.cu: no such file",
		"-t cpu -D =1 a.cu":            "the name must be",
		"-t cpu -I nowhere a.cu":       `include folder "nowhere"`,
		"-t cpu --instance k a.cu":     `instance "k"`,
		"-t cpu -o ./a.cu a.cu":        "would replace its source",
		"-t cpu -o nowhere/image a.cu": "write nowhere/image: no such file",
		"-t cpu --tags x a.cu":         "--tags is for a Go package",
		"-t cpu -D X .":                "--define and --include are for CUDA C",
		"-t cpu --fast-math .":         "--fast-math and --fused-multiply-add are for CUDA C",
		"-t cpu -o kernels.go .":       "would take the place of Go source",
		"-t cpu -o . a.cu":             "is a directory",
	} {
		t.Run(args, func(t *testing.T) {
			shell(t, "touch a.cu; unimem build "+args+`; status=$?; echo files: $(ls -A); exit $status`).expect(t, 1, "^Error: .*"+want, "^files: a.cu$")
		})
	}
}

package cuda

import (
	"testing"

	"github.com/unimem/unimem/internal/device/cuda/nvrtc"
	"github.com/unimem/unimem/internal/image"
	"github.com/unimem/unimem/internal/kernel"
	"github.com/unimem/unimem/internal/testkit/testneed"
)

func TestWhichCodeIsStateless(t *testing.T) {
	compiler, err := nvrtc.Load()
	if err != nil {
		testneed.Missing(t, "nvrtc", err)
	}
	for source, want := range map[string]bool{
		`struct P { int a; }; __constant__ float c; __global__ void k(float *x, P p) { __shared__ float s[2]; s[p.a] = c; assert(*x > 0); *x = sinf(*x) + s[1]; }`: true,
		`__device__ int n; __global__ void k(int *x) { *x = n++; }`: false,
		`__global__ void k(int *x) { static int n = 1; *x = n++; }`: false,
		`__global__ void k(void **x) { *x = malloc(4); }`:           false,
		`__global__ void k(int *x) { printf("%d", *x); }`:           false,
	} {
		for _, target := range []image.Target{{Arch: 90}, {Arch: 90, PTX: true}} {
			program, err := compiler.Build(kernel.Source{Text: source}, target)
			if err != nil {
				t.Fatal(err)
			}
			if got := isStateless(program.Code); got != want {
				t.Errorf("%s for %s: got %t, want %t", source, target, got, want)
			}
		}
	}
	if isStateless([]byte("\x50\xed\x55\xba\x01\x00 a fatbin")) {
		t.Error("code of an unknown format counts as stateless")
	}
}

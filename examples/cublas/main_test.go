//go:build linux && amd64 && cgo

package main

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/examples/internal/exampletest"
	"github.com/unimem/unimem/internal/cublas"
	"github.com/unimem/unimem/internal/cublas/cublastest"
	"github.com/unimem/unimem/internal/testkit/must"
)

// No two sizes are equal but in the first, so that a mix-up of rows and columns shows.
var shapes = []cublas.Shape{{M: 1, N: 1, K: 1}, {M: 3, N: 1, K: 7}, {M: 65, N: 130, K: 33}, {M: 900, N: 700, K: 20}}

func TestOnAGPU(t *testing.T) {
	exampletest.Open(t, "cuda")
	cublastest.Load(t)
	for _, s := range append(shapes, cublas.Shape{M: 200, N: 300, K: 3000}) {
		var out strings.Builder
		must.Succeed(t, run(s, &out))
		exampletest.WantLines(t, out.String(), fmt.Sprintf("Go agrees; %d bytes to the device, %d back$", 4*s.K*(s.M+s.N), 4*s.M*s.N))
	}
}

func TestWithAMock(t *testing.T) {
	library := cublastest.Mock(t)
	exampletest.On(t, []string{"sim", "cpu"}, func(t *testing.T, rt *unimem.Runtime) {
		for _, s := range shapes {
			var out strings.Builder
			must.Succeed(t, multiplyAndCheck(rt, rt.Devices()[0], library, s, &out))
			// Here Do works on the host.
			exampletest.WantLines(t, out.String(), "Go agrees; 0 bytes to the device, 0 back$")
		}
	})
}

func TestFailuresOfTheLibrary(t *testing.T) {
	rt := exampletest.Open(t, "sim")
	for macro, want := range map[string]string{
		"FAIL_CREATE":            "cublasCreate: the mock refuses",
		"FAIL_SGEMM":             "cublasSgemm: the mock refuses",
		"FAIL_DESTROY":           "cublasDestroy: the mock refuses",
		"SKEW=0.001":             "row 64, column 129 is",
		`SKEW=__builtin_nan("")`: "row 64, column 129 is NaN",
	} {
		exampletest.WantError(t, multiplyAndCheck(rt, rt.Devices()[0], cublastest.Mock(t, macro), shapes[2], io.Discard), want)
	}
}

func TestSaysAllThatIsMissing(t *testing.T) {
	t.Setenv("UNIMEM_DEVICES", "cpu")
	t.Setenv("UNIMEM_CUBLAS", t.TempDir())
	err := run(shapes[0], io.Discard)
	exampletest.WantError(t, err, "needs an NVIDIA GPU, but the device is cpu")
	exampletest.WantError(t, err, "$UNIMEM_CUBLAS does not name cuBLAS")
}

func TestBadShapes(t *testing.T) {
	for _, s := range []cublas.Shape{{M: 0, N: 1, K: 1}, {M: 1, N: -1, K: 1}, {M: 1, N: 1, K: 1 << 40}} {
		exampletest.WantError(t, run(s, io.Discard), "must be from 1 to")
	}
}

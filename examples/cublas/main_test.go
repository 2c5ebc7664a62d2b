package main

import (
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/examples/internal/exampletest"
	"github.com/unimem/unimem/internal/cublas/cublastest"
	"github.com/unimem/unimem/internal/testkit/must"
)

func TestProduct(t *testing.T) {
	exampletest.On(t, exampletest.WithGo, func(t *testing.T, rt *unimem.Runtime) {
		const m, n, k = 200, 150, 100
		uploaded, fetched := 0, 0
		if exampletest.Kind(rt) == "cuda" {
			cublastest.Load(t)
			uploaded, fetched = 8*k*(m+n), 8*m*n
		}
		var out strings.Builder
		must.Succeed(t, run(m, n, k, &out))
		exampletest.WantLines(t, out.String(), fmt.Sprintf("Go agrees; %d bytes to the device, %d back$", uploaded, fetched))
		must.Succeed(t, run(1, 1, 1, io.Discard))
	})
}

func TestCheckFindsAWrongElement(t *testing.T) {
	a := mat.NewDense(2, 2, []float64{1, 2, 3, 4})
	must.Succeed(t, check(mat.NewDense(2, 2, []float64{7, 10, 15, 22}), a, a))
	for _, wrong := range []float64{22.001, math.NaN()} {
		exampletest.WantError(t, check(mat.NewDense(2, 2, []float64{7, 10, 15, wrong}), a, a), "differs")
	}
}

func TestBadSizes(t *testing.T) {
	for _, s := range [][3]int{{0, 1, 1}, {1, -1, 1}, {1, 1, 1 << 40}} {
		exampletest.WantError(t, run(s[0], s[1], s[2], io.Discard), "must be from 1 to")
	}
}
